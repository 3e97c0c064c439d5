/* One line on the terminal that says how far long work has come. It appears after a second, and
 * never when output goes to a pipe. Any thread may show or clear it. */
#ifndef BASE_PROGRESS_H
#define BASE_PROGRESS_H

#include <stdint.h>

/* Starts the clock, before any thread does the work. Without it nothing is shown. */
void progress_start(void);
/* Shows "step 26 of 40 (65%)". The total is 0 when it isn't known. */
void progress_show(const char *unit, int64_t done, int64_t total);
/* Removes the line. Call it before printing anything. */
void progress_clear(void);

#endif
