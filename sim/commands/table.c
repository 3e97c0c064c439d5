#include "commands/table.h"

#include <string.h>

extern const Command RUN_COMMAND, RECORD_COMMAND, REPLAY_COMMAND, EXPLAIN_COMMAND, FIT_COMMAND,
    SWEEP_COMMAND, ADVISE_COMMAND, COMPARE_COMMAND, SHRINK_COMMAND, CHECK_COMMAND, LEARN_COMMAND,
    COMPLETION_COMMAND;

const Command *const COMMANDS[] = {
    &RUN_COMMAND,
    &RECORD_COMMAND,
    &REPLAY_COMMAND,
    &EXPLAIN_COMMAND,
    &FIT_COMMAND,
    &SWEEP_COMMAND,
    &ADVISE_COMMAND,
    &COMPARE_COMMAND,
    &SHRINK_COMMAND,
    &CHECK_COMMAND,
    &LEARN_COMMAND,
    &COMPLETION_COMMAND,
    NULL,
};

const Flag HELP_FLAG = {"help", NULL, "print this help"};

const Command *command_find(const char *name, Error *error) {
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
    error_format(error, "unknown command '%s'; 'oomsim --help' lists the commands", name);
  return NULL;
}
