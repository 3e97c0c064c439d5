/* oomsim fit. The search is in init.lua. */
#include "commands/job/like.h"
#include "commands/multi_run/what_if.h"

static const Flag FIT_FLAGS[] = {
    {"vary", "OPTION[=VALUES]",
     "the option to search: gpu, capacity or any that takes a whole number (default: batch, or "
     "capacity for a trace or a snapshot); VALUES limits the search, as in 64..4096:64 or 8,16,32"},
    {"smallest", NULL, "find the smallest value that fits, as for --world with sharding"},
    {"around", "N",
     "also try this many values above and below the answer, as fragmentation can fail one and not "
     "the next (default: 4, or 1 when recording a script)"},
    {"seeds", "N", "a value has to fit with each of this many shuffles of the data"},
    {0},
};

static Status answer(Job *job, Error *error) {
  cJSON *request = what_if_request(job, error);
  if (request)
    cJSON_AddBoolToObject(request, "smallest", arguments_has(job->arguments, "smallest"));
  return what_if_print(job, what_if_ask(job, "commands.fit", request, error), error);
}

static Status fit(Arguments *arguments, Error *error) {
  return what_if_run(arguments, answer, error);
}

const Command FIT_COMMAND = {
    .name = "fit",
    .operands = "SCENARIO --vary OPTION [--option value...]",
    .summary = "finds the largest batch size or length that fits, or the smallest GPU",
    .examples = "  oomsim fit train --model gpt2 --seq 1024 --gpu rtx3090 --vary batch\n"
                "  oomsim fit train --model gpt2 --batch 16 --gpu t4 --vary seq=64..1024:64\n"
                "  oomsim fit train --model gpt2-large --vary gpu\n"
                "  oomsim fit snapshot.pickle --vary capacity\n"
                "  oomsim fit --gpu l4 --vary batch -- python train.py --batch_size {batch}\n",
    .flags = (const Flag *const[]){FIT_FLAGS, LIKE_FLAGS, JOB_FLAGS, NULL},
    .takes_scenario = true,
    .takes_command = true,
    .run = fit,
};
