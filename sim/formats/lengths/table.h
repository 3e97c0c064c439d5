/* Every format of lengths is first read as a table. A cell that isn't a length spoils only its own
 * column, and becomes an error when that column is chosen. */
#ifndef FORMATS_LENGTHS_TABLE_H
#define FORMATS_LENGTHS_TABLE_H

#include "formats/lengths.h"

enum { MOST_COLUMNS = 256, MOST_ROWS = 100000000, LONGEST_SEQUENCE = 1 << 24 };

typedef struct {
  const char *start;
  size_t size;
  bool quoted;
} Cell;

typedef struct {
  char name[64];         /* "" when there is none */
  ARRAY(int32_t) values; /* up to the first fault */
  size_t cells, numbers; /* how many cells it has, and how many of them are numbers or lists */
  bool lists;            /* its values are the sizes of lists */
  bool plain, dotted;    /* it has numbers written like 512, and like 1.000 */
  char fault[256];       /* "" when there is none */
} Column;

typedef struct {
  ARRAY(Column) columns;
  size_t rows;
  char separator;   /* of delimited text, or 0 */
  const char *unit; /* with `place`, where the reader is: "line" 12 */
  size_t place;
  bool is_counted;        /* it is laid out as `uniq -c` or value_counts() prints */
  bool is_series;         /* pandas printed it, with the index as the first column */
  size_t statistics_rows; /* those that start with a word such as "mean" */
} Table;

#define ABBREVIATED "Python printed '...' in place of most values; write one number a line"

bool table_read_delimited(Table *table, const char *text, Error *error);
bool table_read_json(Table *table, const char *text, size_t first_line, Error *error);
bool table_choose(const Table *table, const char *column, const char *target_column,
                  Lengths *lengths, Error *error);
void table_free(Table *table);

static inline bool table_may_split_thousands(const Table *table) {
  return table->separator == ',' || table->separator == ' ';
}

/* The column is valid until the next one is added. NULL past the limit. */
Column *table_add_column(Table *table, Cell name, Error *error);
/* Gives a fault to each column that got no cell in this row. */
bool table_end_row(Table *table, Error *error);

void column_add_number(const Table *table, Column *column, double number);
void column_add_list(const Table *table, Column *column, size_t size);
void column_add_text(const Table *table, Column *column, Cell cell);
/* Adds a cell that is no length at all. `what` is as in "null". */
void column_add_other(const Table *table, Column *column, const char *what);

Cell cell_of(const char *string);
/* Whether the cell is one of the words, which are separated by spaces, in any case. */
bool cell_is_one_of(Cell cell, const char *words);
/* Whether it is meant as a number or a list of numbers, be it a valid length or not. */
bool cell_is_numeric(Cell cell);

/* What the words of a column's name suggest. */
enum {
  NAME_LENGTH = 1,
  NAME_TOKENS = 2,
  NAME_SOURCE = 4,
  NAME_TARGET = 8,
  NAME_CLASS = 16,
  NAME_INDEX = 32,
  NAME_OTHER_UNIT = 64,
  NAME_MASK = 128,
  NAME_LABELS = 256,
  NAME_TOTAL = 512,
  NAME_STATISTIC = 1024,
};
unsigned name_meanings(Cell name);

#endif
