#include "render/html/report.h"

#include <stdio.h>

#include "engine/observe/peaks.h"
#include "render/captions.h"
#include "render/close_call.h"
#include "render/events.h"
#include "render/html/clip_choice.h"
#include "render/html/page.h"
#include "render/html/rank_json.h"
#include "render/palette.h"
#include "render/verdict.h"

static void add_vocabulary(cJSON *run) {
  cJSON *list = cJSON_AddArrayToObject(run, "categories");
  for (Category category = 0; category < CATEGORY_COUNT; category++) {
    char colour[8];
    snprintf(colour, sizeof colour, "#%06x", (unsigned)palette_paint(category).rgb & 0xffffff);
    cJSON *object = json_append_object(list);
    cJSON_AddStringToObject(object, "label", category_label(category));
    cJSON_AddStringToObject(object, "colour", colour);
  }
  list = cJSON_AddArrayToObject(run, "actions");
  for (Action action = 0; action < ACTION_COUNT; action++)
    cJSON_AddItemToArray(list, cJSON_CreateString(action_sentence(action)));
  list = cJSON_AddArrayToObject(run, "decisions");
  for (ReasonKind kind = 0; kind < REASON_COUNT; kind++)
    cJSON_AddItemToArray(list, cJSON_CreateString(reason_sentence(kind)));
}

static void add_verdict(cJSON *run, const Result *result, const char *name) {
  Text text = {0};
  verdict_add_headline(&text, result);
  json_add_text(run, "headline", &text);
  focus_add_caption(&text, result, name, -1);
  json_add_text(run, "caption", &text);
  if (result->oom) verdict_add_reason(&text, result, result->oom);
  if (!result->oom) verdict_add_peaks(&text, result);
  json_add_text(run, "reason", &text);
  verdict_add_leak(&text, result);
  json_add_text(run, "leak", &text);
  if (is_too_close_to_call(result)) close_call_add_reason(&text, result);
  json_add_text(run, "closeCall", &text);
  cJSON_AddBoolToObject(
      run, "isAtRisk", result->caught || result->leak.growth.bytes || is_too_close_to_call(result));
  cJSON_AddStringToObject(run, "message", result->oom ? result->oom->message : "");
  cJSON_AddItemToObject(run, "notes", strings_to_json(&result->about.notes));
  json_add_integer(run, "leadingNotes", result->about.leading_notes);
}

static void add_extent(cJSON *run, const Focus *focus) {
  const Result *result = focus->result;
  json_add_integer(run, "capacity", result->config.capacity);
  cJSON_AddBoolToObject(run, "isCapacityAssumed", result->about.capacity_is_assumed);
  json_add_integer(run, "usable", config_usable(&result->config));
  json_add_integer(run, "steps", focus_last_step(result));
  json_add_integer(run, "rankCount", result->rank_count);
  json_add_integer(run, "longestChosenStep", LONGEST_CHOSEN_STEP);
  cJSON_AddBoolToObject(run, "isSnapshot", result->devices != NULL);
  if (focus->chosen)
    ROW_APPEND(cJSON_AddArrayToObject(run, "chosenSteps"), focus->steps.first, focus->steps.last);
}

static void add_commands(cJSON *run, const Report *report) {
  cJSON_AddStringToObject(run, "command", report->command);
  cJSON_AddStringToObject(run, "rerun", report->rerun);
  cJSON_AddStringToObject(run, "afterRerun", report->after_rerun);
  cJSON_AddStringToObject(run, "adviseCommand", report->advise_command);
  cJSON_AddStringToObject(run, "path", report->path);
}

static void add_other_ranks(cJSON *run, const Report *report) {
  Ranks shown = {0};
  for (size_t i = 0; i < report->capture_count; i++)
    ARRAY_PUSH(shown, report->captures[i].focus.rank);
  int others;
  History history = peaks_of_others(report->captures->focus.result, &shown, &others);
  json_add_integer(run, "otherRanks", others);
  if (others) cJSON_AddItemToObject(run, "otherHistory", history_to_json(&history));
  free(history.spans.items);
  free(shown.items);
}

/* A snapshot's run begins with an event for each tensor that was alive before its trace. */
static int64_t count_events_before_trace(const RecordedDriver *driver, int rank) {
  int64_t count = 0;
  for (size_t i = 0; driver && i < driver->start->events.count; i++) {
    int32_t of_event = driver->start->events.items[i].rank;
    count += of_event == rank || of_event == EVERY_RANK;
  }
  return count;
}

static PageRank page_rank_new(const Capture *capture, const RecordedDriver *driver) {
  return (PageRank){capture, bookmarks_of(&capture->focus),
                    count_events_before_trace(driver, capture->focus.rank),
                    memory_zeroed(capture->clips.list.count, sizeof(bool))};
}

/* Returns what report_write does. */
static int64_t add_ranks(Text *data, cJSON *run, const Report *report) {
  size_t count = report->capture_count;
  Tables tables = tables_new(report->captures->focus.result->sites);
  PageRank *ranks = memory_zeroed(count, sizeof *ranks);
  for (size_t i = 0; i < count; i++) ranks[i] = page_rank_new(&report->captures[i], report->driver);
  clip_choice_write(data, ranks, count, &tables);
  int64_t left_out = clip_choice_first_step_left_out(ranks);
  cJSON *list = cJSON_AddArrayToObject(run, "ranks");
  for (PageRank *rank = ranks; rank < ranks + count; rank++) {
    cJSON *object =
        rank_to_json(rank->capture, &rank->bookmarks, rank->events_before_trace, &tables);
    clip_choice_add_index(object, rank);
    cJSON_AddItemToArray(list, object);
    free(rank->bookmarks.items);
    free(rank->is_written);
  }
  html_add_json(data, "tables", tables.json);
  tables_free(&tables);
  free(ranks);
  return left_out;
}

int64_t report_write(Text *page, const Report *report) {
  const Focus *focus = &report->captures->focus;
  Text data = {0};
  cJSON *run = cJSON_CreateObject();
  add_verdict(run, focus->result, report->name);
  add_extent(run, focus);
  add_commands(run, report);
  add_vocabulary(run);
  add_other_ranks(run, report);
  if (report->advice) cJSON_AddItemToObject(run, "advice", cJSON_Duplicate(report->advice, true));
  int64_t left_out = add_ranks(&data, run, report);
  html_add_json(&data, "run", run);
  html_write_page(page, &data);
  text_free(&data);
  return left_out;
}
