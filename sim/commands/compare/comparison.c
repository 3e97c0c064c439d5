#include "commands/compare/comparison.h"

#include <inttypes.h>

#include "base/parallel.h"
#include "base/progress.h"
#include "base/size.h"
#include "commands/multi_run/notes.h"
#include "render/phase_words.h"
#include "render/text/columns.h"
#include "render/text/paragraph.h"

/* How much larger the device with room is. It is finite so that a leaking job still ends. */
enum { ROOM_FACTOR = 64 };

typedef struct {
  Variant *variants;
  RunSettings settings;
} Work;

static void add_word(Strings *line, const char *option, const char *text, int64_t number) {
  Text word = {0};
  if (text)
    text_printf(&word, "--%s=%s", option, text);
  else
    text_printf(&word, "--%s=%" PRId64, option, number);
  strings_add(line, word.data);
  text_free(&word);
}

static Result *run_with_room(Variant *variant, const Result *failed, const RunSettings *settings) {
  Strings line = {0};
  strings_add_all(&line, &variant->words);
  const char *gpu = failed->about.gpu;
  int64_t room = GREATER(failed->config.capacity, failed->oom->demand);
  add_word(&line, "capacity", NULL, LESSER(room, LARGEST_SIZE / ROOM_FACTOR) * ROOM_FACTOR);
  add_word(&line, "outside", NULL, failed->config.outside);
  if (gpu) add_word(&line, "gpu", gpu, 0);
  Result *result = source_run_strings(variant->source, &line, settings, &variant->fault);
  strings_free(&line);
  return result;
}

static void run_variant(void *context, size_t index) {
  Work *work = context;
  Variant *variant = &work->variants[index];
  Result *own =
      source_run_strings(variant->source, &variant->words, &work->settings, &variant->fault);
  variant->result = own;
  if (own) variant->outcome = outcome_of(own);
  if (!own || !own->oom) return;
  Result *roomy = run_with_room(variant, own, &work->settings);
  variant->stopped_with_room = !roomy && variant->fault.stopped;
  if (!roomy) return;
  About about = roomy->about; /* the notes are those of the device that was asked for */
  roomy->about = own->about;
  own->about = about;
  variant->result = roomy;
  result_delete(own);
}

bool comparison_run(Variant *variants, const RunSettings *settings, Error *error) {
  Work work = {variants, *settings};
  work.settings.engine.threads = GREATER(settings->engine.threads / VARIANTS, 1);
  parallel_for(VARIANTS, settings->engine.threads, run_variant, &work);
  progress_clear();
  for (int i = 0; i < VARIANTS; i++) {
    if (variants[i].result) continue;
    *error = variants[i].fault;
    if (error->stopped) error_format_prefix(error, "the variant '%s': ", variants[i].label);
    return false;
  }
  return true;
}

enum { ALLOCATED = CATEGORY_COUNT, CACHED, RESERVED, OUTSIDE, DEVICE, FIGURES };

static const struct {
  const char *key, *label;
} TOTALS[] = {{"peak_allocated", "peak allocated"},
              {"cached", "reserved beyond that"},
              {"peak_reserved", "peak reserved"},
              {"outside", "CUDA context etc."},
              {"device_memory", "total in nvidia-smi"}};

static int64_t figure_of(const Variant *variant, int figure) {
  const RankResult *rank = result_worst_rank(variant->result);
  int64_t outside = variant->result->config.outside;
  switch (figure) {
  case ALLOCATED: return rank->peak.allocated;
  case CACHED: return rank->stats.peak_reserved - rank->peak.allocated;
  case RESERVED: return rank->stats.peak_reserved;
  case OUTSIDE: return outside;
  case DEVICE: return rank->stats.peak_reserved + outside;
  default: return rank->peak.by_category[figure];
  }
}

static Strings collect_notes(const Variant *variants) {
  Strings notes = {0};
  for (const Variant *variant = variants; variant < variants + VARIANTS; variant++) {
    strings_merge(&notes, &variant->result->about.notes);
    notes_add_limits(&notes, variant->source);
  }
  return notes;
}

