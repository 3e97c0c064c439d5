/* What a run found. Sizes are bytes of blocks, and steps count from 1. */
#ifndef ENGINE_RESULT_H
#define ENGINE_RESULT_H

#include "engine/about.h"
#include "engine/highlights.h"
#include "engine/history.h"
#include "engine/tape.h"

enum { MOST_LISTED = 8 };

/* Live storages of one op and category, in one module or in that module of every layer. */
typedef struct {
  const char *module, *op, *source;
  Category category;
  int64_t bytes, count;
  int64_t first_step, last_step; /* in which they were made */
  int64_t stranded;              /* in Stranded.pins: the free bytes in their segments */
} Group;

/* The greatest first. */
typedef struct {
  Group items[MOST_LISTED];
  size_t count;
} Groups;

/* The live storages of one site and category. */
typedef struct {
  uint32_t site;
  Category category;
  int64_t bytes, count;
} Holding;

typedef ARRAY(Holding) Holdings;

/* What was alive at one moment. */
typedef struct {
  int64_t step, event; /* `event` counts the rank's events from 1 */
  const char *phase;   /* "" when it has no name */
  int64_t allocated, by_category[CATEGORY_COUNT];
  Groups largest;
  Holdings holdings; /* all of it, which the census owns */
} Census;

typedef struct {
  int64_t size;
  Stream stream;
  bool small;
} Hole;

/* Free blocks that can't go back to the device, because their segment is partly in use. */
typedef struct {
  int64_t bytes, count;
  Hole largest[MOST_LISTED]; /* as many as there are */
  Groups pins;               /* what keeps the segments in use: the oldest storage of each */
} Stranded;

/* The segments of one batch that strand memory. `batch` is "" for the setup and the optimizer. */
typedef struct {
  int64_t step, event; /* the event made the last of them */
  char batch[LABEL_SIZE];
  int64_t segments, reserved, stranded;
} SegmentOrigin;

/* Those that strand most come first. */
typedef struct {
  SegmentOrigin items[MOST_LISTED];
  size_t count;
} SegmentOrigins;

/* Memory that rounds leave behind, and more of it each time. */
typedef struct {
  int64_t bytes;     /* 0 when there is no growth */
  int64_t per_round; /* a round is a step, or a batch of evaluation */
  Groups sources;
} Growth;

/* How the step at which a leak fills the device was found. */
typedef enum {
  LEAK_REPEATED,     /* the run's last steps were played again and again */
  LEAK_EXTRAPOLATED, /* the same, but each pass stood for several */
  LEAK_SIMULATED,    /* the job itself was run with more steps */
} LeakBasis;

/* Growth in a run that fits. */
typedef struct {
  Growth growth; /* by the step */
  int rank;
  int64_t full_at_step;
  LeakBasis basis;
  int64_t first_repeated_step, last_repeated_step;
  bool steps_vary; /* the run's last steps showed no period */
} Leak;

typedef enum {
  CAUSE_TOO_BIG,
  CAUSE_LONGER_BATCH,
  CAUSE_LATE_OPTIMIZER_STATE,
  CAUSE_GROWTH,
  CAUSE_FRAGMENTATION,
  CAUSE_OTHER_STREAM,
} Cause;

/* As in JSON: "longer_batch". */
const char *cause_key(Cause cause);

typedef struct {
  int rank;
  Census alive;   /* with the step, the phase and the event that failed */
  char batch[64]; /* its tape's label */
  Event request;
  int64_t tried; /* what the allocator asked the device for, as the message has it */
  int64_t reserved, free;
  char message[OOM_MESSAGE_SIZE];

  Cause cause;
  int64_t demand;  /* the most that the failing round would have allocated, given room */
  bool fits_fresh; /* the round runs if an empty allocator is first given what was alive */
  int64_t optimizer_state, optimizer_state_step; /* bytes by the round's end; first step */
  Stranded stranded;
  SegmentOrigins origins;
  Growth growth;
} Failure;

void failure_delete(Failure *failure);

typedef struct {
  int rank; /* the first of the ranks that this describes */
  AllocatorStats stats;
  int64_t inactive_split; /* at the end */
  Census peak;            /* of allocated */
  Stranded stranded;      /* at the end of a run that fits */
  int64_t events;
  bool seems_to_grow;
  Failure *failure; /* its first, or NULL */
  History history;  /* only when the settings ask for it */
  Highlights highlights;
} RankResult;

/* The peak of allocated that a job which fails would reach, given room. */
typedef struct {
  int64_t bytes; /* 0 when it isn't known */
  int64_t step;
  int rank;
  int64_t steps_followed; /* 0 when it was followed to its end */
} JobDemand;

typedef struct {
  AllocatorConfig config;
  JobDemand job_demand;
  Leak leak;
  Names leak_names;
  bool reached_last_step; /* that of the settings */
  int64_t steps;          /* that were finished */
  int rank_count;
  ARRAY(RankResult) distinct; /* ranks with the same events share one, in the order of ranks */
  uint32_t *distinct_of_rank;
  const int *devices;                /* from a snapshot: each rank's GPU */
  const Failure *oom;                /* the first, and of those the lowest rank's; or NULL */
  int64_t caught, first_caught_step; /* OOMs that the scenario caught */

  About about;
  const Sites *sites;
  Sites *owned_sites;
} Result;

static inline const RankResult *result_rank(const Result *result, int rank) {
  return &result->distinct.items[result->distinct_of_rank[rank]];
}
/* The rank that failed, or else the one that reserved most. */
const RankResult *result_worst_rank(const Result *result);

typedef struct {
  char text[24];
} RankName;

/* As in "rank 1", or for a snapshot "GPU 3". */
RankName result_rank_name(const Result *result, int rank);
/* Copies the names, which may belong to another run. */
void result_set_leak(Result *result, Leak leak);
void result_delete(Result *result);

#endif
