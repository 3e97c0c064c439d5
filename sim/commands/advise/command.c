/* oomsim advise. The search is in init.lua, and the remedies beside it. */
#include "commands/advise/holders.h"
#include "commands/job/demand.h"
#include "commands/job/leak.h"
#include "commands/job/like.h"
#include "commands/multi_run/notes.h"
#include "commands/multi_run/what_if.h"
#include "commands/outputs/pictures.h"

static const Flag ADVISE_FLAGS[] = {
    {"seeds", "N", "a remedy has to work with each of this many shuffles of the data"},
    {"html", "FILE",
     "write the job's report with the remedies in it, as one file that works offline"},
    {"show-rank", "N", "the rank that the report opens on (default: the one that failed)"},
    {"show-steps", "A-B", "steps to put in the report, beside those that matter"},
    {0},
};

static bool add_holders(const Job *job, cJSON *advice, Error *error) {
  if (!job->source->recording || cJSON_IsTrue(json_member(advice, "succeeded"))) return true;
  Result *result = job_run(job, error);
  if (!result) return false;
  if (result->oom) holders_add(advice, result);
  result_delete(result);
  return true;
}

/* The job's own notes are in the report already. */
static cJSON *advice_for_report(const Job *job, const cJSON *advice) {
  cJSON *json = cJSON_Duplicate(json_member(advice, "json"), true);
  Strings limits = {0};
  notes_add_limits(&limits, job->source);
  cJSON_DeleteItemFromObjectCaseSensitive(json, "notes");
  cJSON_AddItemToObject(json, "notes", strings_to_json(&limits));
  strings_free(&limits);
  return json;
}

static bool write_report(Pictures *pictures, const Job *job, const cJSON *advice, Error *error) {
  Result *result = job_run(job, error);
  if (!result) return false;
  job_add_demand(job, result);
  job_add_leak(job, result);
  cJSON *json = advice_for_report(job, advice);
  pictures->advice = json;
  bool written = pictures_write(pictures, job, result, error);
  pictures_free(pictures);
  cJSON_Delete(json);
  result_delete(result);
  return written;
}

static bool read_report_flags(Pictures *pictures, Job *job, Error *error) {
  const Arguments *arguments = job->arguments;
  if (!arguments_has(arguments, "html") &&
      (arguments_has(arguments, "show-steps") || arguments_has(arguments, "show-rank")))
    return FAIL(error, "--show-steps and --show-rank need --html FILE");
  return pictures_read(pictures, job, error);
}

static Status answer(Job *job, Error *error) {
  Job pictured = *job; /* only its run keeps the history that the report needs */
  Pictures pictures;
  if (!read_report_flags(&pictures, &pictured, error)) return STATUS_BAD_INPUT;
  cJSON *advice = what_if_ask(job, "commands.advise", what_if_request(job, error), error);
  if (advice && !(add_holders(job, advice, error) &&
                  (!pictures.html || write_report(&pictures, &pictured, advice, error)))) {
    cJSON_Delete(advice);
    return STATUS_BAD_INPUT;
  }
  return what_if_print(job, advice, error);
}

static Status advise(Arguments *arguments, Error *error) {
  return what_if_run(arguments, answer, error);
}

const Command ADVISE_COMMAND = {
    .name = "advise",
    .operands = "SCENARIO [--option value...]",
    .summary = "tries remedies for an OOM, and ranks those that make the job fit",
    .examples = "  oomsim advise train --model gpt2 --batch 8 --seq 1024 --gpu rtx3090\n"
                "  oomsim advise train --model gpt2-large --like train.log\n"
                "  oomsim advise snapshot.pickle --html report.html\n",
    .flags = (const Flag *const[]){ADVISE_FLAGS, LIKE_FLAGS, JOB_FLAGS, NULL},
    .takes_scenario = true,
    .run = advise,
};
