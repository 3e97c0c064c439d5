#include "commands/job/job.h"

#include <string.h>

#include "base/parallel.h"
#include "base/progress.h"
#include "base/size.h"

const Flag JOB_FLAGS[] = {
    {"json", NULL, "print one JSON object and nothing else"},
    {"download", NULL,
     "download a model's config.json from the Hub, if it is neither built in nor cached"},
    {"threads", "N", "use this many threads (default: one for each core)"},
    {"long-way", NULL,
     "simulate every step in full, without reusing earlier work; it is slower and gives the same "
     "result"},
    {"time-limit", "SECONDS",
     "stop a Lua scenario that runs this long without finishing a step (default: stop it "
     "after 500 million operations, which is the same on every machine)"},
    {"memory-limit", "SIZE", "stop a Lua scenario that takes this much RAM (default: 1GiB)"},
    {0},
};

static void show_progress(void *context, const char *unit, int64_t done, int64_t total) {
  (void)context;
  progress_show(unit, done, total);
}

bool job_read_settings(const Arguments *arguments, RunSettings *settings, Error *error) {
  int64_t threads = (int64_t)parallel_cores();
  const char *memory = arguments_value(arguments, "memory-limit");
  *settings = (RunSettings){.engine.long_way = arguments_has(arguments, "long-way")};
  if (!arguments_integer(arguments, "threads", 1, 1024, &threads, error) ||
      !arguments_integer(arguments, "time-limit", 1, INT32_MAX, &settings->seconds, error))
    return false;
  settings->may_download = arguments_has(arguments, "download");
  settings->engine.threads = (size_t)threads;
  settings->engine.progress = show_progress;
  progress_start();
  if (memory && !size_parse(memory, &settings->memory, error))
    return FAIL_WITHIN(error, "--memory-limit: ");
  return !memory || settings->memory >= MIB ||
         FAIL(error, "--memory-limit: it must be at least 1MiB");
}

/* These flags came after the first release, so a scenario may have an option of such a name. */
static bool is_later_flag(const Arguments *arguments, const char *name) {
  if (!strcmp(name, "html") || !strcmp(name, "show-steps") || !strcmp(name, "show-rank"))
    return !strcmp(arguments->all.items[0], "advise");
  return !strcmp(name, "top") || !strcmp(name, "tree") || !strcmp(name, "group-by") ||
         !strcmp(name, "download");
}

static bool declares(const Description *description, const char *name) {
  for (size_t i = 0; i < description->options.count; i++)
    if (strcmp(description->options.items[i].name, name) == 0) return true;
  return false;
}

static bool leave_flags_to_scenario(Job *job, Arguments *arguments, Error *error) {
  bool has_later_flag = false;
  for (size_t i = 0; i < arguments->given.count; i++)
    has_later_flag |= is_later_flag(arguments, arguments->given.items[i].flag->name);
  if (!has_later_flag || !job->source->scenario) return true;
  Description description;
  bool described = source_describe(job->source, &job->settings, &description, error);
  for (size_t i = arguments->given.count; i-- > 0;) {
    const char *name = arguments->given.items[i].flag->name;
    if (is_later_flag(arguments, name) && declares(&description, name))
      arguments_give_back(arguments, i);
  }
  description_free(&description);
  return described;
}

bool job_open(Job *job, Arguments *arguments, Error *error) {
  *job = (Job){.arguments = arguments};
  const char *name = arguments_take_operand(arguments), *command = arguments->all.items[0];
  if (!name)
    return FAIL(error, "%s needs a scenario or a file first; 'oomsim %s --help' has examples",
                command, command);
  if (!job_read_settings(arguments, &job->settings, error) ||
      !(job->source = source_open(name, error)) || !leave_flags_to_scenario(job, arguments, error))
    return false;
  job->options = arguments->rest;
  ARRAY_DETACH(job->options);
  return true;
}

void job_close(Job *job) {
  source_close(job->source);
  free(job->options.items);
}

/* The source knows only its own options, so a misspelt flag of the command is recognised here. */
void job_suggest_flag(const Job *job, Error *error) {
  static const char UNKNOWN[] = "unknown option '--";
  if (!starts_with(error->message, UNKNOWN) || strstr(error->message, "did you mean")) return;
  char *name = memory_copy_string(error->message + strlen(UNKNOWN));
  name[strcspn(name, "'")] = '\0';
  Words names = {0};
  flags_list_names(job->arguments->tables, &names);
  const char *nearest = nearest_word(name, names.items, names.count);
  if (nearest) error_format(error, "%s%s'; did you mean '--%s'?", UNKNOWN, name, nearest);
  free(names.items);
  free(name);
}

Result *job_run(const Job *job, Error *error) {
  Result *result =
      source_run(job->source, job->options.items, job->options.count, &job->settings, error);
  progress_clear();
  if (!result) job_suggest_flag(job, error);
  return result;
}

bool job_observe(const Job *job, const Observer *observer, Error *error) {
  Job watched = *job;
  watched.settings.engine.observer = observer;
  watched.settings.engine.ends_unobserved = true;
  Result *result = job_run(&watched, error);
  bool ran = result != NULL;
  result_delete(result);
  return ran;
}

static void add_option_help(Text *text, const OptionHelp *option) {
  const char *name = option->name, *help = option->help;
  Text printable = {0}, lines = {0};
  text_add_printable(&printable, help ? help : "");
  flag_add_help(&lines, &(Flag){name ? name : "", option->value, text_string(&printable)});
  text_add_printable_but(text, lines.data, "\n");
  text_free(&printable);
  text_free(&lines);
}

static void add_description(Text *text, const char *name, const Description *description) {
  const char *about = description->about;
  text_add(text, "\nOptions of ");
  text_add_printable(text, name);
  text_add(text, about ? ". " : ":");
  text_add_printable(text, about ? about : "");
  text_add(text, "\n");
  for (size_t i = 0; i < description->options.count; i++)
    add_option_help(text, &description->options.items[i]);
}

bool job_add_help(Text *text, Arguments *arguments, Error *error) {
  if (!arguments->rest.count || arguments->rest.items[0][0] == '-') return true;
  Job job;
  Description description = {0};
  bool described = job_open(&job, arguments, error) &&
                   source_describe(job.source, &job.settings, &description, error);
  if (described) add_description(text, job.source->name, &description);
  description_free(&description);
  job_close(&job);
  return described;
}

bool job_add_device_help(Text *text, Error *error) {
  Source empty = {.recording = recording_new()};
  Description description = {0};
  bool described = source_describe(&empty, &(RunSettings){0}, &description, error);
  text_add(text, "\nOptions of the GPU:\n");
  for (size_t i = 0; i < description.options.count; i++)
    if (strcmp(description.options.items[i].name, "torch") != 0)
      add_option_help(text, &description.options.items[i]);
  description_free(&description);
  recording_delete(empty.recording);
  return described;
}
