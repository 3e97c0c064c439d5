/* Cuts a watched run into clips: one around each event that a plan names, and one from the start
 * of each step in a range. A clip never crosses the end of a step, and clips that would overlap are
 * one. */
#ifndef ENGINE_OBSERVE_CLIPS_H
#define ENGINE_OBSERVE_CLIPS_H

#include "engine/observe/event_clip.h"
#include "engine/observe/focus.h"

/* {0} asks for nothing. */
typedef struct {
  Instant *instants; /* in the order of time. Event 0 stands for the start of its step */
  size_t instant_count;
  int64_t reach; /* a step of up to so many events is kept whole; of a longer one, about as many */

  Range steps;
  int64_t step_reach; /* how many events of each of those steps are kept */
  int64_t most_kept;  /* events and blocks of those steps. With more, no further one is begun */
} ClipPlan;

/* For Observer.next_step. */
int64_t clip_plan_next_step(const ClipPlan *plan, int64_t step);

/* Starts as {.plan}, and owns the plan. */
typedef struct {
  ClipPlan plan;
  ARRAY(EventClip) list; /* in the order of time */

  ARRAY(Range) wanted; /* the events of the current step, in order */
  size_t next_wanted;
  int64_t step_start, last_event, kept;
  bool is_open; /* the last clip still takes events, up to `last_event` */
} Clips;

/* `now` describes the rank group. */
void clips_begin_step(Clips *clips, const RankGroup *group, const Sample *now);
void clips_begin_event(Clips *clips, const RankGroup *group, const Sample *now);
/* The clip that takes the event which has begun, or NULL. */
static inline EventClip *clips_current(Clips *clips) {
  return clips->is_open ? &clips->list.items[clips->list.count - 1] : NULL;
}
void clips_end_event(Clips *clips, const RankGroup *group, const EventRecord *record,
                     const Sample *now);
/* Call it once the run is over. */
void clips_end(Clips *clips);
void clips_free(Clips *clips);

bool clip_holds(const EventClip *clip, Instant instant);

#endif
