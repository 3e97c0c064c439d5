/* The few figures by which runs are compared. Plain data, which outlives its result. */
#ifndef COMMANDS_MULTI_RUN_OUTCOME_H
#define COMMANDS_MULTI_RUN_OUTCOME_H

#include "engine/result.h"

typedef struct {
  bool fits;      /* no OOM at all, not even one that the scenario caught */
  bool died;      /* then the peaks are only those reached before the OOM */
  bool too_close; /* to call: it rests on the default for the memory outside the allocator */
  int64_t step;   /* of the OOM, or of the first that was caught */
  int64_t caught; /* OOMs */
  int rank;       /* these three only when it died */
  Cause cause;
  int64_t demand;
  int64_t usable, peak_allocated, peak_reserved; /* of the worst rank, as are the counts */
  int64_t retries, device_allocations;
  bool has_headroom;
  int64_t headroom;
} Outcome;

Outcome outcome_of(const Result *result);
/* The usable memory that the run never reserved, for JSON and CSV. Text gives the headroom. */
static inline int64_t outcome_spare(const Outcome *outcome) {
  return outcome->usable - outcome->peak_reserved;
}

/* "fits", or as in "OOM at step 26: fragmentation". */
void outcome_add_verdict(Text *text, const Outcome *outcome);
/* Adds its keys to an object. Those that it has no value for are null. */
void outcome_add_json(cJSON *object, const Outcome *outcome);

#endif
