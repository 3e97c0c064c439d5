#include <inttypes.h>
#include <string.h>

#include "base/size.h"
#include "commands/sweep/report.h"
#include "render/text/columns.h"
#include "render/text/paragraph.h"
#include "render/verdict.h"

static void add_risk(Text *text, const Sweep *sweep, const Risk *risk) {
  size_t seeds = sweep->seeds.count;
  if (!risk->worst && risk->stopped && seeds > 1) {
    text_printf(text, "stopped in %zu of %zu shuffles: %s", risk->stopped, seeds, risk->fault);
  } else if (!risk->worst) {
    text_printf(text, "%s: %s", risk->stopped ? "stopped" : "refused", risk->fault);
  } else if (seeds == 1) {
    outcome_add_verdict(text, risk->worst);
  } else if (!risk->failures) {
    text_printf(text, "fits in all %zu shuffles", seeds);
  } else {
    text_printf(text, "fails in %zu of %zu shuffles, first at step %" PRId64 " (seed %" PRId64,
                risk->failures, seeds, risk->worst->step, risk->worst_seed);
    text_printf(text, ": %s)",
                risk->worst->died ? cause_label(risk->worst->cause) : "the job catches it");
    if (risk->stopped) text_printf(text, "; %zu more stopped by a limit", risk->stopped);
  }
}

static void add_point(Columns *table, const Sweep *sweep, size_t point) {
  for (size_t axis = 0; axis < sweep->axes.count; axis++) {
    bool is_number = sweep->axes.items[axis].values->kind == SCALAR_NUMBER;
    (is_number ? columns_right : columns_left)(table, sweep_label(sweep, point, axis));
  }
  Risk risk = sweep_risk(sweep, point);
  bool has_peaks = risk.worst && !risk.worst->died;
  columns_right(table, has_peaks ? size_text(risk.worst->peak_allocated).text : "-");
  columns_right(table, has_peaks ? size_text(risk.worst->peak_reserved).text : "-");
  columns_right(table, has_peaks && risk.worst->has_headroom ? size_text(risk.headroom).text : "-");
  Text verdict = {0};
  add_risk(&verdict, sweep, &risk);
  columns_left(table, verdict.data);
  text_free(&verdict);
  columns_end_row(table);
}

static void add_heading(Columns *table, const Sweep *sweep) {
  for (size_t i = 0; i < sweep->axes.count; i++) {
    const Axis *axis = &sweep->axes.items[i];
    (axis->values->kind == SCALAR_NUMBER ? columns_right : columns_left)(table, axis->title);
  }
  columns_right(table, "allocated");
  columns_right(table, "reserved");
  columns_right(table, "headroom");
  columns_end_row(table);
}

typedef struct {
  size_t pairs, verdicts, steps;
  int64_t reserved;
} Disagreement;

static void compare_orders(Disagreement *found, const SweepRun *down, const SweepRun *up) {
  if (down->fault || up->fault) return;
  const Outcome *a = &down->outcome, *b = &up->outcome;
  found->pairs++;
  found->verdicts += a->fits != b->fits;
  found->steps += !a->fits && !b->fits && a->step != b->step;
  if (a->fits && b->fits)
    found->reserved = GREATER(found->reserved, llabs(a->peak_reserved - b->peak_reserved));
}

static void add_address_orders(Text *text, const Sweep *sweep, size_t axis) {
  Disagreement found = {0};
  size_t stride = sweep_stride(sweep, axis);
  for (size_t point = 0; point < sweep->points; point++)
    for (size_t seed = 0; seed < sweep->seeds.count && !sweep_position(sweep, point, axis); seed++)
      compare_orders(&found, sweep_run_at(sweep, point, seed),
                     sweep_run_at(sweep, point + stride, seed));
  Text sentence = {0};
  text_printf(&sentence,
              "Whether the driver hands out rising or falling addresses changes the verdict in %zu "
              "of %zu comparison%s, and only the failing step in %zu. Where both fit, peak "
              "reserved differs by at most %s.",
              found.verdicts, found.pairs, found.pairs == 1 ? "" : "s", found.steps,
              size_text(found.reserved).text);
  text_add(text, "\n");
  paragraph_add(text, "", sentence.data);
  text_free(&sentence);
}

void sweep_add_table(Text *text, const Sweep *sweep) {
  Columns table = {0};
  add_heading(&table, sweep);
  for (size_t point = 0; point < sweep->points; point++) add_point(&table, sweep, point);
  columns_finish(&table, text);
  for (size_t i = 0; i < sweep->axes.count; i++)
    if (strcmp(sweep->axes.items[i].name, "addresses") == 0 && sweep->axes.items[i].count == 2)
      add_address_orders(text, sweep, i);
  paragraph_add_notes(text, &sweep->notes);
}
