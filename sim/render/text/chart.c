#include "render/text/chart.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "engine/observe/peaks.h"
#include "render/label.h"
#include "render/palette.h"

enum { MOST_ROUND_STEPS = 7 };
enum { ROWS = 10, AXIS_COLUMNS = 13, COLUMNS = TERMINAL_WIDTH - AXIS_COLUMNS - 1 };

/* Each column has the highest moment of its share of time. */
typedef struct {
  Sample columns[COLUMNS];
  bool by_category, at_ceiling;
  int64_t top;
  int oom_column; /* or -1 */
} Chart;

static int column_of(int64_t position, int64_t length) {
  return (int)(position * COLUMNS / length);
}

/* Puts a sample into the columns that the time from `start` to `end` touches. */
static void spread(Chart *chart, const Sample *sample, int64_t start, int64_t end, int64_t length) {
  int first = column_of(start, length), last = GREATER(first, column_of(end, length) - 1);
  for (int i = first; i <= last; i++) {
    Sample *column = &chart->columns[i];
    int64_t reserved = GREATER(column->reserved, sample->reserved);
    if (!column->step || sample->allocated > column->allocated) *column = *sample;
    column->reserved = reserved;
  }
}

static void fill_from_timeline(Chart *chart, const Capture *capture) {
  Samples points = timeline_points(&capture->timeline);
  int64_t length = capture->timeline.latest.position + 1;
  for (size_t i = 0; i < points.count; i++)
    spread(chart, &points.items[i], points.items[i].position,
           i + 1 < points.count ? points.items[i + 1].position : length, length);
  if (capture->focus.failure) chart->oom_column = column_of(capture->peak_sample.position, length);
  free(points.items);
}

static void fill_from_history(Chart *chart, const Focus *focus) {
  const History *history = &result_rank(focus->result, focus->rank)->history;
  int64_t width = (int64_t)1 << history->doublings;
  for (size_t i = 0; i < history->spans.count; i++) {
    const Peaks *peaks = &history->spans.items[i];
    int64_t start = (int64_t)i * width;
    spread(chart, &(Sample){.step = start + 1, peaks->allocated, peaks->reserved}, start,
           LESSER(start + width, history->steps), history->steps);
  }
  if (focus->failure && history->steps)
    chart->oom_column = LESSER(column_of(focus->failure->alive.step, history->steps), COLUMNS - 1);
}

static void add_cell(ColourWriter *writer, const Chart *chart, const Sample *sample,
                     int64_t level) {
  char letter = (char)(level < sample->allocated ? '#' : level < sample->reserved ? '.' : ' ');
  int colour = letter == '.' ? TERMINAL_FAINT : NO_COLOUR;
  for (Category category = 0; chart->by_category && letter == '#' && category < CATEGORY_COUNT;
       category++) {
    level -= sample->by_category[category];
    if (level >= 0) continue;
    letter = palette_paint(category).letter;
    colour = palette_paint(category).terminal;
  }
  writer_set_colour(writer, colour);
  writer_repeat(writer, letter, 1);
}

/* A cell shows what lies at the middle of its height. */
static void add_row(ColourWriter *writer, const Chart *chart, int row) {
  int64_t level = chart->top * (2 * row - 1) / (2 * (int64_t)ROWS);
  int end = COLUMNS;
  while (end > 0 && chart->columns[end - 1].reserved <= level) end--;
  text_printf(writer->text, "%*s |", AXIS_COLUMNS - 2,
              row == ROWS / 2 ? label_size(chart->top / 2).text : "");
  for (int i = 0; i < end; i++) add_cell(writer, chart, &chart->columns[i], level);
  writer_set_colour(writer, NO_COLOUR);
  text_add(writer->text, "\n");
}

static void add_top(ColourWriter *writer, const Chart *chart) {
  text_printf(writer->text, "%*s +", AXIS_COLUMNS - 2, label_size(chart->top).text);
  for (int i = 0; chart->at_ceiling && i < COLUMNS; i++) {
    writer_set_colour(writer, i == chart->oom_column ? TERMINAL_ALARM : NO_COLOUR);
    writer_repeat(writer, i == chart->oom_column ? 'X' : '-', 1);
  }
  writer_set_colour(writer, NO_COLOUR);
  text_add(writer->text, "\n");
}

