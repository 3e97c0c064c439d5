/* When something happened in a run, in PyTorch's words. */
#ifndef RENDER_PHASE_WORDS_H
#define RENDER_PHASE_WORDS_H

#include "base/text.h"

/* As in "at step 4, in the forward pass", or without a step "while moving the model to the GPU". A
 * scenario's own phase is given by its name. */
void phase_add_moment(Text *text, int64_t step, const char *phase);

#endif
