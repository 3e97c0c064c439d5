/* A grid of options, run with each of some seeds. A point is one combination of the axes' values.
 */
#ifndef COMMANDS_SWEEP_SWEEP_H
#define COMMANDS_SWEEP_SWEEP_H

#include "commands/multi_run/outcome.h"
#include "script/source.h"

typedef struct {
  char *name;     /* of an option or an allocator setting */
  char *title;    /* that name as the user typed it */
  Scalar *values; /* a size is its bytes */
  Strings labels; /* the values as text */
  size_t count;
} Axis;

typedef struct {
  Outcome outcome;
  char *fault;  /* why the run has no outcome, or NULL */
  bool stopped; /* the fault is that a limit ended the run, and not that its options were refused */
} SweepRun;

/* The runs of one point, over the seeds. */
typedef struct {
  size_t failures, stopped; /* runs that don't fit, and runs that a limit ended */
  /* The earliest failure, or else the run with least to spare. NULL when there is no verdict: the
   * options were refused, or a run was stopped and no other failed. */
  const Outcome *worst;
  int64_t worst_seed;
  int64_t headroom;  /* the least of any seed, when all fit */
  const char *fault; /* why there is no verdict */
} Risk;

typedef struct {
  ARRAY(Axis) axes;
  size_t points;        /* the last axis changes fastest */
  Strings shared_words; /* kept once, since a list of lengths can be long */
  ARRAY(Strings) point_words;
  ARRAY(int64_t) seeds;
  SweepRun *runs; /* see sweep_run_at */
  Strings notes;  /* the assumptions of all runs */
} Sweep;

/* Reads the plan that init.lua makes. */
Sweep sweep_from_plan(const cJSON *plan);
/* Fails when no run has an outcome. */
bool sweep_run(Sweep *sweep, Source *source, const RunSettings *settings, Error *error);
void sweep_free(Sweep *sweep);

static inline const SweepRun *sweep_run_at(const Sweep *sweep, size_t point, size_t seed) {
  return &sweep->runs[point * sweep->seeds.count + seed];
}
/* How many points lie between one value of an axis and its next. */
size_t sweep_stride(const Sweep *sweep, size_t axis);
/* Which of an axis's values a point has, from 0. */
size_t sweep_position(const Sweep *sweep, size_t point, size_t axis);
const Scalar *sweep_value(const Sweep *sweep, size_t point, size_t axis);
const char *sweep_label(const Sweep *sweep, size_t point, size_t axis);
Risk sweep_risk(const Sweep *sweep, size_t point);

#endif
