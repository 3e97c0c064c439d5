/* One rank as the page reads it, without its clips. plots/report/data.js describes the fields. */
#ifndef RENDER_HTML_RANK_JSON_H
#define RENDER_HTML_RANK_JSON_H

#include "engine/observe/capture.h"
#include "render/html/bookmarks.h"
#include "render/html/tables.h"

cJSON *rank_to_json(const Capture *capture, const Bookmarks *bookmarks, int64_t events_before_trace,
                    Tables *tables);
cJSON *history_to_json(const History *history);

#endif
