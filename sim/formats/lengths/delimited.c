/* Lengths as delimited text. Titles and a header may stand before the first row of data; after it,
 * only blank lines, rules, comments, the same header again and a printed table's footer are passed
 * over. */
#include <ctype.h>
#include <string.h>

#include "formats/lengths/table.h"

enum { SAMPLE_ROWS = 200, MOST_TITLE_ROWS = 20, MOST_CELLS = 10000000, LONGEST_NAME = 63 };

typedef struct {
  const char *at;
  size_t line;
  char separator; /* 0 for one cell a line; a space stands for any run of blanks */
} Cursor;

typedef struct {
  ARRAY(Cell) cells; /* without the empty ones at its end */
  const char *text;
  size_t line;
  bool comment, unclosed, overfull;
} Row;

/* The size of the blank at `c`, or 0. Joined files leave byte-order marks inside. */
static size_t blank_size(const char *c, char separator) {
  if (*c == ' ' || *c == '\r' || (*c == '\t' && separator != '\t')) return 1;
  if (c[0] == '\xc2' && c[1] == '\xa0') return 2;
  return c[0] == '\xef' && c[1] == '\xbb' && c[2] == '\xbf' ? 3 : 0;
}

static const char *skip_blanks(const char *c, char separator) {
  for (size_t size; (size = blank_size(c, separator)) > 0;) c += size;
  return c;
}

static bool ends_cell(char c, char separator) {
  return !c || c == '\n' || c == separator || (separator == ' ' && (c == '\t' || c == '\r'));
}

static Cell trim(const char *start, const char *end, bool quoted) {
  for (size_t size; start < end && (size = blank_size(start, 0)) > 0;) start += size;
  const char *last = start;
  for (const char *c = start; c < end;) {
    size_t size = blank_size(c, 0);
    c += size ? size : 1;
    if (!size) last = c;
  }
  return (Cell){start, (size_t)(last - start), quoted};
}

/* False when the quote is only part of the text, as it may be in a TSV file. */
static bool take_quoted_cell(Cursor *cursor, Row *row) {
  const char *open = cursor->at, *close = strchr(open + 1, '"');
  while (close && close[1] == '"') close = strchr(close + 2, '"');
  row->unclosed |= !close;
  if (!close) return false;
  const char *after =
      cursor->separator == ' ' ? close + 1 : skip_blanks(close + 1, cursor->separator);
  if (!ends_cell(*after, cursor->separator)) return false;
  for (const char *c = open; c < close; c++) cursor->line += *c == '\n';
  ARRAY_PUSH(row->cells, trim(open + 1, close, true));
  cursor->at = after;
  return true;
}

static void take_cell(Cursor *cursor, Row *row) {
  const char *start = cursor->at = skip_blanks(cursor->at, cursor->separator);
  if (*start == '"' && !row->comment && take_quoted_cell(cursor, row)) return;
  while (!ends_cell(*cursor->at, cursor->separator)) cursor->at++;
  ARRAY_PUSH(row->cells, trim(start, cursor->at, false));
}

/* As under the header of a table in Markdown, PowerShell or a SQL shell. */
static bool is_rule(const char *line) {
  size_t size = strspn(line, "-+|: \r"), dashes = 0;
  for (size_t i = 0; i < size; i++) dashes += line[i] == '-';
  return dashes >= 3 && (!line[size] || line[size] == '\n');
}

/* Reads the next row that isn't blank or a rule. False at the end. */
static bool next_row(Cursor *cursor, Row *row) {
  for (row->cells.count = 0; !row->cells.count && *cursor->at;) {
    if (is_rule(cursor->at)) cursor->at += strcspn(cursor->at, "\n");
    row->text = cursor->at;
    row->line = cursor->line;
    row->unclosed = row->overfull = false;
    row->comment = cursor->at[0] == '#' && isspace((unsigned char)cursor->at[1]);
    cursor->at += row->comment;
    for (bool more = true; more; cursor->at += *cursor->at != '\0') {
      row->overfull |= row->cells.count == MOST_CELLS;
      row->cells.count -= row->cells.count == MOST_CELLS;
      take_cell(cursor, row);
      more = *cursor->at && *cursor->at != '\n';
    }
    cursor->line++;
    /* A lone "" is how pandas writes a missing value where a blank line would lose it. */
    if (row->cells.count == 1 && row->cells.items[0].quoted) break;
    while (row->cells.count && !row->cells.items[row->cells.count - 1].size) row->cells.count--;
  }
  return row->cells.count > 0;
}

