/* Turns the rank groups into a result. */
#include "engine/census.h"
#include "engine/internal.h"

static RankResult take_group(const Engine *engine, RankGroup *group) {
  RankResult result = {.rank = group->rank, .stats = *group->stats, .failure = group->failure};
  result.inactive_split = allocator_inactive_split(group->allocator);
  result.peak = census_take(group, &group->peak);
  result.peak.step = group->peak_step;
  result.peak.event = group->peak.clock;
  if (group->peak_phase) result.peak.phase = group->peak_phase;
  if (!engine->ended) result.stranded = census_stranded(group);
  result.events = group->clock;
  result.seems_to_grow = !engine->ended && census_suggests_growth(group);
  Peaks unfinished =
      peaks_join(group->step_peaks, group->in_round ? group->round_peaks : (Peaks){0, 0});
  if (engine->settings.history && unfinished.reserved) history_add(&group->history, unfinished);
  result.history = group->history;
  group->history = (History){0};
  highlights_end_step(&group->highlights, group->stats);
  result.highlights = group->highlights;
  group->highlights = (Highlights){0};
  group->failure = NULL;
  return result;
}

static uint64_t fingerprint(const RankGroup *group) {
  const AllocatorStats *stats = group->stats;
  int64_t failed_at = group->failure ? group->failure->alive.event : 0;
  int64_t figures[] = {
      stats->peak_allocated, stats->peak_reserved, stats->retries, stats->device_allocations,
      group->clock,          group->peak.clock,    failed_at,      group->round_peaks.allocated};
  uint64_t hash = rank_group_hash_layout(group, 0);
  for (size_t i = 0; i < COUNT_OF(figures); i++) hash = hash_mix(hash + (uint64_t)figures[i]);
  for (size_t i = 0; i < group->history.spans.count; i++)
    hash = hash_mix(hash + (uint64_t)group->history.spans.items[i].allocated);
  return hash;
}

/* Ranks get groups of their own as soon as different tapes are queued for them, even for a round
 * that an OOM then keeps from coming. The result must not depend on how far the queue reached, so
 * groups with the same history are joined again here. */
static void take_groups(const Engine *engine, Result *result) {
  Map known = {0};
  for (int rank = 0; rank < engine->ranks; rank++) {
    RankGroup *group = engine->groups.items[engine->group_of_rank[rank]];
    uint32_t *index = &result->distinct_of_rank[rank];
    if (group->rank != rank) {
      *index = result->distinct_of_rank[group->rank];
      continue;
    }
    uint64_t key = engine->groups.count > 1 ? fingerprint(group) : 0;
    if (map_get(&known, key, index)) continue;
    *index = (uint32_t)result->distinct.count;
    map_put(&known, key, *index);
    ARRAY_PUSH(result->distinct, take_group(engine, group));
  }
  map_free(&known);
}

static const Failure *first_failure(const Engine *engine, const Result *result) {
  const Failure *first = NULL;
  int64_t earliest = INT64_MAX;
  for (size_t i = 0; i < result->distinct.count; i++) {
    const RankResult *rank = &result->distinct.items[i];
    int64_t order = engine->groups.items[engine->group_of_rank[rank->rank]]->failure_order;
    if (!rank->failure || order >= earliest) continue;
    first = rank->failure;
    earliest = order;
  }
  return first;
}

Result *engine_finish(Engine *engine) {
  engine_catch_up(engine);
  for (const Observer *observer = engine->settings.observer; observer; observer = observer->next)
    if (observer->run_ends)
      observer->run_ends(observer->context,
                         engine->groups.items[engine->group_of_rank[observer->rank]]);
  Result *result = memory_zeroed(1, sizeof *result);
  *result = (Result){.config = engine->config,
                     .steps = engine->groups.items[0]->step - 1,
                     .rank_count = engine->ranks,
                     .distinct_of_rank = memory_zeroed((size_t)engine->ranks, sizeof(uint32_t)),
                     .reached_last_step = engine->reached_last_step,
                     .caught = engine->caught,
                     .first_caught_step = engine->first_caught_step,
                     .sites = engine->sites};
  take_groups(engine, result);
  result->oom = first_failure(engine, result);
  engine_delete(engine);
  return result;
}
