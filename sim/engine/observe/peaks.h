/* The peaks of each step, for the ranks that are worth a picture of their own. */
#ifndef ENGINE_OBSERVE_PEAKS_H
#define ENGINE_OBSERVE_PEAKS_H

#include "engine/result.h"

typedef ARRAY(int) Ranks;

/* Up to `most` ranks that differ: `first`, then those that failed, caught an OOM, were refused
 * memory or reserved most. */
Ranks peaks_choose_ranks(const Result *result, int first, size_t most);
/* The highest peaks among all ranks that differ from these. Free its spans. */
History peaks_of_others(const Result *result, const Ranks *ranks, int *count);

/* The card's capacity is drawn, unless the job uses so little of it that the curves would be flat.
 */
static inline bool ceiling_is_in_view(const Result *result, int64_t most_reserved) {
  return result->oom || most_reserved * 3 >= result->config.capacity;
}

#endif
