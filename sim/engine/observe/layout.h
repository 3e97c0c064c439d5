/* A copy of an allocator's segments and of what lives in them, for the maps. Whatever no used block
 * covers is free. Times are a rank's event numbers. */
#ifndef ENGINE_OBSERVE_LAYOUT_H
#define ENGINE_OBSERVE_LAYOUT_H

#include "engine/rank_group.h"

#define NEVER INT64_MAX

/* A block that isn't free. */
typedef struct {
  int64_t address, size, requested;
  int64_t born, freed, gone; /* from `freed` to `gone` it waits for another stream */
  int64_t step;              /* in which it was made */
  int64_t count;             /* above 1 when thinning has joined small neighbours */
  uint32_t site;
  Category category;
} UsedBlock;

/* Of an expandable segment, one run of mapped pages. */
typedef struct {
  int64_t address, size;
  int64_t born, gone; /* born is 0 when it was there before the copy was made */
  int64_t free;       /* when the copy was made */
  int64_t step;       /* that made it; 0 for pages, and for what a snapshot's driver placed */
  Stream stream;
  bool small;
} Segment;

typedef ARRAY(UsedBlock) UsedBlocks;
typedef ARRAY(Segment) Segments;

typedef struct {
  Segments segments; /* both in the order of addresses */
  UsedBlocks used_blocks;
  int64_t event, step, reserved, pending; /* when the copy was made */
  bool oldest_on_top;                     /* the driver hands out falling addresses */
  int64_t joined, segments_left_out;      /* by layout_thin */
} BlockLayout;

BlockLayout layout_take(const RankGroup *group);
/* The used block that a block of the rank group makes. */
UsedBlock layout_used_block(const RankGroup *group, const BlockView *block);
void layout_free(BlockLayout *layout);
/* Restores the order of addresses after used blocks and segments were added. */
void layout_sort(BlockLayout *layout);
/* Leaves out the fullest segments that never change, and joins small neighbours that never change,
 * until the limits hold or nothing more can go. Large holes stay. */
void layout_thin(BlockLayout *layout, size_t most_segments, size_t most_used_blocks);

/* Whether it was there when the copy was made, and has stayed in use since. */
static inline bool layout_block_is_unchanging(const BlockLayout *layout, const UsedBlock *block) {
  return block->born <= layout->event && block->freed == NEVER;
}
/* The segments from the oldest to the newest, as far as addresses tell. */
static inline const Segment *layout_segment(const BlockLayout *layout, size_t index) {
  return &layout->segments
              .items[layout->oldest_on_top ? layout->segments.count - 1 - index : index];
}
/* The index of the first used block at or above an address. */
size_t layout_find_used_block(const BlockLayout *layout, int64_t address);

/* A used block, or with `used_block` NULL a free block. */
typedef struct {
  int64_t address, size;
  const UsedBlock *used_block;
} Stretch;

/* Moves on to a segment's next stretch, starting from {0}. False at the segment's end. */
bool layout_next_stretch(const BlockLayout *layout, const Segment *segment, Stretch *stretch);

#endif
