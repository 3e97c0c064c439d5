#include "commands/pictures.h"

#include <inttypes.h>
#include <string.h>

#include "base/output.h"
#include "plot/gnuplot.h"
#include "plot/plots.h"
#include "report/report.h"
#include "terminal/chart.h"
#include "terminal/map.h"
#include "terminal/narrator.h"
#include "watch/peaks.h"

enum { EVENTS_BEFORE_A_MOMENT = 5 };

const Flag PICTURE_FLAGS[] = {
    {"html", "FILE", "write an interactive report, as one file that works offline"},
    {"plot", "FILE", "draw a plot with gnuplot, as .svg or .png"},
    {"plot-kind", "KIND",
     "timeline (by category), peaks (of each step and rank) or map (of segments, at the OOM or "
     "the peak) (default: timeline, and peaks for over 50 steps)"},
    {"show", NULL, "print a timeline and a map of segments as text"},
    {"narrate", "EVENTS",
     "tell each decision of the allocator in these events: a range such as 20-40, oom, peak or "
     "all"},
    {"show-rank", "N", "the rank to picture (default: the one that failed, or reserved most)"},
    {"show-steps", "A-B", "the steps to picture (default: all, or those that matter of over 50)"},
    {0},
};

static bool read_kind(const char *name, PlotKind *kind, Error *error) {
  static const char *const NAMES[] = {
      [PLOT_TIMELINE] = "timeline", [PLOT_PEAKS] = "peaks", [PLOT_MAP] = "map"};
  for (*kind = PLOT_TIMELINE; *kind < COUNT_OF(NAMES); ++*kind)
    if (strcmp(name, NAMES[*kind]) == 0) return true;
  return FAIL(error, "--plot-kind takes timeline, peaks or map, not '%s'", name);
}

bool pictures_check_narration(const char *events, Error *error) {
  return strcmp(events, "all") == 0 || strcmp(events, "oom") == 0 || strcmp(events, "peak") == 0 ||
         range_parse(events, &(Range){0}) ||
         FAIL(error, "--narrate takes a range of events such as 20-40, oom, peak or all, not '%s'",
              events);
}

static bool check_combination(const Pictures *pictures, const Arguments *arguments, Error *error) {
  bool prints = pictures->chart || pictures->narrate;
  if (pictures->kind && !pictures->plot) return FAIL(error, "--plot-kind needs --plot FILE");
  if (pictures->kind == PLOT_PEAKS && pictures->steps.first)
    return FAIL(error, "--plot-kind peaks draws all steps, so it can't go with --show-steps");
  if (prints && arguments_has(arguments, "json"))
    return FAIL(error, "--json prints nothing else, so it can't go with --show or --narrate");
  return prints || pictures->plot || pictures->html ||
         (pictures->rank < 0 && !pictures->steps.first) ||
         FAIL(error, "--show-rank and --show-steps need --show, --narrate, --plot or --html");
}

bool pictures_read(Pictures *pictures, Job *job, Error *error) {
  const Arguments *arguments = job->arguments;
  const char *kind = arguments_value(arguments, "plot-kind");
  const char *steps = arguments_value(arguments, "show-steps");
  bool show = arguments_has(arguments, "show");
  *pictures = (Pictures){.plot = arguments_value(arguments, "plot"),
                         .html = arguments_value(arguments, "html"),
                         .chart = show,
                         .map = show,
                         .narrate = arguments_value(arguments, "narrate"),
                         .rank = -1};
  job->settings.engine.history |= pictures->plot || pictures->html || show || pictures->narrate;
  if (steps && !range_parse(steps, &pictures->steps))
    return FAIL(error, "--show-steps takes a step or a range such as 24-26, not '%s'", steps);
  return (!kind || read_kind(kind, &pictures->kind, error)) &&
         (!pictures->plot || gnuplot_check_path(pictures->plot, error)) &&
         (!pictures->narrate || pictures_check_narration(pictures->narrate, error)) &&
         arguments_integer(arguments, "show-rank", 0, MOST_RANKS - 1, &pictures->rank, error) &&
         check_combination(pictures, arguments, error);
}

static int rank_shown(const Pictures *pictures, const Result *result) {
  return pictures->rank < 0 ? result_worst_rank(result)->rank : (int)pictures->rank;
}

/* Watches several ranks in one run. The first gets the longest films. */
static bool watch_ranks(const Job *job, const Focus *focuses, Footage *footages, size_t count,
                        bool with_films, Error *error) {
  Observer observers[REPORT_RANKS];
  for (size_t i = 0; i < count; i++) {
    observers[i] = footage_begin(&footages[i], &focuses[i], with_films ? REPORT_FILM_LENGTH : 0);
    observers[i].next = i + 1 < count ? &observers[i + 1] : NULL;
  }
  bool ran = job_observe(job, observers, error);
  for (size_t i = 0; i < count; i++) footage_end(&footages[i]);
  return ran;
}

/* The result knows the peak of the whole run. That of chosen steps takes a run of its own. */
static bool find_focuses(const Pictures *pictures, const Job *job, const Result *result,
                         const Ranks *ranks, Focus *focuses, Error *error) {
  for (size_t i = 0; i < ranks->count; i++)
    focuses[i] = focus_on(result, ranks->items[i], pictures->steps);
  if (!pictures->steps.first) return true;
  Footage footages[REPORT_RANKS];
  bool ran = watch_ranks(job, focuses, footages, ranks->count, false, error);
  for (size_t i = 0; i < ranks->count; i++) {
    const Sample *highest = &footages[i].timeline.highest;
    focuses[i].peak = (Instant){highest->step, highest->event};
    footage_free(&footages[i]);
  }
  return ran;
}

