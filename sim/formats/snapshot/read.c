/* Runs the passes that make a recording of a snapshot, and notes what the file leaves open. */
#include <inttypes.h>

#include "formats/snapshot.h"
#include "formats/snapshot/id_pool.h"

static void take_in_addresses(RecordedDriver *driver, const Reservations *reservations) {
  for (size_t i = 0; i < reservations->count; i++)
    recorded_driver_cover(driver, reservations->items[i].address, reservations->items[i].size);
}

static void prepare_device(Dump *dump, int rank, IdPool *ids) {
  RecordedDriver *driver = dump->recording->driver;
  Device *device = &dump->devices.items[rank];
  ARRAY_PUSH(driver->devices, device->number);
  ARRAY_PUSH(driver->layouts, (Layout){0});
  storages_find_pools(dump, device);
  storages_link(dump, device);
  categories_infer(dump, device);
  Reservations start = reservations_at_start(dump, device);
  ranges_find(dump, device, &start);
  layout_build(dump, rank, &start, ids);
  take_in_addresses(driver, &start);
  take_in_addresses(driver, &device->ranges);
  for (size_t i = 0; i < device->entries.count; i++) {
    const Entry *entry = &device->entries.items[i];
    if (entry_reserves(entry)) recorded_driver_cover(driver, entry->address, entry->size);
  }
  free(start.items);
}

static void add_note(Recording *recording, Text *note) {
  if (note->size) recording_note(recording, note->data);
  text_free(note);
}

static void note_inferences(const Dump *dump) {
  Recording *recording = dump->recording;
  if (!recording->seen_requests.count)
    recording_note(recording, "The snapshot has no trace of allocations, so this shows only the "
                              "moment at which it was taken.");
  else if (!dump->has_settings)
    recording_note(recording,
                   "The snapshot stores no allocator settings, so the defaults are assumed.");
  if (dump->inferred_categories)
    recording_note(recording, "Phases and categories are inferred from the stack frames and from "
                              "how long each tensor lives.");
  if (recording->seen_requests.count && !dump->step_ends.count)
    recording_note(recording,
                   "The snapshot marks no optimizer steps, so all of it counts as step 1.");
  else if (recording->seen_requests.count && recorded_driver_starts_midway(recording->driver))
    recording_note(recording,
                   "Steps count from the start of the trace, which begins midway through the run.");
  if (dump->inferred_pools)
    recording_note(
        recording,
        "Allocations are assigned to private pools, such as a CUDA graph's, by their addresses.");
}

static void note_doubts(const Dump *dump) {
  Text note = {0};
  if (dump->unknown_actions)
    text_printf(&note, "Left out %" PRId64 " trace entr%s with an unknown action.",
                dump->unknown_actions, dump->unknown_actions == 1 ? "y" : "ies");
  add_note(dump->recording, &note);
  if (dump->contradictions)
    text_printf(&note,
                "The trace and the segments contradict each other in %" PRId64
                " place%s, so the figures are approximate.",
                dump->contradictions, dump->contradictions == 1 ? "" : "s");
  add_note(dump->recording, &note);
}

static void infer_start_states(Recording *recording) {
  Text note = {0};
  for (int rank = 0; rank < recording->ranks; rank++) {
    uint32_t place = start_state_infer(recording, rank);
    if (place && !note.size)
      text_printf(&note,
                  "From trace entry %u of GPU %d on, the replay differs from what PyTorch did; "
                  "--check shows how.",
                  place, recording->driver->devices.items[rank]);
  }
  add_note(recording, &note);
}

static void convert(Dump *dump) {
  Recording *recording = dump->recording;
  IdPool ids = {0};
  recording->ranks = (int)dump->devices.count;
  capacity_derive(dump);
  for (int rank = 0; rank < recording->ranks; rank++) prepare_device(dump, rank, &ids);
  for (int stream = 0; stream < MOST_DUMP_STREAMS; stream++)
    if (dump->is_private[stream]) ARRAY_PUSH(recording->driver->private_streams, (Stream)stream);
  tape_finish(recording->driver->start);
  events_translate(dump, &ids);
  note_inferences(dump);
  note_doubts(dump);
  free(ids.slots.spare.items);
  free(ids.streams.spare.items);
}

Recording *snapshot_read(PickleSource source, Error *error) {
  Dump dump = {.recording = recording_new()};
  dump.recording->driver = recorded_driver_new();
  bool loaded = dump_load(&dump, source, error);
  if (loaded) convert(&dump);
  dump_free(&dump);
  if (!loaded) {
    recording_delete(dump.recording);
    return NULL;
  }
  infer_start_states(dump.recording);
  return dump.recording;
}
