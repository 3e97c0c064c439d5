/* Cutting and joining blocks. Inline, since every event goes through here. */
#ifndef ALLOCATOR_BLOCKS_H
#define ALLOCATOR_BLOCKS_H

#include "allocator/internal.h"

/* This and block_cut may move all blocks, so pointers to them don't survive it. */
static inline BlockId block_new(Allocator *allocator) {
  BlockId id = allocator->spare_blocks;
  if (UNLIKELY(!id)) return VECTOR_GROW(allocator->blocks);
  allocator->spare_blocks = block_at(allocator, id)->next;
  return id;
}

static inline void block_delete(Allocator *allocator, BlockId id) {
  block_at(allocator, id)->next = allocator->spare_blocks;
  allocator->spare_blocks = id;
}

/* Leaves the first `size` bytes to a block that is in no pool, and returns the rest. */
static inline BlockId block_cut(Allocator *allocator, BlockId id, int64_t size) {
  BlockId rest_id = block_new(allocator);
  Block *block = block_at(allocator, id), *rest = block_at(allocator, rest_id);
  rest->address = block->address + size;
  rest->size = block->size - size;
  rest->prev = id;
  rest->next = block->next;
  rest->first = first_of_segment(allocator, id);
  rest->uses = 0;
  rest->birth = block->birth;
  rest->pool = block->pool;
  rest->state = block->state;
  block_at(allocator, block->next)->prev = rest_id;
  block->next = rest_id;
  block->size = size;
  return rest_id;
}

/* For the part of a cut that PyTorch makes a new Block of. It must be in no pool. */
static inline void block_renew(Allocator *allocator, BlockId id) {
  if (UNLIKELY(allocator->config.release.tie_break == TIE_OLDER_BLOCK))
    block_at(allocator, id)->birth = ++allocator->births;
}

/* Makes the next block part of this one. Neither may be in a pool. */
static inline void block_absorb_next(Allocator *allocator, BlockId id) {
  Block *block = block_at(allocator, id);
  BlockId next_id = block->next;
  const Block *next = block_at(allocator, next_id);
  block->size += next->size;
  block->next = next->next;
  block_at(allocator, next->next)->prev = id;
  block_delete(allocator, next_id);
}

#endif
