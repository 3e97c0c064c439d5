/* What the clips of all ranks refer to by number, so that the page holds each only once: names,
 * kinds of tensor, the boxes of the flame graph, and lists of the allocator's decisions.
 * plots/report/tables.js reads them. */
#ifndef RENDER_HTML_TABLES_H
#define RENDER_HTML_TABLES_H

#include "base/json.h"
#include "engine/observe/event_clip.h"

/* In columns. A longer name is cut short. */
enum { LONGEST_NAME = 200 };

typedef struct {
  cJSON *list;
  Map numbers;
} NumberedList;

typedef struct {
  const Sites *sites;
  cJSON *json; /* which the caller takes over */
  NumberedList names, tensors, nodes, decisions;
  size_t bytes; /* about what the JSON takes so far */
} Tables;

Tables tables_new(const Sites *sites);
void tables_free(Tables *tables);

/* `size` is that of one such tensor, on which its plain name can depend. */
int64_t tables_tensor(Tables *tables, uint32_t site, Category category, int64_t size);
int64_t tables_decisions(Tables *tables, const EventClip *clip, const ClipEvent *event);

/* Long lists go into the page as flat rows of numbers. */
void row_append(cJSON *array, const int64_t *numbers, size_t count);
#define ROW_APPEND(array, ...)                                                                     \
  row_append(array, (const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__})))

#endif
