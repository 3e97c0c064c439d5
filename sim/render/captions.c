#include "render/captions.h"

#include <inttypes.h>

#include "render/label.h"

enum { NAME_COLUMNS = 44, SHORTEST_NAME = 12 };

void focus_add_caption(Text *text, const Result *result, const char *name, int rank) {
  const char *gpu = result->about.gpu;
  const char *settings = result->about.alloc_conf;
  int release = result->config.release_number;
  label_add_path(text, name, NAME_COLUMNS);
  if (rank >= 0 && result->rank_count > 1)
    text_printf(text, ", %s of %d", result_rank_name(result, rank).text, result->rank_count);
  text_add(text, gpu ? ", " : "");
  label_add(text, gpu ? gpu : "", NAME_COLUMNS);
  text_printf(text, ", PyTorch %d.%d", release / 100, release % 100);
  text_add(text, settings && *settings ? ", " : "");
  label_add(text, settings ? settings : "", NAME_COLUMNS);
}

void capture_add_moment(Text *text, const Capture *capture) {
  text_printf(text, "at the %s (step %" PRId64 ", event %" PRId64 ")",
              capture->focus.failure ? "OOM" : "peak", GREATER(capture->peak_layout.step, 1),
              capture->peak_layout.event);
}

void peaks_add_rank_name(Text *text, const Result *result, int rank) {
  int alike = -1;
  for (int other = 0; other < result->rank_count; other++)
    alike += result_rank(result, other) == result_rank(result, rank);
  text_add(text, result_rank_name(result, rank).text);
  if (alike) text_printf(text, " and %d more like it", alike);
}

void holes_add_pin(Text *text, const PinnedHole *hole, const Sites *sites, size_t columns) {
  if (!hole->pin_count) {
    text_add(text, "its segment is wholly free");
    return;
  }
  static const char OPENING[] = "shares a segment with ";
  Text details = {0};
  text_printf(&details, " (%s", label_size(hole->pin.size).text);
  if (hole->pin.step) text_printf(&details, ", step %" PRId64, hole->pin.step);
  text_add(&details, ")");
  if (hole->pin_count > 1) text_printf(&details, " and %" PRId64 " more", hole->pin_count - 1);
  size_t taken = sizeof OPENING - 1 + details.size;
  text_add(text, OPENING);
  label_add_site(text, sites_get(sites, hole->pin.site),
                 GREATER(columns, taken + SHORTEST_NAME) - taken);
  text_add(text, details.data);
  text_free(&details);
}

void timeline_add_thinning(Text *text, const Timeline *timeline) {
  if (timeline_is_thinned(timeline))
    text_printf(text, "%sOnly the highest and the lowest of every %" PRId64 " events are drawn.",
                text->size ? " " : "", (int64_t)1 << timeline->doublings);
  if (timeline_has_gaps(timeline))
    text_printf(text, "%sSteps are left out at each break.", text->size ? " " : "");
}

void peaks_add_thinning(Text *text, const History *history) {
  if (history->doublings)
    text_printf(text, "%sOnly the highest of every %" PRId64 " steps is drawn.",
                text->size ? " " : "", (int64_t)1 << history->doublings);
}

void layout_add_thinning(Text *text, const BlockLayout *layout) {
  if (!layout->joined && !layout->segments_left_out) return;
  text_add(text, text->size ? " Thinned: " : "Thinned: ");
  if (layout->segments_left_out)
    text_printf(text, "the %" PRId64 " fullest segments are left out%s", layout->segments_left_out,
                layout->joined ? ", and " : ".");
  if (layout->joined)
    text_printf(text, "%" PRId64 " small blocks are drawn in groups, with the gaps between them.",
                layout->joined);
}

const char *hole_fault_text(HoleFault fault) {
  static const char *const TEXTS[] = {[HOLE_TOO_SMALL] = "too small",
                                      [HOLE_ON_OTHER_STREAM] = "on another stream",
                                      [HOLE_IN_OTHER_POOL] = "in the other pool",
                                      [HOLE_OVERSIZE] = "over max_split_size_mb"};
  return TEXTS[fault];
}
