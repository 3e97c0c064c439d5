/* Splits a command line that is still being typed, as a shell would. Nothing in it is expanded. */
#ifndef COMMANDS_COMPLETION_SHELL_WORDS_H
#define COMMANDS_COMPLETION_SHELL_WORDS_H

#include "base/string_list.h"

/* The last word is the one at the end of the line. It may be empty, or lack its closing quote. */
Strings shell_words_split(const char *line);

#endif
