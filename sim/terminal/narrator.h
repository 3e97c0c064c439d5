/* Tells each of the allocator's decisions and its reason, beside the map as the event leaves it. */
#ifndef TERMINAL_NARRATOR_H
#define TERMINAL_NARRATOR_H

#include <stdio.h>

#include "watch/focus.h"
#include "watch/frame.h"

/* Set the first four members. */
typedef struct {
  FILE *stream;
  bool coloured;
  Range steps, events;

  int64_t told, clock, step;
  Frame frame;
} Narrator;

Observer narrator_observer(Narrator *narrator, int rank);

#endif
