/* Which step and batch made each segment. The allocator never uses an address twice, so it is
 * enough to note how far its addresses reach after each tape that asked the device for memory. */
#ifndef ENGINE_ORIGINS_H
#define ENGINE_ORIGINS_H

#include "engine/result.h"

typedef struct {
  int64_t addresses_used, step, event; /* the event made its last segment */
  char batch[LABEL_SIZE];
} SegmentMaker;

/* Starts as {0}. */
typedef struct {
  ARRAY(SegmentMaker) makers; /* the oldest first */
  size_t count_after_pruning;
  int64_t addresses_used;
} OriginLog;

static inline bool origins_are_behind(const OriginLog *log, const Allocator *allocator) {
  return log->addresses_used != allocator_addresses_used(allocator);
}
/* The segments made since the last call belong to this step and batch. */
void origins_note(OriginLog *log, const Allocator *allocator, int64_t step, int64_t event,
                  const char *batch);
/* Moves what was made from `first_step` on to later steps, when a run skips ahead. */
void origins_delay(OriginLog *log, int64_t first_step, int64_t steps, int64_t events);
/* The step that made the segment at an address, or 0 if that was after the last note. */
int64_t origins_step_of(const OriginLog *log, const Allocator *allocator, int64_t address);
/* Of the segments that strand memory now. Pages of expandable segments have none. */
SegmentOrigins origins_of_stranded(const OriginLog *log, const Allocator *allocator);

#endif
