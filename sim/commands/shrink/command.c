/* oomsim shrink. The search is in init.lua. */
#include <string.h>

#include "commands/job/like.h"
#include "commands/multi_run/multi_run.h"
#include "commands/multi_run/what_if.h"
#include "commands/shrink/destination.h"
#include "render/json/result.h"
#include "render/verdict.h"

static const Flag SHRINK_FLAGS[] = {
    {"out", "FILE", "write the scenario to this file (default: print it)"},
    {0},
};

static cJSON *result_to_table(const Result *result) {
  cJSON *table = result_to_json(result);
  Text headline = {0};
  verdict_add_headline(&headline, result);
  json_add_text(table, "headline", &headline);
  if (result->oom) cJSON_AddStringToObject(table, "cause_label", cause_label(result->oom->cause));
  return table;
}

static Status say_that_it_fits(const Job *job, const Result *result, Error *error) {
  cJSON *answer = cJSON_CreateObject(), *json = cJSON_AddObjectToObject(answer, "json");
  Text text = {0};
  verdict_add_headline(&text, result);
  text_add(&text, result->caught ? " Only an OOM that ends the run can be shrunk."
                                 : " There is no OOM to shrink.");
  json_add_text(json_append_object(cJSON_AddArrayToObject(answer, "page")), "paragraph", &text);
  cJSON_AddNullToObject(json, "original");
  cJSON_AddNullToObject(json, "shrunk");
  cJSON_AddItemToObject(json, "notes", strings_to_json(&result->about.notes));
  return what_if_print(job, answer, error);
}

static bool fails_in_setup(const Failure *oom) {
  return strcmp(oom->alive.phase, "model") == 0 || strcmp(oom->alive.phase, "parallel") == 0;
}

/* Adds `batches`, unless the scenario doesn't list them. */
static bool add_batches(cJSON *request, const Job *job, int64_t steps, Error *error) {
  Job listing = *job;
  listing.settings.steps_to_list = listing.settings.engine.last_step = steps;
  listing.settings.is_quiet = true;
  Result *result = job_run(&listing, error);
  if (!result) return false;
  cJSON *options = named_scalars_to_json(&result->about.options);
  const char *batches = json_string(options, "listed_batches");
  if (batches) cJSON_AddStringToObject(request, "batches", batches);
  cJSON_Delete(options);
  result_delete(result);
  return true;
}

static cJSON *search(const Job *job, const Result *original, const char *out, Error *error) {
  cJSON *request = what_if_request(job, error);
  if (!request || !add_batches(request, job, original->oom->alive.step, error)) {
    cJSON_Delete(request);
    return NULL;
  }
  cJSON_AddItemToObject(request, "original", result_to_table(original));
  cJSON_AddStringToObject(request, "name", job->source->name);
  if (out) cJSON_AddStringToObject(request, "out", out);
  RunSettings settings = job->settings;
  settings.is_quiet = true;
  MultiRun call = {"commands.shrink", "answer", job->source, &settings,
                   .to_table = result_to_table};
  return multi_run_call(&call, request, error);
}

static Status shrink_failure(const Job *job, const Result *original, const char *out,
                             Error *error) {
  if (fails_in_setup(original->oom)) {
    error_format(error,
                 "%s runs out of memory before its first batch, so there is nothing to shrink",
                 job->source->name);
    return STATUS_BAD_INPUT;
  }
  cJSON *answer = search(job, original, out, error);
  if (answer && destination_write(job, out, json_member(answer, "json"), error))
    return what_if_print(job, answer, error);
  cJSON_Delete(answer);
  return STATUS_BAD_INPUT;
}

static Status answer(Job *job, Error *error) {
  const char *out = arguments_value(job->arguments, "out");
  if (!job->source->scenario) {
    error_format(error,
                 "%s is a recording, whose batches can't be left out. 'oomsim record --scenario' "
                 "learns a scenario that can be shrunk",
                 job->source->name);
    return STATUS_BAD_INPUT;
  }
  Result *original = destination_check(job, out, error) ? job_run(job, error) : NULL;
  if (!original) return STATUS_BAD_INPUT;
  Status status = original->oom ? shrink_failure(job, original, out, error)
                                : say_that_it_fits(job, original, error);
  result_delete(original);
  return status;
}

static Status shrink(Arguments *arguments, Error *error) {
  return what_if_run(arguments, answer, error);
}

const Command SHRINK_COMMAND = {
    .name = "shrink",
    .operands = "SCENARIO [--option value...]",
    .summary = "reduces a failing run to the few batches that cause the same OOM",
    .examples = "  oomsim shrink lessons/06-lengths\n"
                "  oomsim shrink train --lengths tokens.txt --steps 20000 --gpu t4 --out oom.lua\n"
                "  oomsim shrink sft.yaml --lengths tokens.txt --like train.log --out oom.lua\n",
    .flags = (const Flag *const[]){SHRINK_FLAGS, LIKE_FLAGS, JOB_FLAGS, NULL},
    .takes_scenario = true,
    .run = shrink,
};