typedef struct {
  Footage items[REPORT_RANKS];
  size_t count;
} Footages;

static bool shoot(const Pictures *pictures, const Job *job, const Result *result, bool for_report,
                  Footages *footages, Error *error) {
  Ranks ranks =
      peaks_choose_ranks(result, rank_shown(pictures, result), for_report ? REPORT_RANKS : 1);
  Focus focuses[REPORT_RANKS];
  bool focused = find_focuses(pictures, job, result, &ranks, focuses, error);
  footages->count = focused ? ranks.count : 0;
  free(ranks.items);
  return focused && watch_ranks(job, focuses, footages->items, footages->count, for_report, error);
}

static void footages_free(Footages *footages) {
  for (size_t i = 0; i < footages->count; i++) footage_free(&footages->items[i]);
}

static PlotKind kind_of_plot(const Pictures *pictures, const Result *result) {
  if (pictures->kind) return pictures->kind;
  bool is_long = !pictures->steps.first && focus_last_step(result) > MOST_STEPS_SHOWN;
  return is_long ? PLOT_PEAKS : PLOT_SUITABLE;
}

/* A snapshot without history has a state to show, but no time. */
static PlotFigure plot_footage(PlotKind kind, const Footage *footage, const char *name) {
  bool timeless = footage->timeline.latest.position == 0;
  return (kind == PLOT_MAP || (!kind && timeless) ? plot_map : plot_timeline)(footage, name);
}

static bool write_plot(const Pictures *pictures, const Job *job, const Result *result,
                       const Footage *footage, Error *error) {
  PlotKind kind = kind_of_plot(pictures, result);
  PlotFigure figure = kind == PLOT_PEAKS
                          ? plot_peaks(result, rank_shown(pictures, result), job->source->name)
                          : plot_footage(kind, footage, job->source->name);
  return gnuplot_draw(&figure, pictures->plot, error);
}

static bool write_report(const char *path, const Job *job, const Footages *footages, Error *error) {
  Text command = {0}, page = {0};
  text_add(&command, "oomsim");
  for (size_t i = 0; i < job->arguments->all.count; i++) {
    text_add(&command, " ");
    text_add_shell_word(&command, job->arguments->all.items[i]);
  }
  report_write(&page, footages->items, footages->count, job->source->name, command.data);
  bool written = output_write_text(path, &page, error);
  text_free(&command);
  text_free(&page);
  return written;
}

static bool check_against_run(const Pictures *pictures, const Result *result, Error *error) {
  if (pictures->rank >= result->rank_count)
    return FAIL(error, "--show-rank %" PRId64 ": the last rank is %d", pictures->rank,
                result->rank_count - 1);
  if (pictures->steps.first > focus_last_step(result))
    return FAIL(error, "--show-steps: the run ends in step %" PRId64, focus_last_step(result));
  return true;
}

bool pictures_write(const Pictures *pictures, const Job *job, const Result *result, Error *error) {
  if (!check_against_run(pictures, result, error)) return false;
  bool watches = pictures->html || (pictures->plot && kind_of_plot(pictures, result) != PLOT_PEAKS);
  Footages footages = {.count = 0};
  bool written = (!watches || shoot(pictures, job, result, pictures->html, &footages, error)) &&
                 (!pictures->plot || write_plot(pictures, job, result, footages.items, error)) &&
                 (!pictures->html || write_report(pictures->html, job, &footages, error));
  footages_free(&footages);
  return written;
}

static void print_drawings(const Pictures *pictures, const Footage *footage) {
  Text text = {0};
  Pen pen = {&text, ink_is_wanted(), NO_INK};
  text_add(&text, pictures->chart ? "\n" : "");
  if (pictures->chart) chart_write(&pen, footage);
  text_add(&text, pictures->map ? "\n" : "");
  if (pictures->map) map_write(&pen, footage);
  fputs(text.data, stdout);
  text_free(&text);
}

static void lead_up_to(Narrator *narrator, int64_t step, int64_t event) {
  narrator->steps = (Range){GREATER(step - 1, narrator->steps.first), step};
  narrator->events = (Range){event - EVENTS_BEFORE_A_MOMENT, event};
}

static bool narrate(const char *events, const Job *job, const Focus *focus, Error *error) {
  Narrator narrator = {stdout, ink_is_wanted(), focus->steps, .events = {1, INT64_MAX}};
  const Census *oom = focus->failure ? &focus->failure->alive : NULL;
  if (strcmp(events, "oom") == 0 && !oom) {
    puts("\nThere is no OOM to narrate.");
    return true;
  }
  if (strcmp(events, "oom") == 0)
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

bool pictures_print(const Pictures *pictures, const Job *job, const Result *result, Error *error) {
  if (!pictures->chart && !pictures->map && !pictures->narrate) return true;
  Footages footages = {.count = 0};
  bool printed = shoot(pictures, job, result, false, &footages, error);
  if (printed && (pictures->chart || pictures->map)) print_drawings(pictures, footages.items);
  printed = printed && (!pictures->narrate ||
                        narrate(pictures->narrate, job, &footages.items[0].focus, error));
  footages_free(&footages);
  return printed;
}
