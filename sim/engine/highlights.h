/* The few events of a rank's run that are worth a look, in bounded space: where reserved memory
 * jumped, where headroom was least, where the device refused memory, and where the job caught an
 * OOM. A second run can then watch just those steps.
 *
 * A repeat of what is already noted is left out, so the log is the same whether or not the engine
 * skipped the repeating steps. */
#ifndef ENGINE_HIGHLIGHTS_H
#define ENGINE_HIGHLIGHTS_H

#include "allocator/allocator.h"
#include "base/memory.h"

enum { MOST_JUMPS = 6, MOST_RETRIES = 3, MOST_CAUGHT = 64 };

typedef struct {
  int64_t step, event;
  int64_t reserved; /* after the event */
  int64_t growth;   /* of a jump: how far reserved memory is above that at the step's start */
} Highlight;

typedef ARRAY(Highlight) HighlightList;

typedef struct {
  int64_t step, event;
  const char *phase;
} CaughtOom;

/* Starts as {0}. The lists are in the order of time. */
typedef struct {
  Highlight most_reserved, least_headroom;
  HighlightList jumps;     /* the largest; each is the event at which its step reserved most */
  HighlightList retries;   /* the first that succeeded */
  ARRAY(CaughtOom) caught; /* the first */
  int64_t caught_count;

  Highlight step_top; /* of the current step */
  int64_t reserved_at_step_start;
  int64_t last_growth; /* the latest event that got memory from the device */
  int64_t device_calls, retries_seen, peak_in_use; /* the allocator's counts, as last seen */
} Highlights;

static inline int64_t device_calls_of(const AllocatorStats *stats) {
  return stats->device_allocations + stats->retries;
}
/* Whether the request that was just served went to the device, or set a peak of memory in use. */
static inline bool highlights_are_behind(const Highlights *log, const AllocatorStats *stats) {
  return log->device_calls != device_calls_of(stats) || log->peak_in_use != stats->peak_in_use;
}
/* Notes such a request. */
void highlights_note_request(Highlights *log, const AllocatorStats *stats, int64_t step,
                             int64_t event);
/* Passes over the device calls so far: those of a request that failed, or of skipped steps. */
void highlights_catch_up(Highlights *log, const AllocatorStats *stats);
/* The memory reserved now was there before the first event, as in a snapshot. */
void highlights_start_from(Highlights *log, const AllocatorStats *stats, int64_t event);
void highlights_note_caught(Highlights *log, CaughtOom oom);
void highlights_end_step(Highlights *log, const AllocatorStats *stats);

/* Gives a log that was copied by assignment lists of its own. */
void highlights_detach(Highlights *log);
void highlights_free(Highlights *log);

#endif
