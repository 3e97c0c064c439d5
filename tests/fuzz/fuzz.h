/* What the libFuzzer targets share. A target is NAME_fuzz.c, with seeds in seeds/NAME/ and,
 * if it likes, a dictionary NAME.dict. */
#ifndef FUZZ_FUZZ_H
#define FUZZ_FUZZ_H

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A claim that must hold for every input. */
#define REQUIRE(claim)                                                                             \
  ((claim) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #claim), abort()))

/* The input as a Text with no spare capacity, so that ASan sees a read past its NUL. */
static inline Text fuzz_text(const uint8_t *data, size_t size) {
  Text text = {calloc(size + 1, 1), size, size + 1};
  REQUIRE(text.data);
  for (size_t i = 0; i < size; i++) text.data[i] = (char)data[i];
  return text;
}

#endif
