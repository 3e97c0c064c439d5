#include "formats/snapshot/fold.h"

#include <inttypes.h>
#include <string.h>

#include "allocator/sizes.h"
#include "base/size.h"

/* Some back ends mark device addresses in the highest bits. */
#define ADDRESS_MASK (((int64_t)1 << 58) - 1)

const char *const ACTION_NAMES[ACTION_OTHER] = {
    "alloc",        "free_requested", "free_completed", "segment_alloc",
    "segment_free", "segment_map",    "segment_unmap",  "oom"};

/* Keys, and then actions, are the pickle's first strings, so that their numbers are known. */
typedef enum {
  KEY_ACTION = 1,
  KEY_ADDR,
  KEY_ADDRESS,
  KEY_BLOCKS,
  KEY_DEVICE,
  KEY_DEVICE_FREE,
  KEY_FILENAME,
  KEY_FRAMES,
  KEY_HISTORY,
  KEY_IS_EXPANDABLE,
  KEY_LINE,
  KEY_NAME,
  KEY_POOL_ID,
  KEY_REQUESTED_SIZE,
  KEY_SEGMENT_POOL_ID,
  KEY_SEGMENT_TYPE,
  KEY_SIZE,
  KEY_STATE,
  KEY_STREAM,
  KEY_TIME_US,
  KEY_TOTAL_SIZE,
  KEY_COUNT
} Key;

static const char *const KEYS[KEY_COUNT] = {"",
                                            "action",
                                            "addr",
                                            "address",
                                            "blocks",
                                            "device",
                                            "device_free",
                                            "filename",
                                            "frames",
                                            "history",
                                            "is_expandable",
                                            "line",
                                            "name",
                                            "pool_id",
                                            "requested_size",
                                            "segment_pool_id",
                                            "segment_type",
                                            "size",
                                            "state",
                                            "stream",
                                            "time_us",
                                            "total_size"};

typedef struct {
  const char *what; /* the dict, for errors */
  const PickleValue *of[KEY_COUNT];
  Error *error;
} Fields;

static PickleValue field(const Fields *fields, Key key) {
  return fields->of[key] ? *fields->of[key] : (PickleValue){0};
}

static int64_t integer_or(PickleValue value, int64_t otherwise) {
  return value.kind == PICKLE_INTEGER || value.kind == PICKLE_BOOLEAN ? value.integer : otherwise;
}

static bool read_integer(const Fields *fields, Key key, int64_t least, int64_t most,
                         int64_t *integer) {
  PickleValue value = field(fields, key);
  *integer = value.integer;
  if (value.kind != PICKLE_INTEGER)
    return FAIL(fields->error, "%s needs a whole number for '%s'", fields->what, KEYS[key]);
  return (*integer >= least && *integer <= most) ||
         FAIL(fields->error, "%s has a '%s' of %" PRId64 ", outside %" PRId64 " to %" PRId64,
              fields->what, KEYS[key], *integer, least, most);
}

static bool read_address(const Fields *fields, Key key, int64_t *address) {
  bool read = read_integer(fields, key, INT64_MIN, INT64_MAX, address);
  *address &= ADDRESS_MASK;
  return read;
}

static bool read_rounded_size(const Fields *fields, Key key, int64_t *size) {
  return read_integer(fields, key, SMALLEST_BLOCK, LARGEST_SIZE, size) &&
         (*size % SMALLEST_BLOCK == 0 ||
          FAIL(fields->error,
               "%s has a '%s' of %" PRId64 ", and the caching allocator uses only multiples of %d",
               fields->what, KEYS[key], *size, SMALLEST_BLOCK));
}

static uint32_t origin_in(PickleValue frames) {
  return frames.kind == FOLDED_STACK ? (uint32_t)frames.index : 0;
}

