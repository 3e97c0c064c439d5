/* Sorts what a snapshot holds by device, and checks that its segments make sense. */
#include <inttypes.h>

#include "base/size.h"
#include "formats/snapshot/fold.h"

int reservations_by_address(const void *a, const void *b) {
  const Reservation *first = a, *second = b;
  int order = COMPARE(first->address, second->address);
  if (!order) order = COMPARE(first->size, second->size);
  return order ? order : COMPARE(first->stream, second->stream);
}

static bool add_blocks(const Folder *folder, const FoldedSegment *segment, Device *device,
                       Error *error) {
  const Reservation *reservation = &segment->reservation;
  int64_t offset = 0;
  for (size_t i = 0; segment->blocks.kind == PICKLE_LIST && i < segment->blocks.count; i++) {
    const PickleValue *item = pickle_item(&folder->pickle, segment->blocks, i);
    if (item->kind != FOLDED_BLOCK) return FAIL(error, "block %zu lacks 'size' or 'state'", i + 1);
    const FoldedBlock *block = &folder->blocks.items[item->index];
    Storage storage = {reservation->address + offset,
                       block->request,
                       block->size,
                       block->origin,
                       NO_INDEX,
                       NO_INDEX,
                       NO_INDEX,
                       .stream = reservation->stream,
                       .starts_pending = block->state == BLOCK_PENDING};
    if (block->state != BLOCK_FREE) ARRAY_PUSH(device->blocks, storage);
    offset += block->size;
    if (offset > reservation->size) break;
  }
  return offset == reservation->size ||
         FAIL(error, "its blocks don't add up to its 'total_size' of %" PRId64, reservation->size);
}

/* A hostile pickle could repeat one list many times by reference. Real items take at least two
 * bytes each, which bounds their number by the size of the file. */
static bool spend(int64_t *budget, PickleValue list, Error *error) {
  *budget -= list.count;
  return *budget >= 0 ||
         FAIL(error, "its lists refer to more items than a file of this size can hold");
}

static bool add_segments(Folder *folder, PickleValue list, int64_t *budget, Error *error) {
  for (size_t i = 0; i < list.count; i++) {
    const PickleValue *item = pickle_item(&folder->pickle, list, i);
    if (item->kind != FOLDED_SEGMENT)
      return FAIL(error, "segment %zu lacks 'total_size' or 'blocks'", i + 1);
    const FoldedSegment *segment = &folder->segments.items[item->index];
    Device *device = &folder->dump->devices.items[segment->device];
    ARRAY_PUSH(device->segments, segment->reservation);
    if (!spend(budget, segment->blocks, error) || !add_blocks(folder, segment, device, error))
      return FAIL_WITHIN(error, "segment %zu: ", i + 1);
  }
  return true;
}

static bool add_trace(Folder *folder, PickleValue trace, Device *device, Error *error) {
  if (trace.kind != PICKLE_LIST) return FAIL(error, "it isn't a list of entries");
  ARRAY_RESERVE(device->entries, trace.count);
  for (size_t i = 0; i < trace.count; i++) {
    const PickleValue *item = pickle_item(&folder->pickle, trace, i);
    if (item->kind != FOLDED_ENTRY) return FAIL(error, "entry %zu has no 'action'", i + 1);
    ARRAY_PUSH(device->entries, folder->entries.items[item->index]);
  }
  return true;
}

static bool add_traces(Folder *folder, PickleValue traces, int64_t *budget, Error *error) {
  if (traces.kind == PICKLE_MISSING || traces.kind == PICKLE_NONE) return true;
  if (traces.kind != PICKLE_LIST || traces.count > MOST_DEVICES)
    return FAIL(error, "'device_traces' must be a list of at most %d traces", MOST_DEVICES);
  for (size_t i = 0; i < traces.count; i++) {
    PickleValue trace = *pickle_item(&folder->pickle, traces, i);
    if (!spend(budget, trace, error) ||
        !add_trace(folder, trace, &folder->dump->devices.items[i], error))
      return FAIL_WITHIN(error, "the trace of GPU %zu: ", i);
  }
  return true;
}

/* This bound keeps every sum of a device's sizes from overflowing, even if its entries contradict
 * each other. */
