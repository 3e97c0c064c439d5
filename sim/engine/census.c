#include "engine/census.h"

/* Fewer rounds in a row can leave more behind just because the batches got longer. */
enum { RISING_ROUNDS_OF_A_LEAK = 5 };

typedef struct {
  Group group;
  const char *family;
  int64_t first_born, first_round, last_round;
} Tally;

typedef struct {
  const Sites *sites;
  Map by_key;
  ARRAY(Tally) tallies;
} Tallies;

static Tally *tally_of(Tallies *all, const Occupant *occupant) {
  Site site = sites_get(all->sites, occupant->made.site);
  uint64_t key = hash_mix(hash_mix((uintptr_t)site.family) + (uintptr_t)site.op);
  key = hash_mix(key + (uintptr_t)site.source) + occupant->made.category;
  uint32_t index;
  if (!all->tallies.items || !map_get(&all->by_key, key, &index)) {
    index = (uint32_t)all->tallies.count;
    map_put(&all->by_key, key, index);
    Group group = {site.module, site.op, site.source, occupant->made.category,
                   .first_step = occupant->step};
    ARRAY_PUSH(all->tallies, (Tally){group, site.family, occupant->born, occupant->round, 0});
  }
  Tally *tally = &all->tallies.items[index];
  if (tally->group.module != site.module) tally->group.module = tally->family;
  return tally;
}

static Group *tally_add(Tallies *all, const LiveBlock *live) {
  const Occupant *occupant = &live->occupant;
  Tally *tally = tally_of(all, occupant);
  tally->first_born = LESSER(tally->first_born, occupant->born);
  tally->last_round = GREATER(tally->last_round, occupant->round);
  Group *group = &tally->group;
  group->bytes += live->size;
  group->count++;
  group->first_step = LESSER(group->first_step, occupant->step);
  group->last_step = GREATER(group->last_step, occupant->step);
  return group;
}

static int greatest_first(const void *a, const void *b) {
  const Tally *first = a, *second = b;
  int order = COMPARE(second->group.stranded, first->group.stranded);
  if (!order) order = COMPARE(second->group.bytes, first->group.bytes);
  return order ? order : COMPARE(first->first_born, second->first_born);
}

/* Also releases the tallies. */
static Groups take_greatest(Tallies *all) {
  ARRAY_SORT(all->tallies, greatest_first);
  Groups groups = {.count = LESSER(all->tallies.count, MOST_LISTED)};
  for (size_t i = 0; i < groups.count; i++) groups.items[i] = all->tallies.items[i].group;
  map_free(&all->by_key);
  free(all->tallies.items);
  return groups;
}

void holding_sums_add(HoldingSums *sums, uint32_t site, Category category, int64_t bytes) {
  uint64_t key = (uint64_t)site << 8 | category;
  uint32_t index = (uint32_t)sums->holdings.count;
  if (!sums->holdings.items || !map_get(&sums->by_key, key, &index)) {
    map_put(&sums->by_key, key, index);
    ARRAY_PUSH(sums->holdings, (Holding){site, category, 0, 0});
  }
  sums->holdings.items[index].bytes += bytes;
  sums->holdings.items[index].count++;
}

Holdings holding_sums_finish(HoldingSums *sums) {
  map_free(&sums->by_key);
  return sums->holdings;
}

static Holdings sum_by_site(const LiveBlocks *live_blocks) {
  HoldingSums sums = {0};
  for (size_t i = 0; i < live_blocks->count; i++) {
    const LiveBlock *live = &live_blocks->items[i];
    holding_sums_add(&sums, live->occupant.made.site, live->occupant.made.category, live->size);
  }
  return holding_sums_finish(&sums);
}

Census census_take(const RankGroup *group, const Moment *moment) {
  LiveBlocks live_blocks = rank_group_live_blocks(group, moment);
  Tallies tallies = {.sites = group->sites};
  Census census = {.phase = "", .holdings = sum_by_site(&live_blocks)};
  for (size_t i = 0; i < live_blocks.count; i++) {
    const LiveBlock *live = &live_blocks.items[i];
    census.allocated += live->size;
    census.by_category[live->occupant.made.category] += live->size;
    tally_add(&tallies, live);
  }
  census.largest = take_greatest(&tallies);
  free(live_blocks.items);
  return census;
}

