/* The allocator's own structures. Everything links by index, so a copy is a few memcpy calls. */
#ifndef ALLOCATOR_INTERNAL_H
#define ALLOCATOR_INTERNAL_H

#include "allocator/recorded.h"
#include "allocator/sizes.h"

#define HIGHEST_ADDRESS 0x500000000000
#define LOWEST_ADDRESS 0x100000000000

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* The path of a request or a free is inlined as a whole, except for what is marked as rare. */
#define WHOLE_PATH __attribute__((flatten))
#define RARE __attribute__((noinline))

typedef struct {
  int64_t address, size;
  int64_t freed_at;            /* large_searches when it last entered its pool */
  BlockId prev, next;          /* neighbours in the segment */
  BlockId left, right, parent; /* while free: its place in its bin's tree */
  uint32_t uses;               /* allocated: its first StreamUse; pending: events it waits for */
  union {
    uint32_t segment; /* in a segment's first block: its place in `segments` */
    BlockId first;    /* in its other blocks */
  };
  uint32_t birth; /* its age or its segment's, if that breaks ties; otherwise 0 */
  uint16_t pool, bin;
  uint8_t state;
  bool expandable; /* in a segment's first block */
  char padding_to_cache_line[2];
} Block;

/* Free blocks are sorted into bins by size, 64 for each power of two from 2^9 to 2^52. */
enum { BIN_BITS = 6, BINS = 44 << BIN_BITS, BIN_WORDS = BINS / 64 };

typedef struct {
  uint64_t used_words, used_bins[BIN_WORDS];
  BlockId roots[BINS]; /* of each bin's tree */
  bool is_private;
} Pool;

typedef struct {
  uint32_t next;
  Stream stream;
} StreamUse;

typedef struct {
  BlockId block;
  Stream stream;
  bool finished;
} StreamEvent;

/* What a recording has said of the driver. */
typedef struct {
  bool obeys, holds;
  int64_t ceiling; /* of reserved, when it obeys */
  DriverCall next;
} Driver;

#define VECTOR(type)                                                                               \
  struct {                                                                                         \
    type *items; /* NOLINT(bugprone-macro-parentheses): a type takes none */                       \
    uint32_t count, capacity;                                                                      \
  }

/* Adds a zeroed item, and gives its index. */
#define VECTOR_GROW(vector)                                                                        \
  ((vector).items =                                                                                \
       vector_grow((vector).items, (vector).count, &(vector).capacity, sizeof *(vector).items),    \
   (vector).count++)
void *vector_grow(void *items, uint32_t count, uint32_t *capacity, size_t size);
void *host_resize(void *memory, size_t bytes);

struct Allocator {
  VECTOR(Block) blocks; /* item 0 is a sentinel that always looks allocated */
  VECTOR(Pool) pools;
  BlockId spare_blocks;
  int64_t large_searches;
  AllocatorStats stats;
  DecisionListener *listener;
  void *listener_context;

  VECTOR(BlockId) segments; /* each one's first block, which no split or merge replaces */
  int64_t addresses_used;
  uint32_t births;

  VECTOR(StreamUse) uses; /* item 0 is unused */
  uint32_t spare_uses, uses_in_force;
  VECTOR(StreamEvent) events;
  bool events_finished; /* some have, since they were last looked at */

  bool has_special_pools;   /* expandable or private ones */
  bool rounds_to_divisions; /* roundup_power2_divisions is set for some size */
  AllocatorConfig config;
  Driver driver;
  VECTOR(DriverCall) held_calls;
};

static inline uint16_t pool_number(Stream stream, bool small) {
  return (uint16_t)(stream * 2 + small);
}
static inline Stream pool_stream(uint16_t pool) { return pool / 2; }
static inline bool pool_is_small(uint16_t pool) { return pool % 2; }
static inline Block *block_at(const Allocator *allocator, BlockId id) {
  return &allocator->blocks.items[id];
}
static inline bool block_is_whole(const Block *block) { return !block->prev && !block->next; }
static inline BlockId first_of_segment(const Allocator *allocator, BlockId id) {
  const Block *block = block_at(allocator, id);
  return block->prev ? block->first : id;
}

void decision_report(const Allocator *allocator, DecisionKind kind, uint16_t pool, BlockId id,
                     int64_t size, int64_t other);

/* Tells the listener of a decision about a block, or about a size alone. */
static inline void decided(const Allocator *allocator, DecisionKind kind, BlockId id,
                           int64_t other) {
  if (UNLIKELY(allocator->listener)) {
    const Block *block = block_at(allocator, id);
    decision_report(allocator, kind, block->pool, id, block->size, other);
  }
}
static inline void decided_size(const Allocator *allocator, DecisionKind kind, uint16_t pool,
                                int64_t size, int64_t other) {
  if (UNLIKELY(allocator->listener)) decision_report(allocator, kind, pool, 0, size, other);
}

/* allocator.c */
void block_return_to_pool(Allocator *allocator, BlockId id);

/* segments.c. A block that they return is free but in no pool. */
BlockId segment_create(Allocator *allocator, uint16_t pool, int64_t size, BlockState state);
BlockId segment_create_at(Allocator *allocator, int64_t address, uint16_t pool, int64_t size,
                          BlockState state);
int64_t segment_release(Allocator *allocator, BlockId id);
void segment_forget(Allocator *allocator, BlockId first);
bool device_take(Allocator *allocator, uint16_t pool, int64_t size);
void device_give_back(Allocator *allocator, int64_t size);
BlockId segments_provide(Allocator *allocator, uint16_t pool, int64_t size);

/* expandable.c */
BlockId expandable_prefer_bounded(const Allocator *allocator, BlockId best);
BlockId expandable_provide(Allocator *allocator, uint16_t pool, int64_t size);
/* The bytes of the pages that lie wholly within a block. */
int64_t expandable_whole_pages(const Allocator *allocator, BlockId id);
void expandable_unmap_free(Allocator *allocator, BlockId first);

/* recorded.c */
void driver_catch_up(Allocator *allocator);
bool driver_places_segment(Allocator *allocator, int64_t size, int64_t *address);
/* The first block of the range that the recording has this pool grow in, or 0. */
BlockId driver_range(Allocator *allocator, uint16_t pool);

/* streams.c */
void streams_defer_free(Allocator *allocator, BlockId id);
void streams_collect_finished(Allocator *allocator);
void streams_wait_for_all(Allocator *allocator);

#endif
