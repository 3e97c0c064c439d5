#include "engine/observe/clips.h"

/* What a clip counts for by itself, so that steps without events have a limit too. */
enum { KEPT_BY_ANY_CLIP = 20 };

int64_t clip_plan_next_step(const ClipPlan *plan, int64_t step) {
  int64_t next = step <= plan->steps.last ? GREATER(step, plan->steps.first) : INT64_MAX;
  for (size_t i = 0; i < plan->instant_count; i++)
    if (plan->instants[i].step >= step) return LESSER(next, plan->instants[i].step);
  return next;
}

void clips_end(Clips *clips) {
  EventClip *clip = clips_current(clips);
  if (!clip) return;
  clip_finish(clip);
  if (range_holds(clips->plan.steps, clip->step))
    clips->kept +=
        KEPT_BY_ANY_CLIP + (int64_t)(clip->events.count + clip->layout.used_blocks.count);
  clips->is_open = false;
}

static void want(Clips *clips, Range events) {
  Range *latest = clips->wanted.count ? &clips->wanted.items[clips->wanted.count - 1] : NULL;
  if (latest && events.first <= latest->last + 1)
    latest->last = GREATER(latest->last, events.last);
  else
    ARRAY_PUSH(clips->wanted, events);
}

static void plan_step(Clips *clips, int64_t step) {
  const ClipPlan *plan = &clips->plan;
  int64_t start = clips->step_start;
  clips->wanted.count = clips->next_wanted = 0;
  if (range_holds(plan->steps, step) && clips->kept <= plan->most_kept)
    want(clips, (Range){start + 1, start + plan->step_reach});
  for (size_t i = 0; i < plan->instant_count; i++) {
    int64_t event = plan->instants[i].event;
    if (plan->instants[i].step == step)
      want(clips,
           (Range){event - plan->reach, GREATER(event + plan->reach / 2, start + plan->reach)});
  }
}

static void start_clip_if_due(Clips *clips, const RankGroup *group, const Sample *now) {
  if (clips->is_open || clips->next_wanted == clips->wanted.count) return;
  Range wanted = clips->wanted.items[clips->next_wanted];
  if (group->clock + 1 < wanted.first) return;
  ARRAY_PUSH(clips->list, (EventClip){.cut_at_start = group->clock > clips->step_start});
  clips->is_open = true;
  clips->last_event = wanted.last;
  clips->next_wanted++;
  clip_start(clips_current(clips), group, now);
}

void clips_begin_step(Clips *clips, const RankGroup *group, const Sample *now) {
  clips_end(clips);
  clips->step_start = group->clock;
  plan_step(clips, group->step);
  start_clip_if_due(clips, group, now);
}

void clips_begin_event(Clips *clips, const RankGroup *group, const Sample *now) {
  if (clips->is_open && group->clock >= clips->last_event) {
    clips_current(clips)->cut_at_end = true;
    clips_end(clips);
  }
  start_clip_if_due(clips, group, now);
}

/* A phase is named by the event that ends it, which may come long after a clip was cut. */
static void name_last_phases(Clips *clips, const Sample *now, uint32_t site) {
  for (size_t i = clips->list.count; i-- > 0 && clips->list.items[i].step == now->step;) {
    EventClip *clip = &clips->list.items[i];
    if (!clip->cut_at_end || clip->last_phase_end) continue;
    clip->last_phase_site = site;
    clip->last_phase_end = now->event;
  }
}

void clips_end_event(Clips *clips, const RankGroup *group, const EventRecord *record,
                     const Sample *now) {
  if (clips->is_open) clip_add(clips_current(clips), group, record, now);
  if (record->action == ACTION_END_PHASE) name_last_phases(clips, now, record->subject.site);
}

void clips_free(Clips *clips) {
  for (size_t i = 0; i < clips->list.count; i++) clip_free(&clips->list.items[i]);
  free(clips->list.items);
  free(clips->wanted.items);
  free(clips->plan.instants);
}

bool clip_holds(const EventClip *clip, Instant instant) {
  int64_t position = instant.event - clip->opening.event;
  return instant.step == clip->step && position <= (int64_t)clip->events.count &&
         (position >= 0 || !clip->cut_at_start);
}
