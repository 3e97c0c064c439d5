/* oomsim advise. The search is in init.lua, and the remedies beside it. */
#include "commands/advise/holders.h"
#include "commands/job/like.h"
#include "commands/multi_run/what_if.h"

static const Flag ADVISE_FLAGS[] = {
    {"seeds", "N", "a remedy has to work with each of this many shuffles of the data"},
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

static Status answer(Job *job, Error *error) {
  cJSON *advice = what_if_ask(job, "commands.advise", what_if_request(job, error), error);
  if (advice && !add_holders(job, advice, error)) {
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
                "  oomsim advise snapshot.pickle\n",
    .flags = (const Flag *const[]){ADVISE_FLAGS, LIKE_FLAGS, JOB_FLAGS, NULL},
    .takes_scenario = true,
    .run = advise,
};
