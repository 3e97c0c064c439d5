/* Plays events on one allocator. rank_group_play is the simulator's inner loop. */
#include "engine/rank_group.h"

#include <string.h>

RankGroup *rank_group_new(const AllocatorConfig *config, const Sites *sites) {
  RankGroup *group = memory_zeroed(1, sizeof *group);
  group->allocator = allocator_new(config);
  group->stats = allocator_stats(group->allocator);
  group->sites = sites;
  group->step = group->round = group->peak_step = 1;
  group->heaviest = INT64_MIN;
  return group;
}

RankGroup *rank_group_copy(const RankGroup *group) {
  RankGroup *copy = memory_copy(group, 1, sizeof *group);
  copy->allocator = allocator_copy(group->allocator);
  copy->stats = allocator_stats(copy->allocator);
  copy->observer = NULL;
  ARRAY_DETACH(copy->slots);
  ARRAY_DETACH(copy->occupants);
  ARRAY_DETACH(copy->peak.died);
  ARRAY_DETACH(copy->round_start.died);
  ARRAY_DETACH(copy->origins.makers);
  highlights_detach(&copy->highlights);
  ARRAY_DETACH(copy->history.spans);
  ARRAY_DETACH(copy->cycle_steps);
  memset(&copy->idle_by_key, 0, sizeof copy->idle_by_key);
  memset(&copy->idle, 0, sizeof copy->idle);
  if (group->failure) copy->failure = memory_copy(group->failure, 1, sizeof *group->failure);
  if (copy->failure) ARRAY_DETACH(copy->failure->alive.holdings);
  return copy;
}

void rank_group_delete(RankGroup *group) {
  if (!group) return;
  allocator_delete(group->allocator);
  free(group->slots.items);
  free(group->occupants.items);
  free(group->peak.died.items);
  free(group->round_start.died.items);
  map_free(&group->idle_by_key);
  free(group->idle.items);
  free(group->origins.makers.items);
  highlights_free(&group->highlights);
  free(group->history.spans.items);
  free(group->cycle_steps.items);
  failure_delete(group->failure);
  free(group);
}

size_t rank_group_footprint(const RankGroup *group) {
  return allocator_footprint(group->allocator) + group->occupants.count * sizeof(Occupant) +
         group->slots.count * sizeof(BlockId);
}

void rank_group_reserve_slots(RankGroup *group, size_t count) {
  while (group->slots.count < count) ARRAY_PUSH(group->slots, 0);
}

static void note_peak(RankGroup *group) {
  group->peak_allocated = group->stats->allocated;
  group->peak.clock = group->clock;
  group->peak.died.count = 0;
  group->peak_step = group->step;
  group->peak_phase = NULL;
}

static inline void note_allocated(RankGroup *group, BlockId block, const Event *request,
                                  int64_t size) {
  while (block >= group->occupants.count) ARRAY_PUSH(group->occupants, (Occupant){0});
  group->occupants.items[block] = (Occupant){*request, group->clock, group->step, group->round};
  group->occupants.items[block].made.size = size;
  group->slots.items[request->slot] = block;
  const AllocatorStats *stats = group->stats;
  group->round_peaks = peaks_join(group->round_peaks, (Peaks){stats->allocated, stats->reserved});
  if (stats->allocated > group->peak_allocated) note_peak(group);
}

void rank_group_adopt(RankGroup *group, BlockId block, const Event *request) {
  rank_group_reserve_slots(group, (size_t)request->slot + 1);
  group->clock++;
  note_allocated(group, block, request, request->size);
}

static void note_death(const RankGroup *group, Moment *moment, BlockId block) {
  LiveBlock live = {*rank_group_occupant(group, block),
                    allocator_block_size(group->allocator, block)};
  ARRAY_PUSH(moment->died, live);
}

static inline void free_block_in(RankGroup *group, uint32_t slot) {
  BlockId block = group->slots.items[slot];
  if (!block) return;
  int64_t born = rank_group_occupant(group, block)->born;
  if (born <= group->peak.clock) note_death(group, &group->peak, block);
  if (born <= group->round_start.clock) note_death(group, &group->round_start, block);
  group->slots.items[slot] = 0;
  allocator_free(group->allocator, block);
}

static void change_slot(RankGroup *group, uint32_t from, uint32_t to) {
  BlockId block = group->slots.items[from];
  group->slots.items[from] = 0;
  if (to) group->slots.items[to] = block;
  if (block) group->occupants.items[block].made.slot = to;
}

static void apply_rare(RankGroup *group, const Event *event) {
  BlockId block = group->slots.items[event->slot];
  if (event->kind == EVENT_RECORD_STREAM && block)
    allocator_record_stream(group->allocator, block, event->stream);
  else if (event->kind == EVENT_SYNC)
    allocator_sync(group->allocator, event->stream);
  else if (event->kind == EVENT_EMPTY_CACHE && !allocator_obeys_driver(group->allocator))
    allocator_empty_cache(group->allocator); /* a driver that is obeyed names each release itself */
  else if (event->kind == EVENT_DRIVER && group->driver_calls)
    allocator_follow(group->allocator, &group->driver_calls[event->size]);
  else if (event->kind == EVENT_MARK && !group->peak_phase)
    group->peak_phase = sites_get(group->sites, event->site).op;
}