static size_t count_numeric(const Row *row) {
  size_t count = 0;
  for (size_t i = 0; i < row->cells.count; i++) count += cell_is_numeric(row->cells.items[i]);
  return count;
}

/* The separator under which most of the first rows hold a number. The rarer ones come first and win
 * a tie, because commas and spaces also occur within cells. */
static char find_separator(const char *text, Row *row) {
  static const char SEPARATORS[] = {'\t', ';', ',', '|', ' ', 0};
  char best = 0;
  size_t most = 0;
  for (size_t i = 0; i < COUNT_OF(SEPARATORS); i++) {
    Cursor cursor = {text, 1, SEPARATORS[i]};
    size_t score = 0;
    for (int n = 0; n < SAMPLE_ROWS && next_row(&cursor, row); n++) {
      const char *after = row->cells.items[0].start + row->cells.items[0].size;
      bool split = row->cells.count > 1 || *after == cursor.separator || !cursor.separator;
      score += split && !row->comment && count_numeric(row);
    }
    if (score <= most) continue;
    most = score;
    best = SEPARATORS[i];
  }
  return best;
}

/* A missing or mistyped value in the first row must not pass for a header. */
static bool is_broken_value(Cell cell) {
  size_t digits = 0;
  for (size_t i = 0; i < cell.size; i++) digits += isdigit((unsigned char)cell.start[i]) != 0;
  if (digits && cell.size <= digits + 1 && !isalpha((unsigned char)cell.start[0])) return true;
  return cell_is_one_of(cell, "nan na n/a #n/a #div/0! #value! #ref! <na> null none inf - ?");
}

static bool holds_values(const Row *row) {
  for (size_t i = 0; i < row->cells.count; i++)
    if (cell_is_numeric(row->cells.items[i]) || is_broken_value(row->cells.items[i])) return true;
  return false;
}

/* pandas calls columns that have no names 0, 1, ..., after an empty cell for its index. */
static bool is_numbered_header(const Row *row) {
  size_t first = !row->cells.items[0].size;
  for (size_t i = first; i < row->cells.count; i++) {
    Cell cell = row->cells.items[i];
    if (cell.size != 1 || (size_t)(cell.start[0] - '0') != i - first) return false;
  }
  return true;
}

static bool names_lengths(const Row *row) {
  for (size_t i = 0; i < row->cells.count; i++)
    if (name_meanings(row->cells.items[i]) & (NAME_LENGTH | NAME_TOKENS)) return true;
  return false;
}

/* Whether the row is surely the header, and not a title that mentions lengths. */
static bool is_last_header(const Row *header, const Row *next) {
  if (!header->cells.count || header->cells.count != next->cells.count) return false;
  if (header->comment || next->comment) return false;
  Cell first = header->cells.items[0];
  return !memchr(first.start, ' ', first.size) && names_lengths(header) && !names_lengths(next);
}

/* pandas ends a printed Series with "Name: length, dtype: int64". */
static bool is_series_footer(const Row *row) {
  return row->cells.count >= 2 && cell_is_one_of(row->cells.items[row->cells.count - 2], "dtype:");
}

/* pandas' "[4 rows x 2 columns]", or psql's "(4 rows)". */
static bool is_size_footer(const Row *row) {
  if (*row->text != '[' && *row->text != '(') return false;
  return starts_with(row->text + 1 + strspn(row->text + 1, "0123456789"), " rows");
}

/* Whether a header comes later, so that a row such as "Exported,2024" is a title. */
static bool header_follows(Cursor cursor) {
  Row row = {0};
  bool found = false;
  for (int n = 0; !found && n < MOST_TITLE_ROWS && next_row(&cursor, &row); n++) {
    if (count_numeric(&row) == row.cells.count) break;
    found = !holds_values(&row) && names_lengths(&row) && !is_series_footer(&row);
  }
  free(row.cells.items);
  return found;
}

