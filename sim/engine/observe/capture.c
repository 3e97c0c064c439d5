#include "engine/observe/capture.h"

#include <string.h>

enum { TIMELINE_BUCKETS = 1024, MOST_SEGMENTS = 2000, MOST_USED_BLOCKS = 5000 };

static int64_t layout_event(const Focus *focus) {
  return focus->failure ? focus->failure->alive.event : focus->peak.event;
}

/* Copies the layout once the peak or the OOM is reached. In a snapshot that moment can lie before
 * the first event, so the test is for having passed it. */
static void copy_layout_if_due(Capture *capture, const RankGroup *group) {
  const Focus *focus = &capture->focus;
  if (capture->peak_layout.step || group->clock < layout_event(focus)) return;
  capture->peak_layout = layout_take(group);
  capture->peak_sample = capture->timeline.latest;
  if (focus->failure)
    capture->holes =
        holes_find(&capture->peak_layout, &focus->result->config, &focus->failure->request);
  layout_thin(&capture->peak_layout, MOST_SEGMENTS, MOST_USED_BLOCKS);
}

static void read_totals(Sample *sample, const RankGroup *group) {
  sample->event = group->clock;
  sample->step = group->step;
  sample->allocated = group->stats->allocated;
  sample->reserved = group->stats->reserved;
}

static void count_categories(Sample *sample, const RankGroup *group) {
  LiveBlocks live_blocks = rank_group_live_blocks(group, NULL);
  memset(sample->by_category, 0, sizeof sample->by_category);
  for (size_t i = 0; i < live_blocks.count; i++)
    sample->by_category[live_blocks.items[i].occupant.made.category] += live_blocks.items[i].size;
  free(live_blocks.items);
}

static int64_t next_step(void *context, int64_t step) {
  const Capture *capture = context;
  int64_t in_focus = focus_next_step(&capture->focus, step);
  int64_t in_clips = clip_plan_next_step(&capture->clips.plan, step);
  return LESSER(in_focus, in_clips);
}

static void begin_round(void *context, const RankGroup *group) {
  Capture *capture = context;
  bool begins_step = capture->now.step != group->step;
  bool follows_on = capture->now.step && capture->now.event == group->clock;
  if (!follows_on) count_categories(&capture->now, group);
  read_totals(&capture->now, group);
  if (begins_step) {
    capture->is_in_focus = focus_next_step(&capture->focus, group->step) == group->step;
    clips_begin_step(&capture->clips, group, &capture->now);
  }
  if (!capture->is_in_focus) return;
  if (begins_step || !follows_on) timeline_add(&capture->timeline, &capture->now);
  copy_layout_if_due(capture, group);
}

static void before(void *context, const RankGroup *group, const Event *event, BlockId block) {
  Capture *capture = context;
  clips_begin_event(&capture->clips, group, &capture->now);
  event_record_begin(&capture->record, group, event, block);
}

static void on_decision(void *context, const Decision *decision) {
  Capture *capture = context;
  EventClip *clip = clips_current(&capture->clips);
  if (!clip) return;
  decision_log_add(&capture->record.decisions, decision);
  clip_add_decision(clip, decision, capture->now.event + 1);
}

static void after(void *context, const RankGroup *group, const Event *event, BlockId block) {
  Capture *capture = context;
  EventRecord *record = &capture->record;
  Sample *now = &capture->now;
  event_record_end(record, group, event, block);
  if (record->action == ACTION_ALLOCATE || record->action == ACTION_FREE)
    now->by_category[record->subject.category] += group->stats->allocated - now->allocated;
  read_totals(now, group);
  clips_end_event(&capture->clips, group, record, now);
  if (!capture->is_in_focus) return;
  timeline_add(&capture->timeline, now);
  copy_layout_if_due(capture, group);
}

Observer capture_begin(Capture *capture, const Focus *focus, ClipPlan plan) {
  *capture = (Capture){.focus = *focus, .timeline.most = TIMELINE_BUCKETS, .clips.plan = plan};
  return (Observer){capture,
                    focus->rank,
                    next_step,
                    .round_begins = begin_round,
                    .before = before,
                    .after = after,
                    .decision = on_decision};
}

void capture_end(Capture *capture) { clips_end(&capture->clips); }

void capture_free(Capture *capture) {
  timeline_free(&capture->timeline);
  layout_free(&capture->peak_layout);
  clips_free(&capture->clips);
}
