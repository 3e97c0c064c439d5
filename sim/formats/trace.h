/* The trace format: JSON Lines, a header and then one event a line. See docs/formats.md. */
#ifndef FORMATS_TRACE_H
#define FORMATS_TRACE_H

#include <stdio.h>

#include "formats/recording.h"

enum { TRACE_VERSION = 1 };

/* Errors start with the line. */
Recording *trace_parse(const Text *content, Error *error);

typedef struct {
  FILE *stream;
  const Result *result;
  Text line;
  int64_t requests;
  ARRAY(int64_t) ids; /* by block */
  Map marks_by_site;
  bool started, step_is_marked;
  bool starts_midway; /* then a replay lays blocks out anew, and nothing can be called seen */
  int64_t counters[COUNTER_COUNT];
} TraceWriter;

/* Writes the header, and returns the observer that writes rank 0's events when the run that gave
 * this result is run again. */
Observer trace_begin(TraceWriter *writer, FILE *stream, const Result *result);
void trace_end(TraceWriter *writer);

#endif
