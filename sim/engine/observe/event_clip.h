/* A run of events, kept so that the map can be drawn after any of them without an allocator: every
 * segment and used block that was there at some time, with when it came and went. */
#ifndef ENGINE_OBSERVE_EVENT_CLIP_H
#define ENGINE_OBSERVE_EVENT_CLIP_H

#include "engine/observe/event_record.h"
#include "engine/observe/holes.h"
#include "engine/observe/timeline.h"

typedef struct {
  Action action;
  Event subject;
  int64_t allocated, reserved; /* afterwards */
  size_t first_reason, reason_count;
} ClipEvent;

/* A request that failed, and the largest holes just after it. */
typedef struct {
  int64_t event;
  PinnedHoles holes;
} ClipFailure;

typedef struct {
  int64_t step;
  bool cut_at_start, cut_at_end;
  /* Of a clip that is cut at its end: the later event that ends its last phase, or 0, and that
   * event's site. */
  int64_t last_phase_end;
  uint32_t last_phase_site;
  Sample opening;          /* before the first event */
  BlockLayout layout;      /* from the opening on; sorted by clip_finish */
  ARRAY(ClipEvent) events; /* one for each event */
  ARRAY(Reason) decisions;
  ARRAY(ClipFailure) failures; /* the first few */
  Holdings unchanging; /* set by clip_finish: what lives throughout, even if thinning hides it */
  Map used_block_by_address; /* of those that aren't gone */
} EventClip;

/* Starts on the rank group as it is now, which `opening` describes. */
void clip_start(EventClip *clip, const RankGroup *group, const Sample *opening);
/* Takes a decision of the event with this number. */
void clip_add_decision(EventClip *clip, const Decision *decision, int64_t event);
void clip_add(EventClip *clip, const RankGroup *group, const EventRecord *record,
              const Sample *sample);
void clip_finish(EventClip *clip);
void clip_free(EventClip *clip);

#endif
