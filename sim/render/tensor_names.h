/* Says what a tensor is, in the words of the people who train models. A rule applies only where the
 * op and its place leave no doubt, so most tensors have no name. */
#ifndef RENDER_TENSOR_NAMES_H
#define RENDER_TENSOR_NAMES_H

#include "engine/tape.h"

typedef enum { TENSOR_OTHER, TENSOR_LOGITS, TENSOR_ATTENTION } TensorKind;

typedef struct {
  const char *text; /* as in "the fp32 copy of the logits", or "" */
  TensorKind kind;
} TensorName;

/* `size` is that of one tensor, or the mean of several. */
TensorName tensor_name(const Sites *sites, uint32_t site, Category category, int64_t size);

#endif
