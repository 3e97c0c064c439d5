/* Skips ahead in a run that repeats the same rounds.
 *
 * What an allocator does next depends on the order of its blocks, not on their addresses, since a
 * new segment always lies beyond all others. Once every rank group is laid out as it was some
 * cycles ago, that stretch repeats for ever. The last stretch is still played, so that each live
 * storage is made in the step in which the long way makes it. */
#include "engine/internal.h"

void engine_begin_cycle(Engine *engine) {
  items_clear(engine, &engine->cycle);
  engine->cycle_bytes = 0;
  engine->recording_cycle = !engine->settings.long_way;
}

static bool cycle_is_whole(const Engine *engine, int64_t steps) {
  const Items *cycle = &engine->cycle;
  return engine->recording_cycle && steps > 0 && cycle->items[cycle->count - 1].ends_step;
}

static void play_cycles(Engine *engine, int64_t times) {
  for (; times > 0 && !engine->ended; times--)
    for (size_t i = 0; i < engine->cycle.count; i++)
      engine_enqueue(engine, item_copy(engine, &engine->cycle.items[i]));
  engine_flush(engine);
}

/* Cheap to compute, and differs whenever memory grows. */
static uint64_t hash_totals(const Engine *engine) {
  uint64_t hash = 0;
  for (size_t i = 0; i < engine->groups.count; i++) {
    const AllocatorStats *stats = engine->groups.items[i]->stats;
    hash = hash_mix(hash_mix(hash + (uint64_t)stats->allocated) + (uint64_t)stats->reserved);
  }
  return hash;
}

/* 0 when the layout alone doesn't decide what follows. */
static uint64_t hash_layouts(const Engine *engine) {
  uint64_t hash = 1;
  for (size_t i = 0; i < engine->groups.count; i++) {
    if (!allocator_is_memoryless(engine->groups.items[i]->allocator)) return 0;
    hash = rank_group_hash_layout(engine->groups.items[i], hash);
  }
  return hash;
}

/* Plays cycles until the state repeats (Brent's method), and returns after how many it does. */
static int64_t find_period(Engine *engine, int64_t *times) {
  for (int64_t reach = 1; *times > 0 && !engine->ended; reach *= 2) {
    uint64_t totals = hash_totals(engine), layouts = hash_layouts(engine);
    for (int64_t distance = 1; distance <= reach && *times > 0 && !engine->ended; distance++) {
      play_cycles(engine, 1);
      --*times;
      if (layouts && hash_totals(engine) == totals && hash_layouts(engine) == layouts)
        return distance;
    }
  }
  return 0;
}

typedef struct {
  AllocatorStats stats;
  int64_t clock, round, step;
} Counters;

static void skip_group(const Engine *engine, RankGroup *group, const Counters *before,
                       int64_t times) {
  allocator_count_repeats(group->allocator, &before->stats, times);
  highlights_catch_up(&group->highlights, group->stats);
  int64_t steps = times * (group->step - before->step);
  int64_t events = times * (group->clock - before->clock);
  origins_delay(&group->origins, before->step, steps, events);
  group->clock += events;
  group->round += times * (group->round - before->round);
  group->step += steps;
  if (engine->settings.history) history_add_cycles(&group->history, &group->cycle_steps, times);
  group->cycle_steps.count = 0;
}

/* Plays one period to measure it, and counts it `times` more. */
static void skip_periods(Engine *engine, int64_t period, int64_t times) {
  Counters *before = memory_zeroed(engine->groups.count, sizeof *before);
  for (size_t i = 0; i < engine->groups.count; i++) {
    const RankGroup *group = engine->groups.items[i];
    before[i] = (Counters){*group->stats, group->clock, group->round, group->step};
  }
  engine->measuring_cycle = true;
  play_cycles(engine, period);
  engine->measuring_cycle = false;
  for (size_t i = 0; i < engine->groups.count; i++)
    skip_group(engine, engine->groups.items[i], &before[i], times);
  free(before);
}

static int64_t steps_unobserved(const Engine *engine) {
  return ranks_next_observed_step(engine) - engine->groups.items[0]->step;
}

bool engine_repeat_cycle(Engine *engine, int64_t times) {
  int64_t steps = 0;
  for (size_t i = 0; i < engine->cycle.count; i++) steps += engine->cycle.items[i].ends_step;
  bool is_whole = cycle_is_whole(engine, steps);
  engine->recording_cycle = false;
  if (!is_whole) return false;
  engine_flush(engine);
  int64_t steps_left = engine->settings.last_step - engine->queued_steps;
  bool is_cut = engine->settings.last_step && times >= (steps_left + steps - 1) / steps;
  if (is_cut) times = steps_left / steps;
  engine->queued_steps += times * steps;
  int64_t period = find_period(engine, &times);
  while (period && times > 0 && !engine->ended) {
    int64_t skippable = LESSER(times, steps_unobserved(engine) / steps) / period - 2;
    if (skippable > 0) {
      skip_periods(engine, period, skippable);
      times -= (skippable + 1) * period;
    }
    play_cycles(engine, LESSER(times, period));
    times -= period;
  }
  if (is_cut) engine->ended = engine->reached_last_step = true;
  return true;
}
