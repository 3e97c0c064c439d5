#include "render/html/rank_json.h"

#include "engine/observe/peaks.h"
#include "render/breakdown.h"
#include "render/captions.h"
#include "render/html/tensor_lists.h"
#include "render/origin.h"

static const char *const BOOKMARK_KEYS[BOOKMARK_KIND_COUNT] = {
    [BOOKMARK_START] = "start", [BOOKMARK_ORIGIN] = "origin",
    [BOOKMARK_JUMP] = "jump",   [BOOKMARK_MOST_RESERVED] = "mostReserved",
    [BOOKMARK_RETRY] = "retry", [BOOKMARK_CHOSEN_PEAK] = "chosenPeak",
    [BOOKMARK_PEAK] = "peak",   [BOOKMARK_CAUGHT] = "caught",
    [BOOKMARK_OOM] = "oom",     [BOOKMARK_LEAST_HEADROOM] = "leastHeadroom",
};

static cJSON *timeline_to_json(const Timeline *timeline) {
  cJSON *object = cJSON_CreateObject(), *list = cJSON_AddArrayToObject(object, "points");
  Samples points = timeline_points(timeline);
  for (size_t i = 0; i < points.count; i++) {
    const Sample *point = &points.items[i];
    ROW_APPEND(list, point->position, point->step, point->event, point->allocated, point->reserved);
    row_append(list, point->by_category, CATEGORY_COUNT);
  }
  free(points.items);
  list = cJSON_AddArrayToObject(object, "steps");
  for (size_t i = 0; i < timeline->steps.count; i++) {
    const StepStart *start = &timeline->steps.items[i];
    ROW_APPEND(list, start->step, start->position, start->event);
  }
  cJSON_AddBoolToObject(object, "stairs", !timeline_is_thinned(timeline));
  Text note = {0};
  timeline_add_thinning(&note, timeline);
  json_add_text(object, "note", &note);
  return object;
}

cJSON *history_to_json(const History *history) {
  cJSON *object = cJSON_CreateObject(), *list = cJSON_AddArrayToObject(object, "spans");
  for (size_t i = 0; i < history->spans.count; i++)
    ROW_APPEND(list, history->spans.items[i].allocated, history->spans.items[i].reserved);
  json_add_integer(object, "width", (int64_t)1 << history->doublings);
  json_add_integer(object, "steps", history->steps);
  Text note = {0};
  peaks_add_thinning(&note, history);
  json_add_text(object, "note", &note);
  return object;
}

/* The whole run is drawn event by event if it is short, and else as the peaks of each step. */
static void add_charts(cJSON *object, const Capture *capture) {
  const Focus *focus = &capture->focus;
  bool has_timeline = focus->chosen || !focus_is_long(focus);
  bool is_whole_run =
      focus->steps.first == 1 && focus->steps.last == focus_last_step(focus->result);
  if (has_timeline) cJSON_AddItemToObject(object, "timeline", timeline_to_json(&capture->timeline));
  if (!has_timeline || !is_whole_run)
    cJSON_AddItemToObject(object, "history",
                          history_to_json(&result_rank(focus->result, focus->rank)->history));
}

static void add_instant(cJSON *object, Instant instant) {
  json_add_integer(object, "step", instant.step);
  json_add_integer(object, "event", instant.event);
}

static void add_bookmarks(cJSON *object, const Bookmarks *bookmarks) {
  cJSON *list = cJSON_AddArrayToObject(object, "bookmarks");
  for (size_t i = 0; i < bookmarks->count; i++) {
    const Bookmark *bookmark = &bookmarks->items[i];
    cJSON *item = json_append_object(list);
    cJSON *kinds = cJSON_AddArrayToObject(item, "kinds");
    for (BookmarkKind kind = BOOKMARK_KIND_COUNT; kind-- > 0;)
      if (bookmark->kinds & 1U << kind)
        cJSON_AddItemToArray(kinds, cJSON_CreateString(BOOKMARK_KEYS[kind]));
    add_instant(item, bookmark->instant);
    json_add_integer(item, "growth", bookmark->growth);
    json_add_string(item, "phase", bookmark->phase);
  }
}

static void add_origins(cJSON *oom, const Failure *failure) {
  cJSON *list = cJSON_AddArrayToObject(oom, "origins");
  for (size_t i = 0; i < origins_shown(failure); i++) {
    const SegmentOrigin *origin = &failure->origins.items[i];
    cJSON *object = json_append_object(list);
    Text text = {0};
    add_instant(object, (Instant){origin->step, origin->event});
    json_add_integer(object, "stranded", origin->stranded);
    origin_add_segments(&text, origin);
    json_add_text(object, "segments", &text);
  }
  cJSON_AddStringToObject(oom, "originCaveat", ORIGIN_CAVEAT);
}

static void add_oom(cJSON *object, const Result *result, const Failure *failure, Tables *tables) {
  const Event *request = &failure->request;
  int64_t left = config_usable(&result->config) - failure->reserved;
  cJSON *oom = cJSON_AddObjectToObject(object, "oom");
  add_instant(oom, (Instant){failure->alive.step, failure->alive.event});
  json_add_integer(oom, "size", request->size);
  json_add_integer(oom, "tensor",
                   tables_tensor(tables, request->site, request->category, request->size));
  json_add_integer(oom, "left", GREATER(left, 0));
  json_add_integer(oom, "stranded", failure->stranded.bytes);
  json_add_integer(oom, "holeCount", failure->stranded.count);
  cJSON_AddBoolToObject(oom, "isFromHoles",
                        failure->cause == CAUSE_FRAGMENTATION ||
                            failure->cause == CAUSE_OTHER_STREAM);
  add_origins(oom, failure);
}

static void add_figures(cJSON *object, const Result *result, int number) {
  const RankResult *rank = result_rank(result, number);
  const Census *census = rank->failure ? &rank->failure->alive : &rank->peak;
  Text name = {0};
  peaks_add_rank_name(&name, result, number);
  json_add_text(object, "name", &name);
  json_add_integer(object, "number", number);
  json_add_integer(object, "allocated", rank->stats.peak_allocated);
  json_add_integer(object, "reserved", rank->stats.peak_reserved);
  json_add_integer(object, "inUse", rank->stats.peak_in_use);
  json_add_integer(object, "retries", rank->stats.retries);
  json_add_integer(object, "caught", rank->highlights.caught_count);
  json_add_integer(object, "events", rank->events);
  cJSON_AddBoolToObject(object, "nearCeiling",
                        !result->about.capacity_is_assumed &&
                            ceiling_is_in_view(result, rank->stats.peak_reserved));
  cJSON_AddBoolToObject(object, "hasLines", holdings_have_lines(result->sites, &census->holdings));
}

cJSON *rank_to_json(const Capture *capture, const Bookmarks *bookmarks, int64_t events_before_trace,
                    Tables *tables) {
  const Result *result = capture->focus.result;
  const RankResult *rank = result_rank(result, capture->focus.rank);
  cJSON *object = cJSON_CreateObject();
  add_figures(object, result, capture->focus.rank);
  json_add_integer(object, "eventsBeforeTrace", events_before_trace);
  add_charts(object, capture);
  add_bookmarks(object, bookmarks);
  tensor_lists_add_json(object, result, rank);
  if (rank->failure) add_oom(object, result, rank->failure, tables);
  return object;
}
