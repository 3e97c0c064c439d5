/* A snapshot shows only the mapped pages of an expandable segment. This groups them into ranges. */
#include "allocator/sizes.h"
#include "base/size.h"
#include "formats/snapshot/dump.h"

/* Pages at the start, or pages that an entry maps. */
typedef struct {
  Piece piece;
  bool knows_pool;
  size_t order;
  uint32_t *range;
} Sighting;

typedef ARRAY(Sighting) Sightings;

static int64_t page_of(const Piece *piece) { return piece->small ? SMALL_SEGMENT : LARGE_SEGMENT; }

static int by_address(const void *a, const void *b) {
  const Sighting *first = a, *second = b;
  int order = COMPARE(first->piece.address, second->piece.address);
  return order ? order : COMPARE(first->order, second->order);
}

static void add_sighting(Sightings *sightings, Piece piece, bool knows_pool, uint32_t *range) {
  if (!knows_pool && piece.size % LARGE_SEGMENT) piece.small = knows_pool = true;
  *range = NO_INDEX;
  ARRAY_PUSH(*sightings, (Sighting){piece, knows_pool, sightings->count, range});
}

/* An unmapping doesn't name its pool, but the size of any storage in its pages does. */
static void learn_pools(const Dump *dump, const Device *device, Pieces *start) {
  for (size_t i = 0; dump->config.expandable_segments && i < device->storages.count; i++) {
    const Storage *storage = &device->storages.items[i];
    Piece *piece = pieces_find(start, storage->address);
    if (!piece || piece->range != POOL_UNKNOWN || piece->stream != storage->stream) continue;
    piece->small = is_small_size(rounded_size(&dump->config, storage->request));
    piece->range = NO_INDEX;
  }
}

/* Pages are mapped for the request that follows them. */
static Sightings collect(const Dump *dump, Device *device, Pieces *start, Map *bases) {
  Sightings sightings = {0};
  bool small = false;
  for (size_t i = device->entries.count; i-- > 0;) {
    Entry *entry = &device->entries.items[i];
    if (entry_is_request(entry)) small = is_small_size(rounded_size(&dump->config, entry->size));
    if (entry->action != ACTION_SEGMENT_MAP) continue;
    if (entry->link == STARTS_RANGE) map_put(bases, (uint64_t)entry->address, 0);
    Piece piece = {entry->address, entry->size, NO_INDEX, entry->stream, small, true};
    add_sighting(&sightings, piece, true, &entry->link);
  }
  for (size_t i = 0; i < start->count; i++) {
    Piece *piece = &start->items[i];
    if (piece->expandable)
      add_sighting(&sightings, *piece, piece->range != POOL_UNKNOWN, &piece->range);
  }
  ARRAY_SORT(sightings, by_address);
  return sightings;
}

/* Pages that nothing is seen in are taken for large, unless they touch pages of the small pool. */
static void guess_pools(Sightings *sightings) {
  for (size_t i = 1; i < sightings->count; i++) {
    Sighting *upper = &sightings->items[i], *lower = upper - 1;
    if (upper->knows_pool == lower->knows_pool || upper->piece.stream != lower->piece.stream ||
        lower->piece.address + lower->piece.size < upper->piece.address)
      continue;
    if (upper->knows_pool)
      lower->piece.small = upper->piece.small;
    else
      upper->piece.small = lower->piece.small;
  }
}

/* Across a hole, pages continue a range only within the length that ranges surely have. */
static bool continues(const Piece *range, const Piece *piece, const Map *bases, int64_t span) {
  uint32_t unused;
  int64_t offset = piece->address - range->address;
  return (offset <= range->size || offset + piece->size <= span) && offset % page_of(range) == 0 &&
         (!offset || !map_get(bases, (uint64_t)piece->address, &unused));
}

static void group(Device *device, const Sightings *sightings, const Map *bases, int64_t span) {
  Map latest_of_pool = {0};
  for (size_t i = 0; i < sightings->count; i++) {
    const Piece *piece = &sightings->items[i].piece;
    uint64_t pool = piece->stream * 2U + piece->small;
    uint32_t index;
    if (piece->size % page_of(piece)) continue;
    if (!map_get(&latest_of_pool, pool, &index) ||
        !continues(&device->ranges.items[index], piece, bases,
                   index + 1 == device->ranges.count ? span : 0)) {
      index = (uint32_t)device->ranges.count;
      ARRAY_PUSH(device->ranges, *piece);
      map_put(&latest_of_pool, pool, index);
    }
    Piece *range = &device->ranges.items[index];
    range->size = GREATER(range->size, piece->address + piece->size - range->address);
    *sightings->items[i].range = index;
  }
  map_free(&latest_of_pool);
}

/* Each gets the most that it could have, since settling can only shorten it. PyTorch makes all
 * ranges equally long, which leaves a generous guess for the highest. */
static void extend(Pieces *ranges, int64_t least_span) {
  for (size_t i = 0; i < ranges->count; i++) {
    Piece *range = &ranges->items[i];
    int64_t room = 2 * GREATER(least_span, range->size);
    if (i + 1 < ranges->count && range[1].address >= range->address + range->size)
      room = range[1].address - range->address;
    range->size =
        GREATER(range->size, LESSER(room, LARGEST_SIZE) / page_of(range) * page_of(range));
  }
}

void ranges_find(const Dump *dump, Device *device, Pieces *start) {
  Map bases = {0};
  learn_pools(dump, device, start);
  Sightings sightings = collect(dump, device, start, &bases);
  int64_t least_span = dump->capacity + dump->capacity / 8; /* as PyTorch reserves */
  guess_pools(&sightings);
  group(device, &sightings, &bases, least_span);
  extend(&device->ranges, least_span);
  for (size_t i = 0; i < start->count; i++) {
    Piece *piece = &start->items[i];
    piece->expandable = piece->expandable && piece->range != NO_INDEX;
    if (piece->expandable) piece->small = device->ranges.items[piece->range].small;
  }
  free(sightings.items);
  map_free(&bases);
}
