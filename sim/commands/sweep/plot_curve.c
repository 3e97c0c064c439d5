/* The data for plots/curve.gp. */
#include <math.h>

#include "base/size.h"
#include "commands/sweep/plot.h"
#include "render/gnuplot/ticks.h"
#include "render/palette.h"

typedef struct {
  double x;
  size_t point;
} Abscissa;

static int from_the_left(const void *a, const void *b) {
  return COMPARE(((const Abscissa *)a)->x, ((const Abscissa *)b)->x);
}

/* The device's limit is drawn, unless the job uses so little of it that the curve would be flat. */
static int64_t highest_in_view(const Sweep *sweep) {
  int64_t reserved = MIB, usable = 0;
  bool fails = false;
  for (size_t point = 0; point < sweep->points; point++) {
    Risk risk = sweep_risk(sweep, point);
    if (!risk.worst) continue;
    reserved = GREATER(reserved, risk.worst->peak_reserved);
    usable = GREATER(usable, risk.worst->usable);
    fails |= risk.failures > 0;
  }
  return fails || 3 * reserved >= usable ? GREATER(usable, reserved) : reserved;
}

/* A run that died never reached its peaks, so the curve has a gap there. */
static void add_row(Text *rows, double x, const Risk *risk, double unit) {
  const Outcome *worst = risk->worst;
  text_printf(rows, "%.15g %.6g ", x, (double)worst->usable / unit);
  if (worst->died)
    text_add(rows, "NaN NaN");
  else
    text_printf(rows, "%.6g %.6g", (double)worst->peak_allocated / unit,
                (double)worst->peak_reserved / unit);
  text_printf(rows, " %d\n", risk->failures > 0);
}

static void add_key(PlotFigure *figure, bool device_in_view, size_t refused) {
  figure_key(figure, SIGN_HEADING, 0, device_in_view ? "The GPU" : "The GPU (above the scale)", -1);
  figure_key(figure, SIGN_DASHES, COLOUR_OOM, "usable", -1);
  figure_key(figure, SIGN_CROSS, COLOUR_OOM, "out of memory", -1);
  figure_key(figure, SIGN_HEADING, 0, "The peak of a whole run", -1);
  figure_key(figure, SIGN_LINE, COLOUR_TEXT, "reserved", -1);
  figure_key(figure, SIGN_LINE, COLOUR_ACCENT, "allocated", -1);
  if (refused) text_printf(&figure->caption, " Left out for invalid options: %zu.", refused);
}

void plot_curve(PlotFigure *figure, const Sweep *sweep) {
  size_t count = sweep->points, refused = 0;
  Abscissa *order = memory_zeroed(count, sizeof *order);
  for (size_t i = 0; i < count; i++) order[i] = (Abscissa){sweep_value(sweep, i, 0)->number, i};
  qsort(order, count, sizeof *order, from_the_left);
  int64_t highest = highest_in_view(sweep);
  double unit = figure_unit(figure, highest), span = fmax(order[count - 1].x - order[0].x, 1e-9);
  Ticks ticks = {.length = span * 1.08};
  Text rows = {0};
  bool device_in_view = false;
  for (size_t i = 0; i < count; i++) {
    Risk risk = sweep_risk(sweep, order[i].point);
    ticks_add(&ticks, order[i].x, sweep_label(sweep, order[i].point, 0));
    refused += !risk.worst && !risk.stopped;
    if (!risk.worst) continue;
    add_row(&rows, order[i].x, &risk, unit);
    device_in_view |= risk.worst->usable <= highest;
  }
  figure->script = "plots/curve.gp";
  figure_number(figure, "leftmost", order[0].x - span * 0.04);
  figure_number(figure, "rightmost", order[0].x + span * 1.04);
  figure_number(figure, "greatest", (double)highest / unit);
  figure_string(figure, "axis_name", sweep->axes.items[0].title);
  figure_block(figure, "runs", &rows);
  ticks_finish(&ticks, figure);
  add_key(figure, device_in_view, refused);
  free(order);
}