/* False when a request fails. `sizes` are those of the event's tape. */
static inline bool apply(RankGroup *group, const Event *event, const int64_t *sizes) {
  group->clock++;
  if (event->kind == EVENT_FREE) {
    free_block_in(group, event->slot);
  } else if (event_is_request(event)) {
    int64_t size = sizes ? sizes[event->size] : event->size;
    BlockId block = allocator_allocate(group->allocator, size, event->stream);
    if (!block) return false;
    note_allocated(group, block, event, size);
    if (highlights_are_behind(&group->highlights, group->stats))
      highlights_note_request(&group->highlights, group->stats, group->step, group->clock);
  } else {
    apply_rare(group, event);
  }
  return true;
}

static bool apply_observed(RankGroup *group, const Event *event, const int64_t *sizes) {
  Event filled = *event;
  if (sizes && event_is_request(event)) {
    filled.size = sizes[event->size];
    event = &filled;
  }
  const Observer *observer = group->observer;
  BlockId block = event_is_request(event) ? 0 : group->slots.items[event->slot];
  if (observer->before) observer->before(observer->context, group, event, block);
  bool done = apply(group, event, NULL);
  if (done && event_is_request(event)) block = group->slots.items[event->slot];
  observer->after(observer->context, group, event, block);
  return done;
}

static void free_slot(RankGroup *group, uint32_t slot) {
  Event event = {.kind = EVENT_FREE, .slot = slot, .rank = EVERY_RANK};
  if (!group->slots.items[slot]) return;
  if (group->observer)
    apply_observed(group, &event, NULL);
  else
    apply(group, &event, NULL);
}

__attribute__((flatten)) static const Event *play_plain(RankGroup *group, const Event *event,
                                                        const Event *end, const int64_t *sizes,
                                                        bool *failed) {
  for (; event < end && event->kind <= EVENT_FREE && event->rank == EVERY_RANK; event++) {
    if (apply(group, event, sizes)) continue;
    *failed = true;
    break;
  }
  return event;
}

const Event *rank_group_play(RankGroup *group, const Tape *tape, const Event *first,
                             const Event *end) {
  const int64_t *sizes = tape->sizes;
  for (const Event *event = first; event < end; event++) {
    bool failed = false;
    if (!group->observer) event = play_plain(group, event, end, sizes, &failed);
    if (failed || event == end) return event;
    if (event->rank != EVERY_RANK && event->rank != group->rank) continue;
    if (event->kind == EVENT_MOVE)
      change_slot(group, event->slot, (uint32_t)event->size);
    else if (!(group->observer ? apply_observed(group, event, sizes) : apply(group, event, sizes)))
      return event;
    if (event->kind == EVENT_ATTEMPT) free_slot(group, event->slot);
  }
  return end;
}

void rank_group_roll_back(RankGroup *group, const Tape *tape) {
  rank_group_reserve_slots(group, tape->slot_count);
  for (size_t i = 0; i < tape->events.count; i++)
    if (tape->events.items[i].kind == EVENT_ALLOC) free_slot(group, tape->events.items[i].slot);
}

typedef struct {
  const RankGroup *group;
  int64_t born_by;
  LiveBlocks found;
} Search;

static void collect_live_block(void *context, const BlockView *block) {
  Search *search = context;
  if (block->state != BLOCK_ALLOCATED) return;
  const Occupant *occupant = rank_group_occupant(search->group, block->id);
  if (occupant->born <= search->born_by)
    ARRAY_PUSH(search->found, (LiveBlock){*occupant, block->size});
}

static int by_birth(const void *a, const void *b) {
  return COMPARE(((const LiveBlock *)a)->occupant.born, ((const LiveBlock *)b)->occupant.born);
}

LiveBlocks rank_group_live_blocks(const RankGroup *group, const Moment *moment) {
  Search search = {group, moment ? moment->clock : INT64_MAX, {0}};
  if (moment) search.found = moment->died;
  ARRAY_DETACH(search.found);
  allocator_walk(group->allocator, collect_live_block, &search);
  ARRAY_SORT(search.found, by_birth);
  return search.found;
}

typedef struct {
  const RankGroup *group;
  uint64_t hash;
} Hasher;

static void hash_block(void *context, const BlockView *block) {
  Hasher *hasher = context;
  uint64_t kind = (uint64_t)block->stream << 8 | (uint64_t)block->state << 2 |
                  (uint64_t)block->small << 1 | (uint64_t)block->first;
  if (block->state == BLOCK_ALLOCATED)
    kind |= (uint64_t)rank_group_occupant(hasher->group, block->id)->made.slot << 32;
  hasher->hash = hash_mix(hash_mix(hasher->hash + kind) + (uint64_t)block->size);
}

uint64_t rank_group_hash_layout(const RankGroup *group, uint64_t hash) {
  Hasher hasher = {group, hash};
  allocator_walk(group->allocator, hash_block, &hasher);
  return hasher.hash;
}
