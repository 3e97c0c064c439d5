/* Finds the command, answers --help and --version, and prints errors. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "commands/job/job.h"
#include "commands/job/output_paths.h"
#include "commands/table.h"

#define VERSION "1.1.0"

static const char OVERVIEW[] =
    "oomsim simulates GPU memory in PyTorch training, without a GPU.\n\n"
    "Start from what you have:\n"
    "  a training config  oomsim run sft.yaml --lengths tokens.txt --gpu rtx4090\n"
    "  a training script  oomsim record --gpu rtx4090 -- python train.py\n"
    "  an OOM message     oomsim explain train.log\n"
    "  a memory snapshot  oomsim replay snapshot.pickle\n\n"
    "Usage: oomsim COMMAND [ARGUMENT...]\n\n"
    "Commands:\n";

static void print_overview(FILE *stream) {
  fputs(OVERVIEW, stream);
  for (const Command *const *command = COMMANDS; *command; command++)
    fprintf(stream, "  %-12s%s\n", (*command)->name, (*command)->summary);
  fputs("\n'oomsim COMMAND --help' gives a command's options and examples.\n"
        "The exit status is 0 if the job fits or the command succeeds, 1 if the job runs out of\n"
        "memory or a check fails, and 2 for bad input.\n",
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

static Status run_command(int count, char **words, bool help, Error *error) {
  const Command *command = command_find(words[0], error);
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