static void add_figure_row(Columns *table, const Variant *variants, int figure) {
  int64_t first = figure_of(&variants[0], figure), second = figure_of(&variants[1], figure);
  if (!first && !second && figure != ALLOCATED) return;
  /* Without a figure for the CUDA context, as for snapshots, nvidia-smi would show more. */
  if (figure == DEVICE && !figure_of(&variants[0], OUTSIDE) && !figure_of(&variants[1], OUTSIDE))
    return;
  columns_left(table, figure < ALLOCATED ? category_label((Category)figure)
                                         : TOTALS[figure - ALLOCATED].label);
  columns_right(table, first ? size_text(first).text : "-");
  columns_right(table, second ? size_text(second).text : "-");
  Text change = {0};
  if (first != second)
    text_printf(&change, "%s%s", second > first ? "+" : "", size_text(second - first).text);
  columns_right(table, text_string(&change));
  text_free(&change);
  columns_end_row(table);
}

static void add_stopped(Text *text, const Variant *variant) {
  Text sentence = {0};
  text_printf(&sentence,
              "Its column ends at that OOM, because a limit stopped the run on a larger GPU: %s",
              variant->fault.message);
  paragraph_add(text, "  ", sentence.data);
  text_free(&sentence);
}

static void add_verdict(Text *text, const Variant *variant) {
  const RankResult *rank = result_worst_rank(variant->result);
  text_add_printable(text, variant->label);
  text_add(text, ": ");
  outcome_add_verdict(text, &variant->outcome);
  if (variant->outcome.has_headroom)
    text_printf(text, ", with %s of headroom", size_text(variant->outcome.headroom).text);
  text_add(text, ". It peaks ");
  phase_add_moment(text, rank->peak.step, rank->peak.phase);
  if (variant->result->distinct.count > 1) text_printf(text, ", on rank %d", rank->rank);
  text_add(text, ".\n");
  if (variant->stopped_with_room)
    add_stopped(text, variant);
  else if (variant->result->oom)
    text_add(text, "  It also fails on a far larger GPU, so its column ends at that OOM.\n");
  else if (variant->outcome.died)
    text_add(text, "  Its column shows what it would take on a GPU that is large enough.\n");
}

void comparison_add_text(Text *text, const Variant *variants) {
  Columns table = {0};
  columns_left(&table, "");
  for (int i = 0; i < VARIANTS; i++) columns_right(&table, variants[i].label);
  columns_right(&table, "change");
  columns_end_row(&table);
  for (int figure = 0; figure < FIGURES; figure++) add_figure_row(&table, variants, figure);
  columns_finish(&table, text);
  text_add(text, "\n");
  for (int i = 0; i < VARIANTS; i++) add_verdict(text, &variants[i]);
}

void comparison_add_notes(Text *text, const Variant *variants) {
  Strings notes = collect_notes(variants);
  paragraph_add_notes(text, &notes);
  strings_free(&notes);
}

/* The figures of `less`, which may be NULL, are subtracted. */
static void add_figures(cJSON *object, const Variant *variant, const Variant *less) {
  cJSON *categories = cJSON_AddObjectToObject(object, "categories");
  for (int figure = 0; figure < FIGURES; figure++) {
    int64_t bytes = figure_of(variant, figure) - (less ? figure_of(less, figure) : 0);
    if (figure < ALLOCATED)
      json_add_integer(categories, category_key((Category)figure), bytes);
    else
      json_add_integer(object, TOTALS[figure - ALLOCATED].key, bytes);
  }
}

cJSON *comparison_to_json(const Variant *variants) {
  cJSON *json = cJSON_CreateObject();
  cJSON *list = cJSON_AddArrayToObject(json, "variants");
  for (const Variant *variant = variants; variant < variants + VARIANTS; variant++) {
    cJSON *object = json_append_object(list);
    const RankResult *rank = result_worst_rank(variant->result);
    cJSON_AddStringToObject(object, "label", variant->label);
    outcome_add_json(cJSON_AddObjectToObject(object, "outcome"), &variant->outcome);
    cJSON_AddBoolToObject(object, "complete", !variant->result->oom);
    json_add_string(object, "stopped", variant->stopped_with_room ? variant->fault.message : NULL);
    json_add_integer(object, "rank", rank->rank);
    json_add_integer(object, "step", rank->peak.step);
    cJSON_AddStringToObject(object, "phase", rank->peak.phase);
    add_figures(object, variant, NULL);
  }
  add_figures(cJSON_AddObjectToObject(json, "change"), &variants[1], &variants[0]);
  Strings notes = collect_notes(variants);
  cJSON_AddItemToObject(json, "notes", strings_to_json(&notes));
  strings_free(&notes);
  return json;
}
