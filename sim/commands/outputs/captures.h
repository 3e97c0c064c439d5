/* Runs a job again to watch the ranks and the steps that its pictures are about. */
#ifndef COMMANDS_OUTPUTS_CAPTURES_H
#define COMMANDS_OUTPUTS_CAPTURES_H

#include "commands/job/job.h"
#include "engine/observe/capture.h"
#include "engine/observe/peaks.h"

/* One for each rank watched. Starts as {0}. */
typedef ARRAY(Capture) Captures;

/* Watches all these ranks in one run. `steps` is {0} unless the user chose some. Only the report
 * wants clips. */
bool captures_take(const Job *job, const Result *result, const Ranks *ranks, Range steps,
                   bool wants_clips, Captures *captures, Error *error);
void captures_free(Captures *captures);

#endif
