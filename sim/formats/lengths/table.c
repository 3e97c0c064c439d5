/* Columns, and how a cell becomes a length. */
#include "formats/lengths/table.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/progress.h"

#define DIGITS "0123456789"
enum { LONGEST_NUMBER = 63, LONGEST_QUOTE = 40, ROWS_BETWEEN_PROGRESS = 1024 };

Cell cell_of(const char *string) { return (Cell){string, strlen(string), false}; }

bool cell_is_one_of(Cell cell, const char *words) {
  while (*words) {
    size_t size = strcspn(words, " ");
    if (size == cell.size && strncasecmp(words, cell.start, size) == 0) return true;
    words += size + (words[size] == ' ');
  }
  return false;
}

static bool is_made_of(const char *start, size_t size, const char *characters) {
  for (size_t i = 0; i < size; i++)
    if (!isdigit((unsigned char)start[i]) && !strchr(characters, start[i])) return false;
  return true;
}

static bool is_list(Cell cell) {
  return cell.size >= 2 && cell.start[0] == '[' && cell.start[cell.size - 1] == ']' &&
         is_made_of(cell.start + 1, cell.size - 2, "-, \r\n");
}

/* Data sets write their CSV through NumPy, which shortens an array of over 1,000 tokens. */
static bool is_abbreviated_list(Cell cell) {
  for (size_t i = 1; i + 3 < cell.size && cell.start[0] == '['; i++)
    if (memcmp(cell.start + i, "...", 3) == 0) return is_made_of(cell.start + 1, i - 1, "-, \r\n");
  return false;
}

static bool is_number(Cell cell) {
  size_t lead = cell.size > 1 && strchr("+-.", cell.start[0]);
  if (!cell.size || cell.size > LONGEST_NUMBER || !isdigit((unsigned char)cell.start[lead]))
    return false;
  for (size_t i = 1; i < cell.size; i++) /* a sign elsewhere than in an exponent: a date */
    if (strchr("+-", cell.start[i]) && !strchr("eE", cell.start[i - 1])) return false;
  return is_made_of(cell.start, cell.size, ".,eE+-");
}

bool cell_is_numeric(Cell cell) {
  return is_number(cell) || is_list(cell) || is_abbreviated_list(cell);
}

Column *table_add_column(Table *table, Cell name, Error *error) {
  if (table->columns.count == MOST_COLUMNS) {
    error_format(error, "%s %zu: more than the limit of %d columns", table->unit, table->place,
                 MOST_COLUMNS);
    return NULL;
  }
  ARRAY_PUSH(table->columns, (Column){0});
  Column *column = &table->columns.items[table->columns.count - 1];
  memcpy(column->name, name.start, LESSER(name.size, sizeof column->name - 1));
  if (table->rows) {
    snprintf(column->fault, sizeof column->fault, "the value is missing before %s %zu", table->unit,
             table->place);
    column->cells = table->rows;
  }
  return column;
}

PRINTF_LIKE(3, 4) static void spoil(const Table *table, Column *column, const char *format, ...) {
  if (column->fault[0]) return;
  int used = snprintf(column->fault, sizeof column->fault, "%s %zu: ", table->unit, table->place);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(column->fault + used, sizeof column->fault - (size_t)used, format, arguments);
  va_end(arguments);
}

bool table_end_row(Table *table, Error *error) {
  if (++table->rows > MOST_ROWS)
    return FAIL(error, "it has more than the limit of %d lengths", MOST_ROWS);
  if (table->rows % ROWS_BETWEEN_PROGRESS == 0)
    progress_show("reading lengths, row", (int64_t)table->rows, 0);
  for (size_t i = 0; i < table->columns.count; i++) {
    Column *column = &table->columns.items[i];
    if (column->cells != table->rows)
      spoil(table, column, "the value is %s", column->cells < table->rows ? "missing" : "repeated");
    column->cells = table->rows;
  }
  return true;
}

