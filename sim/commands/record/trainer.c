#include "commands/record/trainer.h"

#include "commands/record/python.h"

const Flag TRAINER_FLAGS[] = {
    {"python", "PATH",
     "the Python that runs `record trainer` (default: python3, from the environment that oomsim is "
     "installed in if that has PyTorch)"},
    {0},
};

static void add_word(cJSON *words, const char *name, const char *value) {
  cJSON_AddItemToArray(words, cJSON_CreateString(name));
  cJSON_AddItemToArray(words, cJSON_CreateString(value));
}

/* --steps and --world are flags of `record`, but here the job itself has to know them. */
static cJSON *request_for(const Job *job, const RecordSettings *settings) {
  const char *steps = arguments_value(job->arguments, "steps");
  const char *world = arguments_value(job->arguments, "world");
  cJSON *request = cJSON_CreateObject();
  cJSON *words = json_array_of_strings(job->options.items + 1, job->options.count - 1);
  if (settings->steps) add_word(words, "--steps", steps ? steps : "3");
  if (world) add_word(words, "--world", world);
  cJSON_AddItemToObject(request, "words", words);
  json_add_integer(request, "rank", settings->rank);
  return request;
}

static cJSON *describe_job(const Job *job, const RecordSettings *settings, Error *error) {
  Source *source = source_open(job->options.items[0], error);
  if (!source) return NULL;
  cJSON *request = request_for(job, settings), *answer = NULL;
  if (source->scenario)
    answer = script_call("commands.record.trainer", "job", source->scenario, request,
                         &job->settings, error);
  else
    error_format(error, "%s is a recording already; 'oomsim replay' plays it", source->name);
  cJSON_Delete(request);
  source_close(source);
  return answer;
}

bool trainer_command_make(TrainerCommand *command, const Job *job, RecordJob *recorded,
                          Error *error) {
  RecordSettings *settings = &recorded->settings;
  if (!(command->answer = describe_job(job, settings, error))) return false;
  command->job = cJSON_PrintUnformatted(json_member(command->answer, "job"));
  settings->trainer_job = command->job;
  const char *python = arguments_value(job->arguments, "python");
  command->python = python_default();
  const char *words[] = {python ? python : command->python, "-m", "oomsim_record.trainer", NULL};
  for (size_t i = 0; i < COUNT_OF(words); i++) ARRAY_PUSH(command->command, words[i]);
  const cJSON *word;
  cJSON_ArrayForEach(word, json_member(command->answer, "words"))
      ARRAY_PUSH(command->options, word->valuestring);
  json_integer(json_member(command->answer, "world"), &settings->world);
  if (settings->world == 1) settings->world = 0;
  settings->command = command->command.items;
  settings->steps = 0; /* the script ends by itself, after any evaluation */
  settings->no_weights = true;
  recorded->options = command->options;
  return true;
}

void trainer_command_free(TrainerCommand *command) {
  free(command->job);
  free(command->python);
  cJSON_Delete(command->answer);
  free(command->command.items);
  free(command->options.items);
}
