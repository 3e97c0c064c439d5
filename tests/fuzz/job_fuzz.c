/* The readers that are written in Lua: launch commands, job files, ds_configs and models' configs.
 * The first line is the command's words, and the rest is the job file. The job is built but not
 * played. A refusal must be a sentence for the user, and not one of Lua's own errors.
 *
 * libFuzzer sees no coverage inside Lua, so the seeds and job.dict have to bring the keys. */
#include <string.h>

#include "fuzz.h"
#include "script/script.h"

static cJSON *split_words(char *line) {
  cJSON *words = cJSON_CreateArray();
  for (char *word = strtok(line, " "); word; word = strtok(NULL, " "))
    cJSON_AddItemToArray(words, cJSON_CreateString(word));
  return words;
}

/* Lua names a line. A refusal may also put a colon after a user's word that ends in ".lua". */
static bool has_place_in_lua(const char *text) {
  static const char ENDING[] = ".lua:";
  while ((text = strstr(text, ENDING))) {
    text += strlen(ENDING);
    if (*text >= '0' && *text <= '9') return true;
  }
  return false;
}

static bool has_error_of_lua(const char *text) {
  return has_place_in_lua(text) || strstr(text, "attempt to ") || strstr(text, "bad argument #");
}

static void build_job(char *command, const char *file) {
  Text content = {0};
  text_add(&content, file);
  Scenario *scenario = scenario_new("job.yaml", &content, false);
  scenario->is_job_file = true;
  cJSON *words = split_words(command);
  RunSettings settings = {
      .engine = {.last_step = 1}, .seconds = 2, .memory = 1 << 28, .steps_to_list = 1};
  Error error = {0};
  Result *result = script_run(scenario, words, &settings, &error);
  if (has_error_of_lua(error.message)) fprintf(stderr, "%s\n", error.message);
  REQUIRE(result || (error.message[0] && !has_error_of_lua(error.message)));
  result_delete(result);
  cJSON_Delete(words);
  scenario_delete(scenario);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Text text = fuzz_text(data, size);
  char *line_end = strchr(text.data, '\n');
  /* A refusal quotes the input, so those words can't be told from Lua's there. */
  if (line_end && !has_error_of_lua(text.data)) {
    *line_end = '\0';
    build_job(text.data, line_end + 1);
  }
  text_free(&text);
  return 0;
}
