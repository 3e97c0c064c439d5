#include "commands/sweep/plot.h"

#include "render/label.h"

enum { MOST_ROWS = 128, MOST_COLUMNS = 128, NAME_COLUMNS = 44 };

static bool is_curve(const Sweep *sweep) {
  if (sweep->axes.count != 1 || sweep->points < 2) return false;
  for (size_t point = 0; point < sweep->points; point++)
    if (sweep_value(sweep, point, 0)->kind != SCALAR_NUMBER) return false;
  return true;
}

bool plot_check_sweep(const Sweep *sweep, Error *error) {
  size_t axis = grid_column_axis(sweep);
  size_t columns = axis < sweep->axes.count ? sweep->axes.items[axis].count : 1;
  size_t rows = sweep->points / columns;
  return is_curve(sweep) || (columns <= MOST_COLUMNS && rows <= MOST_ROWS) ||
         FAIL(error, "--plot: a grid of %zu by %zu is too large to draw; the most is %d by %d",
              columns, rows, MOST_COLUMNS, MOST_ROWS);
}

PlotFigure plot_sweep(const Sweep *sweep, const char *name) {
  PlotFigure figure = {.height = FIGURE_HEIGHT};
  size_t fitting = 0, stopped = 0;
  for (size_t point = 0; point < sweep->points; point++) {
    Risk risk = sweep_risk(sweep, point);
    fitting += risk.worst && !risk.failures;
    stopped += !risk.worst && risk.stopped;
  }
  text_printf(&figure.title, "%zu of %zu setting%s fit%s", fitting, sweep->points,
              sweep->points == 1 ? "" : "s", fitting == 1 ? "s" : "");
  if (sweep->seeds.count > 1) text_printf(&figure.title, " with all %zu seeds", sweep->seeds.count);
  if (stopped) text_printf(&figure.title, ", and a limit stopped %zu", stopped);
  text_add(&figure.title, ".");
  label_add_path(&figure.caption, name, NAME_COLUMNS);
  for (size_t i = 0; i < sweep->axes.count; i++)
    text_printf(&figure.caption, "%s%s", i ? ", " : ", over ", sweep->axes.items[i].title);
  text_add(&figure.caption, sweep->seeds.count > 1 ? ". It shows the worst rank and seed."
                                                   : ". It shows the worst rank.");
  figure_notes(&figure, &sweep->notes);
  (is_curve(sweep) ? plot_curve : plot_grid)(&figure, sweep);
  return figure;
}
