/* Takes one rank group through the queue, round by round.
 *
 * The short cut here: a round that frees all it allocates, and needs nothing from the device,
 * leaves the allocator as it found it. Until some other round changes the allocator, the same
 * tapes would do the same again, so they are skipped. */
#include "engine/diagnosis.h"
#include "engine/internal.h"

enum { MOST_IDLE_ROUNDS = 1 << 14 };

typedef struct {
  const Engine *engine;
  RankGroup *group;
  const Observer *observer;
  size_t end;
  Place last;
} Player;

static void watch(const Player *player) {
  const Observer *observer = player->observer;
  RankGroup *group = player->group;
  if (observer && observer->next_step &&
      observer->next_step(observer->context, group->step) != group->step)
    observer = NULL;
  group->observer = observer;
  allocator_listen(group->allocator, observer ? observer->decision : NULL,
                   observer ? observer->context : NULL);
}

static void begin_round(RankGroup *group) {
  group->in_round = true;
  if (group->round == 1) highlights_start_from(&group->highlights, group->stats, group->clock);
  group->round_start.clock = group->clock;
  group->round_start.died.count = 0;
  group->stats_at_round_start = *group->stats;
  group->round_peaks = (Peaks){group->stats->allocated, group->stats->reserved};
  if (group->observer && group->observer->round_begins)
    group->observer->round_begins(group->observer->context, group);
}

static void end_step(const Engine *engine, RankGroup *group) {
  if (engine->settings.history) history_add(&group->history, group->step_peaks);
  highlights_end_step(&group->highlights, group->stats);
  if (engine->measuring_cycle) ARRAY_PUSH(group->cycle_steps, group->step_peaks);
  if (group->observer && group->observer->step_ends)
    group->observer->step_ends(group->observer->context, group);
  bool rose = group->stats->allocated > group->allocated_after_step;
  group->rising_steps = rose ? group->rising_steps + 1 : 0;
  group->allocated_after_step = group->stats->allocated;
  group->step_peaks = (Peaks){0, 0};
  group->step++;
}

static size_t first_of_round(const Engine *engine, size_t index) {
  while (index > 0 && !engine->queue.items[index - 1].ends_round) index--;
  return index;
}

static void end_round(const Engine *engine, RankGroup *group, size_t index) {
  for (size_t i = first_of_round(engine, index); i < index; i++) {
    int64_t weight = item_tape(&engine->queue.items[i], group->rank)->weight;
    if (weight <= group->heaviest) continue;
    group->heaviest = weight;
    group->heaviest_step = group->step;
  }
  bool rose = group->stats->allocated > group->stats_at_round_start.allocated;
  group->rising_rounds = rose ? group->rising_rounds + 1 : 0;
  group->step_peaks = peaks_join(group->step_peaks, group->round_peaks);
  if (!group->peak_phase) group->peak_phase = "";
  group->in_round = false;
  group->round++;
  if (engine->queue.items[index].ends_step) end_step(engine, group);
}

/* Names the tapes of the round that starts here, and finds its end; 0 when it can't be skipped. */
static uint64_t round_key(const Player *player, size_t first, size_t *end) {
  const RankGroup *group = player->group;
  if (player->engine->settings.long_way || !allocator_is_memoryless(group->allocator)) return 0;
  uint64_t key = 1;
  for (*end = first; *end < LESSER(player->end, player->last.item); ++*end) {
    const Item *item = &player->engine->queue.items[*end];
    if (item->ends_round) return key;
    uint64_t tape_key = item_tape(item, group->rank)->key;
    if (!tape_key) break;
    key = hash_mix(key) + tape_key;
  }
  return 0;
}

static bool skip_if_idle(RankGroup *group, uint64_t key) {
  uint32_t index;
  if (group->observer || !map_get(&group->idle_by_key, key, &index)) return false;
  group->clock += group->idle.items[index].events;
  group->round_peaks = group->idle.items[index].peaks;
  return true;
}

static bool was_idle(const RankGroup *group) {
  const AllocatorStats *before = &group->stats_at_round_start, *now = group->stats;
  return !group->round_start.died.count && now->allocated == before->allocated &&
         now->device_allocations == before->device_allocations &&
         now->device_frees == before->device_frees && now->retries == before->retries &&
         allocator_is_memoryless(group->allocator);
}

static void learn_from_round(RankGroup *group, uint64_t key) {
  if (!key || !was_idle(group)) {
    if (group->idle.count) map_free(&group->idle_by_key);
    group->idle.count = 0;
  } else if (group->idle.count < MOST_IDLE_ROUNDS) {
    map_put(&group->idle_by_key, key, (uint32_t)group->idle.count);
    ARRAY_PUSH(group->idle,
               (IdleRound){group->clock - group->round_start.clock, group->round_peaks});
  }
}

static size_t marks_before(const Tape *tape, const Event *event) {
  size_t marks = 0;
  for (const Event *earlier = tape->events.items; earlier < event; earlier++)
    marks += earlier->kind == EVENT_MARK;
  return marks;
}

