/* The pictures that `run`, `replay` and `learn` can make of a job: plots, the HTML report, and the
 * chart, the map and the narration in the terminal. */
#ifndef COMMANDS_OUTPUTS_PICTURES_H
#define COMMANDS_OUTPUTS_PICTURES_H

#include "commands/outputs/captures.h"

extern const Flag PICTURE_FLAGS[];

typedef enum { PLOT_SUITABLE, PLOT_TIMELINE, PLOT_PEAKS, PLOT_MAP } PlotKind;

typedef struct {
  const char *plot, *html; /* paths, or NULL */
  PlotKind kind;
  bool chart, map;
  const char *narrate; /* "all", "peak", "oom" or a range of events; or NULL */
  int64_t rank;        /* negative for the one that failed or reserved most */
  Range steps;
  const cJSON *advice; /* for the report, as `advise --json` gives it; or NULL */
  Captures captures;
} Pictures;

/* Reads the flags before the run, so that a mistake costs no time, and has the job keep the history
 * that the pictures need. */
bool pictures_read(Pictures *pictures, Job *job, Error *error);
bool pictures_check_narration(const char *events, Error *error);

/* The rank that was asked for, or else the one that failed or reserved most. */
int pictures_rank(const Pictures *pictures, const Result *result);

/* Fails if the run lacks the rank or the steps asked for, and else writes the files. */
bool pictures_write(Pictures *pictures, const Job *job, const Result *result, Error *error);
/* Prints what is meant for the terminal. */
bool pictures_print(Pictures *pictures, const Job *job, const Result *result, Error *error);
void pictures_free(Pictures *pictures);

#endif
