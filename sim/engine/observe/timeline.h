/* Memory by category from event to event, in bounded space. When the list is full, neighbouring
 * buckets merge and keep their highest and lowest moments, so no peak is lost. */
#ifndef ENGINE_OBSERVE_TIMELINE_H
#define ENGINE_OBSERVE_TIMELINE_H

#include "engine/rank_group.h"

typedef struct {
  int64_t position; /* counts the events that were watched, so that gaps take no room */
  int64_t event, step;
  int64_t allocated, reserved, by_category[CATEGORY_COUNT];
} Sample;

typedef ARRAY(Sample) Samples;

typedef struct {
  Sample highest, lowest;
  int64_t reserved; /* the most */
} Bucket;

typedef struct {
  int64_t step, position, event;
  bool follows_gap;
} StepStart;

/* Starts as {.most = an even number of buckets}. */
typedef struct {
  size_t most;
  ARRAY(Bucket) buckets; /* each covers 2^doublings events */
  int doublings;
  ARRAY(StepStart) steps; /* of a long stretch, every 2^step_doublings-th */
  int step_doublings;
  Sample latest, highest;
  int64_t most_reserved;
} Timeline;

/* A sample's position is the timeline's to set. */
void timeline_add(Timeline *timeline, const Sample *sample);
/* What to draw, in order. Thinned points are joined by lines; others hold until the next. */
Samples timeline_points(const Timeline *timeline);
static inline bool timeline_is_thinned(const Timeline *timeline) { return timeline->doublings > 0; }
bool timeline_has_gaps(const Timeline *timeline);
void timeline_free(Timeline *timeline);

#endif
