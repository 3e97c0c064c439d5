/* Lays out the text that a command in models/commands/ has worded (page.lua there). */
#ifndef VIEWS_PAGE_H
#define VIEWS_PAGE_H

#include "base/json.h"

/* A block is {paragraph, indent}, {line}, or {rows, align} with an 'l' or 'r' for each column. */
void page_write(Text *text, const cJSON *blocks);
/* Adds each string of an array to one paragraph, after an empty line. Nothing if there is none. */
void page_add_notes(Text *text, const cJSON *notes);

#endif
