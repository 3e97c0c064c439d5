#include "formats/lengths.h"

#include <string.h>

#include "base/progress.h"
#include "base/size.h"
#include "formats/input.h"
#include "formats/lengths/python.h"
#include "formats/lengths/table.h"

#define LARGEST_FILE ((size_t)(4 * GIB - 1))

static bool is_comment_or_prompt(const char *line) {
  return *line == '#' || starts_with(line, "//") || starts_with(line, ">>> ") ||
         starts_with(line, "In [");
}

/* Passes over blank lines, comments and what was typed at Python's prompt, and counts them. */
static const char *skip_preamble(const char *text, size_t *line) {
  for (;; ++*line) {
    const char *first = text + strspn(text, " \t\r"), *end = strchr(first, '\n');
    if (!end || (first != end && !is_comment_or_prompt(first))) return text;
    text = end + 1;
  }
}

static bool read_table(const Text *content, Table *table, Error *error) {
  const char *text = text_string(content);
  if (strlen(text) != content->size)
    return FAIL(error, "byte %zu is zero: it is a binary file, not text", strlen(text));
  size_t line = 1;
  const char *start = python_find_start(skip_preamble(text, &line));
  if (!start) return table_read_delimited(table, text, error);
  return table_read_json(table, start, line, error);
}

bool lengths_parse(const Text *content, const char *column, const char *target_column,
                   Lengths *lengths, Error *error) {
  *lengths = (Lengths){0};
  Table table = {0};
  bool parsed = read_table(content, &table, error) &&
                table_choose(&table, column, target_column, lengths, error);
  table_free(&table);
  progress_clear();
  return parsed;
}

bool lengths_read(const char *path, const char *column, const char *target_column, Lengths *lengths,
                  Error *error) {
  *lengths = (Lengths){0};
  Text content = {0};
  if (!input_read_text(path, LARGEST_FILE, &content, error)) return false;
  bool parsed = lengths_parse(&content, column, target_column, lengths, error);
  text_free(&content);
  return parsed || FAIL_WITHIN(error, "%s: ", input_name(path));
}

void lengths_free(Lengths *lengths) {
  free(lengths->source.items);
  free(lengths->target.items);
  *lengths = (Lengths){0};
}
