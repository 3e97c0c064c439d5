#include "allocator/pool.h"
#include "allocator/releasable.h"

/* Without a limit, sums of sizes could overflow. */
#define NO_CEILING ((int64_t)1 << 52)
/* Looking for room visits every segment, so with more of them addresses are made up. */
enum { MOST_SEGMENTS_SEARCHED = 1 << 12 };

static void have_pool(Allocator *allocator, uint16_t pool) {
  while (pool >= allocator->pools.count) VECTOR_GROW(allocator->pools);
}

static BlockId append_block(Allocator *allocator, const LaidBlock *laid, BlockId previous) {
  uint16_t pool = pool_number(laid->stream, laid->small);
  have_pool(allocator, pool);
  if (laid->first) {
    BlockId id = segment_create_at(allocator, laid->address, pool, laid->size, laid->state);
    block_at(allocator, id)->expandable = laid->expandable;
    return id;
  }
  BlockId id = block_new(allocator);
  *block_at(allocator, id) = (Block){.address = laid->address,
                                     .size = laid->size,
                                     .prev = previous,
                                     .first = first_of_segment(allocator, previous),
                                     .birth = block_at(allocator, previous)->birth,
                                     .pool = pool,
                                     .state = (uint8_t)laid->state};
  block_at(allocator, previous)->next = id;
  return id;
}

BlockId allocator_restore(Allocator *allocator, const LaidBlock *laid, BlockId previous) {
  BlockId before = laid->first ? 0 : previous;
  int64_t releasable = releasable_if_free(allocator, before);
  BlockId id = append_block(allocator, laid, previous);
  AllocatorStats *stats = &allocator->stats;
  if (laid->state != BLOCK_UNMAPPED) stats->peak_reserved = stats->reserved += laid->size;
  if (laid->state == BLOCK_ALLOCATED) stats->peak_allocated = stats->allocated += laid->size;
  if (laid->state != BLOCK_UNMAPPED) stats->in_use += laid->size;
  stats->peak_in_use = stats->in_use +=
      releasable - releasable_if_free(allocator, before) - releasable_if_free(allocator, id);
  if (laid->state == BLOCK_FREE) pool_insert(allocator, id);
  if (laid->state == BLOCK_PENDING) {
    allocator_record_stream(allocator, id, laid->awaited);
    streams_defer_free(allocator, id);
  }
  return id;
}

void allocator_keep_cache(Allocator *allocator, Stream stream) {
  have_pool(allocator, pool_number(stream, true));
  allocator->has_special_pools = true;
  allocator->pools.items[pool_number(stream, true)].is_private = true;
  allocator->pools.items[pool_number(stream, false)].is_private = true;
}

void allocator_expect_driver(Allocator *allocator, int64_t lowest, int64_t highest, bool obeys) {
  allocator->driver = (Driver){.obeys = obeys, .ceiling = NO_CEILING};
  if (allocator->config.addresses == ADDRESSES_UP)
    allocator->addresses_used = round_up(highest, DEVICE_PAGE) - LOWEST_ADDRESS;
  else if (lowest >= LOWEST_ADDRESS) /* otherwise the usual place is far above them */
    allocator->addresses_used = HIGHEST_ADDRESS - lowest / DEVICE_PAGE * DEVICE_PAGE;
}

bool allocator_obeys_driver(const Allocator *allocator) { return allocator->driver.obeys; }

/* The size of a segment isn't stored, but none reaches past the next that starts above it. */
static bool has_room_at(const Allocator *allocator, int64_t address, int64_t size) {
  if (allocator->segments.count > MOST_SEGMENTS_SEARCHED) return false;
  const Block *below = NULL;
  for (uint32_t i = 0; i < allocator->segments.count; i++) {
    const Block *first = block_at(allocator, allocator->segments.items[i]);
    if (first->address < address + size && (!below || first->address > below->address))
      below = first;
  }
  while (below && below->next) below = block_at(allocator, below->next);
  return !below || below->address + below->size <= address;
}

