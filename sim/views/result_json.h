/* A result as --json gives it. docs/formats.md lists the keys. */
#ifndef VIEWS_RESULT_JSON_H
#define VIEWS_RESULT_JSON_H

#include "engine/result.h"

cJSON *result_to_json(const Result *result);

#endif
