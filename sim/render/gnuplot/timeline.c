/* The data for plots/timeline.gp. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/size.h"
#include "render/captions.h"
#include "render/gnuplot/plots.h"
#include "render/gnuplot/ticks.h"
#include "render/label.h"
#include "render/origin.h"
#include "render/palette.h"

/* The axis runs on a little, to hold the mark of an OOM. */
#define AXIS_STRETCH 1.015
/* The error that is accepted, as a share of the height. It is less than a pixel. */
#define UNSEEN_SHARE 0.002

/* The top of a category's layer, or with CATEGORY_COUNT the reserved bytes. */
static int64_t level(const Sample *sample, Category category) {
  if (category == CATEGORY_COUNT) return sample->reserved;
  int64_t bytes = 0;
  for (Category below = 0; below <= category; below++) bytes += sample->by_category[below];
  return bytes;
}

typedef struct {
  const Samples *points;
  Text rows;
  bool stairs;
  double unit, tolerance; /* in bytes */
  Category category;
} Series;

static void add_point(Series *series, int64_t position, size_t index) {
  text_printf(&series->rows, "%" PRId64 " %.6g\n", position,
              (double)level(&series->points->items[index], series->category) / series->unit);
}

static void add_stairs(Series *series) {
  const Sample *points = series->points->items;
  for (size_t i = 1; i < series->points->count; i++) {
    if (level(&points[i], series->category) == level(&points[i - 1], series->category)) continue;
    add_point(series, points[i].position, i - 1);
    add_point(series, points[i].position, i);
  }
}

/* Adds the points after `first` that a straight line would miss, which keeps the file small
 * (Douglas and Peucker's method). A peak is such a point. */
static void add_corners(Series *series, size_t first, size_t last) {
  const Sample *points = series->points->items;
  double start = (double)level(&points[first], series->category), furthest = series->tolerance;
  double slope = ((double)level(&points[last], series->category) - start) /
                 (double)GREATER(points[last].position - points[first].position, 1);
  size_t corner = 0;
  for (size_t i = first + 1; i < last; i++) {
    double line = start + slope * (double)(points[i].position - points[first].position);
    double distance = fabs((double)level(&points[i], series->category) - line);
    if (distance <= furthest) continue;
    furthest = distance;
    corner = i;
  }
  if (!corner) {
    add_point(series, points[last].position, last);
    return;
  }
  add_corners(series, first, corner);
  add_corners(series, corner, last);
}

static void add_series(Series *series, Category category) {
  size_t count = series->points->count;
  series->category = category;
  if (!count) {
    text_add(&series->rows, "0 0\n1 0\n\n\n");
    return;
  }
  add_point(series, series->points->items[0].position, 0);
  if (series->stairs)
    add_stairs(series);
  else
    add_corners(series, 0, count - 1);
  add_point(series, series->points->items[count - 1].position + 1, count - 1);
  text_add(&series->rows, "\n\n");
}

static bool ever_holds(const Samples *points, Category category) {
  for (size_t i = 0; i < points->count; i++)
    if (points->items[i].by_category[category]) return true;
  return false;
}

/* From the top down, as they are painted and as the key lists them. */
static void add_layers(PlotFigure *figure, const Timeline *timeline, double unit) {
  Samples points = timeline_points(timeline);
  Series series = {&points, .stairs = !timeline_is_thinned(timeline), .unit = unit,
                   .tolerance = (double)timeline->most_reserved * UNSEEN_SHARE};
  List colours = {0};
  add_series(&series, CATEGORY_COUNT);
  for (Category category = CATEGORY_COUNT; category-- > 0;) {
    if (!ever_holds(&points, category)) continue;
    int colour = palette_paint(category).rgb;
    add_series(&series, category);
    list_add_number(&colours, colour);
    figure_key(figure, SIGN_BOX, colour, category_label(category),
               timeline->highest.by_category[category]);
  }
  figure_block(figure, "layers", &series.rows);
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
static int64_t top_of_request(const Capture *capture) {
  const Failure *failure = capture->focus.failure;
  int64_t capacity = capture->focus.result->config.capacity;
  return failure ? LESSER(failure->reserved + failure->tried, capacity + capacity / 4) : 0;
}

static void add_oom(PlotFigure *figure, const Capture *capture, double unit) {
  const Failure *failure = capture->focus.failure;
  figure_number(figure, "has_oom", failure != NULL);
  if (!failure) return;
  Text label = {0};
  text_printf(&label, "OOM: %s reserved, %s more needed", size_text(failure->reserved).text,
              size_text(failure->tried).text);
  figure_string(figure, "oom_label", label.data);
  figure_number(figure, "oom_at", (double)capture->peak_sample.position + 0.5);
  figure_number(figure, "oom_from", (double)failure->reserved / unit);
  figure_number(figure, "oom_to", (double)top_of_request(capture) / unit);
  text_free(&label);
}

static void add_origin(PlotFigure *figure, const Capture *capture) {
  const SegmentOrigin *origin = origin_to_mark(capture->focus.failure);
  const Timeline *timeline = &capture->timeline;
  bool is_in_view = false;
  for (size_t i = 0; origin && !timeline->step_doublings && i + 1 < timeline->steps.count; i++) {
    if (timeline->steps.items[i].step != origin->step) continue;
    is_in_view = true;
    figure_number(figure, "origin_from", (double)timeline->steps.items[i].position);
    figure_number(figure, "origin_to", (double)timeline->steps.items[i + 1].position);
  }
  plot_origin(figure, is_in_view ? origin : NULL);
}

PlotFigure plot_timeline(const Capture *capture, const char *name) {
  const Result *result = capture->focus.result;
  const Timeline *timeline = &capture->timeline;
  PlotFigure figure = plot_begin("plots/timeline.gp", result, name, capture->focus.rank);
  text_add(&figure.caption, ". Memory by category.");
  timeline_add_thinning(&figure.footnote, timeline);
  double unit =
      plot_device(&figure, result, GREATER(timeline->most_reserved, top_of_request(capture)));
  bool partial = capture->focus.chosen || timeline_has_gaps(timeline);
  figure_key(&figure, SIGN_HEADING, 0, partial ? "The peak of these steps" : "The peak", -1);
  figure_key(&figure, SIGN_LINE, COLOUR_TEXT, "reserved", timeline->most_reserved);
  figure_key(&figure, SIGN_PEAK, COLOUR_TEXT, "allocated", timeline->highest.allocated);
  figure_key(&figure, SIGN_HEADING, 0, "At that peak", -1);
  figure_key(&figure, SIGN_BOX, COLOUR_CACHED, "reserved but free",
             timeline->highest.reserved - timeline->highest.allocated);
  add_layers(&figure, timeline, unit);
  add_time_axis(&figure, timeline);
  figure_number(&figure, "peak_at",
                (double)timeline->highest.position + (timeline_is_thinned(timeline) ? 0 : 0.5));
  figure_number(&figure, "peak", (double)timeline->highest.allocated / unit);
  add_oom(&figure, capture, unit);
  add_origin(&figure, capture);
  return figure;
}
