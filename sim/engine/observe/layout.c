#include "engine/observe/layout.h"

UsedBlock layout_used_block(const RankGroup *group, const BlockView *block) {
  Occupant unknown = {.made = {.size = block->size, .category = CATEGORY_UNKNOWN}};
  const Occupant *occupant =
      block->id < group->occupants.count ? rank_group_occupant(group, block->id) : &unknown;
  return (UsedBlock){.address = block->address,
                     .size = block->size,
                     .requested = occupant->made.size,
                     .born = occupant->born,
                     .freed = block->state == BLOCK_PENDING ? group->clock : NEVER,
                     .gone = NEVER,
                     .step = occupant->step,
                     .count = 1,
                     .site = occupant->made.site,
                     .category = occupant->made.category};
}

typedef struct {
  const RankGroup *group;
  BlockLayout *layout;
  bool in_segment;
} Copier;

static int64_t step_of_segment(const RankGroup *group, const BlockView *first_block) {
  if (first_block->expandable || group->devices) return 0;
  int64_t step = origins_step_of(&group->origins, group->allocator, first_block->address);
  return step ? step : group->step;
}

static void copy_block(void *context, const BlockView *block) {
  Copier *copier = context;
  Segments *segments = &copier->layout->segments;
  if (block->state == BLOCK_UNMAPPED) {
    copier->in_segment = false;
    return;
  }
  if (!copier->in_segment)
    ARRAY_PUSH(*segments, (Segment){block->address, .gone = NEVER,
                                    .step = step_of_segment(copier->group, block),
                                    .stream = block->stream, .small = block->small});
  copier->in_segment = !block->last;
  Segment *segment = &segments->items[segments->count - 1];
  segment->size += block->size;
  if (block->state == BLOCK_FREE)
    segment->free += block->size;
  else
    ARRAY_PUSH(copier->layout->used_blocks, layout_used_block(copier->group, block));
}

BlockLayout layout_take(const RankGroup *group) {
  const AllocatorConfig *config = allocator_config(group->allocator);
  BlockLayout layout = {.event = group->clock,
                        .step = group->step,
                        .pending = group->stats->pending,
                        .reserved = group->stats->reserved,
                        .oldest_on_top =
                            config->addresses == ADDRESSES_DOWN && !config->expandable_segments};
  allocator_walk(group->allocator, copy_block, &(Copier){group, &layout, false});
  return layout;
}

void layout_free(BlockLayout *layout) {
  free(layout->segments.items);
  free(layout->used_blocks.items);
  *layout = (BlockLayout){0};
}

static int used_blocks_in_order(const void *a, const void *b) {
  const UsedBlock *first = a, *second = b;
  int order = COMPARE(first->address, second->address);
  return order ? order : COMPARE(first->born, second->born);
}

static int segments_in_order(const void *a, const void *b) {
  const Segment *first = a, *second = b;
  int order = COMPARE(first->address, second->address);
  return order ? order : COMPARE(first->born, second->born);
}

void layout_sort(BlockLayout *layout) {
  ARRAY_SORT(layout->used_blocks, used_blocks_in_order);
  ARRAY_SORT(layout->segments, segments_in_order);
}

size_t layout_find_used_block(const BlockLayout *layout, int64_t address) {
  size_t low = 0, high = layout->used_blocks.count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (layout->used_blocks.items[middle].address < address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

bool layout_next_stretch(const BlockLayout *layout, const Segment *segment, Stretch *stretch) {
  int64_t address = stretch->size ? stretch->address + stretch->size : segment->address;
  int64_t end = segment->address + segment->size;
  if (address >= end) return false;
  size_t index = layout_find_used_block(layout, address);
  const UsedBlock *next =
      index < layout->used_blocks.count ? &layout->used_blocks.items[index] : NULL;
  if (next && next->address == address)
    *stretch = (Stretch){address, next->size, next};
  else
    *stretch = (Stretch){address, LESSER(next ? next->address : end, end) - address, NULL};
  return true;
}
