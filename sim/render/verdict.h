/* A result in words, for the terminal and for the HTML report. Nothing here ends in a newline. */
#ifndef RENDER_VERDICT_H
#define RENDER_VERDICT_H

#include "engine/result.h"

/* As in "optimizer state arriving late". */
const char *cause_label(Cause cause);
/* "Fits: ..." or "Out of memory at step 26, ...". */
void verdict_add_headline(Text *text, const Result *result);
/* The sentences on the peaks of a run that didn't die; nothing if the headline has them. */
void verdict_add_peaks(Text *text, const Result *result);
/* The sentences that say why a request failed. */
void verdict_add_reason(Text *text, const Result *result, const Failure *failure);
/* The sentences on the leak of a run that fits; nothing if it has none. */
void verdict_add_leak(Text *text, const Result *result);
/* As in "softmax in transformer.h.*.attn", with " at model.py:88" from a recording. */
void verdict_add_site(Text *text, const char *module, const char *op, const char *source);

#endif
