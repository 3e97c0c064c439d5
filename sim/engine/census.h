/* Sums up what lives in a rank group, and what strands its free memory. */
#ifndef ENGINE_CENSUS_H
#define ENGINE_CENSUS_H

#include "engine/rank_group.h"

/* Adds up blocks by site and category. Starts as {0}. */
typedef struct {
  Holdings holdings;
  Map by_key;
} HoldingSums;

void holding_sums_add(HoldingSums *sums, uint32_t site, Category category, int64_t bytes);
Holdings holding_sums_finish(HoldingSums *sums);

/* Leaves the step, the event and the phase to the caller. */
Census census_take(const RankGroup *group, const Moment *moment);
Stranded census_stranded(const RankGroup *group);
/* `live_blocks` are those alive at the start of the round. */
Growth census_growth(const RankGroup *group, const LiveBlocks *live_blocks);
Groups census_groups(const Sites *sites, const LiveBlocks *live_blocks);
/* A quick test at the end of a run, which a healthy one may pass too. */
bool census_suggests_growth(const RankGroup *group);

#endif
