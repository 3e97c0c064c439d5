/* Finds the command, answers --help and --version, and prints errors. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "commands/command.h"
#include "commands/job/job.h"
#include "commands/job/output_paths.h"

#define VERSION "1.1.0"

extern const Command RUN_COMMAND;
extern const Command RECORD_COMMAND;
extern const Command REPLAY_COMMAND;
extern const Command EXPLAIN_COMMAND;
extern const Command FIT_COMMAND;
extern const Command SWEEP_COMMAND;
extern const Command ADVISE_COMMAND;
extern const Command COMPARE_COMMAND;
extern const Command SHRINK_COMMAND;
extern const Command CHECK_COMMAND;
extern const Command LEARN_COMMAND;

static const Command *const COMMANDS[] = {
    &RUN_COMMAND, /* run.c */
    &RECORD_COMMAND,
    &REPLAY_COMMAND,  /* replay.c */
    &EXPLAIN_COMMAND, /* explain.c */
    &FIT_COMMAND,     /* fit.c */
    &SWEEP_COMMAND,   /* sweep.c */
    &ADVISE_COMMAND,  /* advise.c */
    &COMPARE_COMMAND, /* compare.c */
    &SHRINK_COMMAND,  /* shrink.c */
    &CHECK_COMMAND,   /* check.c */
    &LEARN_COMMAND,   /* learn.c */
    NULL,
};

static const Flag HELP_FLAG = {"help", NULL, "print this help"};

static void print_overview(FILE *stream) {
  fputs("oomsim simulates GPU memory in PyTorch training, without a GPU.\n\n"
        "Usage: oomsim COMMAND [ARGUMENT...]\n\n",
        stream);
  for (const Command *const *command = COMMANDS; *command; command++)
    fprintf(stream, "  %-9s%s\n", (*command)->name, (*command)->summary);
  fputs("\n'oomsim COMMAND --help' gives a command's options and examples.\n"
        "Exit status: 0 fits or done, 1 out of memory or a failed check, 2 bad input.\n",
        stream);
}

static Status print_help(const Command *command, Arguments *arguments, Error *error) {
  Text text = {0};
  text_printf(&text, "Usage: oomsim %s %s\n\noomsim %s %s.\n\nOptions:\n", command->name,
              command->operands, command->name, command->summary);
  for (const Flag *const *table = command->flags; *table; table++)
    for (const Flag *flag = *table; flag->name; flag++) flag_add_help(&text, flag);
  flag_add_help(&text, &HELP_FLAG);
  bool described = command->takes_scenario
                       ? job_add_help(&text, arguments, error)
                       : !command->takes_command || job_add_device_help(&text, error);
  text_printf(&text, "\nExamples:\n%s", command->examples);
  if (described) fputs(text.data, stdout);
  text_free(&text);
  return described ? STATUS_DONE : STATUS_BAD_INPUT;
}

static bool is_help(const char *word) {
  return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static const Command *find_command(const char *name, Error *error) {
  const char *names[COUNT_OF(COMMANDS)] = {0};
  size_t count = 0;
  for (; COMMANDS[count]; count++) {
    if (strcmp(COMMANDS[count]->name, name) == 0) return COMMANDS[count];
    names[count] = COMMANDS[count]->name;
  }
  const char *nearest = nearest_word(name, names, count);
  if (nearest)
    error_format(error, "unknown command '%s'; did you mean '%s'?", name, nearest);
  else
    error_format(error, "unknown command '%s'; 'oomsim --help' lists them", name);
  return NULL;
}

static Status run_command(int count, char **words, bool help, Error *error) {
  const Command *command = find_command(words[0], error);
  if (!command) return STATUS_BAD_INPUT;
  for (int i = 1; i < count && strcmp(words[i], "--") != 0; i++) help |= is_help(words[i]);
  Arguments arguments;
  Status status = STATUS_BAD_INPUT;
  if (arguments_parse(&arguments, count, words, command->flags, error) &&
      (command->takes_command || !arguments.command.count ||
       FAIL(error, "%s takes no command after '--'; record and fit do", command->name)) &&
      output_paths_claim(&arguments, error))
    status = help ? print_help(command, &arguments, error) : command->run(&arguments, error);
  arguments_free(&arguments);
  return status;
}

static Status dispatch(int count, char **words, Error *error) {
  bool help = is_help(words[0]) || strcmp(words[0], "help") == 0;
  if (help && count > 1) return run_command(count - 1, words + 1, true, error);
  if (help)
    print_overview(stdout);
  else if (strcmp(words[0], "--version") == 0)
    puts("oomsim " VERSION);
  else
    return run_command(count, words, false, error);
  return STATUS_DONE;
}

/* An error may quote a user's file, which must not steer the terminal. */
static void print_error(const Error *error) {
  Text message = {0};
  text_add_printable_but(&message, error->message, "\n\t");
  fprintf(stderr, "oomsim: %s\n", text_string(&message));
  text_free(&message);
}

int main(int count, char **words) {
  if (count < 2) {
    print_overview(stderr);
    return STATUS_BAD_INPUT;
  }
  Error error = {0};
  Status status = dispatch(count - 1, words + 1, &error);
  if (status != STATUS_BAD_INPUT && (fflush(stdout) != 0 || ferror(stdout))) {
    error_format(&error, "can't write to standard output: %s", strerror(errno));
    status = STATUS_BAD_INPUT;
  }
  if (status == STATUS_BAD_INPUT) print_error(&error);
  return (int)status;
}
