#include "render/json/result.h"

#include "render/close_call.h"
#include "render/headroom.h"
#include "render/json/breakdown.h"

static void add_groups(cJSON *parent, const char *key, const Groups *groups) {
  cJSON *list = cJSON_AddArrayToObject(parent, key);
  for (size_t i = 0; i < groups->count; i++) {
    const Group *group = &groups->items[i];
    cJSON *object = json_append_object(list);
    cJSON_AddStringToObject(object, "module", group->module);
    cJSON_AddStringToObject(object, "op", group->op);
    if (*group->source) cJSON_AddStringToObject(object, "source", group->source);
    cJSON_AddStringToObject(object, "category", category_key(group->category));
    json_add_integer(object, "bytes", group->bytes);
    json_add_integer(object, "count", group->count);
    json_add_integer(object, "first_step", group->first_step);
    json_add_integer(object, "last_step", group->last_step);
    if (group->stranded) json_add_integer(object, "stranded", group->stranded);
  }
}

static void add_census(cJSON *object, const Sites *sites, const Census *census) {
  json_add_integer(object, "step", census->step);
  cJSON_AddStringToObject(object, "phase", census->phase);
  json_add_integer(object, "event", census->event);
  json_add_integer(object, "allocated", census->allocated);
  cJSON *categories = cJSON_AddObjectToObject(object, "categories");
  for (Category category = 0; category < CATEGORY_COUNT; category++)
    json_add_integer(categories, category_key(category), census->by_category[category]);
  add_groups(object, "largest", &census->largest);
  const Group *group = census->largest.items;
  cJSON *item;
  cJSON_ArrayForEach(item, json_member(object, "largest"))
      breakdown_add_group_json(item, sites, &census->holdings, group++);
}

static void add_stranded(cJSON *parent, const Stranded *stranded) {
  cJSON *object = cJSON_AddObjectToObject(parent, "stranded");
  json_add_integer(object, "bytes", stranded->bytes);
  json_add_integer(object, "count", stranded->count);
  cJSON *holes = cJSON_AddArrayToObject(object, "largest");
  for (int64_t i = 0; i < LESSER(stranded->count, MOST_LISTED); i++) {
    cJSON *hole = json_append_object(holes);
    json_add_integer(hole, "size", stranded->largest[i].size);
    json_add_integer(hole, "stream", stranded->largest[i].stream);
    cJSON_AddStringToObject(hole, "pool", stranded->largest[i].small ? "small" : "large");
  }
  add_groups(object, "pins", &stranded->pins);
}

cJSON *origins_to_json(const SegmentOrigins *origins) {
  cJSON *list = cJSON_CreateArray();
  for (size_t i = 0; i < origins->count; i++) {
    const SegmentOrigin *origin = &origins->items[i];
    cJSON *object = json_append_object(list);
    json_add_integer(object, "step", origin->step);
    cJSON_AddStringToObject(object, "batch", origin->batch);
    json_add_integer(object, "segments", origin->segments);
    json_add_integer(object, "reserved", origin->reserved);
    json_add_integer(object, "stranded", origin->stranded);
  }
  return list;
}

static cJSON *growth_to_json(const Growth *growth) {
  if (!growth->bytes) return cJSON_CreateNull();
  cJSON *object = cJSON_CreateObject();
  json_add_integer(object, "bytes", growth->bytes);
  json_add_integer(object, "per_step", growth->per_round);
  add_groups(object, "sources", &growth->sources);
  return object;
}

static cJSON *leak_to_json(const Leak *leak) {
  static const char *const BASES[] = {[LEAK_REPEATED] = "repeated",
                                      [LEAK_EXTRAPOLATED] = "extrapolated",
                                      [LEAK_SIMULATED] = "simulated"};
  cJSON *object = growth_to_json(&leak->growth);
  if (!leak->growth.bytes) return object;
  json_add_integer(object, "rank", leak->rank);
  json_add_integer(object, "full_at_step", leak->full_at_step);
  json_add_integer(object, "first_repeated_step", leak->first_repeated_step);
  json_add_integer(object, "last_repeated_step", leak->last_repeated_step);
  cJSON_AddStringToObject(object, "basis", BASES[leak->basis]);
  return object;
}

static void add_request(cJSON *parent, const Result *result, const Event *request) {
  cJSON *object = cJSON_AddObjectToObject(parent, "request");
  Site site = sites_get(result->sites, request->site);
  json_add_integer(object, "size", request->size);
  json_add_integer(object, "stream", request->stream);
  cJSON_AddStringToObject(object, "module", site.module);
  cJSON_AddStringToObject(object, "op", site.op);
  if (*site.source) cJSON_AddStringToObject(object, "source", site.source);
  cJSON_AddStringToObject(object, "category", category_key(request->category));
  TensorName name = tensor_name(result->sites, request->site, request->category, request->size);
  if (*name.text) cJSON_AddStringToObject(object, "tensor", name.text);
}

