/* Sums up what lives in a lane, and what strands its free memory. */
#ifndef ENGINE_CENSUS_H
#define ENGINE_CENSUS_H

#include "engine/lane.h"

/* Leaves the step, the event and the phase to the caller. */
Census census_take(const Lane *lane, const Moment *moment);
Stranded census_stranded(const Lane *lane);
/* `residents` are those alive at the start of the round. */
Growth census_growth(const Lane *lane, const Residents *residents);

#endif
