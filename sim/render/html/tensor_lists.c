#include "render/html/tensor_lists.h"

#include "render/breakdown.h"
#include "render/callers.h"
#include "render/html/tables.h"
#include "render/label.h"
#include "render/verdict.h"

static cJSON *append_group(cJSON *list, const Group *group) {
  cJSON *row = json_append_object(list);
  Text whole = {0}, clipped = {0};
  verdict_add_site(&whole, group->module, group->op, group->source);
  label_add(&clipped, text_string(&whole), (size_t)2 * LONGEST_NAME);
  text_free(&whole);
  json_add_text(row, "site", &clipped);
  json_add_integer(row, "bytes", group->stranded ? group->stranded : group->bytes);
  json_add_integer(row, "count", group->count);
  json_add_integer(row, "category", group->category);
  json_add_integer(row, "firstStep", group->first_step);
  json_add_integer(row, "lastStep", group->last_step);
  return row;
}

static void add_name_and_callers(cJSON *row, const Sites *sites, const Census *census,
                                 const Group *group) {
  Holdings holdings = holdings_of_group(sites, &census->holdings, group);
  Text callers = {0};
  cJSON_AddStringToObject(row, "name", holdings_name(sites, &holdings));
  callers_add_text(&callers, "", sites, &holdings);
  json_add_text(row, "callers", &callers);
  free(holdings.items);
}

static void add_groups(cJSON *object, const char *key, const Groups *groups) {
  cJSON *list = cJSON_AddArrayToObject(object, key);
  for (size_t i = 0; i < groups->count; i++) append_group(list, &groups->items[i]);
}

static const Groups NO_GROUPS;

/* People look at a snapshot for its stranded memory, even where that causes no OOM. */
static const Groups *pins_of(const Result *result, const RankResult *rank) {
  const Failure *oom = rank->failure;
  if (!oom) return result->devices ? &rank->stranded.pins : &NO_GROUPS;
  bool is_cause = oom->cause == CAUSE_FRAGMENTATION || oom->cause == CAUSE_OTHER_STREAM;
  return is_cause || result->devices ? &oom->stranded.pins : &NO_GROUPS;
}

static const Groups *left_behind_by(const Result *result, const RankResult *rank) {
  if (rank->failure) return &rank->failure->growth.sources;
  return result_rank(result, result->leak.rank) == rank ? &result->leak.growth.sources : &NO_GROUPS;
}

void tensor_lists_add_json(cJSON *object, const Result *result, const RankResult *rank) {
  const Census *census = rank->failure ? &rank->failure->alive : &rank->peak;
  cJSON *largest = cJSON_AddArrayToObject(object, "largest");
  for (size_t i = 0; i < census->largest.count; i++) {
    const Group *group = &census->largest.items[i];
    add_name_and_callers(append_group(largest, group), result->sites, census, group);
  }
  add_groups(object, "pins", pins_of(result, rank));
  add_groups(object, "leftBehind", left_behind_by(result, rank));
}
