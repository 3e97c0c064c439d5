/* A snapshot doesn't give the size of its device. It can be derived only from a moment when the
 * driver refused memory. */
#include <inttypes.h>

#include "allocator/sizes.h"
#include "base/size.h"
#include "formats/snapshot/dump.h"

/* How far to look for the entries of one request. Apart from its first releases, it makes only a
 * few. */
enum { MOST_ENTRIES_OF_A_REQUEST = 64 };

static void measure(Device *device) {
  int64_t reserved = 0;
  for (size_t i = 0; i < device->segments.count; i++) reserved += device->segments.items[i].size;
  device->peak_reserved = reserved;
  for (size_t i = device->entries.count; i-- > 0;) {
    reserved -= entry_reserved_change(&device->entries.items[i]);
    device->peak_reserved = GREATER(device->peak_reserved, reserved);
  }
  device->reserved_at_start = reserved;
}

static const Entry *oom_after(const Device *device, const Entry *entry) {
  const Entry *end = device->entries.items + device->entries.count;
  if (end - entry > MOST_ENTRIES_OF_A_REQUEST) end = entry + MOST_ENTRIES_OF_A_REQUEST;
  while (entry < end && (entry_reserved_change(entry) || entry->action == ACTION_FREE_COMPLETED))
    entry++;
  return entry < end && entry->action == ACTION_OOM ? entry : NULL;
}

bool entries_lead_to_oom(const Device *device, const Entry *entry) {
  return oom_after(device, entry) != NULL;
}

/* A retry may release oversize blocks, then wait for other streams, and then release the rest. */
static const Entry *after_completions(const Entry *entry, const Entry *end) {
  if (end - entry > MOST_ENTRIES_OF_A_REQUEST) end = entry + MOST_ENTRIES_OF_A_REQUEST;
  while (entry < end && (entry_releases(entry) || entry->action == ACTION_FREE_COMPLETED)) entry++;
  return entry;
}

/* Recent releases of PyTorch give a release the frames of its cause. */
Releases releases_classify(const Dump *dump, const Device *device, const Entry *first,
                           int64_t reserved) {
  const Entry *next = first, *end = device->entries.items + device->entries.count;
  bool has_one_origin = first->origin != 0;
  for (; next < end && entry_releases(next); next++)
    has_one_origin &= next->origin == first->origin;
  const Entry *oom = oom_after(device, next);
  bool has_other_cause = oom && has_one_origin && next - first > 1 && oom->origin != first->origin;
  if (oom) return has_other_cause ? RELEASES_EMPTY_CACHE : RELEASES_FOR_REQUEST;
  next = after_completions(next, end);
  /* A block over max_split_size_mb can't serve a smaller request. Once a retry has unmapped most
   * of it, what is left can, and then no page is mapped. */
  if (next < end && next->action == ACTION_ALLOC && entry_has_pages(first) && has_one_origin &&
      next->origin == first->origin && dump->config.max_split_size != NO_SPLIT_LIMIT)
    return RELEASES_RETRY;
  if (next == end || !entry_reserves(next)) return RELEASES_EMPTY_CACHE;
  int64_t wanted = reserved + next->size;
  if (!has_one_origin)
    return dump->capacity && wanted > dump->capacity ? RELEASES_RETRY : RELEASES_EMPTY_CACHE;
  if (next->origin != first->origin) return RELEASES_EMPTY_CACHE;
  if (dump->config.garbage_collection_threshold > 0) return RELEASES_FOR_REQUEST;
  /* An expandable segment maps only the pages that a free block lacks, so the size that the driver
   * refused isn't known. */
  bool was_full = entry_has_pages(next) || wanted > device->peak_reserved;
  return was_full ? RELEASES_RETRY : RELEASES_EMPTY_CACHE;
}

/* What the traces show of refusals. */
typedef struct {
  const Entry *oom;       /* the first */
  int64_t reserved, peak; /* at it, and up to it */
  int64_t retries;
} Refusals;

static void find_refusals(const Dump *dump, const Device *device, Refusals *refusals) {
  RecordedDriver *driver = dump->recording->driver;
  int64_t reserved = device->reserved_at_start, peak = reserved;
  for (size_t i = 0; i < device->entries.count; i++) {
    const Entry *entry = &device->entries.items[i];
    if (entry_releases(entry) && (!i || !entry_releases(entry - 1)))
      refusals->retries += releases_classify(dump, device, entry, reserved) == RELEASES_RETRY;
    reserved += entry_reserved_change(entry);
    peak = GREATER(peak, reserved);
    if (entry->action != ACTION_OOM) continue;
    driver->ooms++;
    if (!refusals->oom || entry->time < refusals->oom->time)
      *refusals = (Refusals){entry, reserved, peak, refusals->retries};
  }
}

static int64_t capacity_at_oom(const Dump *dump, const Refusals *refusals, Text *note) {
  int64_t spare = refusals->oom->address, request = refusals->oom->size;
  int64_t needed = segment_size_for(&dump->config, rounded_size(&dump->config, request));
  if (dump->config.expandable_segments && !is_small_size(request))
    needed = round_up(request, dump->config.large_segment);
  if (spare < needed) {
    text_printf(note,
                "A snapshot doesn't give the GPU's size, so the capacity is taken from its OOM: "
                "%s reserved plus %s free.",
                size_text(refusals->reserved).text, size_text(spare).text);
    return refusals->reserved + spare;
  }
  int64_t held = refusals->peak < refusals->reserved + needed ? refusals->peak : refusals->reserved;
  text_printf(note,
              "The OOM came with %s free, so a memory fraction or the driver set the limit; the "
              "capacity is taken as the %s that PyTorch was able to reserve.",
              size_text(spare).text, size_text(held).text);
  return held;
}

static int64_t capacity_without_oom(int64_t peak, const Refusals *refusals, Text *note) {
  text_add(note, "A snapshot doesn't give the GPU's size. ");
  if (refusals->retries) {
    text_printf(note,
                "PyTorch had to empty its cache %" PRId64
                " time%s to make room, so the capacity is taken as the peak reserved memory.",
                refusals->retries, refusals->retries == 1 ? "" : "s");
    return peak;
  }
  int64_t capacity = GIB;
  while (capacity < 2 * peak) capacity *= 2;
  text_printf(note, "This result assumes %s; --gpu or --capacity sets the real size.",
              size_text(capacity).text);
  return capacity;
}

void capacity_derive(Dump *dump) {
  RecordedDriver *driver = dump->recording->driver;
  Refusals refusals = {0};
  int64_t peak = 0;
  for (size_t i = 0; i < dump->devices.count; i++) {
    measure(&dump->devices.items[i]);
    peak = GREATER(peak, dump->devices.items[i].peak_reserved);
    find_refusals(dump, &dump->devices.items[i], &refusals);
  }
  Text *note = &driver->capacity_note;
  int64_t capacity = refusals.oom ? capacity_at_oom(dump, &refusals, note)
                                  : capacity_without_oom(peak, &refusals, note);
  driver->capacity_is_assumed = !refusals.oom && !refusals.retries;
  dump->capacity = dump->config.capacity = LESSER(GREATER(capacity, 1), LARGEST_SIZE);
  driver->config = dump->config;
  driver->peak_reserved = peak;
  named_scalars_add(&dump->recording->options, "capacity", scalar_number((double)dump->capacity));
}
