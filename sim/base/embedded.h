/* The files of models/, scenarios/ and plots/, built into the program so that it runs anywhere. */
#ifndef BASE_EMBEDDED_H
#define BASE_EMBEDDED_H

#include <stddef.h>

typedef struct {
  const char *path; /* from the project's root, as in "scenarios/train.lua" */
  const char *data; /* followed by a NUL. The files of models/ are compiled */
  size_t size;
} EmbeddedFile;

/* Sorted by path, and ended by an entry whose path is NULL. */
extern const EmbeddedFile embedded_files[];

const EmbeddedFile *embedded_find(const char *path);

#endif
