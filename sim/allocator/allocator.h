/* PyTorch's CUDA caching allocator for one device. It depends on the C library alone.
 *
 * The project's words:
 *   segment    memory that the allocator got from the device in one piece
 *   block      a part of a segment, either handed out or free. Blocks tile their segment, and
 *              free neighbours always merge
 *   pool       the free blocks of one stream, small (up to 1 MiB) or large
 *   storage    what lives in a block; a tensor is a view of a storage
 *   requested  the bytes that a storage asked for
 *   allocated  the bytes of the blocks handed out, which are rounded up
 *   active     allocated, plus freed blocks that another stream may still be using
 *   reserved   the bytes of all segments
 *   in use     reserved, less what empty_cache() could give back: the segments that hold an active
 *              block, or with expandable segments the pages that do
 *   outside    device memory that isn't the allocator's: the CUDA context, NCCL, other processes
 */
#ifndef ALLOCATOR_ALLOCATOR_H
#define ALLOCATOR_ALLOCATOR_H

#include "allocator/config.h"

typedef struct Allocator Allocator;

/* Names a block while it is handed out. Ids are small numbers and get reused; 0 is none. */
typedef uint32_t BlockId;
/* Streams are numbered from 0. */
typedef uint16_t Stream;
enum { MOST_STREAMS = 4096 };

typedef enum {
  BLOCK_FREE,
  BLOCK_ALLOCATED,
  BLOCK_PENDING,  /* freed, but waiting for another stream */
  BLOCK_UNMAPPED, /* addresses of an expandable segment with no memory behind them */
} BlockState;

typedef struct {
  BlockId id;
  BlockState state;
  int64_t address, size;
  Stream stream;
  bool small, expandable;
  bool first, last; /* in its segment */
} BlockView;

typedef struct {
  int64_t allocated, reserved, pending, in_use;
  int64_t peak_allocated, peak_reserved, peak_in_use;
  int64_t retries, device_allocations, device_frees;
} AllocatorStats;

/* What the allocator does on the way to an answer, for those who want to follow it. */
typedef enum {
  DECISION_ROUNDED,      /* size: the rounded request; other: the request */
  DECISION_BEST_FIT,     /* the free block taken */
  DECISION_NO_FIT,       /* the pool has no block that is large enough */
  DECISION_OVERSIZE,     /* the best fit, which max_split_size_mb rules out */
  DECISION_SPLIT,        /* the part handed out; other: the bytes left free */
  DECISION_NEW_SEGMENT,  /* the segment */
  DECISION_MAP,          /* pages added to an expandable segment */
  DECISION_DEVICE_FULL,  /* size: what the device or the memory fraction refused */
  DECISION_RETRY,        /* everything cached that can go is about to be released */
  DECISION_RELEASE,      /* a segment given back to the device */
  DECISION_UNMAP,        /* pages given back to the device */
  DECISION_DEFER,        /* a freed block that has to wait for another stream */
  DECISION_BACK_IN_POOL, /* a freed block, before it merges */
  DECISION_MERGE,        /* the block that merging with its free neighbours made */
} DecisionKind;

typedef struct {
  DecisionKind kind;
  BlockId block; /* 0 where no block is meant */
  int64_t address, size, other;
  Stream stream;
  bool small;
} Decision;

typedef void DecisionListener(void *context, const Decision *decision);

Allocator *allocator_new(const AllocatorConfig *config);
/* The copy has no listener. */
Allocator *allocator_copy(const Allocator *allocator);
void allocator_delete(Allocator *allocator);
/* The listener must not call the allocator, which is in the middle of a change. NULL ends it. */
void allocator_listen(Allocator *allocator, DecisionListener *listener, void *context);

/* Returns 0 when the device is out of memory. The request is from 1 to 2^50 bytes. */
BlockId allocator_allocate(Allocator *allocator, int64_t request, Stream stream);
void allocator_free(Allocator *allocator, BlockId block);
/* Once freed, the block will wait for the work then queued on this stream. */
void allocator_record_stream(Allocator *allocator, BlockId block, Stream stream);
/* All work queued on the stream so far has finished. */
void allocator_sync(Allocator *allocator, Stream stream);
void allocator_empty_cache(Allocator *allocator);

const AllocatorConfig *allocator_config(const Allocator *allocator);
const AllocatorStats *allocator_stats(const Allocator *allocator);
/* Counts the device calls of work that was skipped because it repeats. */
void allocator_count_repeats(Allocator *allocator, const AllocatorStats *before, int64_t times);
int64_t allocator_block_size(const Allocator *allocator, BlockId block);
/* The segment that a request asks the device for when no cached block serves. */
int64_t allocator_segment_size(const Allocator *allocator, int64_t request);
BlockView allocator_block(const Allocator *allocator, BlockId block);
/* How much of the address space the segments so far have taken. None of it is used twice. */
int64_t allocator_addresses_used(const Allocator *allocator);
/* How much of it had been taken before an address was, unless a recorded driver chose that. */
int64_t allocator_address_distance(const Allocator *allocator, int64_t address);
/* Visits every block in the order of addresses. */
void allocator_walk(const Allocator *allocator,
                    void (*visit)(void *context, const BlockView *block), void *context);
/* Free bytes in segments that are partly in use, as PyTorch counts them. */
int64_t allocator_inactive_split(const Allocator *allocator);
/* True when the layout of the blocks alone decides all that follows: no block is marked for or
 * waiting on another stream, and no block's age counts. */
bool allocator_is_memoryless(const Allocator *allocator);
/* The host memory that the model itself takes. */
size_t allocator_footprint(const Allocator *allocator);

/* The message that PyTorch raises when this request has just failed on this device. */
enum { OOM_MESSAGE_SIZE = 720 };
void allocator_oom_message(const Allocator *allocator, int64_t request, int device, char *message);

/* The first broken invariant, or NULL. */
const char *allocator_validate(const Allocator *allocator);

#endif
