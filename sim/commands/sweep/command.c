/* oomsim sweep. init.lua reads the grid from the command line. */
#include <string.h>

#include "base/output.h"
#include "commands/job/like.h"
#include "commands/multi_run/what_if.h"
#include "commands/sweep/plot.h"
#include "commands/sweep/report.h"
#include "render/gnuplot/gnuplot.h"

static const Flag SWEEP_FLAGS[] = {
    {"vary", "OPTION=VALUES",
     "an option and its values, as in batch=4,8,16, seq=256..1024:256, "
     "max_split_size_mb=32..512:x2 or gpu=all; "
     "';' separates values that hold commas. Most options take such a list directly too"},
    {"seeds", "N",
     "run each combination with this many shuffles of the data, and count the failures"},
    {"csv", NULL, "print CSV, with a row for each run"},
    {"out", "FILE", "write to a file; a name that ends in .csv or .json sets the format"},
    {"plot", "FILE",
     "draw it with gnuplot, as .svg or .png: a curve if one numeric option varies, or else a grid"},
    {0},
};

/* People type "--csv FILE" too. */
static const char *take_csv_path(Job *job) {
  const Words *all = &job->arguments->all;
  Words *options = &job->options;
  for (size_t i = 1; i < all->count; i++) {
    if (strcmp(all->items[i - 1], "--csv") != 0 || starts_with(all->items[i], "--")) continue;
    for (size_t j = 0; j < options->count; j++) {
      if (options->items[j] != all->items[i]) continue;
      memmove(options->items + j, options->items + j + 1, (--options->count - j) * sizeof(char *));
      return all->items[i];
    }
  }
  return NULL;
}

static bool names_format(const char *path, const char *suffix, const char *packed_suffix) {
  return path && (ends_with(path, suffix) || ends_with(path, packed_suffix));
}

static void add_view(Text *text, const Sweep *sweep, const Arguments *arguments, const char *path) {
  bool csv = arguments_has(arguments, "csv"), json = arguments_has(arguments, "json");
  if (csv || (!json && names_format(path, ".csv", ".csv.gz")))
    sweep_add_csv(text, sweep);
  else if (json || names_format(path, ".json", ".json.gz"))
    sweep_add_json(text, sweep);
  else
    sweep_add_table(text, sweep);
}

static bool run_and_plot(const Job *job, Sweep *sweep, Error *error) {
  const char *path = arguments_value(job->arguments, "plot");
  if (path && !(gnuplot_check_path(path, error) && plot_check_sweep(sweep, error))) return false;
  if (!sweep_run(sweep, job->source, &job->settings, error)) return false;
  if (!path) return true;
  PlotFigure figure = plot_sweep(sweep, job->source->name);
  return gnuplot_draw(&figure, path, error);
}

/* The file is opened first, so that a bad path doesn't waste a long sweep. */
static bool run_and_write(const Job *job, Sweep *sweep, const char *path, Error *error) {
  Output output = {0};
  if (path && !output_open(&output, path, error)) return false;
  if (!run_and_plot(job, sweep, error)) {
    output_discard(&output);
    return false;
  }
  Text text = {0};
  add_view(&text, sweep, job->arguments, path);
  fputs(text_string(&text), path ? output.stream : stdout);
  text_free(&text);
  return !path || output_commit(&output, error);
}

static Status answer(Job *job, Error *error) {
  if (arguments_has(job->arguments, "csv") && arguments_has(job->arguments, "json")) {
    error_format(error, "choose one of --csv and --json");
    return STATUS_BAD_INPUT;
  }
  const char *path = take_csv_path(job);
  if (!path) path = arguments_value(job->arguments, "out");
  cJSON *plan = what_if_ask(job, "commands.sweep", what_if_request(job, error), error);
  if (!plan) return STATUS_BAD_INPUT;
  Sweep sweep = sweep_from_plan(plan);
  cJSON_Delete(plan);
  bool done = run_and_write(job, &sweep, path, error);
  sweep_free(&sweep);
  return done ? STATUS_DONE : STATUS_BAD_INPUT;
}

static Status sweep(Arguments *arguments, Error *error) {
  return what_if_run(arguments, answer, error);
}

const Command SWEEP_COMMAND = {
    .name = "sweep",
    .operands = "SCENARIO [--option value,value...]",
    .summary = "simulates every combination of the given option values and seeds",
    .examples = "  oomsim sweep train --model gpt2 --batch 4,8,16 --precision fp32,fp16\n"
                "  oomsim sweep train --model gpt2 --lengths tokens.txt --steps 500 --seeds 100\n"
                "  oomsim sweep train --model gpt2 --vary seq=256..1024:256 --addresses both\n"
                "  oomsim sweep snapshot.pickle --vary max_split_size_mb=32..512:x2 --csv\n",
    .flags = (const Flag *const[]){SWEEP_FLAGS, LIKE_FLAGS, JOB_FLAGS, NULL},
    .takes_scenario = true,
    .run = sweep,
};
