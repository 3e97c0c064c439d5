/* Places the storages that were alive at the start of the trace in the memory that was reserved
 * then.
 *
 * For a storage that is freed during the trace, the snapshot gives only the requested size. Its
 * block may have been larger, as the large pool doesn't split off a remainder of 1 MiB or less. */
#include "allocator/sizes.h"
#include "formats/snapshot/id_pool.h"

typedef struct {
  Dump *dump;
  Device *device;
  IdPool *ids;
  int rank;
  ARRAY(Storage *) storages; /* those of the start, by address */
  size_t next;
  const Reservation *segment; /* or the range, being laid */
  int64_t at;
} Layer;

static int by_address(const void *a, const void *b) {
  const Storage *first = *(Storage *const *)a, *second = *(Storage *const *)b;
  int order = COMPARE(first->address, second->address);
  return order ? order : COMPARE(first, second);
}

static Storage *storage_below(const Layer *layer, int64_t address) {
  size_t low = 0, high = layer->storages.count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (layer->storages.items[middle]->address < address)
      low = middle + 1;
    else
      high = middle;
  }
  return low ? layer->storages.items[low - 1] : NULL;
}

/* A block of the large pool is always over 1 MiB. So if the trace allocates within 1 MiB of a live
 * storage's end, no block lies between them, and the gap belongs to the storage's block. */
static void reveal_remainders(Layer *layer) {
  const AllocatorConfig *config = &layer->dump->config;
  for (uint32_t i = 0; layer->storages.count && i < layer->device->entries.count; i++) {
    const Entry *entry = &layer->device->entries.items[i];
    Storage *storage = entry->action == ACTION_ALLOC ? storage_below(layer, entry->address) : NULL;
    if (!storage || storage->size || storage->completed < i) continue;
    int64_t rounded = rounded_size(config, storage->request);
    int64_t remainder = entry->address - storage->address - rounded;
    if (!is_small_size(rounded) && remainder >= 0 && is_small_size(remainder) &&
        remainder % SMALLEST_BLOCK == 0)
      storage->size = rounded + remainder;
  }
}

static StartBlock *lay(Layer *layer, int64_t end, BlockState state) {
  if (end == layer->at) return NULL;
  const Reservation *segment = layer->segment;
  Layout *layout = &layer->dump->recording->driver->layouts.items[layer->rank];
  LaidBlock laid = {layer->at,
                    end - layer->at,
                    state,
                    segment->stream,
                    0,
                    segment->small,
                    segment->expandable,
                    layer->at == segment->address};
  ARRAY_PUSH(*layout, (StartBlock){.laid = laid});
  layer->at = end;
  return &layout->items[layout->count - 1];
}

static void lay_storage(Layer *layer, Storage *storage, int64_t end, bool is_doubtful) {
  Recording *recording = layer->dump->recording;
  if (storage->starts_pending) storage->awaited = id_pool_take_stream(layer->ids);
  StartBlock *block = lay(layer, end, storage->awaited ? BLOCK_PENDING : BLOCK_ALLOCATED);
  block->laid.awaited = storage->awaited;
  block->is_doubtful = is_doubtful;
  if (storage->awaited) return;
  uint32_t site = dump_origin(layer->dump, storage->origin)->site;
  storage->slot = id_pool_take_slot(layer->ids);
  Event event = {
      storage->request,
      storage->slot,
      storage->origin ? site : sites_intern(&recording->sites, "", "tensor from before the trace"),
      dump_event_rank(layer->dump, layer->rank),
      layer->segment->stream,
      EVENT_ALLOC,
      storage->category};
  block->request = (uint32_t)recording->driver->start->events.count;
  ARRAY_PUSH(recording->driver->start->events, event);
}

/* Where the storage's block ends, when the next storage or the reservation's end is at `limit`. */
static int64_t end_of_block(const Layer *layer, const Storage *storage, int64_t limit,
                            bool *is_doubtful) {
  const AllocatorConfig *config = &layer->dump->config;
  int64_t size = storage->size ? storage->size : rounded_size(config, storage->request);
  int64_t end = storage->address + round_up(size, SMALLEST_BLOCK);
  *is_doubtful = false;
  if (storage->size || layer->segment->small || config->expandable_segments || end > limit)
    return end;
  if (is_small_size(limit - end) || size >= config->max_split_size) return limit;
  *is_doubtful = true;
  return end;
}

static bool can_start_block(const Layer *layer, int64_t address) {
  return address >= layer->at && (address - layer->at) % SMALLEST_BLOCK == 0;
}

static void fill(Layer *layer, int64_t reservation_end) {
  for (; layer->next < layer->storages.count; layer->next++) {
    Storage *const *storages = layer->storages.items + layer->next, *storage = storages[0];
    if (storage->address >= reservation_end) break;
    int64_t limit = reservation_end;
    if (layer->next + 1 < layer->storages.count && storages[1]->address > storage->address &&
        can_start_block(layer, storages[1]->address))
      limit = LESSER(limit, storages[1]->address);
    bool is_doubtful;
    int64_t end = end_of_block(layer, storage, limit, &is_doubtful);
    if (!can_start_block(layer, storage->address) || end > reservation_end) {
      layer->dump->contradictions++;
      continue;
    }
    lay(layer, storage->address, BLOCK_FREE);
    lay_storage(layer, storage, end, is_doubtful);
  }
  lay(layer, reservation_end, BLOCK_FREE);
}

/* Lays the reservations of one range, and returns the reservation after them. */
static const Reservation *lay_range(Layer *layer, const Reservation *reservation,
                                    const Reservation *end) {
  uint32_t range = reservation->range;
  while (reservation < end && reservation->expandable && reservation->range == range) {
    lay(layer, reservation->address, BLOCK_UNMAPPED);
    int64_t mapped_to = reservation->address;
    for (; reservation < end && reservation->expandable && reservation->range == range &&
           reservation->address == mapped_to;
         reservation++)
      mapped_to += reservation->size;
    fill(layer, mapped_to);
  }
  lay(layer, layer->segment->address + layer->segment->size, BLOCK_UNMAPPED);
  return reservation;
}

void layout_build(Dump *dump, int rank, const Reservations *start, IdPool *ids) {
  Device *device = &dump->devices.items[rank];
  Layer layer = {dump, device, ids, .rank = rank};
  for (size_t i = 0; i < device->storages.count; i++)
    if (device->storages.items[i].made == NO_INDEX)
      ARRAY_PUSH(layer.storages, &device->storages.items[i]);
  ARRAY_SORT(layer.storages, by_address);
  reveal_remainders(&layer);
  for (size_t i = 0; i < start->count;) {
    const Reservation *reservation = &start->items[i];
    layer.segment =
        reservation->expandable ? &device->ranges.items[reservation->range] : reservation;
    layer.at = layer.segment->address;
    if (reservation->expandable)
      i = (size_t)(lay_range(&layer, reservation, start->items + start->count) - start->items);
    else
      fill(&layer, reservation->address + start->items[i++].size);
  }
  dump->contradictions += (int64_t)(layer.storages.count - layer.next);
  free(layer.storages.items);
}
