/* A sweep as a grid. The axis with the most values runs across, and each row is one combination of
 * the others. */
#include <inttypes.h>

#include "commands/sweep/plot.h"
#include "render/gnuplot/canvas.h"
#include "render/label.h"
#include "render/palette.h"

enum { ROW_HEIGHT = 30, WIDEST_CELL = 170, LETTER = 7, ROW_LABEL_COLUMNS = 42, AXIS_HEIGHT = 42 };

typedef struct {
  const Sweep *sweep;
  Canvas canvas;
  size_t axis, columns;
  double left, cell_width;
} Grid;

size_t grid_column_axis(const Sweep *sweep) {
  size_t widest = 0;
  for (size_t i = 1; i < sweep->axes.count; i++)
    if (sweep->axes.items[i].count > sweep->axes.items[widest].count) widest = i;
  return sweep->axes.count < 2 ? sweep->axes.count : widest;
}

static size_t column_of(const Grid *grid, size_t point) {
  return grid->axis < grid->sweep->axes.count ? sweep_position(grid->sweep, point, grid->axis) : 0;
}

/* The values of the other axes, or their names. Each gets an equal share of the room. */
static void add_row_label(Text *text, const Grid *grid, size_t point, bool names) {
  const Sweep *sweep = grid->sweep;
  size_t others = sweep->axes.count - (grid->axis < sweep->axes.count);
  for (size_t axis = 0; axis < sweep->axes.count; axis++) {
    if (axis == grid->axis) continue;
    const char *label = names ? sweep->axes.items[axis].title : sweep_label(sweep, point, axis);
    text_add(text, text->size ? ", " : "");
    label_add(text, *label ? label : "(none)", GREATER(ROW_LABEL_COLUMNS / others, 6));
  }
}

/* Returns its width in pixels. With `middle` 0 it is only measured. */
static double write_row_label(Grid *grid, size_t point, bool names, double middle) {
  Text label = {0};
  add_row_label(&label, grid, point, names);
  double width = (double)label_width(text_string(&label)) * LETTER;
  if (middle > 0)
    canvas_label(&grid->canvas, grid->left - 8, middle, names ? STYLE_RIGHT_HEADING : STYLE_RIGHT,
                 text_string(&label));
  text_free(&label);
  return names ? width * 1.2 : width;
}

static void describe_cell(Text *full, Text *brief, const Risk *risk, size_t seeds) {
  if (!risk->worst) {
    text_add(full, risk->stopped ? "stopped" : "refused");
    text_add(brief, risk->stopped ? "?" : "-");
  } else if (!risk->failures) {
    text_add(full, size_text(risk->worst->peak_reserved).text);
    text_printf(brief, "%.1f", (double)risk->worst->peak_reserved / (double)GIB);
  } else if (seeds > 1) {
    text_printf(full, "OOM in %zu of %zu", risk->failures, seeds);
    text_printf(brief, "%zu/%zu", risk->failures, seeds);
  } else {
    text_printf(full, "OOM, step %" PRId64, risk->worst->step);
    text_add(brief, "OOM");
  }
}

static bool has_room(const Grid *grid, const char *label) {
  return (double)(label_width(label) * LETTER) < grid->cell_width - 2;
}

static int colour_of(const Risk *risk, size_t seeds) {
  if (!risk->worst) return risk->stopped ? COLOUR_PENDING : COLOUR_CACHED;
  if (!risk->failures) return COLOUR_ALLOCATED;
  return risk->failures == seeds ? COLOUR_FAILS : COLOUR_OUTSIDE;
}

static void add_cell(Grid *grid, size_t point, double top) {
  Risk risk = sweep_risk(grid->sweep, point);
  size_t seeds = grid->sweep->seeds.count;
  Box box = {grid->left + (double)column_of(grid, point) * grid->cell_width, top,
             grid->cell_width - (grid->cell_width > 12 ? 2 : 0.5), ROW_HEIGHT - 2};
  Text full = {0}, brief = {0};
  describe_cell(&full, &brief, &risk, seeds);
  const char *label = has_room(grid, full.data) ? full.data : brief.data;
  canvas_fill(&grid->canvas, box, colour_of(&risk, seeds));
  if (has_room(grid, label))
    canvas_label(&grid->canvas, box.left + box.width / 2, top + box.height / 2, STYLE_CENTRE,
                 label);
  text_free(&full);
  text_free(&brief);
}

