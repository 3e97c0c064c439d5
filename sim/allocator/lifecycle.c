/* Making, copying and deleting an allocator, and the host memory that it takes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "allocator/internal.h"

#define EACH_VECTOR(apply)                                                                         \
  (apply(blocks), apply(pools), apply(segments), apply(uses), apply(events), apply(held_calls))

void *host_resize(void *memory, size_t bytes) {
  memory = realloc(memory, bytes ? bytes : 1);
  if (memory) return memory;
  fputs("oomsim: this computer has run out of memory\n", stderr);
  exit(2);
}

void *vector_grow(void *items, uint32_t count, uint32_t *capacity, size_t size) {
  if (count == *capacity) {
    *capacity = count * 2 + 2;
    items = host_resize(items, *capacity * size);
  }
  memset((char *)items + count * size, 0, size);
  return items;
}

static void *duplicate(const void *memory, size_t bytes) {
  void *copy = host_resize(NULL, bytes);
  return bytes ? memcpy(copy, memory, bytes) : copy;
}

Allocator *allocator_new(const AllocatorConfig *config) {
  Allocator *allocator = duplicate(&(Allocator){.config = *config}, sizeof *allocator);
  VECTOR_GROW(allocator->blocks);
  VECTOR_GROW(allocator->uses);
  block_at(allocator, 0)->state = BLOCK_ALLOCATED;
  allocator->has_special_pools = config->expandable_segments;
  for (int range = 0; range < ROUNDUP_RANGES; range++)
    allocator->rounds_to_divisions |= config->roundup_divisions[range] > 1;
  return allocator;
}

Allocator *allocator_copy(const Allocator *allocator) {
  Allocator *copy = duplicate(allocator, sizeof *allocator);
#define DETACH(name)                                                                               \
  (copy->name.capacity = copy->name.count,                                                         \
   copy->name.items = duplicate(copy->name.items, copy->name.count * sizeof *copy->name.items))
  EACH_VECTOR(DETACH);
  allocator_listen(copy, NULL, NULL);
  return copy;
}

void allocator_delete(Allocator *allocator) {
  if (!allocator) return;
#define DELETE(name) free(allocator->name.items)
  EACH_VECTOR(DELETE);
  free(allocator);
}

size_t allocator_footprint(const Allocator *allocator) {
  size_t bytes = sizeof *allocator;
#define COUNT(name) (bytes += allocator->name.count * sizeof *allocator->name.items)
  EACH_VECTOR(COUNT);
  return bytes;
}

void allocator_listen(Allocator *allocator, DecisionListener *listener, void *context) {
  allocator->listener = listener;
  allocator->listener_context = context;
}

void allocator_count_repeats(Allocator *allocator, const AllocatorStats *before, int64_t times) {
  AllocatorStats *stats = &allocator->stats;
  stats->retries += times * (stats->retries - before->retries);
  stats->device_allocations += times * (stats->device_allocations - before->device_allocations);
  stats->device_frees += times * (stats->device_frees - before->device_frees);
}
