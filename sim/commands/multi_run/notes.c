#include "commands/multi_run/notes.h"

bool notes_source_is_cut_short(const Source *source) {
  const Recording *recording = source->recording;
  if (recording && recording->driver) return recording->driver->ends_at_oom;
  size_t count = recording ? recording->seen_requests.count : 0;
  return count && recording->seen_requests.items[count - 1].oom;
}

void notes_add_limits(Strings *notes, const Source *source) {
  if (!notes_source_is_cut_short(source)) return;
  strings_add_once(
      notes,
      "The recording ends at its OOM, so 'fits' only means that the job gets past that point; it "
      "may still fail later. 'oomsim record' or 'oomsim run trainer' can simulate the whole run.");
}
