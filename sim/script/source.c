#include "script/source.h"

#include <string.h>
#include <sys/stat.h>

#include "base/embedded.h"
#include "base/size.h"
#include "formats/gzip.h"
#include "formats/input.h"
#include "formats/snapshot.h"
#include "formats/trace.h"
#include "formats/yaml.h"

#define LARGEST_TRACE (8 * GIB)

static const char SCENARIO_FOLDER[] = "scenarios/", SCENARIO_SUFFIX[] = ".lua";

static const EmbeddedFile *find_built_in(const char *name) {
  Text path = {0};
  text_printf(&path, "%s%s%s", starts_with(name, SCENARIO_FOLDER) ? "" : SCENARIO_FOLDER, name,
              ends_with(name, SCENARIO_SUFFIX) ? "" : SCENARIO_SUFFIX);
  const EmbeddedFile *file = embedded_find(path.data);
  text_free(&path);
  return file;
}

static bool fail_not_found(const char *name, Error *error) {
  ARRAY(char *) names = {0};
  for (const EmbeddedFile *file = embedded_files; file->path; file++) {
    if (!starts_with(file->path, SCENARIO_FOLDER) || !ends_with(file->path, SCENARIO_SUFFIX))
      continue;
    char *short_name = memory_copy_string(file->path + strlen(SCENARIO_FOLDER));
    short_name[strlen(short_name) - strlen(SCENARIO_SUFFIX)] = '\0';
    ARRAY_PUSH(names, short_name);
  }
  const char *nearest = nearest_word(name, (const char *const *)names.items, names.count);
  error_format(error, "%s: there is no such file or built-in scenario%s%s%s", name,
               nearest ? "; did you mean '" : "", nearest ? nearest : "", nearest ? "'?" : "");
  for (size_t i = 0; i < names.count; i++) free(names.items[i]);
  free(names.items);
  return false;
}

/* No Lua chunk starts with a brace, and every trace does. */
static bool is_trace(const char *name, const Text *content) {
  const char *text = text_string(content);
  return text[strspn(text, " \t\r\n")] == '{' || ends_with(name, ".jsonl") ||
         ends_with(name, ".gz");
}

/* No text starts as a pickle does. */
static bool is_pickle(const Text *content) {
  return (uint8_t)*text_string(content) == PICKLE_FIRST_BYTE;
}

static bool parse_content(Source *source, Text *content, Error *error) {
  if (!gzip_unpack(content, LARGEST_TRACE, error)) return false;
  if (is_pickle(content))
    return (source->recording = snapshot_read((PickleSource){content, NULL}, error)) != NULL;
  if (starts_with(text_string(content), "\x1bLua"))
    return FAIL(error, "it is Lua bytecode, and only source is loaded");
  if (!input_decode(content, LARGEST_TRACE, error)) return false;
  if (!content->size) return FAIL(error, "it is empty");
  if (snapshot_is_json(content))
    return (source->recording = snapshot_read_json(content, error)) != NULL;
  bool is_job_file = yaml_is_job_file(source->name, content);
  if (!is_job_file && is_trace(source->name, content))
    return (source->recording = trace_parse(content, error)) != NULL;
  if (ends_with(source->name, ".pickle") || ends_with(source->name, ".pkl"))
    return FAIL(error, "byte 0: it isn't a pickle of protocol 2 to 5");
  source->scenario = scenario_new(source->name, content, false);
  source->scenario->is_job_file = is_job_file;
  return true;
}

/* A snapshot can be too large to hold, so it is read as it comes. */
static bool read_stream(Source *source, FILE *stream, Error *error) {
  if (ungetc(getc(stream), stream) == PICKLE_FIRST_BYTE)
    return (source->recording = snapshot_read((PickleSource){NULL, stream}, error)) != NULL;
  Text content = {0};
  bool read = input_read_stream(stream, LARGEST_TRACE, &content, error) &&
              parse_content(source, &content, error);
  text_free(&content);
  return read;
}

static bool read_file(Source *source, const char *path, Error *error) {
  FILE *stream = input_open(path, error);
  if (!stream) return false;
  bool read = read_stream(source, stream, error);
  input_close(stream);
  return read || FAIL_WITHIN(error, "%s: ", source->name);
}

