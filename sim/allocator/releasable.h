/* What empty_cache() could give back of a free block. The rest of reserved is `in_use`. */
#ifndef ALLOCATOR_RELEASABLE_H
#define ALLOCATOR_RELEASABLE_H

#include "allocator/internal.h"

/* For a block that is free, or is about to be handed out. Whether a block is a whole segment can't
 * be predicted, so the usual way has no branch on that. */
static inline int64_t releasable_bytes(const Allocator *allocator, BlockId id) {
  const Block *block = block_at(allocator, id);
  if (UNLIKELY(allocator->has_special_pools)) {
    if (allocator->pools.items[block->pool].is_private) return 0;
    if (allocator->config.expandable_segments) return expandable_whole_pages(allocator, id);
  }
  return block->size & -(int64_t)((block->prev | block->next) == 0);
}

static inline int64_t releasable_if_free(const Allocator *allocator, BlockId id) {
  return block_at(allocator, id)->state == BLOCK_FREE ? releasable_bytes(allocator, id) : 0;
}

/* Only in an expandable segment can a block that has neighbours hold anything releasable. */
static inline int64_t releasable_beside(const Allocator *allocator, BlockId id) {
  if (!UNLIKELY(allocator->has_special_pools)) return 0;
  const Block *block = block_at(allocator, id);
  return releasable_if_free(allocator, block->prev) + releasable_if_free(allocator, block->next);
}

#endif
