/* Which columns hold the lengths. Where names and shape leave two readings, the user is asked. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "formats/lengths/table.h"

/* A column that counts up or keeps rising is taken for an index, but only with at least this many
 * rows. Fewer could do so by chance. */
enum { ROWS_TO_SEE_COUNTING = 3, ROWS_TO_SEE_RISING = 8 };
/* Among this many lengths spread over 4,096 values, one repeats in all but 1 file of 17,000. */
enum { ROWS_TO_SEE_REPEATS = 283 };

typedef struct {
  const Column *source, *target;
} Choice;

static const struct {
  unsigned meanings;
  const char *words;
} VOCABULARY[] = {
    {NAME_LENGTH, "len lens length lengths seqlen seqlens ntokens ntok"},
    {NAME_TOKENS, "token tokens toks ids"},
    {NAME_SOURCE, "source sources src input inputs prompt encoder article document question "
                  "instruction context query problem"},
    {NAME_TARGET, "target targets tgt trg output outputs decoder summary completion "
                  "response answer solution highlights"},
    {NAME_TARGET | NAME_LABELS, "labels"},
    {NAME_TARGET | NAME_LABELS | NAME_CLASS, "label"},
    {NAME_INDEX, "id idx index unnamed row"},
    {NAME_OTHER_UNIT, "char chars character characters byte bytes word words"},
    {NAME_MASK, "mask type position"},
    {NAME_TOTAL, "total"},
    {NAME_STATISTIC, "max min mean avg average median"},
};

unsigned name_meanings(Cell name) {
  unsigned meanings = 0;
  for (size_t start = 0, end; start < name.size; start = GREATER(end, start + 1)) {
    for (end = start; end < name.size && isalpha((unsigned char)name.start[end]); end++)
      if (end > start && isupper((unsigned char)name.start[end]) &&
          islower((unsigned char)name.start[end - 1]))
        break;
    for (size_t i = 0; i < COUNT_OF(VOCABULARY); i++)
      if (cell_is_one_of((Cell){name.start + start, end - start, false}, VOCABULARY[i].words))
        meanings |= VOCABULARY[i].meanings;
  }
  return meanings;
}

static unsigned meanings_of(const Column *column) { return name_meanings(cell_of(column->name)); }
static bool is_numeric(const Column *column) { return 2 * column->numbers >= column->cells; }

static bool is_named(const Column *column) {
  return column->name[0] && !cell_is_numeric(cell_of(column->name));
}

static void ask_for_columns(const Table *table, const char *cause, const char *flags,
                            Error *error) {
  Text list = {0};
  for (size_t i = 0; i < table->columns.count; i++) {
    const char *name = table->columns.items[i].name;
    text_printf(&list, *name ? "%s%zu '%s'" : "%s%zu", i ? ", " : "", i + 1, name);
  }
  error_format(error, "%s; give %s. The columns are %s", cause, flags, text_string(&list));
  text_free(&list);
}

#define FAIL_ASKING(...) (ask_for_columns(__VA_ARGS__), false)

static bool find_given(const Table *table, const char *given, const char *flag,
                       const Column **column, Error *error) {
  int64_t number;
  if (parse_integer(given, &number) && number >= 1 && (size_t)number <= table->columns.count) {
    *column = &table->columns.items[number - 1];
    return true;
  }
  size_t matches = 0;
  for (int exact = 1; exact >= 0 && !matches; exact--)
    for (size_t i = 0; i < table->columns.count; i++) {
      if ((exact ? strcmp : strcasecmp)(table->columns.items[i].name, given) != 0) continue;
      *column = &table->columns.items[i];
      matches++;
    }
  if (matches == 1) return true;
  ask_for_columns(table, "'", flag, error);
  return FAIL_WITHIN(error, "%s column is called '%s", matches ? "more than one" : "no", given);
}

