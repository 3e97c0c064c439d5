#include "engine/observe/timeline.h"

enum { MOST_STEP_STARTS = 256 };

static void halve_buckets(Timeline *timeline) {
  Bucket *buckets = timeline->buckets.items;
  for (size_t i = 0; i < timeline->most / 2; i++) {
    Bucket merged = buckets[2 * i];
    const Bucket *second = &buckets[2 * i + 1];
    if (second->highest.allocated > merged.highest.allocated) merged.highest = second->highest;
    if (second->lowest.allocated < merged.lowest.allocated) merged.lowest = second->lowest;
    merged.reserved = GREATER(merged.reserved, second->reserved);
    buckets[i] = merged;
  }
  timeline->buckets.count = timeline->most / 2;
  timeline->doublings++;
}

static void add_to_bucket(Timeline *timeline, const Sample *sample) {
  if ((size_t)(sample->position >> timeline->doublings) == timeline->most) halve_buckets(timeline);
  size_t index = (size_t)(sample->position >> timeline->doublings);
  if (index == timeline->buckets.count)
    ARRAY_PUSH(timeline->buckets, (Bucket){*sample, *sample, sample->reserved});
  Bucket *bucket = &timeline->buckets.items[index];
  if (sample->allocated > bucket->highest.allocated) bucket->highest = *sample;
  if (sample->allocated < bucket->lowest.allocated) bucket->lowest = *sample;
  bucket->reserved = GREATER(bucket->reserved, sample->reserved);
}

static bool is_kept(const Timeline *timeline, const StepStart *start) {
  return start->follows_gap || start->step % ((int64_t)1 << timeline->step_doublings) == 0;
}

static void add_step(Timeline *timeline, StepStart start) {
  if (timeline->steps.count == MOST_STEP_STARTS) {
    timeline->step_doublings++;
    size_t kept = 1;
    for (size_t i = 1; i < timeline->steps.count; i++)
      if (is_kept(timeline, &timeline->steps.items[i]))
        timeline->steps.items[kept++] = timeline->steps.items[i];
    timeline->steps.count = kept;
  }
  if (!timeline->steps.count || is_kept(timeline, &start)) ARRAY_PUSH(timeline->steps, start);
}

void timeline_add(Timeline *timeline, const Sample *sample) {
  bool first = !timeline->buckets.count;
  int64_t position = first ? 0 : timeline->latest.position + 1;
  if (first || sample->step != timeline->latest.step)
    add_step(timeline, (StepStart){sample->step, position, sample->event,
                                   !first && sample->step > timeline->latest.step + 1});
  timeline->latest = *sample;
  timeline->latest.position = position;
  if (first || sample->allocated > timeline->highest.allocated)
    timeline->highest = timeline->latest;
  timeline->most_reserved = GREATER(timeline->most_reserved, sample->reserved);
  add_to_bucket(timeline, &timeline->latest);
}

static void add_point(Samples *points, const Sample *sample, int64_t reserved) {
  if (points->count && points->items[points->count - 1].position == sample->position) return;
  ARRAY_PUSH(*points, *sample);
  points->items[points->count - 1].reserved = reserved;
}

Samples timeline_points(const Timeline *timeline) {
  Samples points = {0};
  for (size_t i = 0; i < timeline->buckets.count; i++) {
    const Bucket *bucket = &timeline->buckets.items[i];
    bool rises = bucket->lowest.position < bucket->highest.position;
    if (rises) add_point(&points, &bucket->lowest, bucket->lowest.reserved);
    add_point(&points, &bucket->highest, bucket->reserved);
    if (!rises) add_point(&points, &bucket->lowest, bucket->reserved);
  }
  if (points.count) add_point(&points, &timeline->latest, timeline->latest.reserved);
  return points;
}

bool timeline_has_gaps(const Timeline *timeline) {
  for (size_t i = 0; i < timeline->steps.count; i++)
    if (timeline->steps.items[i].follows_gap) return true;
  return false;
}

void timeline_free(Timeline *timeline) {
  free(timeline->buckets.items);
  free(timeline->steps.items);
}
