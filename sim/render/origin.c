#include "render/origin.h"

#include <inttypes.h>

#include "base/size.h"

enum { MOST_SHOWN = 3, SMALLEST_SHARE = 100 };

const char ORIGIN_CAVEAT[] = "Dropping one of these batches may not help, as another can do the "
                             "same. 'oomsim shrink' finds the fewest batches that cause the OOM.";

size_t origins_shown(const Failure *failure) {
  if (!failure || (failure->cause != CAUSE_FRAGMENTATION && failure->cause != CAUSE_OTHER_STREAM))
    return 0;
  size_t count = 0;
  while (count < LESSER(failure->origins.count, MOST_SHOWN) &&
         failure->origins.items[count].stranded >= failure->stranded.bytes / SMALLEST_SHARE)
    count++;
  return failure->alive.step > 1 ? count : 0;
}

const SegmentOrigin *origin_to_mark(const Failure *failure) {
  for (size_t i = 0; i < origins_shown(failure); i++)
    if (failure->origins.items[i].step < failure->alive.step) return &failure->origins.items[i];
  return NULL;
}

void origin_add_segments(Text *text, const SegmentOrigin *origin) {
  text_printf(text, "in %" PRId64 " segment%s (%s) from step %" PRId64 "%s", origin->segments,
              origin->segments == 1 ? "" : "s", size_text(origin->reserved).text, origin->step,
              *origin->batch ? ", on a batch of " : "");
  text_add_printable(text, origin->batch);
}

void origin_add_mark(Text *text, const SegmentOrigin *origin) {
  text_printf(text, "step %" PRId64 "%s", origin->step, *origin->batch ? " (" : "");
  text_add_printable(text, origin->batch);
  text_printf(text, "%s reserved segments with %s now unusable", *origin->batch ? ")" : "",
              size_text(origin->stranded).text);
}
