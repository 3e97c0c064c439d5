/* The run that a snapshot was taken from: how it began, and what its driver did.
 *
 * With the recorded settings and capacity, a replay obeys that driver: it gets, loses and is
 * refused memory where PyTorch did. With others it is a what-if, and the allocator decides all of
 * that. */
#ifndef FORMATS_RECORDED_DRIVER_H
#define FORMATS_RECORDED_DRIVER_H

#include "allocator/recorded.h"
#include "base/text.h"
#include "engine/rank_group.h"

typedef struct {
  LaidBlock laid;
  uint32_t request; /* if it is allocated: its event in `start` */
  bool is_doubtful; /* the block may be larger than its request; the snapshot doesn't say */
  int32_t remainder;
} StartBlock;

typedef ARRAY(StartBlock) Layout;

typedef struct {
  AllocatorConfig config;
  ARRAY(int) devices; /* these two are by rank */
  ARRAY(Layout) layouts;
  Tape *start; /* allocates what was alive */
  ARRAY(Stream) private_streams;
  ARRAY(DriverCall) calls;
  int64_t lowest_address, highest_address;

  /* For the notes. */
  Text capacity_note;
  bool capacity_is_assumed; /* nothing in the snapshot hints at it */
  int64_t peak_reserved, ooms;
  int64_t inferred_sizes; /* how often a size of the starting state was set by PyTorch's choice */
  bool ends_at_oom;
} RecordedDriver;

RecordedDriver *recorded_driver_new(void);
void recorded_driver_delete(RecordedDriver *driver);
/* Widens the span of recorded addresses. */
void recorded_driver_cover(RecordedDriver *driver, int64_t address, int64_t size);

bool recorded_driver_starts_midway(const RecordedDriver *driver);
/* Whether these are the recorded allocator settings, whatever the device. */
bool recorded_driver_has_settings(const RecordedDriver *driver, const AllocatorConfig *config);
bool recorded_driver_is_obeyed(const RecordedDriver *driver, const AllocatorConfig *config);

typedef enum {
  START_RESTORED,
  START_TRIMMED,  /* without its unused segments, to fit a smaller device */
  START_REPACKED, /* the layout is of no use, and the tape `start` has to be played */
} StartKind;

StartKind recorded_driver_start(const RecordedDriver *driver, const AllocatorConfig *config);
/* Whether the event is one of the tape `start`. The driver may be NULL. */
bool recorded_driver_is_starting(const RecordedDriver *driver, const Event *event);
/* Makes a new rank group the device of its rank, as it was at the start. */
void recorded_driver_prepare(const RecordedDriver *driver, RankGroup *group);

#endif
