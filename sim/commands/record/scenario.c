#include "commands/record/scenario.h"

#include <string.h>

#include "base/output.h"
#include "base/size.h"
#include "commands/multi_run/page.h"
#include "commands/record/comparison.h"
#include "commands/record/events.h"
#include "commands/record/trainer.h"

/* Two first steps, and two that show the steady step twice. A data loader needs more, since each of
 * its steps shows only one shape. */
enum {
  USUAL_STEPS = 4,
  FEWEST_STEPS = 3,
  STEPS_OF_A_LOADER = 40,
  STEPS_OF_A_LOADER_AT_A_SHAPE = 12
};

const Flag SCENARIO_FLAGS[] = {
    {"scenario", "FILE.lua",
     "record the command at several values of its {batch}, {seq} or other placeholders, and write "
     "a scenario that simulates any values"},
    {"vary", "NAME=VALUES", "with --scenario, the values to record, as in seq=64..512:64"},
    {"recordings", "FOLDER",
     "with --scenario, keep the recordings in this folder, and reuse those that are there"},
    {0},
};

typedef struct {
  RecordedShapes *shapes;
  const Arguments *arguments;
  RunSettings settings;
  cJSON *plan, *origin, *draft;
  Words options; /* the device's */
} Learning;

/* The request is deleted. */
static cJSON *call(const Learning *learning, const char *function, cJSON *request, Error *error) {
  cJSON *answer = script_call("commands.record.generalize", function, NULL, request,
                              &learning->settings, error);
  cJSON_Delete(request);
  return answer;
}

static void lend(cJSON *object, const char *key, const cJSON *value) {
  cJSON_AddItemReferenceToObject(object, key, (cJSON *)value);
}

/* The job's own batch size and length become the scenario's defaults. */
static bool add_trainer_command(cJSON *request, const RecordedShapes *shapes, Error *error) {
  const Words *words = &shapes->job->options;
  RecordJob recorded = shapes->recorded;
  TrainerCommand trainer = {0};
  bool is_sound = trainer_command_make(&trainer, shapes->job, &recorded, error);
  const cJSON *values = json_member(json_member(trainer.answer, "job"), "arguments");
  if (json_member(values, "lengths"))
    is_sound = FAIL(error, "--lengths can't go with --scenario; give it to the learned scenario");
  cJSON *given = cJSON_AddObjectToObject(request, "given");
  cJSON_AddItemToObject(given, "batch",
                        cJSON_Duplicate(json_member(values, "per_device_train_batch_size"), false));
  cJSON_AddItemToObject(given, "seq", cJSON_Duplicate(json_member(values, "seq"), false));
  cJSON *command = json_array_of_strings(words->items, words->count);
  cJSON_AddItemToArray(command, cJSON_CreateString("--per_device_train_batch_size={batch}"));
  cJSON_AddItemToArray(command, cJSON_CreateString("--seq={seq}"));
  cJSON_AddItemToObject(request, "command", command);
  cJSON_AddArrayToObject(request, "words");
  trainer_command_free(&trainer);
  return is_sound;
}

static bool make_plan(Learning *learning, Error *error) {
  const Arguments *arguments = learning->arguments;
  const Words *command = &arguments->command, *options = &learning->shapes->job->options;
  cJSON *request = cJSON_CreateObject(), *vary = cJSON_AddArrayToObject(request, "vary");
  for (size_t i = 0; i < arguments->given.count; i++)
    if (strcmp(arguments->given.items[i].flag->name, "vary") == 0)
      cJSON_AddItemToArray(vary, cJSON_CreateString(arguments->given.items[i].value));
  if (!learning->shapes->is_trainer) {
    cJSON_AddItemToObject(request, "command",
                          json_array_of_strings(command->items, command->count - 1));
    cJSON_AddItemToObject(request, "words", json_array_of_strings(options->items, options->count));
  } else if (!add_trainer_command(request, learning->shapes, error)) {
    cJSON_Delete(request);
    return false;
  }
  if (!(learning->plan = call(learning, "plan", request, error))) return false;
  const cJSON *word;
  cJSON_ArrayForEach(word, json_member(learning->plan, "words"))
      ARRAY_PUSH(learning->options, word->valuestring);
  learning->shapes->recorded.options = learning->options;
  return true;
}

static int64_t steps_to_record(const Learning *learning) {
  const RecordedShapes *shapes = learning->shapes;
  const cJSON *dimensions = json_member(learning->plan, "dimensions"), *name;
  if (arguments_has(learning->arguments, "steps")) return shapes->recorded.settings.steps;
  if (!cJSON_GetArraySize(dimensions)) return STEPS_OF_A_LOADER;
  cJSON_ArrayForEach(name, dimensions) {
    if (strcmp(name->valuestring, "seq") == 0) return USUAL_STEPS;
  }
  bool has_loader = shapes->list.count && recorded_shape_varies(&shapes->list.items[0]);
  return has_loader ? STEPS_OF_A_LOADER_AT_A_SHAPE : USUAL_STEPS;
}

static bool record_role(Learning *learning, const char *role, Error *error) {
  const cJSON *shape;
  cJSON_ArrayForEach(shape, json_member(learning->plan, "shapes")) {
    if (strcmp(json_string(shape, "role"), role) == 0 &&
        !recorded_shapes_add(learning->shapes, shape, steps_to_record(learning), error))
      return false;
  }
  return true;
}

