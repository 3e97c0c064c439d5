/* The HTML report: the page in plots/report/ with a run's data inside it. */
#ifndef RENDER_HTML_REPORT_H
#define RENDER_HTML_REPORT_H

#include "base/json.h"
#include "engine/observe/capture.h"
#include "formats/recorded_driver.h"

enum { REPORT_RANKS = 8 };

typedef struct {
  const Capture *captures; /* the page opens on the first */
  size_t capture_count;
  const char *name;             /* of the source */
  const RecordedDriver *driver; /* of a snapshot, or NULL */
  const cJSON *advice;          /* as `advise --json` gives it, or NULL */

  /* As a shell needs them typed. */
  const char *command;
  const char *rerun;       /* the same up to any "--", without the flags that choose its outputs */
  const char *after_rerun; /* the words from "--" on */
  const char *advise_command; /* writes the report again with remedies; "" if there is none */
  const char *path;           /* of the report */
} Report;

/* Returns the first step in --show-steps that the size limit left out, or 0. */
int64_t report_write(Text *page, const Report *report);

#endif
