/* A result as one screen of text. */
#ifndef VIEWS_SUMMARY_H
#define VIEWS_SUMMARY_H

#include "engine/result.h"

void summary_write(Text *text, const Result *result);

#endif