/* A folder called "train", as data sets have, doesn't hide the built-in of that name. */
static bool read_named(Source *source, const char *name, Error *error) {
  struct stat status;
  bool exists = strcmp(name, "-") == 0 || stat(name, &status) == 0;
  const EmbeddedFile *file = find_built_in(name);
  if (exists && (!file || ends_with(name, SCENARIO_SUFFIX))) return read_file(source, name, error);
  if (!file) return fail_not_found(name, error);
  Text text = {0};
  text_append(&text, file->data, file->size);
  source->scenario = scenario_new(file->path, &text, true);
  return true;
}

Source *source_open(const char *name, Error *error) {
  Source *source = memory_zeroed(1, sizeof *source);
  source->name = memory_copy_string(input_name(name));
  if (read_named(source, name, error)) return source;
  source_close(source);
  return NULL;
}

void source_close(Source *source) {
  if (!source) return;
  if (source->command.close) source->command.close(&source->command);
  scenario_delete(source->scenario);
  recording_delete(source->recording);
  free(source->name);
  free(source);
}

/* Options have one parser, in Lua, whatever the source. */
static cJSON *ask_about_recording(const Source *source, const char *function, cJSON *words,
                                  const RunSettings *settings, Error *error) {
  cJSON *request = cJSON_CreateObject();
  cJSON_AddItemToObject(request, "recorded", named_scalars_to_json(&source->recording->options));
  cJSON_AddItemToObject(request, "notes", strings_to_json(&source->recording->notes));
  json_add_integer(request, "ranks",
                   GREATER(GREATER(source->recording->ranks, source->recording->world), 1));
  cJSON_AddBoolToObject(request, "is_checked", source->recording->had_no_limit);
  if (words) cJSON_AddItemToObject(request, "words", cJSON_Duplicate(words, true));
  cJSON *answer = script_call("recording", function, NULL, request, settings, error);
  cJSON_Delete(request);
  return answer;
}

bool source_describe(Source *source, const RunSettings *settings, Description *description,
                     Error *error) {
  cJSON *table = source->recording
                     ? ask_about_recording(source, "describe", NULL, settings, error)
                     : script_call("scenario", "describe", source->scenario, NULL, settings, error);
  *description = (Description){.about = json_copy_string(table, "about")};
  if (!table) return false;
  const cJSON *option;
  cJSON_ArrayForEach(option, json_member(table, "options")) {
    ARRAY_PUSH(description->options,
               (OptionHelp){json_copy_string(option, "name"), json_copy_string(option, "help"),
                            json_copy_string(option, "value")});
  }
  cJSON_Delete(table);
  return true;
}

void description_free(Description *description) {
  for (size_t i = 0; i < description->options.count; i++) {
    const OptionHelp *option = &description->options.items[i];
    free(option->name);
    free(option->help);
    free(option->value);
  }
  free(description->options.items);
  free(description->about);
}

static Result *replay(const Source *source, cJSON *words, const RunSettings *settings,
                      Error *error) {
  AllocatorConfig config;
  cJSON *about = ask_about_recording(source, "about", words, settings, error);
  if (!about || !script_read_config(about, &config, error)) {
    cJSON_Delete(about);
    return NULL;
  }
  AllocatorConfig played =
      settings->as_seen ? recording_config_as_seen(source->recording, &config) : config;
  Result *result = recording_play(source->recording, &played, &settings->engine);
  result->config = config;
  result->about = about_from_json(about);
  cJSON_Delete(about);
  if (source->recording->driver) snapshot_add_notes(source->recording, result);
  return result;
}

Result *source_run(Source *source, const char *const *words, size_t count,
                   const RunSettings *settings, Error *error) {
  if (source->command.run)
    return source->command.run(&source->command, words, count, settings, error);
  cJSON *list = json_array_of_strings(words, count);
  Result *result = source->recording ? replay(source, list, settings, error)
                                     : script_run(source->scenario, list, settings, error);
  cJSON_Delete(list);
  return result;
}
