/* Tapes that the runs of one scenario share, so that a sweep over seeds or a search over allocator
 * settings builds each in Lua only once. All of it is safe on several threads. */
#ifndef SCRIPT_SHARED_TAPES_H
#define SCRIPT_SHARED_TAPES_H

#include "engine/tape.h"

typedef struct {
  Tape *tape;
  int64_t state; /* the fingerprint of the state that it leads to */
  char *notes;
} SharedTape;

typedef struct SharedTapes SharedTapes;

/* Each run numbers its sites in its own order. Starts as {sites}. */
typedef struct {
  Sites *sites;
  Map to_shared, from_shared;
} SiteNumbers;

SharedTapes *shared_tapes_new(void);
void shared_tapes_delete(SharedTapes *shared);
/* Counts a run. False for the first, which most often is the only one and needn't share. */
bool shared_tapes_join(SharedTapes *shared);

/* Keeps a copy, unless the store is full. */
void shared_tapes_put(SharedTapes *shared, const char *key, const SharedTape *entry,
                      SiteNumbers *numbers);
/* The entry stays as it is until the store is deleted. NULL when there is none. */
const SharedTape *shared_tapes_find(SharedTapes *shared, const char *key);
Tape *shared_tapes_copy(SharedTapes *shared, const SharedTape *entry, SiteNumbers *numbers);

#endif
