/* The data for plots/timeline.gp. */
#include <inttypes.h>
#include <stdio.h>

#include "base/size.h"
#include "plot/plots.h"
#include "plot/ticks.h"
#include "views/label.h"
#include "views/palette.h"

/* The axis runs on a little, to hold the mark of an OOM. */
#define AXIS_STRETCH 1.015

/* The top of a category's layer, or with CATEGORY_COUNT the reserved bytes. */
static int64_t level(const Sample *sample, Category category) {
  if (category == CATEGORY_COUNT) return sample->reserved;
  int64_t bytes = 0;
  for (Category below = 0; below <= category; below++) bytes += sample->by_category[below];
  return bytes;
}

/* Points inside a flat stretch are left out, which keeps the file small. */
static void add_series(Text *rows, const Samples *points, Category category, bool stairs,
                       double unit) {
  int64_t previous = 0;
  for (size_t i = 0; i < points->count; i++) {
    int64_t bytes = level(&points->items[i], category), position = points->items[i].position;
    bool changes = i > 0 && bytes != previous, last = i + 1 == points->count;
    bool turns = !last && !stairs && level(&points->items[i + 1], category) != bytes;
    if (changes && stairs)
      text_printf(rows, "%" PRId64 " %.6g\n", position, (double)previous / unit);
    if (i == 0 || changes || turns || last)
      text_printf(rows, "%" PRId64 " %.6g\n", position, (double)bytes / unit);
    if (last) text_printf(rows, "%" PRId64 " %.6g\n", position + 1, (double)bytes / unit);
    previous = bytes;
  }
  text_add(rows, points->count ? "\n\n" : "0 0\n1 0\n\n\n");
}

static bool ever_holds(const Samples *points, Category category) {
  for (size_t i = 0; i < points->count; i++)
    if (points->items[i].by_category[category]) return true;
  return false;
}

/* From the top down, as they are painted and as the key lists them. */
static void add_layers(PlotFigure *figure, const Timeline *timeline, double unit) {
  Samples points = timeline_points(timeline);
  bool stairs = !timeline_is_thinned(timeline);
  Text rows = {0};
  List colours = {0};
  add_series(&rows, &points, CATEGORY_COUNT, stairs, unit);
  for (Category category = CATEGORY_COUNT; category-- > 0;) {
    if (!ever_holds(&points, category)) continue;
    int colour = palette_paint(category).rgb;
    add_series(&rows, &points, category, stairs, unit);
    list_add_number(&colours, colour);
    figure_key(figure, SIGN_BOX, colour, category_label(category),
               timeline->highest.by_category[category]);
  }
  figure_block(figure, "layers", &rows);
  figure_list(figure, "layer_colour", &colours);
  free(points.items);
}

static void add_event_ticks(Ticks *ticks, const Timeline *timeline, int64_t length) {
  int64_t first = timeline->latest.event - timeline->latest.position;
  int64_t stride = label_stride((double)length / 10);
  for (int64_t event = first / stride * stride + stride; event < first + length; event += stride) {
    char label[24];
    snprintf(label, sizeof label, "%" PRId64, event);
    ticks_add(ticks, (double)(event - first) + 0.5, label);
  }
}

static void add_step_ticks(Ticks *ticks, const Timeline *timeline, int64_t length) {
  for (size_t i = 0; i < timeline->steps.count; i++) {
    const StepStart *start = &timeline->steps.items[i];
    bool last = i + 1 == timeline->steps.count;
    int64_t end = timeline->step_doublings ? start->position : last ? length : start[1].position;
    double place = (double)(start->position + end) / 2;
    char label[24];
    snprintf(label, sizeof label, "%" PRId64, start->step);
    /* An OOM cuts the last step short, so its label may stand out a little to the right. */
    if (last && ticks_next_place(ticks, label) <= ticks->length)
      place = GREATER(place, ticks_next_place(ticks, label));
    ticks_add(ticks, place, label);
  }
}

static void add_time_axis(PlotFigure *figure, const Timeline *timeline) {
  int64_t length = timeline->latest.position + 1;
  bool by_step = timeline->steps.count > 1;
  Ticks ticks = {.length = (double)length * AXIS_STRETCH};
  List borders = {0}, breaks = {0};
  (by_step ? add_step_ticks : add_event_ticks)(&ticks, timeline, length);
  for (size_t i = 1; i < timeline->steps.count; i++) {
    const StepStart *start = &timeline->steps.items[i];
    if (start->follows_gap || timeline->steps.count <= MOST_STEPS_SHOWN)
      list_add_number(start->follows_gap ? &breaks : &borders, (double)start->position);
  }
  figure_number(figure, "length", ticks.length);
  figure_string(figure, "time_name", by_step ? "step (as wide as its number of events)" : "event");
  ticks_finish(&ticks, figure);
  figure_list(figure, "border_at", &borders);
  figure_list(figure, "break_at", &breaks);
}

/* A request far beyond the device would flatten all the rest, so its arrow stops short. */
static int64_t top_of_request(const Footage *footage) {
  const Failure *failure = footage->focus.failure;
  int64_t capacity = footage->focus.result->config.capacity;
  return failure ? LESSER(failure->reserved + failure->tried, capacity + capacity / 4) : 0;
}

static void add_oom(PlotFigure *figure, const Footage *footage, double unit) {
  const Failure *failure = footage->focus.failure;
  figure_number(figure, "has_oom", failure != NULL);
  if (!failure) return;
  Text label = {0};
  text_printf(&label, "OOM: %s reserved, %s more refused", size_text(failure->reserved).text,
              size_text(failure->tried).text);
  figure_string(figure, "oom_label", label.data);
  figure_number(figure, "oom_at", (double)footage->still_sample.position + 0.5);
  figure_number(figure, "oom_from", (double)failure->reserved / unit);
  figure_number(figure, "oom_to", (double)top_of_request(footage) / unit);
  text_free(&label);
}

PlotFigure plot_timeline(const Footage *footage, const char *name) {
  const Result *result = footage->focus.result;
  const Timeline *timeline = &footage->timeline;
  PlotFigure figure = plot_begin("plots/timeline.gp", result, name, footage->focus.rank);
  text_add(&figure.caption, ". Memory by category.");
  timeline_add_thinning(&figure.footnote, timeline);
  double unit =
      plot_device(&figure, result, GREATER(timeline->most_reserved, top_of_request(footage)));
  figure_key(&figure, SIGN_HEADING, 0, "The most", -1);
  figure_key(&figure, SIGN_LINE, COLOUR_INK, "reserved", timeline->most_reserved);
  figure_key(&figure, SIGN_PEAK, COLOUR_INK, "allocated", timeline->highest.allocated);
  figure_key(&figure, SIGN_HEADING, 0, "At that peak", -1);
  figure_key(&figure, SIGN_BOX, COLOUR_CACHED, "reserved but free",
             timeline->highest.reserved - timeline->highest.allocated);
  add_layers(&figure, timeline, unit);
  add_time_axis(&figure, timeline);
  figure_number(&figure, "peak_at",
                (double)timeline->highest.position + (timeline_is_thinned(timeline) ? 0 : 0.5));
  figure_number(&figure, "peak", (double)timeline->highest.allocated / unit);
  add_oom(&figure, footage, unit);
  return figure;
}
