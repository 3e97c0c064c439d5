/* Reads the Python traceback above a message, as Python, IPython or rich prints it. */
#ifndef EXPLAIN_TRACEBACK_H
#define EXPLAIN_TRACEBACK_H

#include "explain/message.h"

/* Takes plain text: from the end of the message before up to the start of this one. */
Origin traceback_read(const char *start, const char *end);

#endif
