#include "commands/check/report.h"

#include <string.h>

#include "render/text/paragraph.h"

typedef struct {
  int status, basis, reported, simulated; /* `basis` is 0 when no row states one */
} Widths;

static void add_labelled(Text *text, const char *indent, const char *label, const char *words) {
  Text paragraph = {0};
  text_printf(&paragraph, "%s%s", label, words);
  paragraph_add(text, indent, paragraph.data);
  text_free(&paragraph);
}

static void add_sentences(Text *text, const char *label, const Strings *sentences) {
  Text joined = {0};
  for (size_t i = 0; i < sentences->count; i++) text_printf(&joined, " %s", sentences->items[i]);
  if (joined.size) add_labelled(text, "  ", label, joined.data);
  text_free(&joined);
}

static void add_explanation(Text *text, const Verdict *verdict) {
  static const char INDENT[] = "         ";
  if (verdict->stopped)
    paragraph_add(text, INDENT, verdict->stopped);
  else if (verdict->miss_reason && verdict->status == VERDICT_OK)
    text_printf(text, "%sThis expectation now holds, so remove its `misses`.\n", INDENT);
  else if (verdict->miss_reason && verdict->status == VERDICT_MISS)
    add_labelled(text, INDENT, "Known miss: ", verdict->miss_reason);
  else if (verdict->miss_simulated)
    text_printf(text, "%sIt is marked as a known miss, but with a simulated value of %s.\n", INDENT,
                verdict->miss_simulated);
  else if (verdict->miss_by.kind != SCALAR_NONE)
    text_printf(text, "%sIt is marked as a known miss, but by no more than %g%%.\n", INDENT,
                100 * verdict->miss_by.number);
  else if (verdict->within.kind != SCALAR_NONE && verdict->status == VERDICT_FAILED)
    text_printf(text, "%sThe tolerance is %.3g%%.\n", INDENT, 100 * verdict->within.number);
}

static void add_cells(Text *text, Widths widths, const char *status, const char *basis,
                      const char *reported, const char *simulated, const char *error) {
  text_printf(text, "  %-*s %-*s%*s  %*s  %7s", widths.status, status, widths.basis, basis,
              widths.reported, reported, widths.simulated, simulated, error);
}

static void add_verdict(Text *text, const Verdict *verdict, Widths widths) {
  static const char *const LABELS[VERDICT_STATUSES] = {"ok", "miss", "FAILED", "STOPPED"};
  Text row = {0}, error = {0};
  verdict_add_error(&error, verdict);
  add_cells(&row, widths, LABELS[verdict->status], BASIS_NAMES[verdict->basis],
            verdict->reported_text, verdict->simulated_text, text_string(&error));
  text_printf(&row, "  %s", verdict->sentence);
  text_add_printable(text, row.data);
  text_add(text, "\n");
  add_explanation(text, verdict);
  text_free(&row);
  text_free(&error);
}

static void add_verdicts(Text *text, const SuiteFile *file) {
  Widths widths = {sizeof "FAILED" - 1, 0, sizeof "reported" - 1, sizeof "simulated" - 1};
  for (size_t i = 0; i < file->verdicts.count; i++) {
    const Verdict *verdict = &file->verdicts.items[i];
    if (verdict->status == VERDICT_STOPPED) widths.status = sizeof "STOPPED" - 1;
    if (verdict->basis != BASIS_UNSTATED) widths.basis = sizeof "measured  " - 1;
    widths.reported = GREATER(widths.reported, (int)strlen(verdict->reported_text));
    widths.simulated = GREATER(widths.simulated, (int)strlen(verdict->simulated_text));
  }
  add_cells(text, widths, "", "", "reported", "simulated", "error");
  text_add(text, "\n");
  for (size_t i = 0; i < file->verdicts.count; i++)
    add_verdict(text, &file->verdicts.items[i], widths);
}

static void add_file(Text *text, const SuiteFile *file, bool with_facts) {
  text_add_printable(text, file->name);
  if (file->broken) {
    text_add(text, "\n");
    add_labelled(text, "  ", "BROKEN ", file->fault.message);
    return;
  }
  text_add(text, file->about ? ": " : "");
  text_add_printable(text, file->about ? file->about : "");
  text_add(text, "\n");
  if (file->source) add_labelled(text, "  ", "Source: ", file->source);
  if (with_facts) add_sentences(text, "Facts:", &file->facts);
  add_sentences(text, "Assumptions:", &file->assumptions);
  add_verdicts(text, file);
}

