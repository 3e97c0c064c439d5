#include "commands/multi_run/outcome.h"

#include <inttypes.h>

#include "render/close_call.h"
#include "render/headroom.h"
#include "render/verdict.h"

Outcome outcome_of(const Result *result) {
  const Failure *oom = result->oom;
  Outcome outcome = {.fits = !oom && !result->caught,
                     .died = oom != NULL,
                     .too_close = is_too_close_to_call(result),
                     .step = oom ? oom->alive.step : result->first_caught_step,
                     .caught = result->caught,
                     .usable = config_usable(&result->config),
                     .has_headroom = has_headroom(result),
                     .headroom = headroom_of(result)};
  if (oom) {
    outcome.rank = oom->rank;
    outcome.cause = oom->cause;
    outcome.demand = oom->demand;
  }
  for (size_t i = 0; i < result->distinct.count; i++) {
    const AllocatorStats *stats = &result->distinct.items[i].stats;
    outcome.peak_allocated = GREATER(outcome.peak_allocated, stats->peak_allocated);
    outcome.peak_reserved = GREATER(outcome.peak_reserved, stats->peak_reserved);
    outcome.retries = GREATER(outcome.retries, stats->retries);
    outcome.device_allocations = GREATER(outcome.device_allocations, stats->device_allocations);
  }
  return outcome;
}

void outcome_add_verdict(Text *text, const Outcome *outcome) {
  if (outcome->fits)
    text_add(text, "fits");
  else if (outcome->died)
    text_printf(text, "OOM at step %" PRId64 ": %s", outcome->step, cause_label(outcome->cause));
  else
    text_printf(text, "catches %" PRId64 " OOM%s at step %" PRId64, outcome->caught,
                outcome->caught == 1 ? "," : "s, the first", outcome->step);
  if (outcome->too_close) text_add(text, " (too close to call)");
}

static void add_if(cJSON *object, const char *key, bool known, int64_t value) {
  if (known)
    json_add_integer(object, key, value);
  else
    cJSON_AddNullToObject(object, key);
}

void outcome_add_json(cJSON *object, const Outcome *outcome) {
  bool died = outcome->died;
  cJSON_AddBoolToObject(object, "fits", outcome->fits);
  cJSON_AddBoolToObject(object, "too_close_to_call", outcome->too_close);
  add_if(object, "step", !outcome->fits, outcome->step);
  add_if(object, "rank", died, outcome->rank);
  cJSON_AddItemToObject(object, "cause",
                        died ? cJSON_CreateString(cause_key(outcome->cause)) : cJSON_CreateNull());
  add_if(object, "demand", died, outcome->demand);
  json_add_integer(object, "caught", outcome->caught);
  json_add_integer(object, "peak_allocated", outcome->peak_allocated);
  json_add_integer(object, "peak_reserved", outcome->peak_reserved);
  json_add_integer(object, "usable", outcome->usable);
  add_if(object, "spare", !died, outcome_spare(outcome));
  add_if(object, "headroom_bytes", outcome->has_headroom, outcome->headroom);
  json_add_integer(object, "retries", outcome->retries);
  json_add_integer(object, "device_allocations", outcome->device_allocations);
}