/* A private pool, such as a CUDA graph's, has its own free blocks just as a stream has. */
static bool read_stream(Folder *folder, const Fields *fields, Key pool_key, Stream *stream) {
  PickleValue pool = field(fields, pool_key);
  uint64_t pool_id = 0;
  for (size_t i = 0; pool.kind == PICKLE_LIST && i < LESSER(pool.count, 2); i++)
    pool_id = hash_mix(pool_id) + (uint64_t)integer_or(*pickle_item(&folder->pickle, pool, i), 0);
  uint64_t key = hash_mix(hash_mix(pool_id)) + (uint64_t)integer_or(field(fields, KEY_STREAM), 0);
  uint32_t number = 0;
  if (key && !map_get(&folder->stream_by_key, key, &number)) {
    number = (uint32_t)folder->stream_by_key.count + 1;
    if (number == MOST_DUMP_STREAMS)
      return FAIL(fields->error, "it has more than the limit of %d streams and private pools",
                  MOST_DUMP_STREAMS);
    map_put(&folder->stream_by_key, key, number);
    folder->dump->is_private[number] = pool_id != 0;
  }
  *stream = (Stream)number;
  return true;
}

static bool read_extent(const Fields *fields, Entry *entry) {
  if (entry->action == ACTION_OOM) {
    bool read = read_integer(fields, KEY_SIZE, INT64_MIN, INT64_MAX, &entry->size);
    if (entry->size <= 0 || entry->size > LARGEST_SIZE) entry->size = LARGEST_SIZE;
    return read && (!fields->of[KEY_DEVICE_FREE] ||
                    read_integer(fields, KEY_DEVICE_FREE, 0, LARGEST_SIZE, &entry->address));
  }
  if (!read_address(fields, KEY_ADDR, &entry->address)) return false;
  if (entry_reserves(entry) || entry_releases(entry))
    return read_rounded_size(fields, KEY_SIZE, &entry->size);
  bool read = read_integer(fields, KEY_SIZE, 0, LARGEST_SIZE, &entry->size);
  entry->size = GREATER(entry->size, 1); /* a request for nothing still gets a block */
  return read;
}

static bool fold_entry(Folder *folder, Fields *fields, PickleValue *value) {
  PickleValue action = field(fields, KEY_ACTION);
  size_t number = action.index - KEY_COUNT;
  Entry entry = {.time = integer_or(field(fields, KEY_TIME_US), 0),
                 .origin = origin_in(field(fields, KEY_FRAMES)),
                 .link = NO_INDEX,
                 .action = (uint8_t)LESSER(number, ACTION_OTHER)};
  fields->what = "a trace entry";
  if (entry.action == ACTION_OTHER)
    folder->dump->unknown_actions +=
        strcmp(pickle_string(&folder->pickle, action), "snapshot") != 0;
  else if (!read_extent(fields, &entry) || !read_stream(folder, fields, KEY_POOL_ID, &entry.stream))
    return false;
  value->kind = FOLDED_ENTRY;
  value->index = folder->entries.count;
  ARRAY_PUSH(folder->entries, entry);
  return true;
}

/* Up to PyTorch 2.0, a block's frames and requested size are the first item of its history. */
static void read_history(const Folder *folder, PickleValue history, FoldedBlock *block) {
  if (history.kind != PICKLE_LIST || !history.count) return;
  PickleValue latest = *pickle_item(&folder->pickle, history, 0);
  block->origin = origin_in(pickle_member(&folder->pickle, latest, "frames"));
  block->request = integer_or(pickle_member(&folder->pickle, latest, "real_size"), block->request);
}

static bool fold_block(Folder *folder, Fields *fields, PickleValue *value) {
  const char *state = pickle_string(&folder->pickle, field(fields, KEY_STATE));
  FoldedBlock block = {.request = integer_or(field(fields, KEY_REQUESTED_SIZE), 0),
                       .origin = origin_in(field(fields, KEY_FRAMES)),
                       .state = strcmp(state, "active_allocated") == 0 ? BLOCK_ALLOCATED
                                : starts_with(state, "active")         ? BLOCK_PENDING
                                                                       : BLOCK_FREE};
  fields->what = "a block";
  if (!read_rounded_size(fields, KEY_SIZE, &block.size)) return false;
  read_history(folder, field(fields, KEY_HISTORY), &block);
  if (block.request <= 0 || block.request > block.size) block.request = block.size;
  value->kind = FOLDED_BLOCK;
  value->index = folder->blocks.count;
  ARRAY_PUSH(folder->blocks, block);
  return true;
}