static bool names_source(const Column *column, const Choice *choice) {
  unsigned name = meanings_of(column);
  if (column == choice->target || name & (NAME_TARGET | NAME_OTHER_UNIT | NAME_MASK)) return false;
  if (column->lists) return name & (NAME_TOKENS | NAME_SOURCE) && !(name & NAME_LENGTH);
  if (name & NAME_LENGTH) return true;
  return name & (NAME_TOKENS | NAME_SOURCE) && !(name & NAME_INDEX) && is_numeric(column);
}

/* A bare "target" or "labels" of numbers is a class, unless it stands beside a bare "source". */
static bool names_target(const Column *column, const Choice *choice) {
  unsigned name = meanings_of(column);
  if (column == choice->source || !(name & NAME_TARGET) || name & (NAME_OTHER_UNIT | NAME_MASK))
    return false;
  if (column->lists) return !(name & (NAME_LENGTH | NAME_CLASS));
  if (name & NAME_LENGTH) return true;
  if (!is_numeric(column) || name & NAME_INDEX) return false;
  bool paired = !choice->source->lists && meanings_of(choice->source) & NAME_SOURCE;
  return name & NAME_TOKENS || (paired && !(name & NAME_CLASS));
}

static bool hold_same_values(const Column *a, const Column *b) {
  return !a->fault[0] && !b->fault[0] && a->values.count && a->values.count == b->values.count &&
         memcmp(a->values.items, b->values.items, a->values.count * sizeof(int32_t)) == 0;
}

/* False when several columns qualify and they differ. */
static bool find_named(const Table *table, bool (*qualifies)(const Column *, const Choice *),
                       const Choice *choice, const Column **found) {
  for (size_t i = 0; i < table->columns.count; i++) {
    const Column *column = &table->columns.items[i];
    if (!qualifies(column, choice)) continue;
    if (*found && !hold_same_values(*found, column)) return false;
    if (!*found) *found = column;
  }
  return true;
}

static bool rises(const Column *column, int32_t most_a_row) {
  for (size_t i = 1; i < column->values.count; i++) {
    int32_t rise = column->values.items[i] - column->values.items[i - 1];
    if (rise < 1 || rise > most_a_row) return false;
  }
  return true;
}

/* Whether no value repeats, and all are below this bound. */
static bool is_distinct_below(const Column *column, size_t bound) {
  if (column->fault[0] || column->values.count < ROWS_TO_SEE_COUNTING) return false;
  bool *seen = memory_zeroed(bound, sizeof *seen), distinct = true;
  for (size_t i = 0; distinct && i < column->values.count; i++) {
    size_t value = (size_t)column->values.items[i];
    distinct = value < bound && !seen[value];
    if (distinct) seen[value] = true;
  }
  free(seen);
  return distinct;
}

static bool is_index(const Table *table, const Column *column) {
  if (table->columns.count == 1) return false;
  if (meanings_of(column) & NAME_INDEX) return true;
  if (column != table->columns.items) return false;
  if (!column->name[0] && column[1].name[0]) return true;
  if (is_distinct_below(column, column->values.count)) return true; /* shuffled */
  if (column->fault[0] || !column->values.count || !rises(column, 1)) return false;
  int32_t first = column->values.items[0];
  return first == 0 || (first == 1 && column->values.count >= ROWS_TO_SEE_COUNTING);
}

static bool is_within(const Column *column, int32_t least, int32_t most) {
  for (size_t i = 0; i < column->values.count; i++)
    if (column->values.items[i] < least || column->values.items[i] > most) return false;
  return !column->fault[0];
}

static bool never_rises(const Column *column) {
  for (size_t i = 1; i < column->values.count; i++)
    if (column->values.items[i] > column->values.items[i - 1]) return false;
  return true;
}

static bool looks_like_shapes(const Choice *pair) {
  if (pair->source->values.count < ROWS_TO_SEE_COUNTING) return false;
  int32_t batch = pair->source->values.items[0];
  return is_within(pair->source, batch, batch) &&
         is_within(pair->target, batch + 1, LONGEST_SEQUENCE);
}

