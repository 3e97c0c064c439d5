/* oomsim run */
#include "commands/run.h"

#include <stdio.h>

#include "commands/job/demand.h"
#include "commands/job/leak.h"
#include "commands/job/like.h"
#include "commands/outputs/breakdown.h"
#include "commands/outputs/outputs.h"
#include "commands/outputs/pictures.h"
#include "render/json/result.h"
#include "render/text/summary.h"

static void print_result(const Job *job, const Result *result, int rank) {
  if (arguments_has(job->arguments, "json")) {
    cJSON *json = result_to_json(result);
    like_add_json(job->like, result, json);
    breakdown_output_add_json(json, job->arguments, result, rank);
    json_print(json);
    return;
  }
  Text text = {0};
  summary_write_for_rank(&text, result, result_rank(result, rank));
  like_add_text(job->like, result, &text);
  breakdown_output_add_text(&text, job->arguments, result, rank);
  text_print(&text);
}

Status run_job(Job *job, Error *error) {
  Pictures pictures;
  Result *result = pictures_read(&pictures, job, error) ? job_run(job, error) : NULL;
  Status status = STATUS_BAD_INPUT;
  if (result) job_add_demand(job, result);
  if (result) job_add_leak(job, result);
  if (result && pictures_write(&pictures, job, result, error) &&
      outputs_write(job, result, error)) {
    print_result(job, result, pictures_rank(&pictures, result));
    if (pictures_print(&pictures, job, result, error))
      status = result->oom ? STATUS_FAILED : STATUS_DONE;
  }
  pictures_free(&pictures);
  result_delete(result);
  return status;
}

static Status run(Arguments *arguments, Error *error) {
  Job job;
  Like like = {0};
  bool ready = job_open(&job, arguments, error) && like_apply(&like, &job, error);
  Status status = ready ? run_job(&job, error) : STATUS_BAD_INPUT;
  job_close(&job);
  like_free(&like);
  return status;
}

const Command RUN_COMMAND = {
    .name = "run",
    .operands = "SCENARIO [--option value...]",
    .summary = "simulates a training job: a config file, 'trainer', 'train' or a Lua scenario",
    .examples = "  oomsim run train --help\n"
                "  oomsim run train --model gpt2 --batch 8 --seq 1024 --gpu rtx3090\n"
                "  oomsim run train --model gpt2 --show --plot memory.svg --html report.html\n"
                "  oomsim run sft.yaml --lengths tokens.txt --gpu rtx4090\n"
                "  oomsim run my-job.lua --alloc-conf expandable_segments:True --trace job.jsonl\n",
    .flags = (const Flag *const[]){LIKE_FLAGS, BREAKDOWN_FLAGS, OUTPUT_FLAGS, PICTURE_FLAGS,
                                   JOB_FLAGS, NULL},
    .takes_scenario = true,
    .run = run,
};