static bool is_data(const Row *row, const Row *header, Cursor cursor) {
  if (!holds_values(row)) return is_last_header(header, row);
  bool under_header = header->cells.count > 1 && header->cells.count == row->cells.count;
  if (row->comment) return under_header && !header->comment;
  if (is_numbered_header(row)) return header->cells.count == row->cells.count;
  return count_numeric(row) == row->cells.count || !header_follows(cursor);
}

/* Leaves the first row of data in `row`, and the one before it in `header`. */
static bool find_data(Cursor *cursor, Row *header, Row *row) {
  while (next_row(cursor, row)) {
    if (is_data(row, header, *cursor)) return true;
    if (row->comment && header->cells.count && !header->comment) continue;
    Row spare = *header;
    *header = *row;
    *row = spare;
  }
  return false;
}

static bool is_same_row(const Row *a, const Row *b) {
  if (a->cells.count != b->cells.count) return false;
  for (size_t i = 0; i < a->cells.count; i++) {
    Cell left = a->cells.items[i], right = b->cells.items[i];
    if (left.size != right.size || memcmp(left.start, right.start, left.size) != 0) return false;
  }
  return true;
}

static bool check_row(const Row *row, Error *error) {
  if (row->unclosed)
    return FAIL(error, "line %zu: a quote is never closed (is it cut short?)", row->line);
  if (row->overfull)
    return FAIL(error, "line %zu: more than the limit of %d values a line", row->line, MOST_CELLS);
  return true;
}

/* Without a header to count the columns, 1,024 would pass for the lengths 1 and 24. */
static bool check_no_thousands(const Table *table, const Row *row, Error *error) {
  for (size_t i = 1; table_may_split_thousands(table) && i < row->cells.count; i++) {
    Cell cell = row->cells.items[i], before = row->cells.items[i - 1];
    if (cell.size == 3 && cell.start[0] == '0' && cell_is_numeric(cell) && cell_is_numeric(before))
      return FAIL(error, "line %zu: '%.*s%c%.3s' has a thousands mark; write plain whole numbers",
                  row->line, (int)before.size, before.start, table->separator, cell.start);
  }
  return true;
}

static bool add_as_list(Table *table, const Row *row, Error *error) {
  Column *column = table_add_column(table, cell_of(""), error);
  if (!column || !check_row(row, error) || !check_no_thousands(table, row, error)) return false;
  table->unit = "value";
  for (size_t i = 0; i < row->cells.count; i++) {
    table->place = i + 1;
    column_add_text(table, column, row->cells.items[i]);
    if (!table_end_row(table, error)) return false;
  }
  return true;
}

static bool is_summary(const Row *row) {
  for (size_t i = 0; i < row->cells.count; i++)
    if (cell_is_one_of(row->cells.items[i], "total total: totals sum mean average")) return true;
  return false;
}

static bool is_last(Cursor cursor) {
  Row row = {0};
  while (next_row(&cursor, &row) && row.comment) continue;
  free(row.cells.items);
  return !row.cells.count;
}

static bool take_footer(Table *table, const Row *row, Cursor cursor) {
  if ((!is_series_footer(row) && !is_size_footer(row)) || !is_last(cursor)) return false;
  table->is_series = is_series_footer(row);
  table->is_counted |= table->is_series && cell_is_one_of(row->cells.items[1], "count,");
  return true;
}

/* As in "Lengths of train: [120, 480, 33]", whose first and last values would pass for text. */
static bool check_no_printed_list(const Row *row, Error *error) {
  for (size_t i = 0; i + 1 < row->cells.count; i++) {
    Cell cell = row->cells.items[i];
    size_t size = cell.size;
    while (size && isdigit((unsigned char)cell.start[size - 1])) size--;
    if (size && size < cell.size && !cell.quoted && strchr("[(", cell.start[size - 1]) &&
        cell_is_numeric(row->cells.items[i + 1]))
      return FAIL(error, "line %zu looks like a printed list; remove the text before it",
                  row->line);
  }
  return true;
}