/* Why two columns without names may not be sources and targets, or NULL. */
static const char *doubt_about_pair(const Table *table, const Choice *pair) {
  if (pair->source->values.count >= ROWS_TO_SEE_RISING && rises(pair->source, LONGEST_SEQUENCE))
    return "the first column only rises, like an index or a histogram";
  if (pair->target->values.count >= ROWS_TO_SEE_RISING && rises(pair->target, LONGEST_SEQUENCE))
    return "the second column only rises, like the values of a histogram";
  if (table->is_series) return "the first column is an index, or what value_counts() counted";
  if (looks_like_shapes(pair)) return "the first column never changes, like a batch size";
  size_t rows = pair->source->values.count;
  if (rows >= ROWS_TO_SEE_RISING && never_rises(pair->target) &&
      is_distinct_below(pair->source, LONGEST_SEQUENCE))
    return "the second column never rises, like the counts of a histogram";
  /* So many lengths would repeat, and so few would be spread more widely. */
  if (is_distinct_below(pair->source, rows < ROWS_TO_SEE_REPEATS ? 4 * rows : LONGEST_SEQUENCE))
    return "no value of the first column repeats, as in a shuffled index";
  if (is_within(pair->target, 0, 1)) return "the second column holds only 0 and 1";
  if (table_may_split_thousands(table) && is_within(pair->source, 1, 9) &&
      is_within(pair->target, 100, 999))
    return "the two columns may be one, with thousands marks";
  return NULL;
}

#define BOTH_FLAGS "--lengths-column (and --target-column, if there are targets)"

/* When no name says what a column holds, this takes the only column of data, or two nameless ones
 * as sources and targets. */
static bool find_by_shape(const Table *table, Choice *choice, Error *error) {
  const Column *found[2] = {0};
  size_t count = 0;
  bool named = false;
  for (size_t i = 0; i < table->columns.count; i++) {
    const Column *column = &table->columns.items[i];
    if (column == choice->target || is_index(table, column)) continue;
    if (!is_named(column) && !column->numbers && table->columns.count > 1) continue;
    named |= is_named(column);
    if (count < COUNT_OF(found)) found[count] = column;
    count++;
  }
  bool pair = count == 2 && !named && !choice->target;
  if ((count != 1 && !pair) || found[0]->lists || (pair && found[1]->lists))
    return FAIL_ASKING(table, "can't tell which column holds the lengths", BOTH_FLAGS, error);
  choice->source = found[0];
  if (!pair) return true;
  choice->target = found[1];
  const char *doubt = doubt_about_pair(table, choice);
  return !doubt || FAIL_ASKING(table, doubt, BOTH_FLAGS, error);
}

static bool is_histogram(const Table *table) {
  if (table->is_counted && table->columns.count == 2) return true;
  for (size_t i = 0; table->columns.count > 1 && i < table->columns.count; i++)
    if (cell_is_one_of(cell_of(table->columns.items[i].name), "count counts frequency freq") &&
        !is_index(table, table->columns.items))
      return true;
  return false;
}

static bool is_sum(const Column *total, const Choice *parts) {
  size_t count = total->values.count;
  if (parts->source->values.count != count || parts->target->values.count != count) return false;
  for (size_t i = 0; i < count; i++)
    if (total->values.items[i] != parts->source->values.items[i] + parts->target->values.items[i])
      return false;
  return true;
}

static bool names_total(const Column *column, const Choice *choice) {
  return meanings_of(column) & NAME_TOTAL && names_source(column, choice);
}

static bool names_source_but_no_total(const Column *column, const Choice *choice) {
  return names_source(column, choice) && !names_total(column, choice);
}

/* A total beside its two parts says nothing more, and an encoder-decoder needs the parts. */
static bool find_parts_of_total(const Table *table, Choice *choice) {
  Choice parts = {0};
  const Column *total = NULL;
  bool found = find_named(table, names_total, &parts, &total) && total &&
               find_named(table, names_source_but_no_total, &parts, &parts.source) &&
               parts.source && find_named(table, names_target, &parts, &parts.target) &&
               parts.target && is_sum(total, &parts);
  if (found) choice->source = parts.source;
  return found;
}