static void describe_origin(Learning *learning) {
  const RecordedShapes *shapes = learning->shapes;
  const Recording *last = shapes->list.items[shapes->list.count - 1].source->recording;
  Text command = {0};
  text_add(&command, "oomsim");
  for (size_t i = 0; i < learning->arguments->all.count; i++) {
    text_add(&command, " ");
    text_add_shell_word(&command, learning->arguments->all.items[i]);
  }
  cJSON *origin = learning->origin = cJSON_CreateObject();
  json_add_text(origin, "command", &command);
  json_add_string(origin, "script", shapes->job->source->name);
  json_add_string(origin, "room", EVENTS_ROOM);
  cJSON_AddItemToObject(origin, "options", named_scalars_to_json(&last->options));
  cJSON_AddItemToObject(origin, "notes", strings_to_json(&last->notes));
  cJSON_AddItemToObject(origin, "packages", strings_to_json(&last->packages));
}

static bool add_recordings(cJSON *request, const Learning *learning, Error *error) {
  cJSON *list = cJSON_AddArrayToObject(request, "recordings");
  for (size_t i = 0; i < learning->shapes->list.count; i++) {
    const RecordedShape *sample = &learning->shapes->list.items[i];
    cJSON *entry = json_append_object(list);
    lend(entry, "name", json_member(sample->shape, "name"));
    lend(entry, "values", json_member(sample->shape, "values"));
    json_add_integer(entry, "wanted_steps", sample->steps);
    cJSON_AddBoolToObject(entry, "is_check", sample->is_check);
    if (!events_describe(sample->source, &learning->settings, entry, error)) return false;
  }
  return true;
}

/* Gives each of the draft's runs its comparison. */
static bool compare_runs(Learning *learning, Error *error) {
  Text text = {0};
  text_add(&text, json_string(learning->draft, "text"));
  Source learned = {.scenario = scenario_new("the learned scenario", &text, false)};
  const RecordedShape *sample = learning->shapes->list.items;
  cJSON *run = json_member(learning->draft, "runs")->child;
  for (; run; run = run->next, sample++) {
    cJSON *comparison = record_compare(sample->source, &learned, run, &learning->settings, error);
    if (!cJSON_AddItemToObject(run, "comparison", comparison)) break;
  }
  scenario_delete(learned.scenario);
  return !run;
}

static bool learn(Learning *learning, int attempt, Error *error) {
  cJSON *request = cJSON_CreateObject();
  lend(request, "dimensions", json_member(learning->plan, "dimensions"));
  lend(request, "defaults", json_member(learning->plan, "defaults"));
  lend(request, "origin", learning->origin);
  json_add_integer(request, "attempt", attempt);
  if (!add_recordings(request, learning, error)) {
    cJSON_Delete(request);
    return false;
  }
  cJSON_Delete(learning->draft);
  learning->draft = call(learning, "learn", request, error);
  return learning->draft && compare_runs(learning, error);
}

static cJSON *ask_about_draft(const Learning *learning, const char *function, Error *error) {
  cJSON *request = cJSON_CreateObject();
  lend(request, "draft", learning->draft);
  lend(request, "origin", learning->origin);
  json_add_string(request, "path", arguments_value(learning->arguments, "scenario"));
  return call(learning, function, request, error);
}

/* A check that fails has shown something new. It is learned from, and a spare shape is the check.
 */
static bool learn_again_if_needed(Learning *learning, Error *error) {
  cJSON *answer = ask_about_draft(learning, "holds", error);
  bool is_answered = answer != NULL, holds = cJSON_IsTrue(answer);
  cJSON_Delete(answer);
  if (!is_answered || holds) return holds;
  RecordedShapes *shapes = learning->shapes;
  size_t before = shapes->list.count;
  if (!record_role(learning, "spare", error)) return false;
  if (shapes->list.count == before && before > 1) return true;
  for (size_t i = 0; i < before; i++) shapes->list.items[i].is_check = false;
  return learn(learning, 2, error);
}

static bool finish(const Learning *learning, Output *output, Error *error) {
  cJSON *answer = ask_about_draft(learning, "finish", error);
  if (answer) fputs(json_string(answer, "text"), output->stream);
  bool is_written = answer && output_commit(output, error);
  Text text = {0};
  if (is_written && arguments_has(learning->arguments, "json"))
    json_write(&text, json_member(answer, "json"), true);
  else if (is_written)
    page_write(&text, json_member(answer, "page"));
  text_print(&text);
  cJSON_Delete(answer);
  return is_written;
}

static bool record_and_learn(Learning *learning, Output *output, Error *error) {
  if (!record_role(learning, "learn", error) || !record_role(learning, "check", error))
    return false;
  describe_origin(learning);
  return learn(learning, 1, error) && learn_again_if_needed(learning, error) &&
         finish(learning, output, error);
}

Status record_scenario(RecordedShapes *shapes, Error *error) {
  const Arguments *arguments = shapes->job->arguments;
  const char *path = arguments_value(arguments, "scenario");
  Learning learning = {shapes, arguments, .settings = shapes->job->settings};
  /* The limits are for scripts that may not end. The learner's needs follow from the recordings. */
  if (!learning.settings.seconds) learning.settings.seconds = 3600;
  if (!learning.settings.memory) learning.settings.memory = 16 * GIB;
  shapes->folder = arguments_value(arguments, "recordings");
  Output output = {0};
  bool is_learned =
      (ends_with(path, ".lua") || FAIL(error, "--scenario %s: the name must end in .lua", path)) &&
      (shapes->recorded.settings.steps >= FEWEST_STEPS ||
       FAIL(error, "with --scenario, --steps takes a number from %d on", FEWEST_STEPS)) &&
      make_plan(&learning, error) && output_open(&output, path, error) &&
      record_and_learn(&learning, &output, error);
  output_discard(&output);
  recorded_shapes_free(shapes);
  cJSON_Delete(learning.plan);
  cJSON_Delete(learning.origin);
  cJSON_Delete(learning.draft);
  free(learning.options.items);
  return is_learned ? STATUS_DONE : STATUS_BAD_INPUT;
}
