#include "render/gnuplot/plots.h"

#include "base/size.h"
#include "engine/observe/peaks.h"
#include "render/captions.h"
#include "render/origin.h"
#include "render/palette.h"
#include "render/verdict.h"

PlotFigure plot_begin(const char *script, const Result *result, const char *name, int rank) {
  PlotFigure figure = {.script = script, .height = FIGURE_HEIGHT};
  verdict_add_headline(&figure.title, result);
  focus_add_caption(&figure.caption, result, name, rank);
  return figure;
}

double plot_device(PlotFigure *figure, const Result *result, int64_t highest) {
  int64_t capacity = result->config.capacity, usable = config_usable(&result->config);
  bool in_view = ceiling_is_in_view(result, highest);
  int64_t top = in_view ? GREATER(highest, capacity) : GREATER(highest, MIB);
  double unit = figure_unit(figure, top);
  figure_number(figure, "greatest", (double)top / unit);
  figure_number(figure, "device_in_view", in_view);
  figure_number(figure, "capacity", (double)capacity / unit);
  figure_number(figure, "usable", (double)usable / unit);
  figure_key(figure, SIGN_HEADING, 0, in_view ? "The GPU" : "The GPU (above the scale)", -1);
  if (usable < capacity) {
    bool limited = usable < capacity - result->config.outside;
    figure_key(figure, SIGN_LINE, COLOUR_EDGE, "capacity", capacity);
    figure_key(figure, SIGN_BOX, COLOUR_OUTSIDE, limited ? "over the limit" : "CUDA context etc.",
               capacity - usable);
  }
  figure_key(figure, SIGN_DASHES, COLOUR_OOM, usable < capacity ? "usable" : "capacity", usable);
  return unit;
}

void plot_origin(PlotFigure *figure, const SegmentOrigin *origin) {
  figure_number(figure, "has_origin", origin != NULL);
  if (!origin) return;
  Text label = {0};
  origin_add_mark(&label, origin);
  figure_string(figure, "origin_label", label.data);
  figure_number(figure, "origin_step", (double)origin->step);
  text_free(&label);
}