/* Round numbers, where a column holds many steps. */
static void add_round_steps(ColourWriter *writer, int64_t steps) {
  int64_t stride = label_stride((double)steps / MOST_ROUND_STEPS);
  size_t origin = writer->text->size + AXIS_COLUMNS;
  text_printf(writer->text, "%*s 1", AXIS_COLUMNS - 1, "step");
  for (int64_t step = stride; step <= steps; step += stride) {
    int digits = snprintf(NULL, 0, "%" PRId64, step), column = column_of(step - 1, steps);
    int padding = column - (int)(writer->text->size - origin);
    if (padding > 0 && column + digits <= COLUMNS + 1)
      text_printf(writer->text, "%*s%" PRId64, padding, "", step);
  }
  text_add(writer->text, "\n");
}

/* A step's number stands where the step begins, if there is room. */
static void add_steps(ColourWriter *writer, const Chart *chart) {
  text_printf(writer->text, "%*s ", AXIS_COLUMNS - 1, "step");
  int written = 0;
  for (int i = 0; i < COLUMNS; i++) {
    char number[24];
    int64_t step = chart->columns[i].step;
    int length = snprintf(number, sizeof number, "%" PRId64, step);
    bool begins = i == 0 || step != chart->columns[i - 1].step;
    if (!step || !begins || (i && i < written + length) || i + length > COLUMNS) continue;
    text_printf(writer->text, "%*s%s", i - written, "", number);
    written = i + length;
  }
  text_add(writer->text, "\n");
}

static void add_key_item(Text *text, size_t *line, char sign, const char *meaning) {
  if (text->size - *line + strlen(meaning) + 4 > TERMINAL_WIDTH) {
    text_add(text, "\n");
    *line = text->size;
  }
  text_printf(text, "  %c %s", sign, meaning);
}

static void add_key(Text *text, const Chart *chart) {
  size_t line = text->size;
  for (Category category = 0; chart->by_category && category < CATEGORY_COUNT; category++) {
    bool present = false;
    for (int i = 0; i < COLUMNS; i++) present |= chart->columns[i].by_category[category] > 0;
    if (present)
      add_key_item(text, &line, palette_paint(category).letter, category_label(category));
  }
  if (!chart->by_category) add_key_item(text, &line, '#', "allocated");
  add_key_item(text, &line, '.', "reserved but free");
  if (chart->at_ceiling) add_key_item(text, &line, '-', "usable");
  if (chart->oom_column >= 0) add_key_item(text, &line, 'X', "OOM");
  text_add(text, "\n");
}

void chart_write(ColourWriter *writer, const Capture *capture) {
  const Focus *focus = &capture->focus;
  Chart chart = {
      .by_category = focus->chosen || !focus_is_long(focus), .top = MIB, .oom_column = -1};
  if (chart.by_category)
    fill_from_timeline(&chart, capture);
  else
    fill_from_history(&chart, focus);
  for (int i = 0; i < COLUMNS; i++) chart.top = GREATER(chart.top, chart.columns[i].reserved);
  chart.at_ceiling = ceiling_is_in_view(focus->result, chart.top);
  if (chart.at_ceiling) chart.top = GREATER(chart.top, config_usable(&focus->result->config));
  text_add(writer->text, "Memory over time");
  if (focus->result->distinct.count > 1)
    text_printf(writer->text, " on %s", result_rank_name(focus->result, focus->rank).text);
  text_add(writer->text, " (each column shows the peak of its interval):\n");
  add_top(writer, &chart);
  for (int row = ROWS; row > 0; row--) add_row(writer, &chart, row);
  if (chart.by_category)
    add_steps(writer, &chart);
  else
    add_round_steps(writer, focus->steps.last);
  add_key(writer->text, &chart);
}