static bool fold_segment(Folder *folder, Fields *fields, PickleValue *value) {
  FoldedSegment segment = {.reservation.range = NO_INDEX, .blocks = field(fields, KEY_BLOCKS)};
  Reservation *reservation = &segment.reservation;
  int64_t device = 0;
  fields->what = "a segment";
  if (!read_address(fields, KEY_ADDRESS, &reservation->address) ||
      !read_rounded_size(fields, KEY_TOTAL_SIZE, &reservation->size) ||
      !read_stream(folder, fields, KEY_SEGMENT_POOL_ID, &reservation->stream) ||
      (fields->of[KEY_DEVICE] && !read_integer(fields, KEY_DEVICE, 0, MOST_DEVICES - 1, &device)))
    return false;
  const char *type = pickle_string(&folder->pickle, field(fields, KEY_SEGMENT_TYPE));
  reservation->small = type ? strcmp(type, "small") == 0 : reservation->size == SMALL_SEGMENT;
  reservation->expandable = integer_or(field(fields, KEY_IS_EXPANDABLE), 0) != 0;
  segment.device = (int)device;
  value->kind = FOLDED_SEGMENT;
  value->index = folder->segments.count;
  ARRAY_PUSH(folder->segments, segment);
  return true;
}

static uint32_t string_in(PickleValue value) {
  return value.kind == PICKLE_STRING ? (uint32_t)value.index : 0;
}

static bool fold_dict(Folder *folder, const PickleValue *items, PickleValue *value, Error *error) {
  Fields fields = {.error = error};
  for (size_t i = 0; i < value->count; i += 2)
    if (string_in(items[i]) < KEY_COUNT) fields.of[string_in(items[i])] = &items[i + 1];
  if (string_in(field(&fields, KEY_ACTION))) return fold_entry(folder, &fields, value);
  if (fields.of[KEY_TOTAL_SIZE] && fields.of[KEY_BLOCKS])
    return fold_segment(folder, &fields, value);
  if (string_in(field(&fields, KEY_STATE)) && fields.of[KEY_SIZE])
    return fold_block(folder, &fields, value);
  if (!fields.of[KEY_FILENAME] || !fields.of[KEY_NAME]) return true;
  StackFrame frame = {string_in(field(&fields, KEY_FILENAME)), string_in(field(&fields, KEY_NAME)),
                      integer_or(field(&fields, KEY_LINE), 0), 0};
  value->kind = FOLDED_FRAME;
  stacks_add_frame(&folder->dump->stacks, frame, value);
  return true;
}

/* Only frames get a tag, so any other value in a stack is ignored. */
static bool fold(void *context, const PickleValue *items, PickleValue *value, Error *error) {
  Folder *folder = context;
  if (value->kind == PICKLE_DICT) return fold_dict(folder, items, value, error);
  if (!value->count || items[0].kind != FOLDED_FRAME) return true;
  value->kind = FOLDED_STACK;
  value->index = stacks_add_origin(&folder->dump->stacks, items, value->count);
  return true;
}

bool folder_read(Folder *folder, PickleSource source, Error *error) {
  Names *strings = &folder->pickle.strings;
  for (size_t i = 0; i < KEY_COUNT; i++) names_intern(strings, KEYS[i]);
  for (size_t i = 0; i < ACTION_OTHER; i++) names_intern(strings, ACTION_NAMES[i]);
  stacks_begin(&folder->dump->stacks, strings, &folder->dump->recording->sites);
  return pickle_read(&folder->pickle, source, fold, folder, error);
}

void folder_free(Folder *folder) {
  pickle_free(&folder->pickle);
  free(folder->entries.items);
  free(folder->blocks.items);
  free(folder->segments.items);
  map_free(&folder->stream_by_key);
}