void table_free(Table *table) {
  for (size_t i = 0; i < table->columns.count; i++) free(table->columns.items[i].values.items);
  free(table->columns.items);
}

static void add_value(const Table *table, Column *column, double value, bool list) {
  if (column->numbers && column->lists != list) spoil(table, column, "lists and numbers are mixed");
  if (!column->numbers) column->lists = list;
  column->cells++;
  column->numbers++;
  if (value < 0) spoil(table, column, "the length %.15g is negative", value);
  if (value > LONGEST_SEQUENCE)
    spoil(table, column, "the length %.15g is over the limit of %d", value, LONGEST_SEQUENCE);
  if (value != floor(value)) spoil(table, column, "the length %.15g is not a whole number", value);
  if (!column->fault[0]) ARRAY_PUSH(column->values, (int32_t)value);
}

void column_add_number(const Table *table, Column *column, double number) {
  add_value(table, column, number, false);
}

void column_add_list(const Table *table, Column *column, size_t size) {
  add_value(table, column, (double)size, true);
}

void column_add_other(const Table *table, Column *column, const char *what) {
  column->cells++;
  spoil(table, column, "%s is not a length", what);
}

/* As in 1,024 or 12.345.678. */
static bool has_groups(const char *number, char mark) {
  size_t lead = strspn(number, DIGITS);
  if (lead < 1 || lead > 3 || *number == '0' || !number[lead]) return false;
  for (number += lead; *number == mark && strspn(number + 1, DIGITS) == 3;) number += 4;
  return !*number;
}

/* Rewrites a number for strtod. False when its marks could mean two things. */
static bool resolve_marks(const Table *table, Column *column, char *number, bool quoted) {
  char *comma = strchr(number, ',');
  if (!comma) {
    bool dotted = has_groups(number, '.');
    column->dotted |= dotted;
    column->plain |= !strchr(number, '.');
    return !(column->dotted && column->plain) && (!dotted || ends_with(number, ".000"));
  }
  if (!has_groups(number, ',')) {
    *comma = '.';
    return is_made_of(comma + 1, strlen(comma + 1), "") && !comma[1 + strspn(comma + 1, "0")];
  }
  /* Quotes around a comma show that commas separate cells, so they aren't decimal marks. */
  for (; comma; comma = strchr(number, ',')) memmove(comma, comma + 1, strlen(comma));
  return quoted && (table->separator == ',' || !table->separator);
}

static void add_written_number(const Table *table, Column *column, Cell cell) {
  char number[LONGEST_NUMBER + 1] = {0}, *end;
  memcpy(number, cell.start, cell.size);
  if (!resolve_marks(table, column, number, cell.quoted))
    spoil(table, column,
          "can't tell whether the marks in or before '%.*s' are for thousands, decimals or "
          "columns; write plain whole numbers",
          (int)cell.size, cell.start);
  double value = strtod(number, &end);
  if (*end) spoil(table, column, "'%.*s' is not a length", (int)cell.size, cell.start);
  column_add_number(table, column, value);
}

static size_t count_list_items(Cell list) {
  size_t items = 0;
  for (size_t i = 1; i < list.size; i++)
    items += isdigit((unsigned char)list.start[i - 1]) && !isdigit((unsigned char)list.start[i]);
  return items;
}

void column_add_text(const Table *table, Column *column, Cell cell) {
  if (is_number(cell)) {
    add_written_number(table, column, cell);
  } else if (is_list(cell)) {
    column_add_list(table, column, count_list_items(cell));
  } else if (is_abbreviated_list(cell)) {
    spoil(table, column, ABBREVIATED);
    column_add_list(table, column, 0);
  } else {
    column->cells++;
    if (!cell.size) spoil(table, column, "the value is missing");
    spoil(table, column, "'%.*s%s' is not a length", (int)LESSER(cell.size, LONGEST_QUOTE),
          cell.start, cell.size > LONGEST_QUOTE ? "..." : "");
  }
}
