/* The data for plots/peaks.gp: a panel for each of the worst ranks, and one for all the others. */
#include <inttypes.h>

#include "base/size.h"
#include "engine/observe/peaks.h"
#include "render/captions.h"
#include "render/gnuplot/plots.h"
#include "render/origin.h"
#include "render/palette.h"

enum { MOST_PANELS = 4, PANEL_HEIGHT = 150 };

typedef struct {
  Text rows;
  List names, oom_steps;
  double unit;
} Panels;

/* Step n reaches from n - 0.5 to n + 0.5. */
static void add_spans(Panels *panels, const History *history) {
  int64_t width = (int64_t)1 << history->doublings;
  for (size_t i = 0; i < history->spans.count; i++) {
    const Peaks *peaks = &history->spans.items[i];
    const int64_t ends[] = {(int64_t)i * width, LESSER((int64_t)(i + 1) * width, history->steps)};
    for (size_t end = 0; end < 2; end++)
      text_printf(&panels->rows, "%" PRId64 ".5 %.6g %.6g\n", ends[end],
                  (double)peaks->allocated / panels->unit, (double)peaks->reserved / panels->unit);
  }
  text_add(&panels->rows, history->spans.count ? "\n\n" : "0.5 0 0\n1.5 0 0\n\n\n");
}

/* Also releases the name. */
static void add_panel(Panels *panels, const History *history, Text *name, const Failure *failure) {
  Peaks most = {0, 0};
  for (size_t i = 0; i < history->spans.count; i++)
    most = peaks_join(most, history->spans.items[i]);
  text_printf(name, ": at most %s allocated and %s reserved", size_text(most.allocated).text,
              size_text(most.reserved).text);
  add_spans(panels, history);
  list_add_string(&panels->names, name->data);
  list_add_number(&panels->oom_steps, failure ? (double)failure->alive.step : 0);
  text_free(name);
}

static void add_others(Panels *panels, const Result *result, const Ranks *ranks) {
  int count;
  History others = peaks_of_others(result, ranks, &count);
  Text name = {0};
  if (count) {
    text_printf(&name, "the highest of the other %d ranks", count);
    add_panel(panels, &others, &name, NULL);
  }
  free(others.spans.items);
}

PlotFigure plot_peaks(const Result *result, int rank, const char *name) {
  PlotFigure figure = plot_begin("plots/peaks.gp", result, name, -1);
  Ranks ranks =
      peaks_choose_ranks(result, rank, MOST_PANELS - (result->distinct.count > MOST_PANELS));
  text_add(&figure.caption, ". The peaks of each step.");
  peaks_add_thinning(&figure.footnote, &result_rank(result, rank)->history);
  Panels panels = {
      .unit = plot_device(&figure, result, result_worst_rank(result)->stats.peak_reserved)};
  for (size_t i = 0; i < ranks.count; i++) {
    const RankResult *outcome = result_rank(result, ranks.items[i]);
    Text rank_name = {0};
    peaks_add_rank_name(&rank_name, result, ranks.items[i]);
    add_panel(&panels, &outcome->history, &rank_name, outcome->failure);
  }
  add_others(&panels, result, &ranks);
  figure.height = GREATER(figure.height, (panels.names.count + 1) * PANEL_HEIGHT);
  figure_key(&figure, SIGN_HEADING, 0, "The peak of each step", -1);
  figure_key(&figure, SIGN_LINE, COLOUR_TEXT, "reserved", -1);
  figure_key(&figure, SIGN_BOX, COLOUR_ALLOCATED, "allocated", -1);
  if (result->oom) figure_key(&figure, SIGN_CROSS, COLOUR_OOM, "out of memory", -1);
  figure_number(&figure, "last_step", (double)focus_last_step(result));
  figure_block(&figure, "panels", &panels.rows);
  figure_list(&figure, "panel_name", &panels.names);
  figure_list(&figure, "oom_step", &panels.oom_steps);
  plot_origin(&figure, origin_to_mark(result_rank(result, ranks.items[0])->failure));
  free(ranks.items);
  return figure;
}
