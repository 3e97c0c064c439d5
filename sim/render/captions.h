/* The captions and footnotes that all kinds of picture share. */
#ifndef RENDER_CAPTIONS_H
#define RENDER_CAPTIONS_H

#include "engine/observe/capture.h"

/* As in "train, rank 1 of 8, rtx3090, PyTorch 2.10". A negative rank is left out. */
void focus_add_caption(Text *text, const Result *result, const char *name, int rank);
/* As in "at the OOM (step 26, event 77412)". */
void capture_add_moment(Text *text, const Capture *capture);
/* As in "rank 3", or "rank 0 and 7 more like it". */
void peaks_add_rank_name(Text *text, const Result *result, int rank);
/* As in "pinned by softmax in h.3.attn (12 MiB, step 4) and 2 more". Step 0 is left out. */
void holes_add_pin(Text *text, const PinnedHole *hole, const Sites *sites, size_t columns);
/* Says in sentences what was thinned or left out, if anything. */
void timeline_add_thinning(Text *text, const Timeline *timeline);
/* Says in a sentence that a history is thinned, if it is. */
void peaks_add_thinning(Text *text, const History *history);
/* Says what layout_thin did, if anything, in a sentence. */
void layout_add_thinning(Text *text, const BlockLayout *layout);
/* As in "too small". */
const char *hole_fault_text(HoleFault fault);

#endif
