/* oomsim learn. init.lua composes the text of a lesson, and its scenes are drawn here. */
#include <stdio.h>
#include <string.h>

#include "base/progress.h"
#include "commands/check/report.h"
#include "commands/command.h"
#include "commands/learn/lessons.h"
#include "commands/multi_run/multi_run.h"
#include "commands/multi_run/page.h"
#include "commands/outputs/pictures.h"
#include "render/json/result.h"
#include "render/text/summary.h"
#include "render/verdict.h"

static const Flag LEARN_FLAGS[] = {
    {"source", NULL, "print the lesson's scenario, to copy and change"},
    {0},
};

static Status list(const Arguments *arguments, Error *error) {
  Text text = {0};
  text_add(&text, "Lessons on PyTorch's caching allocator:\n\n");
  bool listed = arguments_expect_none(arguments, error) &&
                (!arguments_has(arguments, "source") || FAIL(error, "--source needs a lesson")) &&
                lessons_list(&text, error);
  text_add(&text, "\n'oomsim learn 1' shows the first lesson. To change one, copy it:\n"
                  "  oomsim learn order --source > mine.lua && oomsim learn mine.lua\n");
  if (listed) fputs(text.data, stdout);
  text_free(&text);
  return listed ? STATUS_DONE : STATUS_BAD_INPUT;
}

static bool shows(const cJSON *scene, const char *view) {
  return strcmp(json_string(scene, "show"), view) == 0;
}

/* The command that shows the same, for a student to go on from. */
static void add_command(Text *text, const Job *job, const Pictures *pictures) {
  Text command = {0};
  text_add(&command, "$ oomsim run ");
  text_add_shell_word(&command, job->source->name);
  for (size_t i = 0; i < job->options.count; i++) {
    text_add(&command, " ");
    text_add_shell_word(&command, job->options.items[i]);
  }
  if (pictures->narrate) text_printf(&command, " --narrate %s", pictures->narrate);
  /* --show prints both, and a scene has one of them. */
  if (pictures->chart || pictures->map)
    text_printf(&command, " --show   # its %s", pictures->map ? "map" : "timeline");
  text_add(text, "\n");
  text_add_printable(text, command.data);
  text_add(text, "\n");
  text_free(&command);
}

static bool print_scene(const Job *job, const cJSON *scene, Pictures *pictures, Error *error) {
  Result *result = job_run(job, error);
  if (!result) return false;
  Text text = {0};
  add_command(&text, job, pictures);
  if (shows(scene, "summary")) {
    summary_write(&text, result);
  } else {
    verdict_add_headline(&text, result);
    text_add(&text, "\n");
    if (!result->oom) summary_add_peaks(&text, result);
  }
  text_print(&text);
  bool printed = pictures_print(pictures, job, result, error);
  pictures_free(pictures);
  result_delete(result);
  return printed;
}

static Pictures pictures_of(const cJSON *scene) {
  return (Pictures){.chart = shows(scene, "timeline"),
                    .map = shows(scene, "map"),
                    .narrate = shows(scene, "narration") ? json_string(scene, "events") : NULL,
                    .rank = -1};
}

static bool print_part(const Job *lesson, const cJSON *part, Error *error) {
  Text text = {0};
  page_write(&text, json_member(part, "page"));
  text_print(&text);
  if (!json_member(part, "show")) return true;
  Job job = *lesson;
  job.options = (Words){0};
  job.settings.engine.history = true;
  const cJSON *word;
  cJSON_ArrayForEach(word, json_member(part, "words")) ARRAY_PUSH(job.options, word->valuestring);
  Pictures pictures = pictures_of(part);
  bool printed = print_scene(&job, part, &pictures, error);
  free(job.options.items);
  return printed;
}

static bool check_scenes(const Job *job, const cJSON *lesson, Error *error) {
  const cJSON *part;
  cJSON_ArrayForEach(part, json_member(lesson, "parts")) {
    const char *events = json_string(part, "events");
    if (events && !pictures_check_narration(events, error))
      return FAIL_WITHIN(error, "%s: `events` of a scene: ", job->source->name);
  }
  return true;
}

static cJSON *compose_lesson(const Job *job, Error *error) {
  MultiRun call = {"commands.learn", "compose", job->source, &job->settings,
                   .to_table = result_to_json};
  cJSON *request = cJSON_CreateObject();
  cJSON_AddItemToObject(request, "words",
                        json_array_of_strings(job->options.items, job->options.count));
  return multi_run_call(&call, request, error);
}

static Status print_checked(SuiteFile *file) {
  Text text = {0}, name = {0};
  text_add_shell_word(&name, file->name);
  text_add(&text, "\n$ oomsim check ");
  text_add_printable(&text, name.data);
  text_add(&text, "\n");
  suite_add_text(&text, &(Suite){file, 1, 1}, false);
  text_print(&text);
  text_free(&name);
  return suite_tally(file, 1).all[VERDICT_FAILED] ? STATUS_FAILED : STATUS_DONE;
}

static Status print_claims(const Job *job, Error *error) {
  if (job->options.count) {
    puts("\nThe figures follow your options, but the text was written for the defaults.");
    return STATUS_DONE;
  }
  SuiteFile file = {.name = memory_copy_string(job->source->name)};
  suite_check_file(&file, job->source, &job->settings);
  progress_clear();
  const char *fault = suite_file_fault(&file);
  Status status = STATUS_BAD_INPUT;
  if (fault)
    error_format(error, "%s", fault);
  else
    status = print_checked(&file);
  suite_file_free(&file);
  return status;
}

static Status teach(const Job *job, Error *error) {
  cJSON *lesson = compose_lesson(job, error);
  bool printed = lesson && check_scenes(job, lesson, error);
  const cJSON *part;
  cJSON_ArrayForEach(part, json_member(lesson, "parts")) printed =
      printed && print_part(job, part, error);
  bool has_claims = cJSON_IsTrue(json_member(lesson, "has_claims"));
  cJSON_Delete(lesson);
  if (!printed) return STATUS_BAD_INPUT;
  return has_claims ? print_claims(job, error) : STATUS_DONE;
}

static Status take_lesson(Arguments *arguments, Error *error) {
  Job job;
  Status status = STATUS_BAD_INPUT;
  if (job_open(&job, arguments, error) &&
      (job.source->scenario ||
       FAIL(error, "%s: it is a recording; 'oomsim replay --narrate' narrates those",
            job.source->name))) {
    if (arguments_has(arguments, "source")) fputs(text_string(&job.source->scenario->text), stdout);
    status = arguments_has(arguments, "source") ? STATUS_DONE : teach(&job, error);
  }
  job_close(&job);
  return status;
}

static Status learn(Arguments *arguments, Error *error) {
  Words *rest = &arguments->rest;
  if (!rest->count || starts_with(rest->items[0], "--")) return list(arguments, error);
  Text name = {0};
  if (!lessons_resolve(&name, rest->items[0], error)) return STATUS_BAD_INPUT;
  rest->items[0] = name.data;
  Status status = take_lesson(arguments, error);
  text_free(&name);
  return status;
}

const Command LEARN_COMMAND = {
    .name = "learn",
    .operands = "[LESSON] [--option value...]",
    .summary = "teaches how the allocator behaves, in short lessons",
    .examples = "  oomsim learn\n"
                "  oomsim learn pinning\n"
                "  oomsim learn order --source > mine.lua && oomsim learn mine.lua\n",
    .flags = (const Flag *const[]){LEARN_FLAGS, NULL},
    .run = learn,
};
