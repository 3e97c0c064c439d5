/* oomsim replay */
#include <inttypes.h>
#include <stdio.h>

#include "commands/outputs/breakdown.h"
#include "commands/outputs/outputs.h"
#include "commands/outputs/pictures.h"
#include "commands/replay/agreement.h"
#include "commands/run.h"
#include "render/json/result.h"

static const Flag REPLAY_FLAGS[] = {
    {"check", NULL, "compare each simulated allocation with what PyTorch did in the recording"},
    {0},
};

/* Such an allocation agrees by construction, so it is no evidence. */
static void print_inferred_sizes(int64_t count) {
  if (count)
    printf("At %" PRId64 " of them, a size that the snapshot lacks was inferred from the block "
           "that PyTorch chose.\n",
           count);
}

static void print_agreement(const Job *job, const Result *result, int rank,
                            const Agreement *agreement) {
  const RecordedDriver *driver = agreement->recording->driver;
  int64_t inferred_sizes = driver ? driver->inferred_sizes : 0;
  if (arguments_has(job->arguments, "json")) {
    cJSON *json = result_to_json(result);
    json_add_integer(json, "checked", agreement->checked);
    json_add_integer(json, "mismatches", agreement->mismatches);
    json_add_integer(json, "inferred_sizes", inferred_sizes);
    breakdown_output_add_json(json, job->arguments, result, rank);
    json_print(json);
  } else if (agreement->mismatches) {
    printf("Disagrees: %" PRId64 " mismatches, with %" PRId64 " allocations checked.\n%s",
           agreement->mismatches, agreement->checked, text_string(&agreement->first_mismatches));
  } else if (agreement->checked) {
    printf("Agrees: %" PRId64 " allocation%s checked, %" PRId64 " of them out of memory.\n",
           agreement->checked, agreement->checked == 1 ? "" : "s", agreement->messages);
    print_inferred_sizes(inferred_sizes);
  } else {
    puts("Nothing to check: the file doesn't say what PyTorch did at any allocation.");
  }
  Text text = {0};
  if (!arguments_has(job->arguments, "json"))
    breakdown_output_add_text(&text, job->arguments, result, rank);
  text_print(&text);
}

static Status check(const Job *job, Error *error) {
  Agreement agreement = {.recording = job->source->recording};
  Job checking = *job;
  checking.settings.as_seen = true;
  checking.settings.engine.keeps_going = true;
  checking.settings.engine.observer = agreement_observer(&agreement);
  Pictures pictures;
  Result *result = pictures_read(&pictures, &checking, error) ? job_run(&checking, error) : NULL;
  checking.settings.engine.observer = NULL;
  Status status = STATUS_BAD_INPUT;
  if (result && pictures_write(&pictures, &checking, result, error) &&
      outputs_write(&checking, result, error)) {
    print_agreement(job, result, pictures_rank(&pictures, result), &agreement);
    if (pictures_print(&pictures, &checking, result, error))
      status = agreement.mismatches ? STATUS_FAILED : STATUS_DONE;
  }
  pictures_free(&pictures);
  result_delete(result);
  agreement_free(&agreement);
  return status;
}

static Status replay(Arguments *arguments, Error *error) {
  Job job;
  Status status = STATUS_BAD_INPUT;
  if (job_open(&job, arguments, error) &&
      (job.source->recording ||
       FAIL(error, "%s: line 1: it is neither a trace nor a snapshot; 'oomsim run' takes scenarios",
            job.source->name)))
    status = arguments_has(arguments, "check") ? check(&job, error) : run_job(&job, error);
  job_close(&job);
  return status;
}

const Command REPLAY_COMMAND = {
    .name = "replay",
    .operands = "FILE [--option value...]",
    .summary = "simulates a PyTorch memory snapshot or a trace, as recorded or with other settings",
    .examples = "  oomsim replay snapshot.pickle\n"
                "  oomsim replay job.jsonl --check\n"
                "  oomsim replay job.jsonl --capacity 16GiB --alloc-conf max_split_size_mb:128\n",
    .flags = (const Flag *const[]){REPLAY_FLAGS, BREAKDOWN_FLAGS, OUTPUT_FLAGS, PICTURE_FLAGS,
                                   JOB_FLAGS, NULL},
    .takes_scenario = true,
    .run = replay,
};
