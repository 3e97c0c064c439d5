#include "commands/record/notes.h"

#include <inttypes.h>
#include <string.h>

#include "base/size.h"

static void describe_end(Text *text, const LiveTrace *live, const RecordSettings *settings,
                         RecordEnd end) {
  const char *plural = live->steps == 1 ? "" : "s";
  if (end == RECORD_INTERRUPTED)
    text_printf(text,
                "The recording was interrupted after %" PRId64 " step%s; the rest of the job "
                "may need more.",
                live->steps, plural);
  else if (!live->steps)
    text_add(text, "The command ended without an optimizer step.");
  else if (end == RECORD_STOPPED && settings->steps && !live_has_run_out(live))
    text_printf(text,
                "The command was stopped after %" PRId64 " step%s. A longer batch, an "
                "evaluation or a checkpoint may need more later; --steps all records them.",
                live->steps, plural);
}

static void describe_demand(Text *text, const LiveTrace *live) {
  if (!live_has_run_out(live)) return;
  int64_t missing = live->peak_allocated - config_usable(&live->config);
  text_add(text, "The script itself saw no OOM while it was recorded, so any handling of its own, "
                 "such as a retry, isn't included.");
  if (missing > 0)
    text_printf(text, " The whole recording allocates at most %s, so the GPU is at least %s short.",
                size_text(live->peak_allocated).text, size_text(missing).text);
}

static void describe_agreement(Text *text, const LiveTrace *live) {
  const Agreement *agreement = &live->agreement;
  text_printf(text, "Recorded from PyTorch %s",
              named_scalars_get(&agreement->recording->options, "torch").string);
  if (!agreement->mismatches) {
    text_printf(text, ", whose allocator did the same as oomsim's at all %" PRId64 " allocations.",
                agreement->checked);
    return;
  }
  text_printf(
      text,
      ", whose allocator differed from oomsim's at %" PRId64 " of %" PRId64
      " allocations. With unlimited memory, PyTorch reserved at most %s and oomsim %s, so reserved "
      "memory and the verdict may be off by about that difference.",
      agreement->mismatches, agreement->checked, size_text(live->seen_peak_reserved).text,
      size_text(live->peak_reserved).text);
}

void record_add_notes(Strings *notes, const LiveTrace *live, const RecordSettings *settings,
                      RecordEnd end) {
  Text sentences[3] = {{0}};
  describe_end(&sentences[0], live, settings, end);
  describe_demand(&sentences[1], live);
  describe_agreement(&sentences[2], live);
  for (size_t i = COUNT_OF(sentences); i-- > 0;) {
    if (sentences[i].size) strings_add_first(notes, sentences[i].data);
    text_free(&sentences[i]);
  }
}
