/* Runs a suite. Lua judges a file's expectations, and names the runs that it needs for that. */
#include "check/suite.h"

#include <stdatomic.h>
#include <string.h>

#include "base/parallel.h"
#include "base/progress.h"
#include "views/result_json.h"

/* A measure that asks for runs one after another takes a round for each. */
enum { MOST_ROUNDS = 256 };

typedef struct {
  Suite *suite;
  RunSettings settings;
  size_t threads_per_file;
  atomic_llong finished;
} SuiteRun;

typedef struct {
  Source *source;
  const RunSettings *settings;
  const cJSON *words;
  cJSON *result; /* NULL when `fault` is set */
  Error fault;
} WantedRun;

static void run_wanted(void *context, size_t index) {
  WantedRun *run = (WantedRun *)context + index;
  ARRAY(const char *) words = {0};
  const cJSON *word;
  cJSON_ArrayForEach(word, run->words) ARRAY_PUSH(words, word->valuestring);
  Result *result = source_run(run->source, words.items, words.count, run->settings, &run->fault);
  if (result) run->result = result_to_json(result);
  result_delete(result);
  free(words.items);
}

static bool fail_in_run(const WantedRun *run, Error *error) {
  Text line = {0};
  const cJSON *word;
  cJSON_ArrayForEach(word, run->words) {
    text_add(&line, line.size ? " " : "with ");
    text_add_shell_word(&line, word->valuestring);
  }
  text_add(&line, line.size ? ": " : "");
  if (line.size || !strstr(run->fault.message, run->source->name))
    error_format(error, "%s: %s%s", run->source->name, text_string(&line), run->fault.message);
  else
    *error = run->fault;
  text_free(&line);
  return false;
}

static bool add_runs(const SuiteRun *suite_run, Source *source, const cJSON *wanted, cJSON *runs,
                     Error *error) {
  ARRAY(WantedRun) batch = {0};
  const cJSON *words;
  cJSON_ArrayForEach(words, wanted) {
    ARRAY_PUSH(batch, (WantedRun){source, &suite_run->settings, .words = words});
  }
  parallel_for(batch.count, suite_run->threads_per_file, run_wanted, batch.items);
  bool ran = true;
  for (size_t i = 0; i < batch.count; i++) {
    ran = ran && (batch.items[i].result || fail_in_run(&batch.items[i], error));
    cJSON *run = json_append_object(runs);
    cJSON_AddItemToObject(run, "words", cJSON_Duplicate(batch.items[i].words, true));
    cJSON_AddItemToObject(run, "result", batch.items[i].result);
  }
  free(batch.items);
  return ran;
}

static cJSON *evaluate(const SuiteRun *run, Source *source, cJSON *request, Error *error) {
  cJSON *runs = cJSON_AddArrayToObject(request, "runs");
  for (int round = 0; round <= MOST_ROUNDS; round++) {
    cJSON *answer =
        script_call("commands.check", "evaluate", source->scenario, request, &run->settings, error);
    const cJSON *wanted = json_member(answer, "wanted");
    if (!wanted) return answer;
    bool ran = add_runs(run, source, wanted, runs, error);
    cJSON_Delete(answer);
    if (!ran) return NULL;
  }
  error_format(error, "%s: a measure calls simulate more than %d times", source->name, MOST_ROUNDS);
  return NULL;
}

static void check_source(const SuiteRun *run, SuiteFile *file, Source *source) {
  cJSON *request = cJSON_CreateObject();
  cJSON_AddBoolToObject(request, "found_in_folder", !file->named);
  if (source->scenario) file->report = evaluate(run, source, request, &file->fault);
  cJSON_Delete(request);
  if (!source->scenario)
    error_format(&file->fault, "%s: it is a recording; 'oomsim replay --check' checks those",
                 file->name);
  if (file->report && file->named && !suite_file_verdicts(file)) {
    error_format(&file->fault, "%s: it states no `expectations`", file->name);
    cJSON_Delete(file->report);
    file->report = NULL;
  }
}

static void check_file(void *context, size_t index) {
  SuiteRun *run = context;
  SuiteFile *file = &run->suite->items[index];
  Source *source = source_open(file->name, &file->fault);
  if (source) check_source(run, file, source);
  source_close(source);
  progress_show("scenario", ++run->finished, (int64_t)run->suite->count);
}

static void show_progress(void *context, int64_t finished, int64_t planned) {
  (void)finished, (void)planned;
  SuiteRun *run = context;
  progress_show("scenario", run->finished, (int64_t)run->suite->count);
}

void suite_run(Suite *suite, const RunSettings *settings) {
  size_t threads = settings->engine.threads;
  SuiteRun run = {suite, *settings,
                  .threads_per_file = GREATER(threads / GREATER(suite->count, 1), 1)};
  run.settings.engine.threads = 1;
  run.settings.engine.progress = show_progress;
  run.settings.engine.progress_context = &run;
  parallel_for(suite->count, threads, check_file, &run);
  progress_clear();
}

const cJSON *suite_file_verdicts(const SuiteFile *file) {
  const cJSON *verdicts = json_member(file->report, "expectations");
  return verdicts && verdicts->child ? verdicts : NULL;
}

Tally suite_tally(const SuiteFile *files, size_t count) {
  Tally tally = {0};
  for (size_t i = 0; i < count; i++) {
    const cJSON *verdict, *verdicts = suite_file_verdicts(&files[i]);
    tally.broken += !files[i].report;
    tally.checked += verdicts != NULL;
    cJSON_ArrayForEach(verdict, verdicts) {
      const char *status = json_string(verdict, "status");
      tally.passed += strcmp(status, "ok") == 0;
      tally.missed += strcmp(status, "miss") == 0;
      tally.failed += strcmp(status, "failed") == 0;
    }
  }
  return tally;
}