static bool add_row(Table *table, const Row *row, bool named, Error *error) {
  table->place = row->line;
  Cell first = row->cells.items[0];
  if (table->separator == ' ' && cell_is_one_of(first, ".. ..."))
    return FAIL(error, "line %zu: " ABBREVIATED, row->line);
  table->statistics_rows += cell_is_one_of(first, "count mean std min 25% 50% 75% max median");
  if (!check_row(row, error) || (!table->rows && !check_no_printed_list(row, error)) ||
      (!named && !check_no_thousands(table, row, error)))
    return false;
  if (row->cells.count > table->columns.count)
    return FAIL(error, "line %zu has %zu values, but the lines before it have %zu", row->line,
                row->cells.count, table->columns.count);
  for (size_t i = 0; i < row->cells.count; i++)
    column_add_text(table, &table->columns.items[i], row->cells.items[i]);
  return table_end_row(table, error);
}

/* Tells a header from a title by its number of cells. That fails when spaces separate the cells, as
 * a title has many words too. */
static bool is_header(const Row *header, const Row *row, char separator) {
  if (header->cells.count == 1 && header->cells.items[0].size > LONGEST_NAME) return false;
  if (header->cells.count == row->cells.count) return true;
  return header->cells.count > 1 && separator != ' ' && !header->comment;
}

/* A printed DataFrame has only blanks above its index. */
static bool is_header_without_index(const Row *header, const Row *row, char separator) {
  return separator == ' ' && header->cells.count && header->cells.count + 1 == row->cells.count &&
         starts_with(header->text, "  ") && isdigit((unsigned char)*row->text);
}

static bool add_columns(Table *table, const Row *header, const Row *row, bool *named,
                        Error *error) {
  bool has_index = is_header_without_index(header, row, table->separator);
  *named = has_index || is_header(header, row, table->separator);
  if (has_index && !table_add_column(table, cell_of(""), error)) return false;
  for (size_t i = 0; i < (*named ? header : row)->cells.count; i++)
    if (!table_add_column(table, *named ? header->cells.items[i] : cell_of(""), error))
      return false;
  return true;
}

/* With no separator in the data, a header of several columns would pass for one name. */
static bool is_cut_in_first_cell(const Row *header, Cursor cursor) {
  if (cursor.separator || !header->cells.count || *cursor.at) return false;
  return strcspn(header->cells.items[0].start, ",;\t|") < header->cells.items[0].size;
}

static bool read_rows(Table *table, Cursor *cursor, const Row *header, Row *row, Error *error) {
  table->place = row->line;
  if (row->cells.items[0].start[0] == '{' && !row->cells.items[0].quoted)
    return FAIL(error, "line %zu looks like JSON; remove the lines before it", row->line);
  if (is_cut_in_first_cell(header, *cursor))
    return FAIL(error, "line %zu has fewer values than the header (is it cut short?)", row->line);
  bool numbers = count_numeric(row) == row->cells.count;
  if (numbers && header->cells.count < row->cells.count && is_last(*cursor) &&
      !is_header_without_index(header, row, table->separator))
    return add_as_list(table, row, error);
  bool named;
  if (!add_columns(table, header, row, &named, error)) return false;
  do {
    if (row->comment && (numbers || row->cells.count != table->columns.count)) continue;
    if (is_same_row(row, header) && !count_numeric(row)) continue;
    if (take_footer(table, row, *cursor)) continue;
    if (is_summary(row) && is_last(*cursor))
      return FAIL(error, "line %zu sums up the others; remove it", row->line);
    if (!add_row(table, row, named, error)) return false;
  } while (next_row(cursor, row));
  return true;
}

/* GNU's uniq aligns the count to the right of seven columns, and BSD's of four. NumPy and pandas
 * put more than one blank before a second column, or none before the first. */
static bool starts_as_uniq_prints(const char *text) {
  size_t blanks = strspn(text, " "), width = blanks + strspn(text + blanks, "0123456789");
  return blanks && width > blanks && (width == 7 || width == 4) && text[width] == ' ' &&
         isdigit((unsigned char)text[width + 1]);
}

bool table_read_delimited(Table *table, const char *text, Error *error) {
  Row header = {0}, row = {0};
  table->unit = "line";
  table->is_counted = starts_as_uniq_prints(text);
  table->separator = find_separator(text, &row);
  Cursor cursor = {text, 1, table->separator};
  bool read = !find_data(&cursor, &header, &row) || read_rows(table, &cursor, &header, &row, error);
  free(header.cells.items);
  free(row.cells.items);
  return read;
}