static bool check_sizes(const Device *device, Error *error) {
  int64_t change = 0, total = 0;
  for (size_t i = 0; i < device->entries.count; i++) {
    change += entry_reserved_change(&device->entries.items[i]);
    if (change > LARGEST_SIZE || change < -LARGEST_SIZE) total = LARGEST_SIZE + 1;
    if (total) break;
  }
  for (size_t i = 0; i < device->segments.count && total <= LARGEST_SIZE; i++)
    total += device->segments.items[i].size;
  return total <= LARGEST_SIZE ||
         FAIL(error, "it reserves more than the limit of %s", size_text(LARGEST_SIZE).text);
}

static bool check_segments(Device *device, Error *error) {
  ARRAY_SORT(device->segments, reservations_by_address);
  for (size_t i = 1; i < device->segments.count; i++) {
    const Reservation *reservation = &device->segments.items[i];
    if (reservation[-1].address + reservation[-1].size > reservation->address)
      return FAIL(error, "two segments overlap at address %" PRId64, reservation->address);
  }
  return true;
}

static void device_free(Device *device) {
  free(device->entries.items);
  free(device->segments.items);
  free(device->blocks.items);
  free(device->storages.items);
  free(device->ranges.items);
}

/* PyTorch notes every snapshot in GPU 0's trace, even when that GPU is unused. */
static bool is_used(const Device *device) {
  for (size_t i = 0; i < device->entries.count; i++)
    if (device->entries.items[i].action != ACTION_OTHER) return true;
  return device->segments.count > 0;
}

static bool check_devices(Dump *dump, Error *error) {
  for (size_t i = 0; i < dump->devices.count; i++) {
    Device *device = &dump->devices.items[i];
    if (!check_sizes(device, error) || !check_segments(device, error))
      return FAIL_WITHIN(error, "GPU %d: ", device->number);
  }
  return true;
}

static void keep_used_devices(Dump *dump) {
  size_t kept = 0;
  for (size_t i = 0; i < dump->devices.count; i++) {
    Device *device = &dump->devices.items[i];
    if (is_used(device))
      dump->devices.items[kept++] = *device;
    else
      device_free(device);
  }
  dump->devices.count = kept;
}

/* torch.cuda.memory_snapshot() gives the list of segments alone. */
static bool arrange(Folder *folder, Error *error) {
  Dump *dump = folder->dump;
  const Pickle *pickle = &folder->pickle;
  PickleValue root = pickle->root;
  PickleValue segments = root.kind == PICKLE_LIST ? root : pickle_member(pickle, root, "segments");
  if (segments.kind != PICKLE_LIST)
    return FAIL(error,
                "it is a pickle, but it holds no memory snapshot: it has no list of 'segments'");
  for (int number = 0; number < MOST_DEVICES; number++)
    ARRAY_PUSH(dump->devices, (Device){.number = number});
  int64_t budget = LESSER(pickle->size, PICKLE_MOST_VALUES);
  if (!add_segments(folder, segments, &budget, error) ||
      !add_traces(folder, pickle_member(pickle, root, "device_traces"), &budget, error) ||
      !check_devices(dump, error))
    return false;
  keep_used_devices(dump);
  if (!dump->devices.count)
    return FAIL(error, "the snapshot is empty: it has no segments and no trace. Take it in the "
                       "process that uses the GPU, after its first allocation");
  steps_find(dump, pickle, pickle_member(pickle, root, "external_annotations"));
  settings_read(dump, pickle, pickle_member(pickle, root, "allocator_settings"));
  return true;
}

bool dump_load(Dump *dump, PickleSource source, Error *error) {
  Folder folder = {.dump = dump};
  bool loaded = folder_read(&folder, source, error) && arrange(&folder, error);
  dump->stacks.strings = NULL;
  folder_free(&folder);
  return loaded;
}

void dump_free(Dump *dump) {
  for (size_t i = 0; i < dump->devices.count; i++) device_free(&dump->devices.items[i]);
  free(dump->devices.items);
  free(dump->step_ends.items);
  stacks_free(&dump->stacks);
  text_free(&dump->settings);
}
