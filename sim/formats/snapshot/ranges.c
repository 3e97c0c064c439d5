/* A snapshot shows only the mapped pages of an expandable segment. This groups them into ranges.
 *
 * Pages that never touch go into separate ranges, each reaching up to the next. That may cut one
 * real range in two, but only at a hole that the trace never closes, and the hole keeps its size.
 */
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

/* Pages that are only seen to go belong to the pool of their nearest neighbour within `reach`. */
static void guess_pools(Sightings *sightings, int64_t reach) {
  int64_t *distances = memory_zeroed(sightings->count, sizeof *distances);
  for (size_t pass = 0; pass < 2; pass++) {
    const Piece *known = NULL;
    for (size_t n = 0; n < sightings->count; n++) {
      size_t i = pass ? sightings->count - 1 - n : n;
      Piece *piece = &sightings->items[i].piece;
      if (!pass) distances[i] = reach;
      if (sightings->items[i].knows_pool) known = piece;
      if (!known || known == piece || known->stream != piece->stream) continue;
      int64_t distance = pass ? known->address - piece->address - piece->size
                              : piece->address - known->address - known->size;
      if (distance >= distances[i]) continue;
      distances[i] = distance;
      piece->small = known->small;
    }
  }
  free(distances);
}

static bool continues(const Piece *range, const Piece *piece, const Map *bases) {
  uint32_t unused;
  int64_t offset = piece->address - range->address;
  return offset <= range->size && offset % page_of(range) == 0 &&
         (!offset || !map_get(bases, (uint64_t)piece->address, &unused));
}

static void group(Device *device, const Sightings *sightings, const Map *bases) {
  Map latest_of_pool = {0};
  for (size_t i = 0; i < sightings->count; i++) {
    const Piece *piece = &sightings->items[i].piece;
    uint64_t pool = piece->stream * 2U + piece->small;
    uint32_t index;
    if (piece->size % page_of(piece)) continue;
    if (!map_get(&latest_of_pool, pool, &index) ||
        !continues(&device->ranges.items[index], piece, bases)) {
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

/* PyTorch makes all ranges equally long, so the highest is like the one below, if that is whole. */
static void extend(Pieces *ranges, int64_t least_span) {
  int64_t span = least_span;
  for (size_t i = 0; i < ranges->count; i++) {
    Piece *range = &ranges->items[i];
    int64_t page = page_of(range), room = round_up(span, page);
    if (i + 1 < ranges->count) {
      int64_t distance = LESSER(range[1].address - range->address, LARGEST_SIZE);
      if (distance >= range->size) room = distance / page * page;
      if (distance >= least_span && (span == least_span || distance < span)) span = distance;
    }
    range->size = GREATER(range->size, room);
  }
}

void ranges_find(const Dump *dump, Device *device, Pieces *start) {
  Map bases = {0};
  Sightings sightings = collect(dump, device, start, &bases);
  int64_t least_span = dump->capacity + dump->capacity / 8; /* as PyTorch reserves */
  guess_pools(&sightings, least_span / 2);
  group(device, &sightings, &bases);
  extend(&device->ranges, least_span);
  for (size_t i = 0; i < start->count; i++) {
    Piece *piece = &start->items[i];
    piece->expandable = piece->expandable && piece->range != NO_INDEX;
    if (piece->expandable) piece->small = device->ranges.items[piece->range].small;
  }
  free(sightings.items);
  map_free(&bases);
}
