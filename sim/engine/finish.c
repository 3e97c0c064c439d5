/* Turns the lanes into a result. */
#include "engine/census.h"
#include "engine/internal.h"

static RankResult take_lane(const Engine *engine, Lane *lane) {
  RankResult result = {.rank = lane->rank, .stats = *lane->stats, .failure = lane->failure};
  result.inactive_split = allocator_inactive_split(lane->allocator);
  result.peak = census_take(lane, &lane->peak);
  result.peak.step = lane->peak_step;
  result.peak.event = lane->peak.clock;
  if (lane->peak_phase) result.peak.phase = lane->peak_phase;
  if (!engine->ended) result.stranded = census_stranded(lane);
  Peaks unfinished =
      peaks_join(lane->step_peaks, lane->in_round ? lane->round_peaks : (Peaks){0, 0});
  if (engine->settings.history && unfinished.reserved) history_add(&lane->history, unfinished);
  result.history = lane->history;
  lane->history = (History){0};
  lane->failure = NULL;
  return result;
}

static uint64_t fingerprint(const Lane *lane) {
  const AllocatorStats *stats = lane->stats;
  int64_t failed_at = lane->failure ? lane->failure->alive.event : 0;
  int64_t figures[] = {
      stats->peak_allocated, stats->peak_reserved, stats->retries, stats->device_allocations,
      lane->clock,           lane->peak.clock,     failed_at,      lane->round_peaks.allocated};
  uint64_t hash = lane_hash_layout(lane, 0);
  for (size_t i = 0; i < COUNT_OF(figures); i++) hash = hash_mix(hash + (uint64_t)figures[i]);
  for (size_t i = 0; i < lane->history.spans.count; i++)
    hash = hash_mix(hash + (uint64_t)lane->history.spans.items[i].allocated);
  return hash;
}

/* Lanes part when a tape is queued, which may be for a round that never comes. So that the result
 * doesn't show how far the queue reached, lanes that fared alike are one again here. */
static void take_lanes(const Engine *engine, Result *result) {
  Map known = {0};
  for (int rank = 0; rank < engine->ranks; rank++) {
    Lane *lane = engine->lanes.items[engine->lane_of_rank[rank]];
    uint32_t *index = &result->distinct_of_rank[rank];
    if (lane->rank != rank) {
      *index = result->distinct_of_rank[lane->rank];
      continue;
    }
    uint64_t key = engine->lanes.count > 1 ? fingerprint(lane) : 0;
    if (map_get(&known, key, index)) continue;
    *index = (uint32_t)result->distinct.count;
    map_put(&known, key, *index);
    ARRAY_PUSH(result->distinct, take_lane(engine, lane));
  }
  map_free(&known);
}

static const Failure *first_failure(const Engine *engine, const Result *result) {
  const Failure *first = NULL;
  int64_t earliest = INT64_MAX;
  for (size_t i = 0; i < result->distinct.count; i++) {
    const RankResult *rank = &result->distinct.items[i];
    int64_t order = engine->lanes.items[engine->lane_of_rank[rank->rank]]->failure_order;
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
                         engine->lanes.items[engine->lane_of_rank[observer->rank]]);
  Result *result = memory_zeroed(1, sizeof *result);
  *result = (Result){.config = engine->config,
                     .steps = engine->lanes.items[0]->step - 1,
                     .rank_count = engine->ranks,
                     .distinct_of_rank = memory_zeroed((size_t)engine->ranks, sizeof(uint32_t)),
                     .caught = engine->caught,
                     .first_caught_step = engine->first_caught_step,
                     .sites = engine->sites};
  take_lanes(engine, result);
  result->oom = first_failure(engine, result);
  engine_delete(engine);
  return result;
}
