#include "commands/outputs/captures.h"

#include "render/html/bookmarks.h"

static bool watch(const Job *job, const Focus *focuses, size_t count, bool wants_clips,
                  Captures *captures, Error *error) {
  Observer *observers = memory_zeroed(count, sizeof *observers);
  ARRAY_RESERVE(*captures, count);
  captures->count = count;
  for (size_t i = 0; i < count; i++) {
    ClipPlan plan = wants_clips ? bookmarks_plan_clips(&focuses[i], i == 0) : (ClipPlan){0};
    observers[i] = capture_begin(&captures->items[i], &focuses[i], plan);
    observers[i].next = i + 1 < count ? &observers[i + 1] : NULL;
  }
  bool ran = job_observe(job, observers, error);
  for (size_t i = 0; i < count; i++) capture_end(&captures->items[i]);
  free(observers);
  return ran;
}

/* A result has only the peak of the whole run. Finding the peak within the steps that the user
 * chose takes another run. */
static bool find_peaks(const Job *job, Focus *focuses, size_t count, Error *error) {
  Captures captures = {0};
  bool ran = watch(job, focuses, count, false, &captures, error);
  for (size_t i = 0; i < count; i++) {
    const Sample *highest = &captures.items[i].timeline.highest;
    focuses[i].peak = (Instant){highest->step, highest->event};
  }
  captures_free(&captures);
  return ran;
}

bool captures_take(const Job *job, const Result *result, const Ranks *ranks, Range steps,
                   bool wants_clips, Captures *captures, Error *error) {
  Focus *focuses = memory_zeroed(ranks->count, sizeof *focuses);
  for (size_t i = 0; i < ranks->count; i++) focuses[i] = focus_on(result, ranks->items[i], steps);
  bool ran = (!steps.first || find_peaks(job, focuses, ranks->count, error)) &&
             watch(job, focuses, ranks->count, wants_clips, captures, error);
  free(focuses);
  return ran;
}

void captures_free(Captures *captures) {
  for (size_t i = 0; i < captures->count; i++) capture_free(&captures->items[i]);
  free(captures->items);
  *captures = (Captures){0};
}
