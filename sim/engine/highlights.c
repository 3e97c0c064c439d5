#include "engine/highlights.h"

#include <string.h>

static bool is_repeat(const HighlightList *list, const Highlight *highlight) {
  for (size_t i = 0; i < list->count; i++)
    if (list->items[i].reserved == highlight->reserved &&
        list->items[i].growth == highlight->growth)
      return true;
  return false;
}

void highlights_catch_up(Highlights *log, const AllocatorStats *stats) {
  log->device_calls = device_calls_of(stats);
  log->retries_seen = stats->retries;
}

void highlights_note_request(Highlights *log, const AllocatorStats *stats, int64_t step,
                             int64_t event) {
  Highlight now = {step, event, stats->reserved, 0};
  if (stats->peak_in_use > log->peak_in_use) log->least_headroom = now;
  log->peak_in_use = stats->peak_in_use;
  if (log->device_calls == device_calls_of(stats)) return;
  bool retried = stats->retries > log->retries_seen;
  if (retried && log->retries.count < MOST_RETRIES && !is_repeat(&log->retries, &now))
    ARRAY_PUSH(log->retries, now);
  if (now.reserved > log->most_reserved.reserved) log->most_reserved = now;
  if (now.reserved > log->step_top.reserved) log->step_top = now;
  log->last_growth = event;
  highlights_catch_up(log, stats);
}

void highlights_start_from(Highlights *log, const AllocatorStats *stats, int64_t event) {
  log->most_reserved = log->least_headroom = (Highlight){1, event, stats->reserved, 0};
  log->peak_in_use = stats->peak_in_use;
  log->step_top = (Highlight){0};
  log->reserved_at_step_start = stats->reserved;
  highlights_catch_up(log, stats);
}

void highlights_note_caught(Highlights *log, CaughtOom oom) {
  if (log->caught_count++ < MOST_CAUGHT) ARRAY_PUSH(log->caught, oom);
}

/* Of equal ones the latest goes. */
static void drop_smallest_jump(HighlightList *jumps) {
  size_t smallest = 0;
  for (size_t i = 1; i < jumps->count; i++)
    if (jumps->items[i].growth <= jumps->items[smallest].growth) smallest = i;
  jumps->count--;
  memmove(&jumps->items[smallest], &jumps->items[smallest + 1],
          (jumps->count - smallest) * sizeof *jumps->items);
}

void highlights_end_step(Highlights *log, const AllocatorStats *stats) {
  Highlight jump = log->step_top;
  jump.growth = jump.reserved - log->reserved_at_step_start;
  if (jump.growth > 0 && !is_repeat(&log->jumps, &jump)) ARRAY_PUSH(log->jumps, jump);
  if (log->jumps.count > MOST_JUMPS) drop_smallest_jump(&log->jumps);
  log->step_top = (Highlight){0};
  log->reserved_at_step_start = stats->reserved;
}

void highlights_detach(Highlights *log) {
  ARRAY_DETACH(log->jumps);
  ARRAY_DETACH(log->retries);
  ARRAY_DETACH(log->caught);
}

void highlights_free(Highlights *log) {
  free(log->jumps.items);
  free(log->retries.items);
  free(log->caught.items);
  *log = (Highlights){0};
}
