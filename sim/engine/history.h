/* A rank's peaks from step to step, in bounded space. When the list is full, neighbours merge into
 * their maximum, so no peak is lost. */
#ifndef ENGINE_HISTORY_H
#define ENGINE_HISTORY_H

#include <stdint.h>

#include "base/memory.h"

enum { HISTORY_LENGTH = 1024 };

typedef struct {
  int64_t allocated, reserved;
} Peaks;

typedef ARRAY(Peaks) PeaksList;

/* Starts as {0}. Item i covers the steps from i * 2^doublings + 1. */
typedef struct {
  PeaksList spans;
  int doublings;
  int64_t steps;
} History;

static inline Peaks peaks_join(Peaks a, Peaks b) {
  return (Peaks){GREATER(a.allocated, b.allocated), GREATER(a.reserved, b.reserved)};
}

void history_add(History *history, Peaks step);
/* The same as adding each step of the cycle in turn, `times` over. */
void history_add_cycles(History *history, const PeaksList *cycle, int64_t times);

#endif
