#include "commands/outputs/pictures.h"

#include <inttypes.h>
#include <string.h>

#include "commands/outputs/report.h"
#include "render/gnuplot/gnuplot.h"
#include "render/gnuplot/plots.h"
#include "render/html/report.h"
#include "render/text/chart.h"
#include "render/text/map.h"
#include "render/text/narrator.h"

enum { EVENTS_BEFORE_A_MOMENT = 5 };

int pictures_rank(const Pictures *pictures, const Result *result) {
  return pictures->rank < 0 ? result_worst_rank(result)->rank : (int)pictures->rank;
}

/* All pictures share one run, which is made when the first needs it. */
static bool have_capture(Pictures *pictures, const Job *job, const Result *result, Error *error) {
  if (pictures->captures.count) return true;
  Ranks ranks = peaks_choose_ranks(result, pictures_rank(pictures, result),
                                   pictures->html ? REPORT_RANKS : 1);
  bool ran = captures_take(job, result, &ranks, pictures->steps, pictures->html != NULL,
                           &pictures->captures, error);
  free(ranks.items);
  return ran;
}

void pictures_free(Pictures *pictures) { captures_free(&pictures->captures); }

static PlotKind kind_of_plot(const Pictures *pictures, const Result *result) {
  if (pictures->kind) return pictures->kind;
  bool is_long = !pictures->steps.first && focus_last_step(result) > MOST_STEPS_SHOWN;
  return is_long ? PLOT_PEAKS : PLOT_SUITABLE;
}

/* A snapshot without history has a state to show, but no time. */
static PlotFigure plot_capture(PlotKind kind, const Capture *capture, const char *name) {
  bool timeless = capture->timeline.latest.position == 0;
  return (kind == PLOT_MAP || (!kind && timeless) ? plot_map : plot_timeline)(capture, name);
}

static bool write_plot(const Pictures *pictures, const Job *job, const Result *result,
                       const Capture *capture, Error *error) {
  PlotKind kind = kind_of_plot(pictures, result);
  PlotFigure figure = kind == PLOT_PEAKS
                          ? plot_peaks(result, pictures_rank(pictures, result), job->source->name)
                          : plot_capture(kind, capture, job->source->name);
  figure_notes(&figure, &result->about.notes);
  return gnuplot_draw(&figure, pictures->plot, error);
}

static bool check_against_run(const Pictures *pictures, const Result *result, Error *error) {
  if (pictures->rank >= result->rank_count)
    return FAIL(error, "--show-rank %" PRId64 ": the last rank is %d", pictures->rank,
                result->rank_count - 1);
  if (pictures->steps.first > focus_last_step(result))
    return FAIL(error, "--show-steps: the run ends in step %" PRId64, focus_last_step(result));
  return true;
}

bool pictures_write(Pictures *pictures, const Job *job, const Result *result, Error *error) {
  bool watches = pictures->html || (pictures->plot && kind_of_plot(pictures, result) != PLOT_PEAKS);
  return check_against_run(pictures, result, error) &&
         (!watches || have_capture(pictures, job, result, error)) &&
         (!pictures->plot || write_plot(pictures, job, result, pictures->captures.items, error)) &&
         (!pictures->html ||
          report_output_write(job, &pictures->captures, pictures->advice, pictures->html, error));
}

static void print_drawings(const Pictures *pictures, const Capture *capture) {
  Text text = {0};
  ColourWriter writer = {&text, colour_is_wanted(), NO_COLOUR};
  text_add(&text, pictures->chart ? "\n" : "");
  if (pictures->chart) chart_write(&writer, capture);
  text_add(&text, pictures->map ? "\n" : "");
  if (pictures->map) map_write(&writer, capture);
  text_print(&text);
}

static void lead_up_to(Narrator *narrator, int64_t step, int64_t event) {
  narrator->steps = (Range){GREATER(step - 1, narrator->steps.first), step};
  narrator->events = (Range){event - EVENTS_BEFORE_A_MOMENT, event};
}

static bool narrate(const char *events, const Job *job, const Focus *focus, Error *error) {
  Narrator narrator = {stdout, colour_is_wanted(), focus->steps, .events = {1, INT64_MAX}};
  const Census *oom = focus->failure ? &focus->failure->alive : NULL;
  bool of_oom = strcmp(events, "oom") == 0;
  if (of_oom && !oom) {
    puts("\nThere is no OOM to narrate.");
    return true;
  }
  if (of_oom)
    lead_up_to(&narrator, oom->step, oom->event);
  else if (strcmp(events, "peak") == 0)
    lead_up_to(&narrator, focus->peak.step, focus->peak.event);
  else if (strcmp(events, "all") != 0)
    range_parse(events, &narrator.events);
  putchar('\n');
  Observer observer = narrator_observer(&narrator, focus->rank);
  if (!job_observe(job, &observer, error)) return false;
  if (!narrator.told)
    printf("There is nothing to narrate: these steps end with event %" PRId64 ".\n",
           narrator.clock);
  return true;
}

bool pictures_print(Pictures *pictures, const Job *job, const Result *result, Error *error) {
  bool draws = pictures->chart || pictures->map;
  bool seeks_peak =
      pictures->steps.first && pictures->narrate && strcmp(pictures->narrate, "peak") == 0;
  if ((draws || seeks_peak) && !have_capture(pictures, job, result, error)) return false;
  if (draws) print_drawings(pictures, pictures->captures.items);
  if (!pictures->narrate) return true;
  Focus focus = seeks_peak ? pictures->captures.items->focus
                           : focus_on(result, pictures_rank(pictures, result), pictures->steps);
  return narrate(pictures->narrate, job, &focus, error);
}
