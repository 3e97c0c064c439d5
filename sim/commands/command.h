/* What a command is. Each has a file or a folder here, and a line in table.c. */
#ifndef COMMANDS_COMMAND_H
#define COMMANDS_COMMAND_H

#include "commands/job/arguments.h"

typedef enum {
  STATUS_DONE = 0,      /* fits, agrees or done */
  STATUS_FAILED = 1,    /* out of memory, or a check failed */
  STATUS_BAD_INPUT = 2, /* the Error says why */
} Status;

typedef struct {
  const char *name;
  const char *operands; /* as in "SCENARIO [--option value...]" */
  const char *summary;
  const char *examples; /* whole lines, each indented by two spaces */
  const Flag *const *flags;
  bool takes_scenario; /* then --help lists the scenario's options too */
  bool takes_command;  /* to record, after "--" */
  Status (*run)(Arguments *arguments, Error *error);
} Command;

#endif
