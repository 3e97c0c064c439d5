/* One rank's footage as the page reads it. plots/report/data.js describes the fields. */
#ifndef REPORT_RANK_JSON_H
#define REPORT_RANK_JSON_H

#include "watch/footage.h"

cJSON *rank_to_json(const Footage *footage);
cJSON *history_to_json(const History *history);

#endif
