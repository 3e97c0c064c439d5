/* Lengths as JSON or JSON Lines: a sequence of rows, or an object of columns. */
#include "base/json.h"

#include <string.h>

#include "base/size.h"
#include "formats/lengths/python.h"
#include "formats/lengths/table.h"

/* cJSON takes some twenty times a document's size in memory. JSON Lines are parsed one by one. */
#define LARGEST_DOCUMENT (128 * MIB)

static bool is_flat(const cJSON *array) {
  for (const cJSON *item = array->child; item; item = item->next)
    if (!cJSON_IsNumber(item) && !cJSON_IsString(item)) return false;
  return true;
}

static void add_cell(const Table *table, Column *column, const cJSON *item) {
  /* A tokenizer that returns tensors wraps the tokens in a batch of one. */
  if (cJSON_IsArray(item) && cJSON_IsArray(item->child) && !item->child->next) item = item->child;
  if (cJSON_IsNumber(item))
    column_add_number(table, column, item->valuedouble);
  else if (cJSON_IsString(item))
    column_add_text(table, column, cell_of(item->valuestring));
  else if (cJSON_IsArray(item) && is_flat(item))
    column_add_list(table, column, (size_t)cJSON_GetArraySize(item));
  else
    column_add_other(table, column,
                     cJSON_IsNull(item)   ? "null or NaN"
                     : cJSON_IsBool(item) ? "true or false"
                                          : "a nested array or object");
}

static Column *column_named(Table *table, const char *name, Error *error) {
  for (size_t i = 0; i < table->columns.count; i++) {
    Column *column = &table->columns.items[i];
    if (strncmp(column->name, name, sizeof column->name - 1) == 0) return column;
  }
  return table_add_column(table, cell_of(name), error);
}

static bool add_array_row(Table *table, const cJSON *row, Error *error) {
  size_t width = (size_t)cJSON_GetArraySize(row), index = 0;
  if (width > MOST_COLUMNS || (table->columns.count && width != table->columns.count))
    return FAIL(error,
                "%s %zu is an array of %zu values: are they token ids or lengths? Save tokens "
                "under the key \"input_ids\", or one length or pair an item",
                table->unit, table->place, width);
  for (const cJSON *item = row->child; item; item = item->next, index++) {
    if (index == table->columns.count && !table_add_column(table, cell_of(""), error)) return false;
    add_cell(table, &table->columns.items[index], item);
  }
  return table_end_row(table, error);
}

static bool add_row(Table *table, const cJSON *row, Error *error) {
  if (cJSON_IsArray(row)) return add_array_row(table, row, error);
  bool object = cJSON_IsObject(row);
  for (const cJSON *item = object ? row->child : row; item; item = object ? item->next : NULL) {
    Column *column = column_named(table, object ? item->string : "", error);
    if (!column) return false;
    add_cell(table, column, item);
  }
  return table_end_row(table, error);
}

static bool add_rows(Table *table, const cJSON *rows, Error *error) {
  for (const cJSON *row = rows->child; row; row = row->next) {
    table->place = table->rows + 1;
    if (!add_row(table, row, error)) return false;
  }
  return true;
}

/* An array, or pandas' form of one: an object with the keys "0", "1" and so on. */
static bool is_sequence(const cJSON *item) {
  if (!cJSON_IsObject(item)) return cJSON_IsArray(item);
  int64_t expected = 0, key;
  for (const cJSON *child = item->child; child; child = child->next)
    if (!parse_integer(child->string, &key) || key != expected++) return false;
  return expected > 0;
}

static bool has_numbers_as_keys(const cJSON *item) {
  if (!cJSON_IsObject(item) || !item->child) return false;
  int64_t key;
  for (const cJSON *child = item->child; child; child = child->next)
    if (!parse_integer(child->string, &key)) return false;
  return true;
}

static bool have_same_keys(const cJSON *a, const cJSON *b) {
  if (!cJSON_IsObject(b)) return false;
  for (a = a->child, b = b->child; a && b; a = a->next, b = b->next)
    if (strcmp(a->string, b->string) != 0) return false;
  return !a && !b;
}

/* A DataFrame that was filtered or shuffled keeps its old index as each column's keys. One column
 * alone can't be told from a histogram. */
static bool is_data_frame(const cJSON *object) {
  const cJSON *first = object->child;
  if (!has_numbers_as_keys(first) || !first->next) return false;
  for (const cJSON *member = first->next; member; member = member->next)
    if (!have_same_keys(first, member)) return false;
  return true;
}

