/* The lists of tensors that the terminal prints for a rank, as data for the page. */
#ifndef RENDER_HTML_TENSOR_LISTS_H
#define RENDER_HTML_TENSOR_LISTS_H

#include "base/json.h"
#include "engine/result.h"

/* Adds `largest`, `pins` and `leftBehind`. */
void tensor_lists_add_json(cJSON *object, const Result *result, const RankResult *rank);

#endif
