/* A sweep as a table, CSV or JSON. docs/formats.md lists the columns and keys. */
#ifndef COMMANDS_SWEEP_REPORT_H
#define COMMANDS_SWEEP_REPORT_H

#include "commands/sweep/sweep.h"

void sweep_add_table(Text *text, const Sweep *sweep);
void sweep_add_csv(Text *text, const Sweep *sweep);
void sweep_add_json(Text *text, const Sweep *sweep);

#endif
