/* Observes one rank through the steps in focus, and keeps all that the pictures need. */
#ifndef ENGINE_OBSERVE_CAPTURE_H
#define ENGINE_OBSERVE_CAPTURE_H

#include "engine/observe/clips.h"

typedef struct {
  Focus focus;
  Timeline timeline;
  BlockLayout peak_layout; /* at the OOM, or else at the peak */
  Sample peak_sample;
  PinnedHoles holes; /* at the OOM */
  Clips clips;       /* these may lie outside the focus */

  Sample now;
  bool is_in_focus; /* the current step */
  EventRecord record;
} Capture;

/* Takes over the plan. */
Observer capture_begin(Capture *capture, const Focus *focus, ClipPlan plan);
/* Call it once the run is over. */
void capture_end(Capture *capture);
void capture_free(Capture *capture);

#endif
