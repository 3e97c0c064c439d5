#include "render/html/bookmarks.h"

#include "render/headroom.h"
#include "render/origin.h"

/* A jump is marked if it is at least one part in so many of the most reserved. */
enum { PARTS_OF_A_JUMP = 100 };
/* Later caught OOMs are marked, but get no clip. */
enum { MOST_CLIPS_OF_A_KIND = 8, CLIP_REACH = 8000 };
/* A run of no more events than this is kept whole. */
enum { SHORT_RUN_EVENTS = 40000 };
/* These bound the host's memory. The page's own limit is in bytes, and usually binds first. */
enum { MOST_KEPT_OF_FIRST_RANK = 400000, MOST_KEPT_OF_OTHER_RANK = 50000 };

static void add(Bookmarks *list, BookmarkKind kind, int64_t step, int64_t event) {
  ARRAY_PUSH(*list, (Bookmark){kind, .instant = {step, event}});
}

static void add_ooms(Bookmarks *list, const RankResult *rank) {
  for (size_t i = 0; i < rank->highlights.caught.count; i++) {
    const CaughtOom *oom = &rank->highlights.caught.items[i];
    ARRAY_PUSH(*list, (Bookmark){BOOKMARK_CAUGHT, {oom->step, oom->event}, .phase = oom->phase});
  }
  if (!rank->failure) return;
  const Census *oom = &rank->failure->alive;
  ARRAY_PUSH(*list, (Bookmark){BOOKMARK_OOM, {oom->step, oom->event}, .phase = oom->phase});
  for (size_t i = 0; i < origins_shown(rank->failure); i++) {
    const SegmentOrigin *origin = &rank->failure->origins.items[i];
    add(list, BOOKMARK_ORIGIN, origin->step, origin->event);
  }
}

static void add_growth(Bookmarks *list, const Highlights *log) {
  const Highlight *most = &log->most_reserved;
  if (most->reserved) add(list, BOOKMARK_MOST_RESERVED, most->step, most->event);
  for (size_t i = 0; i < log->retries.count; i++)
    add(list, BOOKMARK_RETRY, log->retries.items[i].step, log->retries.items[i].event);
  for (size_t i = 0; i < log->jumps.count; i++) {
    const Highlight *jump = &log->jumps.items[i];
    if (jump->growth >= most->reserved / PARTS_OF_A_JUMP)
      ARRAY_PUSH(*list,
                 (Bookmark){BOOKMARK_JUMP, {jump->step, jump->event}, .growth = jump->growth});
  }
}

static int in_order_of_time(const void *a, const void *b) {
  const Bookmark *first = a, *second = b;
  int order = COMPARE(first->instant.step, second->instant.step);
  if (!order) order = COMPARE(first->instant.event, second->instant.event);
  return order ? order : COMPARE(first->kind, second->kind);
}

static bool is_same_instant(Instant a, Instant b) { return a.step == b.step && a.event == b.event; }

static void join_equal_instants(Bookmarks *list) {
  size_t kept = 0, seen[BOOKMARK_KIND_COUNT] = {0};
  for (size_t i = 0; i < list->count; i++) {
    Bookmark *bookmark = &list->items[i], *next = i + 1 < list->count ? bookmark + 1 : NULL;
    bookmark->kinds |= 1U << bookmark->kind;
    if (next && is_same_instant(bookmark->instant, next->instant)) {
      next->kinds = bookmark->kinds;
      next->growth = GREATER(next->growth, bookmark->growth);
      continue;
    }
    bookmark->earlier = seen[bookmark->kind]++;
    list->items[kept++] = *bookmark;
  }
  list->count = kept;
}

Bookmarks bookmarks_of(const Focus *focus) {
  const RankResult *rank = result_rank(focus->result, focus->rank);
  Bookmarks list = {0};
  add(&list, BOOKMARK_START, 1, 0);
  add(&list, BOOKMARK_PEAK, rank->peak.step, rank->peak.event);
  if (focus->chosen && focus->peak.step)
    add(&list, BOOKMARK_CHOSEN_PEAK, focus->peak.step, focus->peak.event);
  const Highlight *tightest = &rank->highlights.least_headroom;
  if (tightest->reserved && has_headroom(focus->result))
    add(&list, BOOKMARK_LEAST_HEADROOM, tightest->step, tightest->event);
  add_growth(&list, &rank->highlights);
  add_ooms(&list, rank);
  ARRAY_SORT(list, in_order_of_time);
  join_equal_instants(&list);
  return list;
}

bool bookmark_is_essential(const Bookmark *bookmark) {
  return bookmark->kind >= BOOKMARK_MOST_RESERVED && !bookmark->earlier;
}

static Range steps_kept_whole(const Focus *focus) {
  int64_t last = focus_last_step(focus->result);
  int64_t events = result_rank(focus->result, focus->rank)->events;
  if (last <= MOST_STEPS_SHOWN && events <= SHORT_RUN_EVENTS) return (Range){1, last};
  return focus->chosen ? focus->steps : (Range){0};
}

ClipPlan bookmarks_plan_clips(const Focus *focus, bool is_first_rank) {
  Bookmarks bookmarks = bookmarks_of(focus);
  Instant *instants = memory_zeroed(bookmarks.count, sizeof *instants);
  ClipPlan plan = {.instants = instants,
                   .reach = CLIP_REACH,
                   .steps = steps_kept_whole(focus),
                   .step_reach = is_first_rank ? LONGEST_CHOSEN_STEP : SHORT_RUN_EVENTS,
                   .most_kept = is_first_rank ? MOST_KEPT_OF_FIRST_RANK : MOST_KEPT_OF_OTHER_RANK};
  for (size_t i = 0; i < bookmarks.count; i++)
    if (bookmarks.items[i].earlier < MOST_CLIPS_OF_A_KIND)
      instants[plan.instant_count++] = bookmarks.items[i].instant;
  free(bookmarks.items);
  return plan;
}
