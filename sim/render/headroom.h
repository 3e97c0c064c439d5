/* The one figure for the room that a run had left, which every command gives. */
#ifndef RENDER_HEADROOM_H
#define RENDER_HEADROOM_H

#include "engine/result.h"

/* A run with an OOM has none to give, and nor has a snapshot whose GPU isn't known. */
bool has_headroom(const Result *result);
/* The usable memory that was free, or that empty_cache() could have freed, at the tightest moment
 * of the tightest rank. So a full cache doesn't lessen it, and fragmentation does. */
int64_t headroom_of(const Result *result);
/* A sentence on what nvidia-smi shows, if the cache hides much of the headroom; or NULL. */
const char *headroom_remark(int64_t headroom, int64_t peak_reserved, int64_t usable);

#endif