static void add_counts(Text *text, const int *counts) {
  text_printf(text, "%d passed, %d known miss%s, %d failed", counts[VERDICT_OK],
              counts[VERDICT_MISS], counts[VERDICT_MISS] == 1 ? "" : "es", counts[VERDICT_FAILED]);
  if (counts[VERDICT_STOPPED]) text_printf(text, ", %d stopped", counts[VERDICT_STOPPED]);
}

static bool has_any(const int *counts) {
  for (int status = 0; status < VERDICT_STATUSES; status++)
    if (counts[status]) return true;
  return false;
}

static void add_counts_by_basis(Text *text, const Tally *tally) {
  static const char *const LABELS[BASES] = {[BASIS_MEASURED] = "measured (the source reports it):",
                                            [BASIS_ASSUMED] =
                                                "assumed (the job was chosen to match):",
                                            [BASIS_PINNED] = "pinned (nobody reported it):",
                                            [BASIS_UNSTATED] = "with no basis stated:"};
  static const Basis ORDER[BASES] = {BASIS_MEASURED, BASIS_ASSUMED, BASIS_PINNED, BASIS_UNSTATED};
  if (memcmp(tally->all, tally->by_basis[BASIS_UNSTATED], sizeof tally->all) == 0) return;
  for (int i = 0; i < BASES; i++) {
    if (!has_any(tally->by_basis[ORDER[i]])) continue;
    text_printf(text, "  %-39s", LABELS[ORDER[i]]);
    add_counts(text, tally->by_basis[ORDER[i]]);
    text_add(text, "\n");
  }
}

static bool is_listed(const SuiteFile *file) { return file->broken || file->verdicts.count; }

void suite_add_text(Text *text, const Suite *suite, bool with_facts) {
  for (size_t i = 0; i < suite->count; i++) {
    if (!is_listed(&suite->items[i])) continue;
    add_file(text, &suite->items[i], with_facts);
    text_add(text, "\n");
  }
  Tally tally = suite_tally(suite->items, suite->count);
  text_printf(text, "%d scenario%s: ", tally.checked, tally.checked == 1 ? "" : "s");
  add_counts(text, tally.all);
  if (tally.broken) text_printf(text, "; %d more couldn't be run", tally.broken);
  text_add(text, ".\n");
  add_counts_by_basis(text, &tally);
}

static void add_counts_json(cJSON *object, const int *counts) {
  static const char *const KEYS[VERDICT_STATUSES] = {"passed", "missed", "failed", "stopped"};
  for (int status = 0; status < VERDICT_STATUSES; status++)
    json_add_integer(object, KEYS[status], counts[status]);
}

static void add_file_json(cJSON *object, const SuiteFile *file) {
  json_add_string(object, "name", file->name);
  if (file->broken) {
    json_add_string(object, "broken", file->fault.message);
    return;
  }
  if (file->about) json_add_string(object, "about", file->about);
  if (file->source) json_add_string(object, "source", file->source);
  cJSON_AddItemToObject(object, "facts", strings_to_json(&file->facts));
  cJSON_AddItemToObject(object, "assumptions", strings_to_json(&file->assumptions));
  cJSON *verdicts = cJSON_AddArrayToObject(object, "expectations");
  for (size_t i = 0; i < file->verdicts.count; i++)
    cJSON_AddItemToArray(verdicts, verdict_to_json(&file->verdicts.items[i]));
}

cJSON *suite_to_json(const Suite *suite) {
  Tally tally = suite_tally(suite->items, suite->count);
  cJSON *json = cJSON_CreateObject();
  add_counts_json(json, tally.all);
  json_add_integer(json, "broken", tally.broken);
  for (int basis = BASIS_MEASURED; basis < BASES; basis++)
    add_counts_json(cJSON_AddObjectToObject(json, BASIS_NAMES[basis]), tally.by_basis[basis]);
  cJSON *scenarios = cJSON_AddArrayToObject(json, "scenarios");
  for (size_t i = 0; i < suite->count; i++)
    if (is_listed(&suite->items[i])) add_file_json(json_append_object(scenarios), &suite->items[i]);
  return json;
}
