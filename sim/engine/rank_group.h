/* A rank group is the ranks whose events have been the same so far. They share one allocator, and
 * one record of what lives in it. A rank whose events come to differ gets a group of its own. */
#ifndef ENGINE_RANK_GROUP_H
#define ENGINE_RANK_GROUP_H

#include "allocator/recorded.h"
#include "engine/origins.h"

/* The storage in a block. */
typedef struct {
  Event made; /* the request, with the slot that it has now */
  int64_t born, step, round;
} Occupant;

typedef struct {
  Occupant occupant;
  int64_t size; /* of its block */
} LiveBlock;

typedef ARRAY(LiveBlock) LiveBlocks;

/* A moment in the past. What was alive then is what has died since, and what is still alive. */
typedef struct {
  int64_t clock;
  LiveBlocks died;
} Moment;

typedef struct RankGroup RankGroup;

/* Follows one rank, event by event. Only `after` is required. */
typedef struct Observer {
  void *context;
  int rank;
  /* The first step from this one on that is wanted, or INT64_MAX. Without it, all are. */
  int64_t (*next_step)(void *context, int64_t step);
  void (*round_begins)(void *context, const RankGroup *group);
  void (*step_ends)(void *context, const RankGroup *group);
  /* `block` is the one that the event names, or 0. A block that is freed is gone by `after`. */
  void (*before)(void *context, const RankGroup *group, const Event *event, BlockId block);
  /* After a request, `block` is its block, or 0 when it failed. */
  void (*after)(void *context, const RankGroup *group, const Event *event, BlockId block);
  void (*run_ends)(void *context, const RankGroup *group);
  DecisionListener *decision;
  const struct Observer *next; /* of another rank, to follow several in one run */
} Observer;

typedef struct {
  int64_t events;
  Peaks peaks;
} IdleRound;

struct RankGroup {
  Allocator *allocator;
  const AllocatorStats *stats;
  const Sites *sites;
  const Observer *observer;       /* while its rank is in a wanted step */
  int rank, rank_count;           /* the first of its ranks, and how many they are */
  int64_t clock;                  /* events so far */
  int64_t uncounted_events;       /* played since the engine last added them up */
  int64_t step, round;            /* both from 1 */
  const int *devices;             /* from a snapshot: each rank's GPU */
  const DriverCall *driver_calls; /* from a snapshot */
  ARRAY(BlockId) slots;
  ARRAY(Occupant) occupants; /* by block */

  Moment peak;
  int64_t peak_allocated, peak_step;
  const char *peak_phase; /* NULL until that phase ends */

  bool in_round;
  Moment round_start;
  AllocatorStats stats_at_round_start;
  Peaks round_peaks, step_peaks;
  int64_t rising_rounds;                      /* the latest rounds in a row that left more alive */
  int64_t rising_steps, allocated_after_step; /* the same for steps */
  int64_t heaviest, heaviest_step; /* the greatest weight of any tape in earlier rounds */

  /* Rounds that are known to leave the allocator exactly as it is now. */
  Map idle_by_key;
  ARRAY(IdleRound) idle;

  OriginLog origins;
  Highlights highlights;
  History history;
  PeaksList cycle_steps; /* the peaks of each step, while a cycle is being measured */
  Failure *failure;
  int64_t failure_order; /* of its phase in the run */
};

RankGroup *rank_group_new(const AllocatorConfig *config, const Sites *sites);
RankGroup *rank_group_copy(const RankGroup *group);
void rank_group_delete(RankGroup *group);
size_t rank_group_footprint(const RankGroup *group);

void rank_group_reserve_slots(RankGroup *group, size_t count);
/* Notes that a block, which the allocator has handed out, holds the storage of this request. */
void rank_group_adopt(RankGroup *group, BlockId block, const Event *request);
/* Plays some of a tape's events, and returns the one that ran out of memory, or `end`. */
const Event *rank_group_play(RankGroup *group, const Tape *tape, const Event *first,
                             const Event *end);
/* Frees whatever a tape that was given up has allocated. */
void rank_group_roll_back(RankGroup *group, const Tape *tape);

static inline int rank_group_device(const RankGroup *group) {
  return group->devices ? group->devices[group->rank] : group->rank;
}
static inline const Occupant *rank_group_occupant(const RankGroup *group, BlockId block) {
  return &group->occupants.items[block];
}
/* What was alive at a moment, or with NULL what is now; the oldest first. */
LiveBlocks rank_group_live_blocks(const RankGroup *group, const Moment *moment);
/* Adds the order, sizes and slots of the blocks to a hash, and not their addresses. */
uint64_t rank_group_hash_layout(const RankGroup *group, uint64_t hash);

#endif
