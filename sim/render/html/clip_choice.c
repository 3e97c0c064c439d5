#include "render/html/clip_choice.h"

#include <stdio.h>

#include "base/size.h"
#include "render/html/clip_json.h"
#include "render/html/page.h"

/* The clip that passes a limit is the last. */
#define MOST_OF_FIRST_RANK (12 * MIB)
#define MOST_OF_OTHER_RANKS (4 * MIB)

/* The most wanted first. */
typedef enum { FOR_ESSENTIAL, FOR_CHOSEN_STEP, FOR_BOOKMARK, FOR_SHORT_RUN, NEED_COUNT } Need;

static Need need_for(const PageRank *rank, const EventClip *clip) {
  const Focus *focus = &rank->capture->focus;
  Need need =
      focus->chosen && range_holds(focus->steps, clip->step) ? FOR_CHOSEN_STEP : FOR_SHORT_RUN;
  for (size_t i = 0; i < rank->bookmarks.count; i++) {
    const Bookmark *bookmark = &rank->bookmarks.items[i];
    if (!clip_holds(clip, bookmark->instant)) continue;
    if (bookmark_is_essential(bookmark)) return FOR_ESSENTIAL;
    need = LESSER(need, FOR_BOOKMARK);
  }
  return need;
}

typedef struct {
  char text[48];
} ClipId;

static ClipId clip_id(const PageRank *rank, size_t clip) {
  ClipId id;
  snprintf(id.text, sizeof id.text, "clip-%d-%zu", rank->capture->focus.rank, clip);
  return id;
}

static void write_clips(Text *data, const PageRank *rank, Need need, size_t limit, Tables *tables) {
  const Clips *clips = &rank->capture->clips;
  for (size_t i = 0; i < clips->list.count && data->size + tables->bytes < limit; i++) {
    const EventClip *clip = &clips->list.items[i];
    if (need_for(rank, clip) != need) continue;
    html_add_json(data, clip_id(rank, i).text,
                  clip_to_json(clip, &rank->bookmarks, rank->events_before_trace, tables));
    rank->is_written[i] = true;
  }
}

void clip_choice_write(Text *data, const PageRank *ranks, size_t count, Tables *tables) {
  write_clips(data, ranks, FOR_ESSENTIAL, SIZE_MAX, tables);
  size_t limit = data->size + tables->bytes + MOST_OF_FIRST_RANK;
  for (Need need = FOR_CHOSEN_STEP; need < NEED_COUNT; need++)
    write_clips(data, ranks, need, limit, tables);
  limit = data->size + tables->bytes + MOST_OF_OTHER_RANKS;
  for (Need need = 0; need < NEED_COUNT; need++)
    for (size_t i = 1; i < count; i++) write_clips(data, &ranks[i], need, limit, tables);
}

void clip_choice_add_index(cJSON *object, const PageRank *rank) {
  cJSON *list = cJSON_AddArrayToObject(object, "clips");
  for (size_t i = 0; i < rank->capture->clips.list.count; i++) {
    const EventClip *clip = &rank->capture->clips.list.items[i];
    if (!rank->is_written[i]) continue;
    cJSON *entry = json_append_object(list);
    cJSON_AddStringToObject(entry, "id", clip_id(rank, i).text);
    json_add_integer(entry, "step", clip->step);
    json_add_integer(entry, "event", clip->opening.event);
    json_add_integer(entry, "length", (int64_t)clip->events.count);
    cJSON_AddBoolToObject(entry, "isCutAtStart", clip->cut_at_start);
    cJSON_AddBoolToObject(entry, "isCutAtEnd", clip->cut_at_end);
  }
}

int64_t clip_choice_first_step_left_out(const PageRank *rank) {
  const Focus *focus = &rank->capture->focus;
  const Clips *clips = &rank->capture->clips;
  int64_t step = focus->steps.first;
  for (size_t i = 0; i < clips->list.count; i++)
    if (rank->is_written[i] && clips->list.items[i].step == step) step++;
  return focus->chosen && step <= focus->steps.last ? step : 0;
}
