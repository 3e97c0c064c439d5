#include "base/progress.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static const double FIRST_DELAY = 1.0, REDRAW_DELAY = 0.1;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool enabled;
static double due;
static int width; /* of the line on the screen */

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* A program at the other end of a pipe may be drawing on the same terminal; a file isn't. */
void progress_start(void) {
  struct stat output;
  enabled = isatty(STDERR_FILENO) && fstat(STDOUT_FILENO, &output) == 0 &&
            (S_ISCHR(output.st_mode) || S_ISREG(output.st_mode));
  due = seconds_now() + FIRST_DELAY;
}

static void draw(const char *unit, int64_t done, int64_t total) {
  char line[96];
  int length = total > 0 && done <= total
                   ? snprintf(line, sizeof line, "%s %" PRId64 " of %" PRId64 " (%d%%)", unit, done,
                              total, (int)(100.0 * (double)done / (double)total))
                   : snprintf(line, sizeof line, "%s %" PRId64, unit, done);
  fprintf(stderr, "\r%-*s", width, line);
  if (length > width) width = length;
}

void progress_show(const char *unit, int64_t done, int64_t total) {
  if (!enabled) return;
  double now = seconds_now();
  pthread_mutex_lock(&lock);
  if (now >= due) {
    due = now + REDRAW_DELAY;
    draw(unit, done, total);
  }
  pthread_mutex_unlock(&lock);
}

void progress_clear(void) {
  pthread_mutex_lock(&lock);
  if (width) fprintf(stderr, "\r%*s\r", width, "");
  width = 0;
  pthread_mutex_unlock(&lock);
}
