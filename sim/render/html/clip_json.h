/* One clip as the page reads it. plots/report/clip.js describes the fields. */
#ifndef RENDER_HTML_CLIP_JSON_H
#define RENDER_HTML_CLIP_JSON_H

#include "render/html/bookmarks.h"
#include "render/html/tables.h"

/* `bookmarks` are those of the clip's rank. Tensors that its first `events_before_trace` events
 * made only stand for what a snapshot begins with, so they have no age. */
cJSON *clip_to_json(const EventClip *clip, const Bookmarks *bookmarks, int64_t events_before_trace,
                    Tables *tables);

#endif
