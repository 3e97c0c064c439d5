/* Reads what pictures the command line asks for. */
#include <string.h>

#include "commands/outputs/breakdown.h"
#include "commands/outputs/pictures.h"
#include "render/gnuplot/gnuplot.h"

const Flag PICTURE_FLAGS[] = {
    {"html", "FILE", "write an interactive report, as one file that works offline"},
    {"plot", "FILE", "draw a plot with gnuplot, as .svg or .png"},
    {"plot-kind", "timeline|peaks|map",
     "timeline (by category), peaks (of each step and rank) or map (of segments, at the OOM or "
     "the peak) (default: timeline, and peaks for over 50 steps)"},
    {"show", NULL, "print a timeline and a map of segments as text"},
    {"narrate", "A-B|oom|peak|all",
     "tell each decision of the allocator in these events: a range such as 20-40, oom, peak or "
     "all"},
    {"show-rank", "N",
     "the rank of the table and the pictures (default: the one that failed, or reserved most)"},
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
  BreakdownFlags breakdown;
  if (!breakdown_flags_read(&breakdown, arguments, error)) return false;
  bool prints = pictures->chart || pictures->narrate;
  if (pictures->kind && !pictures->plot) return FAIL(error, "--plot-kind needs --plot FILE");
  if (pictures->kind == PLOT_PEAKS && pictures->steps.first)
    return FAIL(error, "--plot-kind peaks draws all steps, so it can't go with --show-steps");
  if (prints && arguments_has(arguments, "json"))
    return FAIL(error, "--json prints nothing else, so it can't go with --show or --narrate");
  return prints || pictures->plot || pictures->html || !pictures->steps.first ||
         FAIL(error, "--show-steps needs --show, --narrate, --plot or --html");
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
