#include "engine/observe/peaks.h"

static bool is_among(const Result *result, const Ranks *ranks, const RankResult *outcome) {
  for (size_t i = 0; i < ranks->count; i++)
    if (result_rank(result, ranks->items[i]) == outcome) return true;
  return false;
}

static bool is_worse(const RankResult *a, const RankResult *b) {
  if (!a->failure != !b->failure) return a->failure != NULL;
  if (!a->highlights.caught_count != !b->highlights.caught_count)
    return a->highlights.caught_count > 0;
  if (!a->stats.retries != !b->stats.retries) return a->stats.retries > 0;
  return a->stats.peak_reserved > b->stats.peak_reserved;
}

Ranks peaks_choose_ranks(const Result *result, int first, size_t most) {
  Ranks ranks = {0};
  ARRAY_PUSH(ranks, first);
  while (ranks.count < most) {
    const RankResult *worst = NULL;
    for (size_t i = 0; i < result->distinct.count; i++) {
      const RankResult *outcome = &result->distinct.items[i];
      if (!is_among(result, &ranks, outcome) && (!worst || is_worse(outcome, worst)))
        worst = outcome;
    }
    if (!worst) break;
    ARRAY_PUSH(ranks, worst->rank);
  }
  return ranks;
}

/* A history halves its resolution whenever it is full, so a rank that began one more step may be
 * one halving ahead of the others. */
static void join_history(History *all, const History *one) {
  for (size_t i = 0; i < one->spans.count; i++) {
    size_t index = i >> (all->doublings - one->doublings);
    while (all->spans.count <= index) ARRAY_PUSH(all->spans, (Peaks){0, 0});
    all->spans.items[index] = peaks_join(all->spans.items[index], one->spans.items[i]);
  }
  all->steps = GREATER(all->steps, one->steps);
}

History peaks_of_others(const Result *result, const Ranks *ranks, int *count) {
  History all = {0};
  for (size_t i = 0; i < result->distinct.count; i++)
    all.doublings = GREATER(all.doublings, result->distinct.items[i].history.doublings);
  for (size_t i = 0; i < result->distinct.count; i++)
    if (!is_among(result, ranks, &result->distinct.items[i]))
      join_history(&all, &result->distinct.items[i].history);
  *count = 0;
  for (int rank = 0; rank < result->rank_count; rank++)
    *count += !is_among(result, ranks, result_rank(result, rank));
  return all;
}
