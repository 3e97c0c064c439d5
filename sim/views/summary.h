/* A result as one screen of text. */
#ifndef VIEWS_SUMMARY_H
#define VIEWS_SUMMARY_H

#include "engine/result.h"

void summary_write(Text *text, const Result *result);
/* Adds a paragraph, broken into lines that start with `indent`. */
void summary_add_paragraph(Text *text, const char *indent, const char *paragraph);
/* Adds the assumptions, if the result has any. */
void summary_add_notes(Text *text, const Result *result);

#endif
