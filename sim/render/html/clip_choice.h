/* Chooses the clips that go into the page, the most wanted first, until its size limit is reached.
 * The page parses each clip only when it is shown. */
#ifndef RENDER_HTML_CLIP_CHOICE_H
#define RENDER_HTML_CLIP_CHOICE_H

#include "engine/observe/capture.h"
#include "render/html/bookmarks.h"
#include "render/html/tables.h"

typedef struct {
  const Capture *capture;
  Bookmarks bookmarks;
  int64_t events_before_trace;
  bool *is_written; /* by clip */
} PageRank;

/* Adds an element for each clip that is chosen, and sets `is_written`. */
void clip_choice_write(Text *data, const PageRank *ranks, size_t count, Tables *tables);
/* Adds `clips`, which says where each written clip of the rank lies. */
void clip_choice_add_index(cJSON *object, const PageRank *rank);
/* The first step in --show-steps of which no event was written, or 0. */
int64_t clip_choice_first_step_left_out(const PageRank *rank);

#endif
