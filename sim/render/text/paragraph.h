/* Wraps prose to the width of a terminal. */
#ifndef RENDER_TEXT_PARAGRAPH_H
#define RENDER_TEXT_PARAGRAPH_H

#include "base/string_list.h"

/* Adds a paragraph, broken into lines that start with `indent`. Control characters become '?'. */
void paragraph_add(Text *text, const char *indent, const char *paragraph);
/* The same, with only the lines after the first indented. */
void paragraph_add_hanging(Text *text, const char *indent, const char *paragraph);
/* Adds each note on lines of its own, after an empty line. Nothing if there is none. */
void paragraph_add_notes(Text *text, const Strings *notes);

#endif