static cJSON *failure_to_json(const Result *result, const Failure *failure) {
  if (!failure) return cJSON_CreateNull();
  cJSON *object = cJSON_CreateObject();
  json_add_integer(object, "rank", failure->rank);
  json_add_integer(object, "tried", failure->tried);
  json_add_integer(object, "reserved", failure->reserved);
  json_add_integer(object, "free", failure->free);
  cJSON_AddStringToObject(object, "message", failure->message);
  cJSON_AddStringToObject(object, "cause", cause_key(failure->cause));
  cJSON_AddStringToObject(object, "batch", failure->batch);
  json_add_integer(object, "demand", failure->demand);
  cJSON_AddBoolToObject(object, "fits_fresh", failure->fits_fresh);
  add_request(object, result, &failure->request);
  add_census(object, result->sites, &failure->alive);
  add_stranded(object, &failure->stranded);
  cJSON_AddItemToObject(object, "origins", origins_to_json(&failure->origins));
  cJSON_AddItemToObject(object, "growth", growth_to_json(&failure->growth));
  return object;
}

static void add_rank(cJSON *object, const Result *result, int number) {
  const RankResult *rank = result_rank(result, number);
  if (result->devices) json_add_integer(object, "device", result->devices[number]);
  json_add_integer(object, "peak_allocated", rank->stats.peak_allocated);
  json_add_integer(object, "peak_reserved", rank->stats.peak_reserved);
  if (rank->rank != number) {
    json_add_integer(object, "same_as", rank->rank);
    return;
  }
  json_add_integer(object, "allocated", rank->stats.allocated);
  json_add_integer(object, "reserved", rank->stats.reserved);
  json_add_integer(object, "retries", rank->stats.retries);
  json_add_integer(object, "device_allocations", rank->stats.device_allocations);
  json_add_integer(object, "device_frees", rank->stats.device_frees);
  add_census(cJSON_AddObjectToObject(object, "peak"), result->sites, &rank->peak);
  if (!result->oom) add_stranded(object, &rank->stranded);
  cJSON_AddItemToObject(object, "oom", failure_to_json(result, rank->failure));
}

static cJSON *host_memory_to_json(const HostMemory *memory) {
  if (!memory->ranks_per_node) return cJSON_CreateNull();
  cJSON *object = cJSON_CreateObject();
  json_add_integer(object, "per_node", host_memory_per_rank(memory) * memory->ranks_per_node);
  json_add_integer(object, "per_rank", host_memory_per_rank(memory));
  json_add_integer(object, "ranks_per_node", memory->ranks_per_node);
  cJSON_AddItemToObject(object, "parts", named_scalars_to_json(&memory->parts));
  return object;
}

static cJSON *job_demand_to_json(const JobDemand *demand) {
  if (!demand->bytes) return cJSON_CreateNull();
  cJSON *object = cJSON_CreateObject();
  json_add_integer(object, "bytes", demand->bytes);
  json_add_integer(object, "step", demand->step);
  json_add_integer(object, "rank", demand->rank);
  cJSON_AddBoolToObject(object, "complete", !demand->steps_followed);
  return object;
}

cJSON *result_to_json(const Result *result) {
  cJSON *object = cJSON_CreateObject();
  cJSON_AddItemToObject(object, "oom", failure_to_json(result, result->oom));
  cJSON_AddItemToObject(object, "job_demand", job_demand_to_json(&result->job_demand));
  cJSON_AddItemToObject(object, "leak", leak_to_json(&result->leak));
  json_add_integer(object, "steps", result->steps);
  json_add_integer(object, "caught", result->caught);
  json_add_string(object, "gpu", result->about.gpu);
  json_add_string(object, "torch", result->about.torch);
  json_add_integer(object, "capacity", result->config.capacity);
  json_add_integer(object, "outside", result->config.outside);
  json_add_integer(object, "usable", config_usable(&result->config));
  cJSON_AddItemToObject(object, "headroom_bytes",
                        has_headroom(result) ? cJSON_CreateNumber((double)headroom_of(result))
                                             : cJSON_CreateNull());
  cJSON_AddBoolToObject(object, "too_close_to_call", is_too_close_to_call(result));
  cJSON *ranks = cJSON_AddArrayToObject(object, "ranks");
  for (int rank = 0; rank < result->rank_count; rank++)
    add_rank(json_append_object(ranks), result, rank);
  cJSON_AddItemToObject(object, "host_memory", host_memory_to_json(&result->about.host_memory));
  cJSON_AddItemToObject(object, "options", named_scalars_to_json(&result->about.options));
  cJSON_AddItemToObject(object, "notes", strings_to_json(&result->about.notes));
  return object;
}
