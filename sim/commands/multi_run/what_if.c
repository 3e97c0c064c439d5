#include "commands/multi_run/what_if.h"

#include <stdio.h>
#include <string.h>

#include "commands/job/like.h"
#include "commands/multi_run/multi_run.h"
#include "commands/multi_run/notes.h"
#include "commands/multi_run/outcome.h"
#include "commands/multi_run/page.h"
#include "commands/record/source.h"
#include "render/headroom.h"
#include "render/text/paragraph.h"
#include "render/verdict.h"

enum { MOST_SEEDS = 1000000, MOST_AROUND = 1000 };

Status what_if_run(Arguments *arguments, Status (*answer)(Job *job, Error *error), Error *error) {
  Job job;
  Like like = {0};
  bool ready = (arguments->command.count ? record_source_open : job_open)(&job, arguments, error) &&
               like_apply(&like, &job, error);
  Status status = ready ? answer(&job, error) : STATUS_BAD_INPUT;
  if (ready && status == STATUS_BAD_INPUT) job_suggest_flag(&job, error);
  job_close(&job);
  like_free(&like);
  return status;
}

cJSON *what_if_request(const Job *job, Error *error) {
  const Arguments *arguments = job->arguments;
  int64_t seeds = 0, around = -1;
  if (!arguments_integer(arguments, "seeds", 1, MOST_SEEDS, &seeds, error) ||
      !arguments_integer(arguments, "around", 0, MOST_AROUND, &around, error))
    return NULL;
  cJSON *request = cJSON_CreateObject();
  if (seeds) json_add_integer(request, "seeds", seeds);
  if (around >= 0) json_add_integer(request, "around", around);
  cJSON_AddBoolToObject(request, "on_windows", job->like && job->like->message->on_windows);
  cJSON_AddBoolToObject(request, "cut_short", notes_source_is_cut_short(job->source));
  cJSON_AddItemToObject(request, "words",
                        json_array_of_strings(job->options.items, job->options.count));
  const cJSON *placeholders = job->source->command.placeholders;
  if (placeholders)
    cJSON_AddItemToObject(request, "placeholders", cJSON_Duplicate(placeholders, true));
  cJSON *vary = cJSON_AddArrayToObject(request, "vary");
  for (size_t i = 0; i < arguments->given.count; i++)
    if (strcmp(arguments->given.items[i].flag->name, "vary") == 0)
      cJSON_AddItemToArray(vary, cJSON_CreateString(arguments->given.items[i].value));
  return request;
}

static cJSON *about_to_table(const Result *result) {
  cJSON *table = cJSON_CreateObject();
  json_add_string(table, "gpu", result->about.gpu);
  json_add_string(table, "torch", result->about.torch);
  json_add_integer(table, "capacity", result->config.capacity);
  json_add_integer(table, "outside", result->config.outside);
  json_add_string(table, "addresses", result->config.addresses == ADDRESSES_UP ? "up" : "down");
  const HostMemory *host = &result->about.host_memory;
  json_add_integer(table, "host_memory", host_memory_per_rank(host) * host->ranks_per_node);
  cJSON_AddItemToObject(table, "options", named_scalars_to_json(&result->about.options));
  cJSON_AddItemToObject(table, "notes", strings_to_json(&result->about.notes));
  return table;
}

static void add_site(cJSON *table, const char *key, const char *module, const char *op) {
  cJSON *site = cJSON_AddObjectToObject(table, key);
  cJSON_AddStringToObject(site, "module", module ? module : "");
  cJSON_AddStringToObject(site, "op", op ? op : "");
}

static void add_failure(cJSON *table, const Result *result) {
  Site request = sites_get(result->sites, result->oom->request.site);
  const Group *largest = &result->oom->alive.largest.items[0];
  cJSON_AddStringToObject(table, "batch", result->oom->batch);
  add_site(table, "request", request.module, request.op);
  add_site(table, "largest", largest->module, largest->op);
}

/* The class Outcome of job.lua. */
static cJSON *outcome_to_table(const Result *result) {
  cJSON *json = cJSON_CreateObject();
  Outcome outcome = outcome_of(result);
  Text text = {0};
  outcome_add_json(json, &outcome);
  outcome_add_verdict(&text, &outcome);
  json_add_text(json, "verdict", &text);
  verdict_add_headline(&text, result);
  json_add_text(json, "headline", &text);
  json_add_string(json, "headroom_remark",
                  outcome.has_headroom
                      ? headroom_remark(outcome.headroom, outcome.peak_reserved, outcome.usable)
                      : NULL);
  if (result->oom) add_failure(json, result);
  cJSON_AddItemToObject(json, "about", about_to_table(result));
  return json;
}

cJSON *what_if_ask(const Job *job, const char *module, cJSON *request, Error *error) {
  MultiRun call = {module, "answer", job->source, &job->settings, .to_table = outcome_to_table};
  return request ? multi_run_call(&call, request, error) : NULL;
}

static Status status_of(const cJSON *answer, Error *error) {
  const char *undecided = json_string(answer, "undecided");
  if (!undecided)
    return cJSON_IsTrue(json_member(answer, "succeeded")) ? STATUS_DONE : STATUS_FAILED;
  fflush(stdout);
  error_format(error, "%s", undecided);
  return STATUS_BAD_INPUT;
}

Status what_if_print(const Job *job, cJSON *answer, Error *error) {
  if (!answer) return STATUS_BAD_INPUT;
  cJSON *json = cJSON_GetObjectItemCaseSensitive(answer, "json");
  Strings notes = strings_from_json(json_member(json, "notes"));
  Text text = {0};
  notes_add_limits(&notes, job->source);
  if (arguments_has(job->arguments, "json")) {
    cJSON_DeleteItemFromObjectCaseSensitive(json, "notes");
    cJSON_AddItemToObject(json, "notes", strings_to_json(&notes));
    json_write(&text, json, true);
  } else {
    page_write(&text, json_member(answer, "page"));
    paragraph_add_notes(&text, &notes);
  }
  text_print(&text);
  Status status = status_of(answer, error);
  strings_free(&notes);
  cJSON_Delete(answer);
  return status;
}
