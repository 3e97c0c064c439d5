/* A result as one screen of text. */
#ifndef RENDER_TEXT_SUMMARY_H
#define RENDER_TEXT_SUMMARY_H

#include "engine/result.h"

/* The paragraph under the verdict of a run that didn't die. */
void summary_add_peaks(Text *text, const Result *result);
void summary_write(Text *text, const Result *result);
/* The same, with this rank's table in place of that of the rank that failed or reserved most, and
 * after an OOM with the command to run next. */
void summary_write_for_rank(Text *text, const Result *result, const RankResult *rank);

#endif