/* Numbers that lack room are labelled every so often, and words are cut short. */
static void add_column_labels(Grid *grid) {
  const Axis *axis = &grid->sweep->axes.items[grid->axis];
  size_t stride = sweep_stride(grid->sweep, grid->axis), longest = 1;
  for (size_t i = 0; i < axis->count; i++)
    longest = GREATER(longest, label_width(sweep_label(grid->sweep, i * stride, grid->axis)));
  size_t room = (size_t)(grid->cell_width / LETTER);
  longest = LESSER(longest, GREATER(room, 12));
  size_t every = (size_t)((double)(longest * LETTER) / grid->cell_width - 0.01) + 1;
  canvas_label(&grid->canvas, grid->left, FIGURE_HEADER + 8, STYLE_HEADING, axis->title);
  for (size_t i = 0; i < axis->count; i += every) {
    Text label = {0};
    label_add(&label, sweep_label(grid->sweep, i * stride, grid->axis), longest);
    canvas_label(&grid->canvas, grid->left + ((double)i + 0.5) * grid->cell_width - 1,
                 FIGURE_HEADER + AXIS_HEIGHT - 12, STYLE_CENTRE, text_string(&label));
    text_free(&label);
  }
}

static void add_key(PlotFigure *figure, const Sweep *sweep) {
  bool refused = false, stopped = false;
  for (size_t point = 0; point < sweep->points; point++) {
    Risk risk = sweep_risk(sweep, point);
    refused |= !risk.worst && !risk.stopped;
    stopped |= !risk.worst && risk.stopped;
  }
  figure_key(figure, SIGN_BOX, COLOUR_ALLOCATED, "fits: peak reserved, GiB", -1);
  if (sweep->seeds.count > 1) figure_key(figure, SIGN_BOX, COLOUR_OUTSIDE, "some seeds fail", -1);
  figure_key(figure, SIGN_BOX, COLOUR_FAILS,
             sweep->seeds.count > 1 ? "all seeds fail" : "out of memory", -1);
  if (refused) figure_key(figure, SIGN_BOX, COLOUR_CACHED, "the options are refused", -1);
  if (stopped) figure_key(figure, SIGN_BOX, COLOUR_PENDING, "stopped by a limit", -1);
}

void plot_grid(PlotFigure *figure, const Sweep *sweep) {
  Grid grid = {.sweep = sweep, .axis = grid_column_axis(sweep)};
  bool across = grid.axis < sweep->axes.count;
  size_t stride = across ? sweep_stride(sweep, grid.axis) : 1;
  double labels = write_row_label(&grid, 0, true, 0), top = FIGURE_HEADER + AXIS_HEIGHT;
  for (size_t point = 0; point < sweep->points; point++)
    labels = GREATER(labels, write_row_label(&grid, point, false, 0));
  grid.columns = across ? sweep->axes.items[grid.axis].count : 1;
  grid.left = FIGURE_MARGIN + labels + 8;
  grid.cell_width = LESSER((CANVAS_RIGHT - grid.left) / (double)grid.columns, WIDEST_CELL);
  if (across) add_column_labels(&grid);
  write_row_label(&grid, 0, true, top - 12);
  for (size_t point = 0; point < sweep->points; point++) {
    if (column_of(&grid, point)) continue;
    write_row_label(&grid, point, false, top + (ROW_HEIGHT - 2) / 2.0);
    for (size_t column = 0; column < grid.columns; column++)
      add_cell(&grid, point + column * stride, top);
    top += ROW_HEIGHT;
  }
  figure->script = "plots/canvas.gp";
  add_key(figure, sweep);
  canvas_finish(&grid.canvas, figure, top);
}
