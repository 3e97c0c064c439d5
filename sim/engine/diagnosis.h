/* Says why a request failed. */
#ifndef ENGINE_DIAGNOSIS_H
#define ENGINE_DIAGNOSIS_H

#include "engine/lane.h"

typedef ARRAY(const Tape *) Tapes;

/* Call it right after the request has failed. `round` has all tapes of the round, those still to
 * come too, and `tape` is the one that holds the request. */
Failure *diagnose_failure(const Lane *lane, const Tapes *round, const Tape *tape,
                          const Event *request);

#endif
