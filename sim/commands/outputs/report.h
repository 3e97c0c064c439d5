/* --html FILE */
#ifndef COMMANDS_OUTPUTS_REPORT_H
#define COMMANDS_OUTPUTS_REPORT_H

#include "commands/outputs/captures.h"

/* `advice` is what `advise --json` prints, or NULL. */
bool report_output_write(const Job *job, const Captures *captures, const cJSON *advice,
                         const char *path, Error *error);

#endif
