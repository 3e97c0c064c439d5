/* What may come next on a command line, in the form that script.bash and script.zsh read:
 *
 *   line 1  "files" or "folders" if the shell should offer those too, or else "none"
 *   line 2  the start of the last word that stays as it is, such as "--gpu="
 *   line 3  the rest of that word, with which every candidate starts
 *   then    a line for each candidate: the word, a tab and its description
 *
 * A candidate that ends in '=', ':' or '/' isn't a whole word, so no space should follow it. */
#ifndef COMMANDS_COMPLETION_CANDIDATES_H
#define COMMANDS_COMPLETION_CANDIDATES_H

#include "base/text.h"

/* `line` runs from the program's name to the cursor. No line is an error. */
void candidates_write(Text *text, const char *line);

#endif