/* Walks one segment, or one mapped run of an expandable segment, at a time. */
typedef struct {
  const RankGroup *group;
  Stranded stranded;
  Tallies pins;
  LiveBlock oldest;
  ARRAY(Hole) holes;
} Survey;

static void add_hole(Stranded *stranded, Hole hole) {
  size_t place = (size_t)LESSER(stranded->count, MOST_LISTED);
  for (; place > 0 && stranded->largest[place - 1].size < hole.size; place--)
    if (place < MOST_LISTED) stranded->largest[place] = stranded->largest[place - 1];
  if (place < MOST_LISTED) stranded->largest[place] = hole;
  stranded->bytes += hole.size;
  stranded->count++;
}

static void end_segment(Survey *survey) {
  if (survey->oldest.size && survey->holes.count) {
    Group *pin = tally_add(&survey->pins, &survey->oldest);
    for (size_t i = 0; i < survey->holes.count; i++) {
      pin->stranded += survey->holes.items[i].size;
      add_hole(&survey->stranded, survey->holes.items[i]);
    }
  }
  survey->oldest.size = 0;
  survey->holes.count = 0;
}

static void survey_block(void *context, const BlockView *block) {
  Survey *survey = context;
  if (block->state == BLOCK_FREE)
    ARRAY_PUSH(survey->holes, (Hole){block->size, block->stream, block->small});
  if (block->state == BLOCK_ALLOCATED) {
    const Occupant *occupant = rank_group_occupant(survey->group, block->id);
    if (!survey->oldest.size || occupant->born < survey->oldest.occupant.born)
      survey->oldest = (LiveBlock){*occupant, block->size};
  }
  if (block->last || block->state == BLOCK_UNMAPPED) end_segment(survey);
}

Stranded census_stranded(const RankGroup *group) {
  Survey survey = {.group = group, .pins = {.sites = group->sites}};
  allocator_walk(group->allocator, survey_block, &survey);
  survey.stranded.pins = take_greatest(&survey.pins);
  free(survey.holes.items);
  return survey.stranded;
}

/* Growth shows in two ways: one site has live storages from several rounds, or, as with a tensor
 * that torch.cat replaces by a longer one, round after round ends with more alive. */
Growth census_growth(const RankGroup *group, const LiveBlocks *live_blocks) {
  Tallies tallies = {.sites = group->sites};
  for (size_t i = 0; i < live_blocks->count; i++) {
    const Occupant *occupant = &live_blocks->items[i].occupant;
    if (!category_is_lasting(occupant->made.category)) tally_add(&tallies, &live_blocks->items[i]);
  }
  bool rising = group->rising_rounds >= RISING_ROUNDS_OF_A_LEAK;
  Growth growth = {0};
  int64_t since = group->round;
  size_t growing = 0;
  for (size_t i = 0; i < tallies.tallies.count; i++) {
    Tally tally = tallies.tallies.items[i];
    bool replaced = rising && tally.last_round == group->round - 1;
    if (tally.first_round == tally.last_round && !replaced) continue;
    growth.bytes += tally.group.bytes;
    since = LESSER(since, tally.first_round);
    tallies.tallies.items[growing++] = tally;
  }
  tallies.tallies.count = growing;
  if (since == group->round - 1) since = group->round - group->rising_rounds;
  if (growth.bytes) growth.per_round = growth.bytes / GREATER(group->round - since, 1);
  growth.sources = take_greatest(&tallies);
  return growth;
}

Groups census_groups(const Sites *sites, const LiveBlocks *live_blocks) {
  Tallies tallies = {.sites = sites};
  for (size_t i = 0; i < live_blocks->count; i++) tally_add(&tallies, &live_blocks->items[i]);
  return take_greatest(&tallies);
}

bool census_suggests_growth(const RankGroup *group) {
  if (group->rising_steps >= LESSER(RISING_ROUNDS_OF_A_LEAK, group->step - 1)) return true;
  LiveBlocks live_blocks = rank_group_live_blocks(group, NULL);
  Growth growth = census_growth(group, &live_blocks);
  free(live_blocks.items);
  return growth.bytes > 0;
}