bool driver_places_segment(Allocator *allocator, int64_t size, int64_t *address) {
  DriverCall *next = &allocator->driver.next;
  if (next->kind != DRIVER_PLACE || next->size != size) return false;
  next->size = 0;
  *address = next->address;
  return allocator->driver.obeys || has_room_at(allocator, next->address, size);
}

static BlockId find_range(const Allocator *allocator, const DriverCall *call) {
  for (uint32_t i = 0; i < allocator->segments.count; i++) {
    const Block *first = block_at(allocator, allocator->segments.items[i]);
    if (first->expandable && first->address == call->address &&
        first->pool == pool_number(call->stream, call->small))
      return allocator->segments.items[i];
  }
  return 0;
}

BlockId driver_range(Allocator *allocator, uint16_t pool) {
  const DriverCall *next = &allocator->driver.next;
  if (next->kind != DRIVER_GROW || pool != pool_number(next->stream, next->small)) return 0;
  BlockId first = find_range(allocator, next);
  return first ? first
               : segment_create_at(allocator, next->address, pool, next->size, BLOCK_UNMAPPED);
}

static void release_recorded(Allocator *allocator, const DriverCall *call) {
  uint16_t pool = pool_number(call->stream, call->small);
  have_pool(allocator, pool);
  for (BlockId id = pool_best_fit(allocator, pool, call->size); id; id = pool_next(allocator, id)) {
    const Block *block = block_at(allocator, id);
    if (block->size > call->size || block->address > call->address) return;
    if (block->address < call->address) continue;
    if (block_is_whole(block) && !block->expandable) segment_release(allocator, id);
    return;
  }
}

static void unmap_stream(Allocator *allocator, Stream stream) {
  for (uint32_t i = allocator->segments.count; i-- > 0;) {
    const Block *first = block_at(allocator, allocator->segments.items[i]);
    if (first->expandable && pool_stream(first->pool) == stream)
      expandable_unmap_free(allocator, allocator->segments.items[i]);
  }
}

void allocator_collect_finished(Allocator *allocator) {
  if (allocator->events_finished) streams_collect_finished(allocator);
}

static void obey(Allocator *allocator, const DriverCall *call) {
  Driver *driver = &allocator->driver;
  if (call->kind == DRIVER_SYNC) allocator_sync(allocator, call->stream);
  allocator_collect_finished(allocator);
  switch (call->kind) {
  case DRIVER_PLACE:
  case DRIVER_GROW: driver->next = *call; break;
  case DRIVER_REFUSE: driver->ceiling = allocator->stats.reserved + call->size; break;
  case DRIVER_RESUME: driver->ceiling = NO_CEILING; break;
  case DRIVER_HOLD: driver->holds = true; break;
  case DRIVER_RETRY: allocator->stats.retries++; break;
  case DRIVER_RELEASE: release_recorded(allocator, call); break;
  case DRIVER_UNMAP: unmap_stream(allocator, call->stream); break;
  default: break;
  }
}

void driver_catch_up(Allocator *allocator) {
  for (uint32_t i = 0; i < allocator->held_calls.count; i++)
    obey(allocator, &allocator->held_calls.items[i]);
  allocator->held_calls.count = 0;
  allocator->driver.holds = false;
}

void allocator_follow(Allocator *allocator, const DriverCall *call) {
  Driver *driver = &allocator->driver;
  if (call->kind == DRIVER_RESUME) driver_catch_up(allocator);
  if (driver->holds) {
    uint32_t place = VECTOR_GROW(allocator->held_calls);
    allocator->held_calls.items[place] = *call;
  } else if (driver->obeys) {
    obey(allocator, call);
  } else if (call->kind == DRIVER_PLACE && allocator->config.addresses == ADDRESSES_DOWN) {
    driver->next = *call;
  }
}
