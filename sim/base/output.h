/* Output files that appear whole or not at all, even after Ctrl-C. */
#ifndef BASE_OUTPUT_H
#define BASE_OUTPUT_H

#include <stdio.h>

#include "base/error.h"
#include "base/text.h"

typedef struct {
  FILE *stream;
  char *path;
  char *draft; /* the file beside `path` that is being written; NULL for a device or a stream */
} Output;

/* Call these from the main thread only. Every opened output is committed or discarded. */
bool output_open(Output *output, const char *path, Error *error);
bool output_commit(Output *output, Error *error);
void output_discard(Output *output);

bool output_write_text(const char *path, const Text *text, Error *error);

#endif
