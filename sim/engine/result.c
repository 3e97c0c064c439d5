#include "engine/result.h"

#include <stdio.h>

const char *cause_key(Cause cause) {
  static const char *const KEYS[] = {
      [CAUSE_TOO_BIG] = "too_big",
      [CAUSE_LONGER_BATCH] = "longer_batch",
      [CAUSE_LATE_OPTIMIZER_STATE] = "late_optimizer_state",
      [CAUSE_GROWTH] = "growth",
      [CAUSE_FRAGMENTATION] = "fragmentation",
      [CAUSE_OTHER_STREAM] = "other_stream",
  };
  return KEYS[cause];
}

void failure_delete(Failure *failure) {
  if (failure) free(failure->alive.holdings.items);
  free(failure);
}

const RankResult *result_worst_rank(const Result *result) {
  if (result->oom) return result_rank(result, result->oom->rank);
  const RankResult *worst = result->distinct.items;
  for (size_t i = 1; i < result->distinct.count; i++)
    if (result->distinct.items[i].stats.peak_reserved > worst->stats.peak_reserved)
      worst = &result->distinct.items[i];
  return worst;
}

RankName result_rank_name(const Result *result, int rank) {
  RankName name;
  snprintf(name.text, sizeof name.text, "%s %d", result->devices ? "GPU" : "rank",
           result->devices ? result->devices[rank] : rank);
  return name;
}

static const char *own_name(Result *result, const char *name) {
  return names_get(&result->leak_names, names_intern(&result->leak_names, name));
}

void result_set_leak(Result *result, Leak leak) {
  for (size_t i = 0; i < leak.growth.sources.count; i++) {
    Group *group = &leak.growth.sources.items[i];
    group->module = own_name(result, group->module);
    group->op = own_name(result, group->op);
    group->source = own_name(result, group->source);
  }
  result->leak = leak;
}

void result_delete(Result *result) {
  if (!result) return;
  names_free(&result->leak_names);
  for (size_t i = 0; i < result->distinct.count; i++) {
    failure_delete(result->distinct.items[i].failure);
    free(result->distinct.items[i].peak.holdings.items);
    free(result->distinct.items[i].history.spans.items);
    highlights_free(&result->distinct.items[i].highlights);
  }
  free(result->distinct.items);
  free(result->distinct_of_rank);
  about_free(&result->about);
  if (result->owned_sites) sites_free(result->owned_sites);
  free(result->owned_sites);
  free(result);
}
