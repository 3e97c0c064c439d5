#include "commands/sweep/sweep.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/parallel.h"
#include "base/progress.h"
#include "commands/multi_run/notes.h"

typedef struct {
  Sweep *sweep;
  Source *source;
  RunSettings settings;
  Strings *notes; /* of each point's first run */
  size_t total;
  atomic_llong finished;
} Work;

static void read_seeds(Sweep *sweep, const cJSON *plan) {
  int64_t first = 0, count = 0, seed = 0;
  json_integer(json_member(plan, "first_seed"), &first);
  json_integer(json_member(plan, "seed_count"), &count);
  const cJSON *item;
  cJSON_ArrayForEach(item, json_member(plan, "seeds")) {
    if (json_integer(item, &seed)) ARRAY_PUSH(sweep->seeds, seed);
  }
  for (int64_t i = 0; i < count; i++) ARRAY_PUSH(sweep->seeds, first + i);
}

static Axis read_axis(const cJSON *planned) {
  Axis axis = {.name = json_copy_string(planned, "name"),
               .title = json_copy_string(planned, "title"),
               .labels = strings_from_json(json_member(planned, "labels"))};
  const cJSON *value, *values = json_member(planned, "values");
  axis.values = memory_zeroed((size_t)cJSON_GetArraySize(values), sizeof *axis.values);
  cJSON_ArrayForEach(value, values) axis.values[axis.count++] = scalar_from_json(value);
  return axis;
}

Sweep sweep_from_plan(const cJSON *plan) {
  Sweep sweep = {.shared_words = strings_from_json(json_member(plan, "words")),
                 .notes = strings_from_json(json_member(plan, "notes"))};
  const cJSON *item;
  cJSON_ArrayForEach(item, json_member(plan, "axes")) ARRAY_PUSH(sweep.axes, read_axis(item));
  cJSON_ArrayForEach(item, json_member(plan, "lines")) {
    ARRAY_PUSH(sweep.point_words, strings_from_json(item));
  }
  sweep.points = sweep.point_words.count;
  read_seeds(&sweep, plan);
  return sweep;
}

static void show_progress(void *context, const char *unit, int64_t done, int64_t total) {
  (void)unit, (void)done, (void)total;
  Work *work = context;
  progress_show("run", work->finished, (int64_t)work->total);
}

static Strings words_of_run(const Sweep *sweep, size_t point, size_t seed) {
  char seed_word[32];
  snprintf(seed_word, sizeof seed_word, "--seed=%" PRId64, sweep->seeds.items[seed]);
  Strings words = {0};
  strings_add_all(&words, &sweep->shared_words);
  strings_add_all(&words, &sweep->point_words.items[point]);
  strings_add(&words, seed_word);
  return words;
}

static void run_one(void *context, size_t index) {
  Work *work = context;
  const Sweep *sweep = work->sweep;
  size_t point = index / sweep->seeds.count, seed = index % sweep->seeds.count;
  Error fault;
  Strings words = words_of_run(sweep, point, seed);
  Result *result = source_run_strings(work->source, &words, &work->settings, &fault);
  if (result)
    sweep->runs[index].outcome = outcome_of(result);
  else
    sweep->runs[index] = (SweepRun){.fault = memory_copy_string(fault.message), fault.stopped};
  if (result && seed == 0) strings_add_all(&work->notes[point], &result->about.notes);
  result_delete(result);
  strings_free(&words);
  progress_show("run", ++work->finished, (int64_t)work->total);
}

bool sweep_run(Sweep *sweep, Source *source, const RunSettings *settings, Error *error) {
  Work work = {sweep, source, *settings, .total = sweep->points * sweep->seeds.count};
  sweep->runs = memory_zeroed(work.total, sizeof *sweep->runs);
  work.notes = memory_zeroed(sweep->points, sizeof *work.notes);
  work.settings.engine.threads = GREATER(settings->engine.threads / GREATER(work.total, 1), 1);
  work.settings.engine.progress = show_progress;
  work.settings.engine.progress_context = &work;
  parallel_for(work.total, settings->engine.threads, run_one, &work);
  progress_clear();
  for (size_t point = 0; point < sweep->points; point++) {
    strings_merge(&sweep->notes, &work.notes[point]);
    strings_free(&work.notes[point]);
  }
  notes_add_limits(&sweep->notes, source);
  free(work.notes);
  for (size_t i = 0; i < work.total; i++)
    if (!sweep->runs[i].fault) return true;
  return FAIL(error, "%s", sweep->runs[0].fault);
}

static void axis_free(Axis *axis) {
  for (size_t i = 0; i < axis->count; i++) scalar_free(&axis->values[i]);
  free(axis->values);
  strings_free(&axis->labels);
  free(axis->name);
  free(axis->title);
}

void sweep_free(Sweep *sweep) {
  for (size_t i = 0; sweep->runs && i < sweep->points * sweep->seeds.count; i++)
    free(sweep->runs[i].fault);
  free(sweep->runs);
  free(sweep->seeds.items);
  for (size_t i = 0; i < sweep->axes.count; i++) axis_free(&sweep->axes.items[i]);
  free(sweep->axes.items);
  for (size_t i = 0; i < sweep->points; i++) strings_free(&sweep->point_words.items[i]);
  free(sweep->point_words.items);
  strings_free(&sweep->shared_words);
  strings_free(&sweep->notes);
}

size_t sweep_stride(const Sweep *sweep, size_t axis) {
  size_t stride = 1;
  for (size_t i = axis + 1; i < sweep->axes.count; i++) stride *= sweep->axes.items[i].count;
  return stride;
}

size_t sweep_position(const Sweep *sweep, size_t point, size_t axis) {
  return point / sweep_stride(sweep, axis) % sweep->axes.items[axis].count;
}

const Scalar *sweep_value(const Sweep *sweep, size_t point, size_t axis) {
  return &sweep->axes.items[axis].values[sweep_position(sweep, point, axis)];
}

const char *sweep_label(const Sweep *sweep, size_t point, size_t axis) {
  return sweep->axes.items[axis].labels.items[sweep_position(sweep, point, axis)];
}

static bool is_worse(const Outcome *a, const Outcome *b) {
  if (a->fits != b->fits) return b->fits;
  return a->fits ? outcome_spare(a) < outcome_spare(b) : a->step < b->step;
}

Risk sweep_risk(const Sweep *sweep, size_t point) {
  Risk risk = {.headroom = INT64_MAX};
  const char *first_stop = NULL;
  for (size_t seed = 0; seed < sweep->seeds.count; seed++) {
    const SweepRun *run = sweep_run_at(sweep, point, seed);
    if (run->fault && !run->stopped) return (Risk){.fault = run->fault};
    if (run->stopped && !risk.stopped++) first_stop = run->fault;
    if (run->stopped) continue;
    risk.failures += !run->outcome.fits;
    risk.headroom = LESSER(risk.headroom, run->outcome.headroom);
    if (risk.worst && !is_worse(&run->outcome, risk.worst)) continue;
    risk.worst = &run->outcome;
    risk.worst_seed = sweep->seeds.items[seed];
  }
  if (risk.stopped && !risk.failures) return (Risk){.stopped = risk.stopped, .fault = first_stop};
  return risk;
}
