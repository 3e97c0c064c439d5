/* The path of one request: round it, take the best free block of its pool or get a new segment,
 * and split off what isn't needed. A freed block merges with its free neighbours and goes back to
 * its pool, never to the device. */
#include "allocator/pool.h"
#include "allocator/releasable.h"

/* With max_split_size_mb, an oversize block serves only an oversize request that nearly fills it.
 */
static bool is_ruled_out(const AllocatorConfig *config, int64_t block, int64_t size) {
  if (block < config->max_split_size) return false;
  return size < config->max_split_size || block >= size + config->max_non_split_rounding;
}

static BlockId take_cached_block(Allocator *allocator, uint16_t pool, int64_t size) {
  allocator->large_searches += !pool_is_small(pool);
  BlockId id = pool_best_fit(allocator, pool, size);
  if (UNLIKELY(!id)) {
    decided_size(allocator, DECISION_NO_FIT, pool, size, 0);
    return 0;
  }
  if (allocator->config.expandable_segments) id = expandable_prefer_bounded(allocator, id);
  if (is_ruled_out(&allocator->config, block_at(allocator, id)->size, size)) {
    decided(allocator, DECISION_OVERSIZE, id, 0);
    return 0;
  }
  decided(allocator, DECISION_BEST_FIT, id, 0);
  pool_remove(allocator, id);
  return id;
}

static bool should_split(const AllocatorConfig *config, int64_t size, int64_t remainder) {
  int64_t least = is_small_size(size) || config->expandable_segments ? SMALLEST_BLOCK
                  : size < config->max_split_size                    ? LARGEST_SMALL_BLOCK + 1
                                                                     : INT64_MAX;
  return remainder >= least;
}

static void hand_out(Allocator *allocator, BlockId id, int64_t size) {
  int64_t remainder = block_at(allocator, id)->size - size;
  int64_t releasable = releasable_bytes(allocator, id);
  if (should_split(&allocator->config, size, remainder)) {
    pool_insert(allocator, block_cut(allocator, id, size));
    block_renew(allocator, id);
    decided(allocator, DECISION_SPLIT, id, remainder);
  }
  Block *block = block_at(allocator, id);
  AllocatorStats *stats = &allocator->stats;
  block->state = BLOCK_ALLOCATED;
  stats->allocated += block->size;
  if (stats->allocated > stats->peak_allocated) stats->peak_allocated = stats->allocated;
  stats->in_use += releasable - releasable_beside(allocator, id);
  if (stats->in_use > stats->peak_in_use) stats->peak_in_use = stats->in_use;
}

WHOLE_PATH BlockId allocator_allocate(Allocator *allocator, int64_t request, Stream stream) {
  if (UNLIKELY(allocator->events_finished)) streams_collect_finished(allocator);
  int64_t size = UNLIKELY(allocator->rounds_to_divisions)
                     ? rounded_size(&allocator->config, request)
                     : (request + SMALLEST_BLOCK - 1) & -SMALLEST_BLOCK;
  uint16_t pool = pool_number(stream, is_small_size(size));
  while (UNLIKELY(pool >= allocator->pools.count)) VECTOR_GROW(allocator->pools);
  decided_size(allocator, DECISION_ROUNDED, pool, size, request);
  BlockId id = take_cached_block(allocator, pool, size);
  if (UNLIKELY(!id)) id = segments_provide(allocator, pool, size);
  if (id) hand_out(allocator, id, size);
  return id;
}

void block_return_to_pool(Allocator *allocator, BlockId id) {
  int64_t size = block_at(allocator, id)->size;
  decided(allocator, DECISION_BACK_IN_POOL, id, 0);
  int64_t releasable = releasable_beside(allocator, id);
  id = pool_absorb_neighbours(allocator, id);
  pool_insert(allocator, id);
  allocator->stats.in_use -= releasable_bytes(allocator, id) - releasable;
  if (UNLIKELY(allocator->listener) && block_at(allocator, id)->size != size)
    decided(allocator, DECISION_MERGE, id, 0);
}

WHOLE_PATH void allocator_free(Allocator *allocator, BlockId id) {
  const Block *block = block_at(allocator, id);
  allocator->stats.allocated -= block->size;
  if (UNLIKELY(block->uses))
    streams_defer_free(allocator, id);
  else
    block_return_to_pool(allocator, id);
}