static bool add_columns(Table *table, const cJSON *object, Error *error) {
  bool are_all_columns = is_data_frame(object);
  for (const cJSON *member = object->child; member; member = member->next) {
    if (!are_all_columns && !is_sequence(member)) continue;
    Column *column = table_add_column(table, cell_of(member->string), error);
    if (!column) return false;
    for (const cJSON *item = member->child; item; item = item->next) {
      table->place = column->cells + 1;
      add_cell(table, column, item);
    }
  }
  return true;
}

/* pandas' orient="split". */
static bool add_split(Table *table, const cJSON *names, const cJSON *rows, Error *error) {
  for (const cJSON *name = names->child; name; name = name->next)
    if (!table_add_column(table, cell_of(cJSON_IsString(name) ? name->valuestring : ""), error))
      return false;
  return add_rows(table, rows, error);
}

static bool names_tokens(const char *name) {
  return (name_meanings(cell_of(name)) & (NAME_TOKENS | NAME_LENGTH)) == NAME_TOKENS;
}

static bool add_object(Table *table, const cJSON *object, Error *error) {
  const cJSON *names = json_member(object, "columns"), *data = json_member(object, "data");
  if (cJSON_IsArray(names) && cJSON_IsArray(data)) return add_split(table, names, data, error);
  if (is_data_frame(object)) return add_columns(table, object, error);
  const cJSON *last = NULL;
  size_t sequences = 0;
  bool one_example = false;
  for (const cJSON *member = object->child; member; member = member->next) {
    if (!is_sequence(member)) continue;
    last = member;
    sequences++;
    one_example |= ends_with(member->string, "_ids") && names_tokens(member->string) &&
                   cJSON_IsNumber(member->child);
  }
  if (!last && (has_numbers_as_keys(object) || has_numbers_as_keys(object->child)))
    return FAIL(error, "its keys could be the lengths of a histogram or a shuffled index; save a "
                       "list with one length for each example");
  if (!last || one_example) return add_row(table, object, error);
  bool wraps_rows = sequences == 1 && (cJSON_IsObject(last->child) ||
                                       (cJSON_IsArray(last->child) && !names_tokens(last->string)));
  return wraps_rows ? add_rows(table, last, error) : add_columns(table, object, error);
}

/* Leaves the error that the text gave as JSON, unless there is a better one. */
static cJSON *parse_as_python(const char *text, size_t size, size_t line, Error *error) {
  Text json = {0};
  Error ignored;
  PythonText kind = python_to_json(text, size, &json);
  cJSON *document =
      kind == PYTHON_REWRITTEN ? json_parse(text_string(&json), json.size, line, &ignored) : NULL;
  if (kind == PYTHON_ABBREVIATED) error_format(error, "line %zu: " ABBREVIATED, line);
  text_free(&json);
  return document;
}

static cJSON *parse(const char *text, size_t size, size_t line, Error *error) {
  if (size <= LARGEST_DOCUMENT) {
    cJSON *document = json_parse(text, size, line, error);
    return document ? document : parse_as_python(text, size, line, error);
  }
  error_format(error, "line %zu: one JSON document may have at most %s; save it as JSON Lines",
               line, size_text(LARGEST_DOCUMENT).text);
  return NULL;
}

static bool read_lines(Table *table, const char *text, size_t first_line, Error *error) {
  table->unit = "line";
  for (table->place = first_line; *text; table->place++) {
    size_t size = strcspn(text, "\n");
    if (strspn(text, " \t\r") < size) {
      cJSON *row = parse(text, size, table->place, error);
      bool added = row && add_row(table, row, error);
      cJSON_Delete(row);
      if (!added) return false;
    }
    text += size + (text[size] == '\n');
  }
  return true;
}

/* Whether the first line is a whole document, and more follows. */
static bool is_json_lines(const char *text) {
  size_t size = strcspn(text, "\n");
  if (!text[size + strspn(text + size, " \t\r\n")]) return false;
  Error ignored;
  cJSON *first = parse(text, size, 1, &ignored);
  bool whole = first != NULL;
  cJSON_Delete(first);
  return whole;
}

bool table_read_json(Table *table, const char *text, size_t first_line, Error *error) {
  if (is_json_lines(text)) return read_lines(table, text, first_line, error);
  cJSON *document = parse(text, strlen(text), first_line, error);
  if (!document) return false;
  table->unit = "item";
  table->place = 1;
  bool has_rows =
      is_sequence(document) || (has_numbers_as_keys(document) && cJSON_IsObject(document->child));
  bool read = has_rows ? add_rows(table, document, error) : add_object(table, document, error);
  cJSON_Delete(document);
  return read;
}
