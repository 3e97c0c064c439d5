#include "render/html/clip_json.h"

#include <inttypes.h>

#include "render/captions.h"

enum { MOST_NAMED_HOLDINGS = 5000 };

/* Position 0 is the state before the first event. An event that never happens gets 0 too. */
static int64_t position_of(const EventClip *clip, int64_t event) {
  return event == NEVER ? 0 : event - clip->opening.event;
}

/* Each address is given as the distance from the one before. */
static void add_segments(cJSON *object, const EventClip *clip) {
  cJSON *list = cJSON_AddArrayToObject(object, "segments");
  int64_t address = 0;
  for (size_t i = 0; i < clip->layout.segments.count; i++) {
    const Segment *segment = layout_segment(&clip->layout, i);
    ROW_APPEND(list, segment->address - address, segment->size, segment->stream, segment->small,
               segment->step, segment->born ? position_of(clip, segment->born) : 0,
               position_of(clip, segment->gone));
    address = segment->address;
  }
}

static void add_used_blocks(cJSON *object, const EventClip *clip, Tables *tables) {
  const BlockLayout *layout = &clip->layout;
  cJSON *list = cJSON_AddArrayToObject(object, "usedBlocks");
  int64_t address = 0;
  for (size_t i = 0; i < layout->used_blocks.count; i++) {
    const UsedBlock *block = &layout->used_blocks.items[i];
    int64_t tensor =
        tables_tensor(tables, block->site, block->category, block->size / block->count);
    ROW_APPEND(list, block->address - address, block->size, block->size - block->requested, tensor,
               clip->step - block->step, block->count, position_of(clip, block->born),
               block->freed <= layout->event ? -1 : position_of(clip, block->freed),
               position_of(clip, block->gone));
    address = block->address;
  }
}

static int largest_first(const void *a, const void *b) {
  return COMPARE(((const Holding *)b)->bytes, ((const Holding *)a)->bytes);
}

/* Returns how many tensors lost their names. They are still counted, by category. */
static int64_t add_unchanging(cJSON *object, const EventClip *clip, Tables *tables) {
  cJSON *list = cJSON_AddArrayToObject(object, "unchanging");
  Holdings holdings = clip->unchanging;
  ARRAY_DETACH(holdings);
  if (holdings.count > MOST_NAMED_HOLDINGS) ARRAY_SORT(holdings, largest_first);
  Holding unnamed[CATEGORY_COUNT] = {{0}};
  for (size_t i = 0; i < holdings.count; i++) {
    const Holding *held = &holdings.items[i];
    if (i < MOST_NAMED_HOLDINGS) {
      int64_t tensor = tables_tensor(tables, held->site, held->category, held->bytes / held->count);
      ROW_APPEND(list, tensor, held->bytes, held->count);
      continue;
    }
    unnamed[held->category].bytes += held->bytes;
    unnamed[held->category].count += held->count;
  }
  free(holdings.items);
  int64_t count = 0;
  for (Category category = 0; category < CATEGORY_COUNT; category++) {
    const Holding *rest = &unnamed[category];
    if (rest->count)
      ROW_APPEND(list, tables_tensor(tables, 0, category, 0), rest->bytes, rest->count);
    count += rest->count;
  }
  return count;
}

static void add_states(cJSON *object, const EventClip *clip, Tables *tables) {
  cJSON *opening = cJSON_AddArrayToObject(object, "opening");
  ROW_APPEND(opening, clip->opening.allocated, clip->opening.reserved);
  row_append(opening, clip->opening.by_category, CATEGORY_COUNT);
  cJSON *list = cJSON_AddArrayToObject(object, "states");
  Peaks before = {clip->opening.allocated, clip->opening.reserved};
  for (size_t i = 0; i < clip->events.count; i++) {
    const ClipEvent *event = &clip->events.items[i];
    const Event *subject = &event->subject;
    int64_t tensor = tables_tensor(tables, subject->site, subject->category, subject->size);
    int64_t decisions = tables_decisions(tables, clip, event);
    ROW_APPEND(list, event->action, tensor, subject->size, subject->stream, decisions,
               event->allocated - before.allocated, event->reserved - before.reserved);
    before = (Peaks){event->allocated, event->reserved};
  }
}

static void add_holes(cJSON *object, const PinnedHoles *holes, const Sites *sites,
                      int64_t events_before_trace) {
  cJSON *list = cJSON_AddArrayToObject(object, "holes");
  for (size_t i = 0; i < holes->count; i++) {
    PinnedHole hole = holes->items[i];
    if (hole.pin.born <= events_before_trace) hole.pin.step = 0;
    cJSON *item = json_append_object(list);
    json_add_integer(item, "address", hole.address);
    json_add_integer(item, "size", hole.size);
    json_add_integer(item, "segment", hole.segment.address);
    json_add_integer(item, "pin", hole.pin.address);
    cJSON_AddStringToObject(item, "fault", hole_fault_text(hole.fault));
    Text pin = {0};
    holes_add_pin(&pin, &hole, sites, LONGEST_NAME);
    json_add_text(item, "pinnedBy", &pin);
  }
}

static void add_failures(cJSON *object, const EventClip *clip, const Sites *sites,
                         int64_t events_before_trace) {
  cJSON *list = cJSON_AddArrayToObject(object, "failures");
  for (size_t i = 0; i < clip->failures.count; i++) {
    cJSON *failure = json_append_object(list);
    json_add_integer(failure, "position", position_of(clip, clip->failures.items[i].event));
    add_holes(failure, &clip->failures.items[i].holes, sites, events_before_trace);
  }
}

/* A phase in which a request fails has no event of its own at its end. */
static const char *last_phase_of(const EventClip *clip, const Bookmarks *bookmarks,
                                 const Sites *sites) {
  int64_t last_event = clip->opening.event + (int64_t)clip->events.count;
  for (size_t i = 0; i < bookmarks->count; i++) {
    const Bookmark *oom = &bookmarks->items[i];
    if (!oom->phase || oom->instant.step != clip->step || oom->instant.event <= last_event)
      continue;
    if (!clip->last_phase_end || oom->instant.event < clip->last_phase_end) return oom->phase;
  }
  return sites_get(sites, clip->last_phase_site).op;
}

static void add_note(cJSON *object, const EventClip *clip, int64_t unnamed) {
  Text note = {0};
  if (clip->cut_at_start || clip->cut_at_end)
    text_printf(&note,
                "The step is too long to hold whole: these are events %" PRId64 " to %" PRId64 ".",
                clip->opening.event + 1, clip->opening.event + (int64_t)clip->events.count);
  layout_add_thinning(&note, &clip->layout);
  if (unnamed)
    text_printf(&note, "%sThe flame graph counts the %" PRId64 " smallest tensors as unnamed.",
                note.size ? " " : "", unnamed);
  json_add_text(object, "note", &note);
}

cJSON *clip_to_json(const EventClip *clip, const Bookmarks *bookmarks, int64_t events_before_trace,
                    Tables *tables) {
  cJSON *object = cJSON_CreateObject();
  cJSON_AddStringToObject(object, "lastPhase", last_phase_of(clip, bookmarks, tables->sites));
  add_segments(object, clip);
  add_used_blocks(object, clip, tables);
  add_states(object, clip, tables);
  add_failures(object, clip, tables->sites, events_before_trace);
  add_note(object, clip, add_unchanging(object, clip, tables));
  return object;
}
