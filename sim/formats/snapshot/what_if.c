/* Says what a replay with other settings shows, and what it can't. */
#include <inttypes.h>

#include "base/size.h"
#include "formats/snapshot.h"

static void add_outcome(Text *note, const RecordedDriver *driver, const Result *result) {
  if (!driver->ooms) return;
  if (result->oom) {
    text_add(note,
             result->oom->request.kind == EVENT_ATTEMPT
                 ? "An allocation that failed in the recorded run fails with these settings too."
                 : "With these settings an allocation fails that the recorded run got through.");
    return;
  }
  text_add(note, "With these settings the recorded OOM doesn't happen.");
  text_add(note, driver->ends_at_oom
                     ? " But the trace ends there, and the rest of the run may need more."
                     : " But the rest of the trace is still what the program did after that OOM.");
}

static void add_start(Text *note, const RecordedDriver *driver, const AllocatorConfig *config) {
  if (!recorded_driver_starts_midway(driver)) return;
  if (recorded_driver_start(driver, config) == START_REPACKED)
    text_add(note, "The tensors that were alive when the trace began are placed again without "
                   "gaps, so the real run may need more.");
  else if (!recorded_driver_has_settings(driver, config))
    text_add(note, "The trace begins midway, with segments that were made under the recorded "
                   "settings. Used from the start, the new settings might save more.");
}

static void add_ooms(Text *note, const RecordedDriver *driver) {
  if (driver->ooms > 1)
    text_printf(note, "This is the first of %" PRId64 " recorded OOMs.", driver->ooms);
  else if (driver->ends_at_oom)
    text_add(note, "The trace ends at its OOM, so the rest of that step may need more.");
}

static void add_capacity(Text *note, const RecordedDriver *driver, const Result *result) {
  const AllocatorConfig *config = &result->config;
  if (config->capacity == driver->config.capacity) {
    text_add(note, text_string(&driver->capacity_note));
    if (driver->peak_reserved > config->capacity)
      text_printf(note, " At another time, or on another GPU, PyTorch held %s.",
                  size_text(driver->peak_reserved).text);
  } else if (!config->outside) {
    text_add(note, "All of the capacity counts as usable; --outside sets aside what the CUDA "
                   "context takes.");
  }
}

static void put_first(Text *note, Result *result) {
  if (note->size) strings_add_first(&result->about.notes, note->data);
  text_free(note);
}

void snapshot_add_notes(const Recording *recording, Result *result) {
  const RecordedDriver *driver = recording->driver;
  Text note = {0};
  /* The verdict means little without this note, so it stands right under it. */
  bool capacity_leads =
      driver->capacity_is_assumed && result->config.capacity == driver->config.capacity;
  if (!capacity_leads) add_capacity(&note, driver, result);
  put_first(&note, result);
  add_start(&note, driver, &result->config);
  put_first(&note, result);
  if (recorded_driver_is_obeyed(driver, &result->config))
    add_ooms(&note, driver);
  else
    add_outcome(&note, driver, result);
  put_first(&note, result);
  if (!capacity_leads) return;
  add_capacity(&note, driver, result);
  put_first(&note, result);
  result->about.leading_notes = 1;
  result->about.capacity_is_assumed = true;
}
