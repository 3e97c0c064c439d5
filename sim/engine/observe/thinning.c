/* Keeps a layout small enough to draw. A snapshot can hold millions of blocks. */

#include "engine/observe/layout.h"

static bool segment_is_unchanging(const BlockLayout *layout, const Segment *segment) {
  if (segment->born || segment->gone != NEVER) return false;
  size_t end = layout_find_used_block(layout, segment->address + segment->size);
  for (size_t i = layout_find_used_block(layout, segment->address); i < end; i++)
    if (!layout_block_is_unchanging(layout, &layout->used_blocks.items[i])) return false;
  return true;
}

static int fullest_first(const void *a, const void *b) {
  const Segment *first = *(Segment *const *)a, *second = *(Segment *const *)b;
  int order = COMPARE(first->free, second->free);
  if (!order) order = COMPARE(first->size, second->size);
  return order ? order : COMPARE(first->address, second->address);
}

/* What is to be left out is marked with a size of 0. */
static void mark_left_out(BlockLayout *layout, Segment *segment) {
  size_t end = layout_find_used_block(layout, segment->address + segment->size);
  for (size_t i = layout_find_used_block(layout, segment->address); i < end; i++)
    layout->used_blocks.items[i].size = 0;
  segment->size = 0;
  layout->segments_left_out++;
}

static void sweep_marked(BlockLayout *layout) {
  size_t segments = 0, used_blocks = 0;
  for (size_t i = 0; i < layout->segments.count; i++)
    if (layout->segments.items[i].size)
      layout->segments.items[segments++] = layout->segments.items[i];
  for (size_t i = 0; i < layout->used_blocks.count; i++)
    if (layout->used_blocks.items[i].size)
      layout->used_blocks.items[used_blocks++] = layout->used_blocks.items[i];
  layout->segments.count = segments;
  layout->used_blocks.count = used_blocks;
}

static void leave_out_segments(BlockLayout *layout, size_t excess) {
  ARRAY(Segment *) unchanging = {0};
  for (size_t i = 0; i < layout->segments.count; i++)
    if (segment_is_unchanging(layout, &layout->segments.items[i]))
      ARRAY_PUSH(unchanging, &layout->segments.items[i]);
  ARRAY_SORT(unchanging, fullest_first);
  for (size_t i = 0; i < LESSER(excess, unchanging.count); i++)
    mark_left_out(layout, unchanging.items[i]);
  free(unchanging.items);
  sweep_marked(layout);
}

/* The joined used block keeps the name of its oldest member, which is the one that pins a segment.
 */
static void join(BlockLayout *layout, UsedBlock *group, UsedBlock *next) {
  UsedBlock joined = next->born < group->born ? *next : *group;
  joined.address = group->address;
  joined.size = next->address + next->size - group->address;
  joined.requested = group->requested + next->requested;
  joined.count = group->count + next->count;
  layout->joined += (group->count == 1) + (next->count == 1);
  *group = joined;
  next->size = 0;
}

static void join_within(BlockLayout *layout, const Segment *segment, int64_t longest) {
  size_t end = layout_find_used_block(layout, segment->address + segment->size);
  UsedBlock *group = NULL;
  for (size_t i = layout_find_used_block(layout, segment->address); i < end; i++) {
    UsedBlock *used_block = &layout->used_blocks.items[i];
    if (!used_block->size) continue;
    if (!layout_block_is_unchanging(layout, used_block))
      group = NULL;
    else if (group && used_block->address + used_block->size - group->address <= longest)
      join(layout, group, used_block);
    else
      group = used_block;
  }
}

static size_t count_unchanging_blocks(const BlockLayout *layout) {
  size_t count = 0;
  for (size_t i = 0; i < layout->used_blocks.count; i++)
    count += layout_block_is_unchanging(layout, &layout->used_blocks.items[i]);
  return count;
}

void layout_thin(BlockLayout *layout, size_t most_segments, size_t most_used_blocks) {
  if (layout->segments.count > most_segments)
    leave_out_segments(layout, layout->segments.count - most_segments);
  for (int64_t longest = 4096;
       longest < layout->reserved && count_unchanging_blocks(layout) > most_used_blocks;
       longest *= 2) {
    for (size_t i = 0; i < layout->segments.count; i++)
      if (!layout->segments.items[i].born) join_within(layout, &layout->segments.items[i], longest);
    sweep_marked(layout);
  }
}
