/* Every command, in the order of --help. */
#ifndef COMMANDS_TABLE_H
#define COMMANDS_TABLE_H

#include "commands/command.h"

/* Ended by NULL. */
extern const Command *const COMMANDS[];
/* The flag that every command takes. */
extern const Flag HELP_FLAG;

const Command *command_find(const char *name, Error *error);

#endif
