/* Sizes in bytes, as people type and read them. */
#ifndef BASE_SIZE_H
#define BASE_SIZE_H

#include <stdint.h>

#include "base/error.h"

#define KIB ((int64_t)1 << 10)
#define MIB ((int64_t)1 << 20)
#define GIB ((int64_t)1 << 30)
/* 1 PiB: far beyond any GPU, exact as a JSON number, and safe to add up. */
#define LARGEST_SIZE ((int64_t)1 << 50)

/* Reads "1048576", "2500MiB", "23.69 GiB" or "16GB". KB, MB, GB and TB are powers of 1000. */
bool size_parse(const char *string, int64_t *bytes, Error *error);

typedef struct {
  char text[32];
} SizeText;

/* As in "1.52 GiB". Use it in place: printf("%s", size_text(bytes).text). */
SizeText size_text(int64_t bytes);

#endif
