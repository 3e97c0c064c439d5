/* Holds a replay against what was recorded: each block's address and size, each OOM's message, and
 * the counters at each mark. */
#ifndef SOURCE_AGREEMENT_H
#define SOURCE_AGREEMENT_H

#include "formats/recording.h"

enum { MOST_MISMATCHES_SHOWN = 5 };

/* Starts as {recording}. */
typedef struct {
  const Recording *recording;
  size_t requests, marks; /* passed so far */
  int64_t checked, messages, mismatches;
  Text first_mismatches; /* one a line */
} Agreement;

Observer agreement_observer(Agreement *agreement);

#endif
