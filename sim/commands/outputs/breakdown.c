#include "commands/outputs/breakdown.h"

#include <string.h>

#include "base/size.h"
#include "render/json/breakdown.h"
#include "render/text/breakdown.h"

enum { USUAL_ROWS = 10, USUAL_TREE_ENTRIES = 25, MOST_ROWS = 10000 };

const Flag BREAKDOWN_FLAGS[] = {
    {"top", "N", "list the N lines that hold the most memory, at the OOM or else at the peak"},
    {"group-by", "line|module|category",
     "list them by line, module or category (default: line, and module where there are no lines)"},
    {"tree", NULL, "show that memory as a tree of calls or of modules"},
    {0},
};

bool breakdown_flags_read(BreakdownFlags *flags, const Arguments *arguments, Error *error) {
  const char *kind = arguments_value(arguments, "group-by");
  *flags =
      (BreakdownFlags){.is_tree = arguments_has(arguments, "tree"), .grouping = GROUPING_COUNT};
  flags->is_wanted = kind || flags->is_tree || arguments_has(arguments, "top");
  for (Grouping grouping = 0; kind && grouping < GROUPING_COUNT; grouping++)
    if (strcmp(kind, GROUPING_KEYS[grouping]) == 0) flags->grouping = grouping;
  if (kind && flags->grouping == GROUPING_COUNT)
    return FAIL(error, "--group-by takes line, module or category, not '%s'", kind);
  int64_t top = flags->is_tree ? USUAL_TREE_ENTRIES : USUAL_ROWS;
  bool read = arguments_integer(arguments, "top", 1, MOST_ROWS, &top, error);
  flags->top = (size_t)top;
  return read;
}

static const Census *census_of(const Result *result, int rank) {
  const RankResult *shown = result_rank(result, rank);
  return shown->failure ? &shown->failure->alive : &shown->peak;
}

static BreakdownFlags flags_for(const Arguments *arguments, const Result *result, int rank) {
  BreakdownFlags flags;
  Error none;
  breakdown_flags_read(&flags, arguments, &none);
  if (flags.is_wanted && flags.grouping == GROUPING_COUNT)
    flags.grouping = holdings_have_lines(result->sites, &census_of(result, rank)->holdings)
                         ? BY_LINE
                         : BY_MODULE;
  return flags;
}

static const char *grouping_title(const BreakdownFlags *flags, const Result *result, int rank) {
  if (flags->grouping == BY_MODULE && result->devices &&
      holdings_have_lines(result->sites, &census_of(result, rank)->holdings))
    return "function, as a snapshot names no modules";
  return flags->grouping == BY_LINE && flags->is_tree ? "call stack"
                                                      : GROUPING_KEYS[flags->grouping];
}

void breakdown_output_add_text(Text *text, const Arguments *arguments, const Result *result,
                               int rank) {
  BreakdownFlags flags = flags_for(arguments, result, rank);
  if (!flags.is_wanted) return;
  const Census *census = census_of(result, rank);
  text_printf(text, "\nThe %s allocated at the %s", size_text(census->allocated).text,
              result_rank(result, rank)->failure ? "OOM" : "peak");
  if (result->distinct.count > 1) text_printf(text, " on %s", result_rank_name(result, rank).text);
  text_printf(text, ", by %s:\n", grouping_title(&flags, result, rank));
  (flags.is_tree ? breakdown_add_tree : breakdown_add_rows)(text, result->sites, &census->holdings,
                                                            flags.grouping, flags.top);
}

void breakdown_output_add_json(cJSON *json, const Arguments *arguments, const Result *result,
                               int rank) {
  BreakdownFlags flags = flags_for(arguments, result, rank);
  if (!flags.is_wanted) return;
  const Holdings *holdings = &census_of(result, rank)->holdings;
  cJSON *object = cJSON_AddObjectToObject(json, "breakdown");
  cJSON_AddStringToObject(object, "at", result_rank(result, rank)->failure ? "oom" : "peak");
  json_add_integer(object, "rank", rank);
  cJSON_AddStringToObject(object, "group_by", GROUPING_KEYS[flags.grouping]);
  json_add_integer(object, "allocated", census_of(result, rank)->allocated);
  cJSON_AddItemToObject(object, "rows",
                        breakdown_rows_to_json(result->sites, holdings, flags.grouping, flags.top));
  if (flags.is_tree)
    cJSON_AddItemToObject(object, "tree",
                          breakdown_tree_to_json(result->sites, holdings, flags.grouping));
}
