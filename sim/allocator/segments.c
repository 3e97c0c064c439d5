/* Dealings with the device: getting a segment when no cached block serves, and giving segments
 * back to make room. Only a segment that is free from end to end can go back. */
#include "allocator/pool.h"

/* Addresses are never reused, short of an overflow. */
#define MOST_ADDRESSES ((int64_t)1 << 62)

static int64_t take_addresses(Allocator *allocator, int64_t size) {
  int64_t span = round_up(size, DEVICE_PAGE);
  allocator->addresses_used = allocator->addresses_used % MOST_ADDRESSES + span;
  if (allocator->config.addresses == ADDRESSES_UP)
    return LOWEST_ADDRESS + allocator->addresses_used - span;
  return HIGHEST_ADDRESS - allocator->addresses_used;
}

BlockId segment_create_at(Allocator *allocator, int64_t address, uint16_t pool, int64_t size,
                          BlockState state) {
  BlockId id = block_new(allocator);
  uint32_t place = VECTOR_GROW(allocator->segments);
  allocator->segments.items[place] = id;
  allocator->births += allocator->config.release.tie_break != TIE_LOWER_ADDRESS;
  *block_at(allocator, id) = (Block){.address = address,
                                     .size = size,
                                     .birth = allocator->births,
                                     .segment = place,
                                     .pool = pool,
                                     .state = (uint8_t)state,
                                     .expandable = state == BLOCK_UNMAPPED};
  return id;
}

BlockId segment_create(Allocator *allocator, uint16_t pool, int64_t size, BlockState state) {
  int64_t address;
  if (!driver_places_segment(allocator, size, &address)) address = take_addresses(allocator, size);
  return segment_create_at(allocator, address, pool, size, state);
}

/* The last segment takes its place, so a loop that forgets segments has to run backwards. */
void segment_forget(Allocator *allocator, BlockId first) {
  uint32_t place = block_at(allocator, first)->segment;
  BlockId moved = allocator->segments.items[--allocator->segments.count];
  allocator->segments.items[place] = moved;
  block_at(allocator, moved)->segment = place;
  block_delete(allocator, first);
}

bool device_take(Allocator *allocator, uint16_t pool, int64_t size) {
  AllocatorStats *stats = &allocator->stats;
  int64_t room = allocator->driver.obeys ? allocator->driver.ceiling
                                         : allocator->config.capacity - allocator->config.outside;
  if (stats->reserved + size > room) return false;
  stats->reserved += size;
  if (allocator->pools.items[pool].is_private) stats->in_use += size;
  stats->device_allocations++;
  if (stats->reserved > stats->peak_reserved) stats->peak_reserved = stats->reserved;
  return true;
}

void device_give_back(Allocator *allocator, int64_t size) {
  allocator->stats.reserved -= size;
  allocator->stats.device_frees++;
}

static BlockId new_segment(Allocator *allocator, uint16_t pool, int64_t size) {
  if (!device_take(allocator, pool, size)) return 0;
  BlockId id = segment_create(allocator, pool, size, BLOCK_FREE);
  decided(allocator, DECISION_NEW_SEGMENT, id, 0);
  return id;
}

static BlockId ask_device(Allocator *allocator, uint16_t pool, int64_t size) {
  int64_t segment_size = segment_size_for(&allocator->config, size);
  BlockId id = 0;
  if (allocator->stats.reserved + segment_size <= config_allowed(&allocator->config))
    id = allocator->config.expandable_segments ? expandable_provide(allocator, pool, size)
                                               : new_segment(allocator, pool, segment_size);
  if (!id) decided_size(allocator, DECISION_DEVICE_FULL, pool, segment_size, 0);
  return id;
}

int64_t segment_release(Allocator *allocator, BlockId id) {
  int64_t size = block_at(allocator, id)->size;
  decided(allocator, DECISION_RELEASE, id, 0);
  pool_remove(allocator, id);
  segment_forget(allocator, id);
  device_give_back(allocator, size);
  return size;
}

static bool is_releasable(const Block *first) {
  return first->state == BLOCK_FREE && block_is_whole(first);
}

void allocator_empty_cache(Allocator *allocator) {
  streams_wait_for_all(allocator);
  for (uint32_t i = allocator->segments.count; i-- > 0;) {
    BlockId first = allocator->segments.items[i];
    if (allocator->pools.items[block_at(allocator, first)->pool].is_private) continue;
    if (block_at(allocator, first)->expandable)
      expandable_unmap_free(allocator, first);
    else if (is_releasable(block_at(allocator, first)))
      segment_release(allocator, first);
  }
}

/* Gives back one oversize block that covers the need, or else the largest ones until they do. */
static bool release_oversize(Allocator *allocator, uint16_t pool, int64_t size) {
  int64_t oversize = allocator->config.max_split_size, released = 0;
  if (oversize == NO_SPLIT_LIMIT || allocator->config.expandable_segments) return false;
  int64_t needed = size > oversize ? size : oversize;
  BlockId id = pool_largest(allocator, pool);
  if (id && block_at(allocator, id)->size >= needed) id = pool_best_fit(allocator, pool, needed);
  for (; id && released < needed; id = pool_largest(allocator, pool)) {
    const Block *block = block_at(allocator, id);
    if (block->size < oversize || !block_is_whole(block)) break;
    released += segment_release(allocator, id);
  }
  return released >= needed;
}

/* How many searches ago a large segment fell free, or -1 when it can't be collected. */
static int64_t garbage_age(const Allocator *allocator, uint32_t segment) {
  const Block *first = block_at(allocator, allocator->segments.items[segment]);
  if (!is_releasable(first) || pool_is_small(first->pool)) return -1;
  return allocator->large_searches - first->freed_at;
}

/* Releases every segment of at least the mean age. False when there are none. */
static bool release_older_half(Allocator *allocator) {
  int64_t total_age = 0, count = 0;
  for (uint32_t i = 0; i < allocator->segments.count; i++) {
    int64_t age = garbage_age(allocator, i);
    total_age += age > 0 ? age : 0;
    count += age >= 0;
  }
  for (uint32_t i = allocator->segments.count; count && i-- > 0;)
    if ((double)garbage_age(allocator, i) >= (double)total_age / (double)count)
      segment_release(allocator, allocator->segments.items[i]);
  return count > 0;
}

static void collect_garbage(Allocator *allocator) {
  const AllocatorConfig *config = &allocator->config;
  if (!config_collects_garbage(config) || config->expandable_segments) return;
  int64_t threshold =
      (int64_t)(config->garbage_collection_threshold * (double)config_allowed(config));
  while (allocator->stats.reserved > threshold)
    if (!release_older_half(allocator)) break;
}

RARE BlockId segments_provide(Allocator *allocator, uint16_t pool, int64_t size) {
  driver_catch_up(allocator);
  collect_garbage(allocator);
  int64_t segment_size = segment_size_for(&allocator->config, size);
  if (config_rejects_early(&allocator->config, allocator->stats.reserved + segment_size)) {
    decided_size(allocator, DECISION_DEVICE_FULL, pool, segment_size, 0);
    return 0;
  }
  BlockId id = ask_device(allocator, pool, size);
  if (!id && release_oversize(allocator, pool, size)) id = ask_device(allocator, pool, size);
  if (id) return id;
  decided_size(allocator, DECISION_RETRY, pool, size, 0);
  allocator->stats.retries++;
  allocator_empty_cache(allocator);
  return ask_device(allocator, pool, size);
}
