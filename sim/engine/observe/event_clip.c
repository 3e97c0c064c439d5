#include "engine/observe/event_clip.h"

#include "engine/census.h"

enum { MOST_FAILURES = 16, MOST_SEGMENTS = 2000, MOST_UNCHANGING_BLOCKS = 5000 };

void clip_start(EventClip *clip, const RankGroup *group, const Sample *opening) {
  clip->step = group->step;
  clip->opening = *opening;
  clip->layout = layout_take(group);
  for (size_t i = 0; i < clip->layout.used_blocks.count; i++)
    map_put(&clip->used_block_by_address, (uint64_t)clip->layout.used_blocks.items[i].address,
            (uint32_t)i);
}

void clip_add_decision(EventClip *clip, const Decision *decision, int64_t event) {
  uint32_t index;
  if ((decision->kind != DECISION_DEFER && decision->kind != DECISION_BACK_IN_POOL) ||
      !map_get(&clip->used_block_by_address, (uint64_t)decision->address, &index))
    return;
  UsedBlock *used_block = &clip->layout.used_blocks.items[index];
  used_block->freed = LESSER(used_block->freed, event);
  if (decision->kind == DECISION_DEFER) return;
  used_block->gone = event;
  map_remove(&clip->used_block_by_address, (uint64_t)decision->address);
}

static uint64_t segment_key(const Segment *segment) {
  return hash_mix((uint64_t)segment->address) + (uint64_t)segment->size;
}

/* A run of pages that grows or shrinks counts as one segment that goes and another that comes. */
static void compare_segments(EventClip *clip, const RankGroup *group) {
  BlockLayout now = layout_take(group);
  Map unmatched = {0};
  uint32_t index;
  for (size_t i = 0; i < now.segments.count; i++)
    map_put(&unmatched, segment_key(&now.segments.items[i]), (uint32_t)i);
  for (size_t i = 0; i < clip->layout.segments.count; i++) {
    Segment *known = &clip->layout.segments.items[i];
    if (known->gone != NEVER) continue;
    if (map_get(&unmatched, segment_key(known), &index))
      map_remove(&unmatched, segment_key(known));
    else
      known->gone = group->clock;
  }
  for (size_t i = 0; i < now.segments.count; i++) {
    now.segments.items[i].born = group->clock;
    if (map_get(&unmatched, segment_key(&now.segments.items[i]), &index))
      ARRAY_PUSH(clip->layout.segments, now.segments.items[i]);
  }
  map_free(&unmatched);
  layout_free(&now);
}

/* The common case, which needs no walk through all blocks. */
static void add_new_segment(EventClip *clip, const RankGroup *group, const EventRecord *record,
                            int64_t size) {
  const BlockView *block = &record->block;
  ARRAY_PUSH(clip->layout.segments, (Segment){block->address, size, group->clock, NEVER, 0,
                                              group->step, block->stream, block->small});
}

static void follow_segments(EventClip *clip, const RankGroup *group, const EventRecord *record) {
  int64_t new_segment = 0;
  for (size_t i = 0; i < record->decisions.count; i++) {
    const Reason *reason = &record->decisions.items[i];
    if (reason->kind >= REASON_SMALL_SEGMENT && reason->kind <= REASON_OWN_SEGMENT)
      new_segment = reason->figures[0];
    if (reason->kind == REASON_MAP ||
        (reason->kind >= REASON_RELEASE && reason->kind <= REASON_UNMAP)) {
      compare_segments(clip, group);
      return;
    }
  }
  if (new_segment) add_new_segment(clip, group, record, new_segment);
}

static void add_failure(EventClip *clip, const RankGroup *group, const Event *request) {
  if (clip->failures.count == MOST_FAILURES && group->failure) return;
  if (clip->failures.count == MOST_FAILURES) clip->failures.count--; /* this one may end the job */
  BlockLayout now = layout_take(group);
  const AllocatorConfig *config = allocator_config(group->allocator);
  ARRAY_PUSH(clip->failures, (ClipFailure){group->clock, holes_find(&now, config, request)});
  layout_free(&now);
}

void clip_add(EventClip *clip, const RankGroup *group, const EventRecord *record,
              const Sample *sample) {
  const DecisionLog *decisions = &record->decisions;
  ARRAY_PUSH(clip->events, (ClipEvent){record->action, record->subject, sample->allocated,
                                       sample->reserved, clip->decisions.count, decisions->count});
  for (size_t i = 0; i < decisions->count; i++) ARRAY_PUSH(clip->decisions, decisions->items[i]);
  follow_segments(clip, group, record);
  if (record->action == ACTION_FAIL) add_failure(clip, group, &record->subject);
  if (record->action != ACTION_ALLOCATE) return;
  map_put(&clip->used_block_by_address, (uint64_t)record->block.address,
          (uint32_t)clip->layout.used_blocks.count);
  ARRAY_PUSH(clip->layout.used_blocks, layout_used_block(group, &record->block));
}

static Holdings sum_unchanging(const BlockLayout *layout) {
  HoldingSums sums = {0};
  for (size_t i = 0; i < layout->used_blocks.count; i++) {
    const UsedBlock *used_block = &layout->used_blocks.items[i];
    if (layout_block_is_unchanging(layout, used_block))
      holding_sums_add(&sums, used_block->site, used_block->category, used_block->size);
  }
  return holding_sums_finish(&sums);
}

void clip_finish(EventClip *clip) {
  clip->unchanging = sum_unchanging(&clip->layout);
  map_free(&clip->used_block_by_address);
  layout_sort(&clip->layout);
  layout_thin(&clip->layout, MOST_SEGMENTS, MOST_UNCHANGING_BLOCKS);
}

void clip_free(EventClip *clip) {
  layout_free(&clip->layout);
  free(clip->events.items);
  free(clip->decisions.items);
  free(clip->failures.items);
  free(clip->unchanging.items);
  map_free(&clip->used_block_by_address);
}