static bool holds_statistics(const Table *table) {
  for (size_t i = 0; table->rows == 1 && i < table->columns.count; i++)
    if (meanings_of(&table->columns.items[i]) & NAME_STATISTIC) return true;
  return 2 * table->statistics_rows > table->rows;
}

static bool holds_only_text(const Table *table) {
  for (size_t i = 0; i < table->columns.count; i++)
    if (table->columns.items[i].numbers) return false;
  return table->rows > 0;
}

static bool find_source(const Table *table, Choice *choice, Error *error) {
  if (holds_only_text(table))
    return FAIL(error, "it holds no numbers, and oomsim doesn't tokenize text; save each "
                       "example's len(input_ids), one number a line");
  if (holds_statistics(table))
    return FAIL(error, "it holds statistics, not one length for each example; save those, or "
                       "describe them as in --lengths lognormal:300,0.7");
  if (is_histogram(table))
    return FAIL_ASKING(table, "it looks like a histogram, and not one row for each example",
                       BOTH_FLAGS, error);
  if (!find_named(table, names_source, choice, &choice->source) &&
      !find_parts_of_total(table, choice))
    return FAIL_ASKING(table, "several columns could hold the lengths", BOTH_FLAGS, error);
  return choice->source || find_by_shape(table, choice, error);
}

static void name_column(const Table *table, const Column *column, char *name, size_t size) {
  if (is_named(column))
    snprintf(name, size, "column '%s'", column->name);
  else if (table->columns.count > 1)
    snprintf(name, size, "column %td", column - table->columns.items + 1);
}

/* A causal model's labels are a copy of its input, and a plain "length" is that of the whole. */
static bool target_continues_source(const Choice *choice) {
  return (!is_named(choice->source) || meanings_of(choice->source) & NAME_SOURCE) &&
         !(meanings_of(choice->target) & NAME_LABELS) &&
         !hold_same_values(choice->source, choice->target);
}

static bool check_column(const Table *table, const Column *column, Error *error) {
  if (column->fault[0])
    error_format(error, "%s", column->fault);
  else if (column->values.count > MOST_ROWS)
    error_format(error, "it has more than the limit of %d lengths", MOST_ROWS);
  else if (is_within(column, 0, 0))
    error_format(error, column->values.count ? "every length is 0" : "it holds no lengths");
  else
    return true;
  if (table->columns.count == 1) return false;
  if (is_named(column)) return FAIL_WITHIN(error, "column '%s', ", column->name);
  return FAIL_WITHIN(error, "column %td, ", column - table->columns.items + 1);
}

static bool copy_choice(const Table *table, const Choice *choice, Lengths *lengths, Error *error) {
  const Column *source = choice->source, *target = choice->target;
  if (!check_column(table, source, error) || (target && !check_column(table, target, error)))
    return false;
  size_t count = source->values.count;
  if (target && target->values.count != count)
    return FAIL(error, "'%s' has %zu lengths, but '%s' has %zu", source->name, count, target->name,
                target->values.count);
  for (size_t i = 0; i < count; i++) {
    ARRAY_PUSH(lengths->source, source->values.items[i]);
    if (target) ARRAY_PUSH(lengths->target, target->values.items[i]);
  }
  name_column(table, source, lengths->source_column, sizeof lengths->source_column);
  if (target) name_column(table, target, lengths->target_column, sizeof lengths->target_column);
  return true;
}

bool table_choose(const Table *table, const char *column, const char *target_column,
                  Lengths *lengths, Error *error) {
  if (!table->columns.count) return FAIL(error, "it holds no lengths");
  Choice choice = {0};
  if (target_column && !find_given(table, target_column, "--target-column", &choice.target, error))
    return false;
  if (column ? !find_given(table, column, "--lengths-column", &choice.source, error)
             : !find_source(table, &choice, error))
    return false;
  if (!column && !choice.target && !find_named(table, names_target, &choice, &choice.target))
    return FAIL_ASKING(table, "several columns could hold the targets' lengths", "--target-column",
                       error);
  if (!copy_choice(table, &choice, lengths, error)) return false;
  lengths->target_continues_source =
      choice.target && (target_column || target_continues_source(&choice));
  return true;
}
