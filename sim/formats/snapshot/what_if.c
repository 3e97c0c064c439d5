/* Says what a replay with other settings shows, and what it can't. */
#include <inttypes.h>

#include "base/size.h"
#include "formats/snapshot.h"

static void add_outcome(Text *note, const Original *original, const Result *result) {
  if (!original->ooms) return;
  if (result->oom) {
    text_add(note, result->oom->request.kind == EVENT_ATTEMPT
                       ? "A request that failed in the recorded run fails with these settings too."
                       : "With these settings a request fails that the recorded run got through.");
    return;
  }
  text_add(note, "With these settings the recorded OOM doesn't happen.");
  text_add(note, original->ends_at_oom
                     ? " But the trace ends there, and the rest of the run may need more."
                     : " The trace goes on as the program did after its OOM, though.");
}

static void add_start(Text *note, const Original *original, const AllocatorConfig *config) {
  if (!original_starts_midway(original)) return;
  if (original_start(original, config) == START_REPACKED)
    text_add(note, "What was alive when the trace began is packed afresh, without the "
                   "fragmentation from before, so the answer errs on the hopeful side.");
  else if (!original_has_settings(original, config))
    text_add(note, "The trace begins midway, in a layout that the recorded settings made, so "
                   "these settings might do better from the start.");
}

static void add_ooms(Text *note, const Original *original) {
  if (original->ooms > 1)
    text_printf(note, "This is the first of %" PRId64 " recorded OOMs.", original->ooms);
  else if (original->ends_at_oom)
    text_add(note, "The trace ends at its OOM, so the rest of that step may need more.");
}

static void add_capacity(Text *note, const Original *original, const Result *result) {
  const AllocatorConfig *config = &result->config;
  if (config->capacity == original->config.capacity) {
    text_add(note, text_string(&original->capacity_note));
    if (original->peak_reserved > config->capacity)
      text_printf(note, " At another time, or on another GPU, PyTorch held %s.",
                  size_text(original->peak_reserved).text);
  } else if (!config->outside) {
    text_add(note, "All of the capacity counts as usable; --outside sets aside what the CUDA "
                   "context takes.");
  }
}

static void put_first(Text *note, const Result *result) {
  cJSON *notes = cJSON_GetObjectItemCaseSensitive(result->about, "notes");
  if (note->size && cJSON_IsArray(notes))
    cJSON_InsertItemInArray(notes, 0, cJSON_CreateString(note->data));
  text_free(note);
}

void snapshot_add_notes(const Recording *recording, const Result *result) {
  const Original *original = recording->original;
  Text note = {0};
  add_capacity(&note, original, result);
  put_first(&note, result);
  add_start(&note, original, &result->config);
  put_first(&note, result);
  if (original_is_obeyed(original, &result->config))
    add_ooms(&note, original);
  else
    add_outcome(&note, original, result);
  put_first(&note, result);
}
