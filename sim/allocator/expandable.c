/* expandable_segments: a pool has one long range of addresses, and maps pages into it as needed.
 * Any free page can go back to the device, so a small tensor pins a page and not a segment. */
#include "allocator/pool.h"

static int64_t page_of(const Allocator *allocator, uint16_t pool) {
  return page_size(&allocator->config, pool_is_small(pool));
}

static int64_t room_to_grow(const Allocator *allocator, BlockId id) {
  const Block *block = block_at(allocator, id), *next = block_at(allocator, block->next);
  return block->size + (next->state == BLOCK_UNMAPPED ? next->size : 0);
}

/* A block that borders on unmapped addresses counts as the size that it could grow to. */
RARE BlockId expandable_prefer_bounded(const Allocator *allocator, BlockId best) {
  while (room_to_grow(allocator, best) > block_at(allocator, best)->size) {
    BlockId next = pool_next(allocator, best);
    if (!next || room_to_grow(allocator, next) >= room_to_grow(allocator, best)) break;
    best = next;
  }
  return best;
}

static bool is_vacant(const Block *block) {
  return block->state == BLOCK_FREE || block->state == BLOCK_UNMAPPED;
}

static bool has_vacant_run(const Allocator *allocator, BlockId id, int64_t size) {
  for (const Block *block = block_at(allocator, id); size > 0 && is_vacant(block);
       block = block_at(allocator, block->next))
    size -= block->size;
  return size <= 0;
}

/* The start of the segment's first long enough run of free and unmapped blocks, or 0. */
static BlockId find_run_in(const Allocator *allocator, BlockId first, int64_t size) {
  for (BlockId id = first; id; id = block_at(allocator, id)->next) {
    const Block *block = block_at(allocator, id);
    if (block->state != BLOCK_UNMAPPED) continue;
    BlockId start = is_vacant(block_at(allocator, block->prev)) ? block->prev : id;
    if (has_vacant_run(allocator, start, size)) return start;
  }
  return 0;
}

static BlockId find_run(Allocator *allocator, uint16_t pool, int64_t size) {
  BlockId lowest = find_run_in(allocator, driver_range(allocator, pool), size);
  if (lowest) return lowest;
  for (uint32_t i = 0; i < allocator->segments.count; i++) {
    BlockId first = allocator->segments.items[i];
    BlockId run =
        block_at(allocator, first)->pool == pool ? find_run_in(allocator, first, size) : 0;
    if (run &&
        (!lowest || block_at(allocator, run)->address < block_at(allocator, lowest)->address))
      lowest = run;
  }
  if (lowest) return lowest;
  int64_t capacity = allocator->config.capacity;
  int64_t span = round_up(capacity + capacity / 8, page_of(allocator, pool));
  return segment_create(allocator, pool, span, BLOCK_UNMAPPED);
}

/* Maps pages for up to `size` bytes at the start of an unmapped block. Returns the free block that
 * they become part of, or 0. */
static BlockId map_pages(Allocator *allocator, BlockId id, int64_t size) {
  int64_t span = block_at(allocator, id)->size;
  uint16_t pool = block_at(allocator, id)->pool;
  int64_t bytes = round_up(size < span ? size : span, page_of(allocator, pool));
  if (!device_take(allocator, pool, bytes)) return 0;
  if (bytes < span) block_renew(allocator, block_cut(allocator, id, bytes));
  decided(allocator, DECISION_MAP, id, 0);
  id = pool_absorb_neighbours(allocator, id);
  pool_insert(allocator, id);
  return id;
}

BlockId expandable_provide(Allocator *allocator, uint16_t pool, int64_t size) {
  BlockId id = find_run(allocator, pool, size);
  if (block_at(allocator, id)->state == BLOCK_UNMAPPED) id = map_pages(allocator, id, size);
  while (id && block_at(allocator, id)->size < size) {
    const Block *block = block_at(allocator, id);
    id = block->next ? map_pages(allocator, block->next, size - block->size) : 0;
  }
  if (id) pool_remove(allocator, id);
  return id;
}

RARE int64_t expandable_whole_pages(const Allocator *allocator, BlockId id) {
  const Block *block = block_at(allocator, id);
  int64_t page = page_of(allocator, block->pool);
  if (block->size < page) return 0;
  int64_t offset = block->address - block_at(allocator, first_of_segment(allocator, id))->address;
  return (offset + block->size) / page * page - round_up(offset, page);
}

/* Unmaps the whole pages within a free block. Returns a block from which a walk can go on. */
static BlockId unmap_pages(Allocator *allocator, BlockId id, int64_t base) {
  const Block whole = *block_at(allocator, id);
  int64_t page = page_of(allocator, whole.pool), offset = whole.address - base;
  int64_t head = round_up(offset, page) - offset, bytes = (whole.size - head) / page * page;
  if (bytes <= 0) return id;
  pool_remove(allocator, id);
  if (head) {
    BlockId rest = block_cut(allocator, id, head);
    block_renew(allocator, id);
    pool_insert(allocator, id);
    id = rest;
  }
  if (head + bytes < whole.size) {
    BlockId tail = block_cut(allocator, id, bytes);
    block_renew(allocator, tail);
    pool_insert(allocator, tail);
  }
  decided(allocator, DECISION_UNMAP, id, 0);
  device_give_back(allocator, bytes);
  Block *block = block_at(allocator, id);
  BlockId prev = block->prev;
  block->state = BLOCK_UNMAPPED;
  if (block_at(allocator, block->next)->state == BLOCK_UNMAPPED) block_absorb_next(allocator, id);
  if (block_at(allocator, prev)->state != BLOCK_UNMAPPED) return id;
  block_at(allocator, prev)->birth = block->birth;
  block_absorb_next(allocator, prev);
  return prev;
}

void expandable_unmap_free(Allocator *allocator, BlockId first) {
  int64_t base = block_at(allocator, first)->address, reserved = allocator->stats.reserved;
  for (BlockId id = first; id; id = block_at(allocator, id)->next)
    if (block_at(allocator, id)->state == BLOCK_FREE) id = unmap_pages(allocator, id, base);
  /* PyTorch drops a range when its last page goes, but keeps one that never had any. */
  if (allocator->stats.reserved < reserved && block_is_whole(block_at(allocator, first)))
    segment_forget(allocator, first);
}
