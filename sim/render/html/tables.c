#include "render/html/tables.h"

#include <string.h>

#include "render/breakdown.h"
#include "render/label.h"

enum { BYTES_OF_A_ROW = 32 };

void row_append(cJSON *array, const int64_t *numbers, size_t count) {
  for (size_t i = 0; i < count; i++)
    cJSON_AddItemToArray(array, cJSON_CreateNumber((double)numbers[i]));
}

Tables tables_new(const Sites *sites) {
  Tables tables = {.sites = sites, .json = cJSON_CreateObject()};
  tables.names.list = cJSON_AddArrayToObject(tables.json, "names");
  tables.tensors.list = cJSON_AddArrayToObject(tables.json, "tensors");
  tables.nodes.list = cJSON_AddArrayToObject(tables.json, "nodes");
  tables.decisions.list = cJSON_AddArrayToObject(tables.json, "decisions");
  return tables;
}

void tables_free(Tables *tables) {
  map_free(&tables->names.numbers);
  map_free(&tables->tensors.numbers);
  map_free(&tables->nodes.numbers);
  map_free(&tables->decisions.numbers);
}

/* Finds the key's number. If that is new, the caller has to append its row. */
static bool is_new(Tables *tables, NumberedList *list, uint64_t key, uint32_t *number) {
  if (map_get(&list->numbers, key, number)) return false;
  *number = (uint32_t)list->numbers.count;
  map_put(&list->numbers, key, *number);
  tables->bytes += BYTES_OF_A_ROW;
  return true;
}

static int64_t name_number(Tables *tables, const char *name) {
  uint32_t number;
  if (!is_new(tables, &tables->names, hash_string(0, name), &number)) return number;
  Text clipped = {0};
  if (label_width(name) > LONGEST_NAME) label_add(&clipped, name, LONGEST_NAME);
  const char *kept = clipped.size ? clipped.data : name;
  cJSON_AddItemToArray(tables->names.list, cJSON_CreateString(kept));
  tables->bytes += strlen(kept);
  text_free(&clipped);
  return number;
}

static int64_t node_number(Tables *tables, int64_t parent, const BreakdownNode *node) {
  const int64_t row[] = {parent, name_number(tables, node->label),
                         node->call && node->call->is_library,
                         node->is_leaf ? (int64_t)node->category : -1,
                         name_number(tables, node->is_leaf ? node->name.text : "")};
  uint64_t key = 0;
  for (size_t i = 0; i < COUNT_OF(row); i++) key = hash_mix(key + 2 + (uint64_t)row[i]);
  uint32_t number;
  if (is_new(tables, &tables->nodes, key, &number))
    row_append(tables->nodes.list, row, COUNT_OF(row));
  return number;
}

/* The breakdown of one tensor is its path through the tree of any breakdown that holds it. */
static int64_t leaf_number(Tables *tables, Holding holding, Grouping grouping) {
  Holdings alone = {&holding, 1, 1};
  Breakdown path = breakdown_of(tables->sites, &alone, grouping, BREAKDOWN_NESTED);
  int64_t node = -1;
  for (size_t i = 0; i < path.nodes.count; i++)
    node = node_number(tables, node, &path.nodes.items[i]);
  breakdown_free(&path);
  return node;
}

int64_t tables_tensor(Tables *tables, uint32_t site_number, Category category, int64_t size) {
  Holding holding = {site_number, category, size, 1};
  const char *name = holding_name(tables->sites, &holding).text;
  uint64_t key = hash_string(hash_mix((uint64_t)site_number << 8 | category), name);
  uint32_t number;
  if (!is_new(tables, &tables->tensors, key, &number)) return number;
  Site site = sites_get(tables->sites, site_number);
  const char *const names[] = {site.op, site.module, site.source, name};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    ROW_APPEND(tables->tensors.list, name_number(tables, names[i]));
  ROW_APPEND(tables->tensors.list, category);
  for (Grouping grouping = 0; grouping < GROUPING_COUNT; grouping++)
    ROW_APPEND(tables->tensors.list, leaf_number(tables, holding, grouping));
  return number;
}

int64_t tables_decisions(Tables *tables, const EventClip *clip, const ClipEvent *event) {
  size_t end = event->first_reason + event->reason_count;
  uint64_t key = 1;
  for (size_t i = event->first_reason; i < end; i++) {
    const Reason *reason = &clip->decisions.items[i];
    key = hash_mix(hash_mix(key + reason->kind) + (uint64_t)reason->figures[0]);
    key = hash_mix(key + (uint64_t)reason->figures[1]);
  }
  uint32_t number;
  if (!is_new(tables, &tables->decisions, key, &number)) return number;
  cJSON *list = cJSON_CreateArray();
  for (size_t i = event->first_reason; i < end; i++) {
    const Reason *reason = &clip->decisions.items[i];
    ROW_APPEND(list, reason->kind, reason->figures[0], reason->figures[1]);
  }
  cJSON_AddItemToArray(tables->decisions.list, list);
  tables->bytes += event->reason_count * BYTES_OF_A_ROW / 2;
  return number;
}
