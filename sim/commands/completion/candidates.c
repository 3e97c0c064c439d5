/* Gathers the tables that C has, and opens the line's scenario. init.lua chooses from them. */
#include "commands/completion/candidates.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/embedded.h"
#include "base/size.h"
#include "commands/completion/shell_words.h"
#include "commands/learn/lessons.h"
#include "commands/table.h"
#include "record/workspaces.h"
#include "script/source.h"

/* A scenario is loaded for its options at the press of a key, so it gets little time or memory. */
static const RunSettings SETTINGS = {.seconds = 1, .memory = 128 * MIB, .is_quiet = true};
#define LARGEST_SCENARIO (4 * MIB)

static void add_flag(cJSON *flags, const Flag *flag) {
  cJSON *item = json_append_object(flags);
  json_add_string(item, "name", flag->name);
  json_add_string(item, "help", flag->help);
  if (flag->value) json_add_string(item, "value", flag->value);
}

static void add_command(cJSON *commands, const Command *command) {
  cJSON *item = json_append_object(commands), *flags = cJSON_AddArrayToObject(item, "flags");
  json_add_string(item, "name", command->name);
  json_add_string(item, "summary", command->summary);
  json_add_string(item, "operands", command->operands);
  cJSON_AddBoolToObject(item, "takes_command", command->takes_command);
  for (const Flag *const *table = command->flags; *table; table++)
    for (const Flag *flag = *table; flag->name; flag++) add_flag(flags, flag);
  add_flag(flags, &HELP_FLAG);
}

static cJSON *request_with_tables(void) {
  cJSON *request = cJSON_CreateObject(), *commands = cJSON_AddArrayToObject(request, "commands");
  cJSON *built_in = cJSON_AddArrayToObject(request, "built_in_files");
  cJSON *workspaces = cJSON_AddArrayToObject(request, "workspaces");
  for (const Command *const *command = COMMANDS; *command; command++)
    add_command(commands, *command);
  for (const EmbeddedFile *file = embedded_files; file->path; file++)
    cJSON_AddItemToArray(built_in, cJSON_CreateString(file->path));
  for (int i = 0; i < WORKSPACE_COUNT; i++)
    cJSON_AddItemToArray(workspaces, cJSON_CreateString(workspace_name(i)));
  return request;
}

/* A pipe would be emptied, and a recording takes long to read, though all have the same options. */
static bool is_quick_to_open(const char *name) {
  struct stat status;
  if (strcmp(name, "-") == 0 || ends_with(name, ".gz")) return false;
  if (stat(name, &status) != 0 || S_ISDIR(status.st_mode)) return true; /* it may be built in */
  return S_ISREG(status.st_mode) && status.st_size <= LARGEST_SCENARIO;
}

static Source *open_operand(const Command *command, const char *operand) {
  Error ignored;
  Text name = {0};
  const char *home = getenv("HOME");
  if (home && starts_with(operand, "~/"))
    text_printf(&name, "%s%s", home, operand + 1);
  else if (!strstr(command->operands, "LESSON") || !lessons_resolve(&name, operand, &ignored))
    text_add(&name, operand);
  Source *source =
      is_quick_to_open(text_string(&name)) ? source_open(text_string(&name), &ignored) : NULL;
  text_free(&name);
  return source;
}

/* Adds the operands that come before the last word, and opens the first if it has options. */
static Source *read_operands(cJSON *request, const Strings *words) {
  Error ignored;
  cJSON *operands = cJSON_AddArrayToObject(request, "operands");
  const Command *command = words->count > 2 ? command_find(words->items[1], &ignored) : NULL;
  if (!command) return NULL;
  Arguments arguments; /* the line is unfinished, so whatever could be read of it counts */
  arguments_parse(&arguments, (int)words->count - 2, words->items + 1, command->flags, &ignored);
  const char *first = arguments_take_operand(&arguments);
  for (const char *word = first; word; word = arguments_take_operand(&arguments))
    cJSON_AddItemToArray(operands, cJSON_CreateString(word));
  arguments_free(&arguments);
  return first && strstr(command->operands, "--option") ? open_operand(command, first) : NULL;
}

static cJSON *ask(cJSON *request, Scenario *scenario) {
  Error ignored;
  const char *function = scenario ? "for_scenario" : "for_device";
  return script_call("commands.completion", function, scenario, request, &SETTINGS, &ignored);
}

void candidates_write(Text *text, const char *line) {
  Strings words = shell_words_split(line);
  cJSON *request = request_with_tables();
  cJSON_AddItemToObject(request, "words", strings_to_json(&words));
  Source *source = read_operands(request, &words);
  cJSON *answer = source && source->scenario ? ask(request, source->scenario) : NULL;
  if (!answer) answer = ask(request, NULL);
  const char *lines = json_string(answer, "text");
  text_add_printable_but(text, lines ? lines : "", "\t\n");
  cJSON_Delete(answer);
  cJSON_Delete(request);
  source_close(source);
  strings_free(&words);
}
