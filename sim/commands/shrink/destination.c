#include "commands/shrink/destination.h"

#include <string.h>
#include <sys/stat.h>

#include "base/output.h"

static bool is_same_file(const char *a, const char *b) {
  struct stat first, second;
  return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

static Text folder_of(const char *path) {
  const char *slash = strrchr(path, '/');
  Text folder = {0};
  text_append(&folder, path, slash ? (size_t)(slash - path) + 1 : 0);
  text_add(&folder, ".");
  return folder;
}

static bool is_in_same_folder(const char *a, const char *b) {
  Text first = folder_of(a), second = folder_of(b);
  bool same = is_same_file(first.data, second.data);
  text_free(&first);
  text_free(&second);
  return same;
}

static bool is_input(const Job *job, const char *path) {
  bool found = !job->source->scenario->built_in && is_same_file(job->source->name, path);
  for (size_t i = 0; i < job->options.count; i++) {
    const char *word = job->options.items[i], *value = strchr(word, '=');
    found |= is_same_file(word, path) || (value && is_same_file(value + 1, path));
  }
  return found;
}

bool destination_check(const Job *job, const char *out, Error *error) {
  const Scenario *scenario = job->source->scenario;
  if (!out) return true;
  if (is_input(job, out)) return FAIL(error, "--out %s: the job reads this file", out);
  return scenario->built_in || scenario->is_job_file || is_in_same_folder(scenario->name, out) ||
         FAIL(error,
              "--out %s: the new scenario will extend %s, so it has to be in the same folder", out,
              scenario->name);
}

static bool fails_as_promised(const Failure *oom, const cJSON *promised) {
  int64_t step = 0;
  json_integer(json_member(promised, "step"), &step);
  return oom && oom->alive.step == step &&
         strcmp(cause_key(oom->cause), json_string(promised, "cause")) == 0 &&
         strcmp(oom->batch, json_string(promised, "batch")) == 0;
}

static bool try_scenario(const Job *job, const char *out, const cJSON *answer, Error *error) {
  Text text = {0};
  text_add(&text, json_string(answer, "scenario"));
  const Scenario *parent = job->source->scenario;
  const char *name = out ? out : parent->built_in ? "the shrunk scenario" : parent->name;
  Source source = {.scenario = scenario_new(name, &text, false)};
  Job written = {.arguments = job->arguments, .source = &source, .settings = job->settings};
  written.settings.is_quiet = true;
  Result *result = job_run(&written, error);
  bool holds = result ? fails_as_promised(result->oom, json_member(answer, "shrunk")) ||
                            FAIL(error, "it doesn't fail as the job does")
                      : false;
  result_delete(result);
  scenario_delete(source.scenario);
  return holds || FAIL_WITHIN(error,
                              "--shapes '%.200s' fails in the same way, but a scenario can't hold "
                              "all the job's options: ",
                              json_string(answer, "shapes"));
}

bool destination_write(const Job *job, const char *out, const cJSON *answer, Error *error) {
  if (!try_scenario(job, out, answer, error)) return false;
  if (!out) return true;
  Text text = {0};
  text_add(&text, json_string(answer, "scenario"));
  bool written = output_write_text(out, &text, error);
  text_free(&text);
  return written;
}
