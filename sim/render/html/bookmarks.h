/* The events of a rank's run that the report marks on its chart, and has the surroundings of. */
#ifndef RENDER_HTML_BOOKMARKS_H
#define RENDER_HTML_BOOKMARKS_H

#include "engine/observe/clips.h"

/* From the least telling to the most. */
typedef enum {
  BOOKMARK_START,
  BOOKMARK_ORIGIN, /* of the segments that strand memory at the OOM */
  BOOKMARK_JUMP,
  BOOKMARK_MOST_RESERVED,
  BOOKMARK_RETRY,
  BOOKMARK_LEAST_HEADROOM,
  BOOKMARK_CHOSEN_PEAK, /* within --show-steps */
  BOOKMARK_PEAK,
  BOOKMARK_CAUGHT,
  BOOKMARK_OOM,
  BOOKMARK_KIND_COUNT
} BookmarkKind;

typedef struct {
  BookmarkKind kind; /* the most telling of those that the event has */
  Instant instant;
  int64_t growth;    /* of reserved memory, if its step is one of the jumps; else 0 */
  const char *phase; /* of an OOM; else NULL */
  unsigned kinds;    /* a bit for each */
  size_t earlier;    /* how many of its kind come before it */
} Bookmark;

typedef ARRAY(Bookmark) Bookmarks;

/* In the order of time. Free `items`. */
Bookmarks bookmarks_of(const Focus *focus);
/* The first of each kind that says how close the rank came to an OOM. */
bool bookmark_is_essential(const Bookmark *bookmark);

/* How many events of a step in --show-steps the report holds. */
enum { LONGEST_CHOSEN_STEP = 100000 };

/* The clips that the report wants of a rank. */
ClipPlan bookmarks_plan_clips(const Focus *focus, bool is_first_rank);

#endif
