/* A string that grows, and small helpers for words. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Starts as {0}. Once anything is appended, `data` is followed by a NUL; it may hold NULs too. */
typedef struct {
  char *data;
  size_t size, capacity;
} Text;

void text_append(Text *text, const char *bytes, size_t size);
void text_add(Text *text, const char *string);
PRINTF_LIKE(2, 3) void text_printf(Text *text, const char *format, ...);
/* Adds a word as a POSIX shell would need it typed. */
void text_add_shell_word(Text *text, const char *word);
/* Adds a user's string with its control characters as '?', so that it can't steer a terminal. */
void text_add_printable(Text *text, const char *string);
/* The same, but it keeps these ASCII control characters. */
void text_add_printable_but(Text *text, const char *string, const char *kept);
/* The text so far, "" when there is none. */
const char *text_string(const Text *text);
void text_free(Text *text);
/* Writes the text to standard output, and releases it. */
void text_print(Text *text);

/* The length of the well-formed UTF-8 character that starts a string, or 0. */
size_t utf8_character_length(const char *string);
bool starts_with(const char *string, const char *prefix);
bool ends_with(const char *string, const char *suffix);
/* Reads a whole string as a decimal integer. */
bool parse_integer(const char *string, int64_t *value);
/* The candidate that `word` is most likely a misspelling of, or NULL. */
const char *nearest_word(const char *word, const char *const *candidates, size_t count);

#endif