/* Where a phase ends. A tape's moves come last, and aren't part of any. */
static const Event *end_of_phase(const Tape *tape, size_t marks) {
  const Event *event = tape->events.items, *end = event + tape->events.count;
  for (; event < end && event->kind != EVENT_MOVE; event++)
    if (event->kind == EVENT_MARK && marks-- == 0) return event + 1;
  return event;
}

static const Tape *tape_at(const Player *player, size_t index) {
  return item_tape(&player->engine->queue.items[index], player->group->rank);
}

static bool is_continued(const Player *player, size_t index) {
  const Items *queue = &player->engine->queue;
  return tape_at(player, index)->continues && index + 1 < queue->count &&
         !queue->items[index + 1].ends_round;
}

/* The phase that an event is in, named by where it ends. */
static Place place_of(const Player *player, size_t index, const Event *event) {
  const Tape *tape = tape_at(player, index);
  Place place = {index, marks_before(tape, event)};
  while (is_continued(player, place.item) &&
         place.marks == marks_before(tape, tape->events.items + tape->events.count)) {
    place = (Place){place.item + 1, 0};
    tape = tape_at(player, place.item);
  }
  return place;
}

static const char *phase_name(const Player *player, Place place) {
  const Tape *tape = tape_at(player, place.item);
  for (size_t i = 0; i < tape->events.count; i++)
    if (tape->events.items[i].kind == EVENT_MARK && place.marks-- == 0)
      return sites_get(player->group->sites, tape->events.items[i].site).op;
  return "";
}

static const char *batch_label(const Player *player, size_t index) {
  size_t first = first_of_round(player->engine, index);
  while (index > first && tape_at(player, index - 1)->continues) index--;
  return tape_at(player, index)->label;
}

/* A snapshot's segments lie where its driver put them, so their addresses tell no age. */
static void note_new_segments(const Player *player, size_t index) {
  RankGroup *group = player->group;
  if (origins_are_behind(&group->origins, group->allocator) && !group->devices)
    origins_note(&group->origins, group->allocator, group->step, group->highlights.last_growth,
                 batch_label(player, index));
}

static void note_failure(const Player *player, size_t index, const Event *request, Place place) {
  const Engine *engine = player->engine;
  RankGroup *group = player->group;
  if (group->failure || engine->catching) return;
  note_new_segments(player, index);
  Tapes round = {0};
  for (size_t i = first_of_round(engine, index);
       i < engine->queue.count && !engine->queue.items[i].ends_round; i++)
    ARRAY_PUSH(round, tape_at(player, i));
  FailedRequest failed = {*request, phase_name(player, place), batch_label(player, index)};
  failed.request.size = tape_request_size(tape_at(player, index), request);
  group->failure = diagnose_failure(group, &round, &failed);
  group->failure_order = engine->items_dropped + (int64_t)place.item;
  if (!group->peak_phase) group->peak_phase = group->failure->alive.phase;
  free(round.items);
}

/* A recording goes on after its OOMs, and the first of them counts as the failure. */
static void note_caught(const Player *player, size_t index, const Event *request) {
  RankGroup *group = player->group;
  CaughtOom oom = {group->step, group->clock, ""};
  if (group->highlights.caught_count < MOST_CAUGHT)
    oom.phase = phase_name(player, place_of(player, index, request));
  highlights_note_caught(&group->highlights, oom);
}

static Place play_item(const Player *player, size_t index) {
  const Tape *tape = tape_at(player, index);
  if (!tape->events.count) return NOWHERE;
  const Event *event = tape->events.items, *end = event + tape->events.count;
  if (index == player->last.item) end = end_of_phase(tape, player->last.marks);
  rank_group_reserve_slots(player->group, tape->slot_count);
  player->group->uncounted_events += end - event;
  for (; (event = rank_group_play(player->group, tape, event, end)) != end; event++) {
    bool goes_on = event->kind == EVENT_ATTEMPT || player->engine->settings.keeps_going;
    bool follows_failure = goes_on && player->group->failure;
    highlights_catch_up(&player->group->highlights, player->group->stats);
    if (follows_failure || player->engine->catching) note_caught(player, index, event);
    if (follows_failure) continue;
    Place place = place_of(player, index, event);
    note_failure(player, index, event, place);
    if (!goes_on) return place;
  }
  return NOWHERE;
}

Place rounds_play(const Engine *engine, RankGroup *group, size_t end, Place last,
                  const Observer *observer) {
  Player player = {engine, group, observer, end, last};
  uint64_t key = 0;
  watch(&player);
  for (size_t index = engine->played; index < end && index <= last.item; index++) {
    bool skipped = false;
    if (!group->in_round) {
      size_t round_end;
      if (observer) watch(&player);
      begin_round(group);
      key = round_key(&player, index, &round_end);
      skipped = key && skip_if_idle(group, key);
      if (skipped) index = round_end;
    }
    if (engine->queue.items[index].ends_round) {
      if (!skipped) learn_from_round(group, key);
      end_round(engine, group, index);
      continue;
    }
    Place failed = play_item(&player, index);
    note_new_segments(&player, index);
    if (failed.item != NOWHERE.item) return failed;
  }
  return NOWHERE;
}
