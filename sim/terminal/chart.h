/* Memory over time as a few lines of text. */
#ifndef TERMINAL_CHART_H
#define TERMINAL_CHART_H

#include "terminal/ink.h"
#include "watch/footage.h"

/* By category from event to event; of a long run, the peaks of each step. */
void chart_write(Pen *pen, const Footage *footage);

#endif
