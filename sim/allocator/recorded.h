/* Putting an allocator into a recorded state, and giving it a recorded driver. The choice of a
 * block stays the allocator's own: a recording supplies only what lies outside it. */
#ifndef ALLOCATOR_RECORDED_H
#define ALLOCATOR_RECORDED_H

#include "allocator/allocator.h"

typedef struct {
  int64_t address, size;
  BlockState state;
  Stream stream;
  Stream awaited; /* what a pending block waits for */
  bool small, expandable;
  bool first; /* in its segment */
} LaidBlock;

/* Adds a block after `previous`, or with `first` as the start of a segment. The blocks must keep
 * the allocator's invariants. The device isn't asked for room. */
BlockId allocator_restore(Allocator *allocator, const LaidBlock *laid, BlockId previous);

/* Makes a stream's pools private, as those of a CUDA graph are: their cache is never released. */
void allocator_keep_cache(Allocator *allocator, Stream stream);

/* Returns the pending blocks whose wait is over, as the next request would first. */
void allocator_collect_finished(Allocator *allocator);

typedef enum {
  DRIVER_PLACE,   /* the next segment, if it has this size, gets this address */
  DRIVER_GROW,    /* the next pages of this pool go into the range with this address and size */
  DRIVER_REFUSE,  /* the device gives `size` more bytes, and then refuses */
  DRIVER_RESUME,  /* it stops refusing, and holding */
  DRIVER_HOLD,    /* the calls that follow happen once the next request has found no block */
  DRIVER_SYNC,    /* this stream was waited for */
  DRIVER_RETRY,   /* it refused, so the releases that follow were a retry */
  DRIVER_RELEASE, /* this segment went back to the device */
  DRIVER_UNMAP,   /* so did the free pages of this stream */
} DriverCallKind;

typedef struct {
  int64_t address, size;
  Stream stream;
  uint8_t kind;
  bool small;
} DriverCall;

/* Keeps the addresses that the allocator makes up apart from these recorded ones. With `obeys`
 * the recording also decides when the device is full, and the capacity doesn't. */
void allocator_expect_driver(Allocator *allocator, int64_t lowest, int64_t highest, bool obeys);
bool allocator_obeys_driver(const Allocator *allocator);
/* An allocator that doesn't obey takes only DRIVER_PLACE, and that only where there is room. */
void allocator_follow(Allocator *allocator, const DriverCall *call);

#endif
