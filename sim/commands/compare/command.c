/* oomsim compare. init.lua reads the two variants from the command line. */
#include <stdio.h>
#include <string.h>

#include "commands/compare/changes.h"
#include "commands/job/like.h"
#include "commands/multi_run/what_if.h"

static const Flag COMPARE_FLAGS[] = {
    {"vs", NULL, "the options after this apply to the second variant only"},
    {"vary", "OPTION=A,B", "the option's two values. Most options take such a pair directly too"},
    {"top", "N",
     "list the N largest changes in memory (default: 10, if both files have stack traces)"},
    {"group-by", "line|module|category", "what to list the changes by"},
    {0},
};

static void print_comparison(const Job *job, const Variant *variants, const BreakdownFlags *flags) {
  if (arguments_has(job->arguments, "json")) {
    cJSON *json = comparison_to_json(variants);
    changes_add_json(json, variants, flags);
    json_print(json);
    return;
  }
  Text text = {0};
  comparison_add_text(&text, variants);
  changes_add_text(&text, variants, flags);
  comparison_add_notes(&text, variants);
  text_print(&text);
}

static bool is_after_vs(const Arguments *arguments, const char *word) {
  bool after = false;
  for (size_t i = 0; i < arguments->all.count; i++) {
    if (arguments->all.items[i] == word) return after;
    after |= strcmp(arguments->all.items[i], "--vs") == 0;
  }
  return false;
}

/* Takes the words after --vs out of the job's options, and returns them. */
static cJSON *take_changes(Job *job) {
  cJSON *changes = cJSON_CreateArray();
  size_t kept = 0;
  for (size_t i = 0; i < job->options.count; i++) {
    const char *word = job->options.items[i];
    if (is_after_vs(job->arguments, word))
      cJSON_AddItemToArray(changes, cJSON_CreateString(word));
    else
      job->options.items[kept++] = word;
  }
  job->options.count = kept;
  return changes;
}

/* `other` is the second variant's source when it has its own, or NULL. */
static cJSON *plan_variants(Job *job, const Source *other, Error *error) {
  cJSON *changes = take_changes(job), *request = what_if_request(job, error);
  cJSON_AddItemToObject(request, "changes", changes);
  if (other) {
    const char *names[] = {job->source->name, other->name};
    cJSON_AddItemToObject(request, "sources", cJSON_CreateStringArray(names, VARIANTS));
  }
  return what_if_ask(job, "commands.compare", request, error);
}

static bool compare_sources(Job *job, Source *other, Error *error) {
  BreakdownFlags flags;
  if (!breakdown_flags_read(&flags, job->arguments, error)) return false;
  cJSON *plan = plan_variants(job, other, error);
  if (!plan) return false;
  Variant variants[VARIANTS];
  for (int i = 0; i < VARIANTS; i++) {
    const cJSON *planned = cJSON_GetArrayItem(json_member(plan, "variants"), i);
    variants[i] = (Variant){i && other ? other : job->source,
                            strings_from_json(json_member(planned, "words")),
                            .label = json_string(planned, "label")};
  }
  bool ran = comparison_run(variants, &job->settings, error);
  if (ran) print_comparison(job, variants, &flags);
  for (int i = 0; i < VARIANTS; i++) {
    result_delete(variants[i].result);
    strings_free(&variants[i].words);
  }
  cJSON_Delete(plan);
  return ran;
}

static Status answer(Job *job, Error *error) {
  Words *options = &job->options;
  Source *other = NULL;
  if (options->count && !starts_with(options->items[0], "--")) {
    other = source_open(options->items[0], error);
    if (!other) return STATUS_BAD_INPUT;
    memmove(options->items, options->items + 1, --options->count * sizeof(char *));
  }
  bool done = compare_sources(job, other, error);
  source_close(other);
  return done ? STATUS_DONE : STATUS_BAD_INPUT;
}

static Status compare(Arguments *arguments, Error *error) {
  return what_if_run(arguments, answer, error);
}

const Command COMPARE_COMMAND = {
    .name = "compare",
    .operands = "SCENARIO [OTHER] [--option value...] [--vs --option value...]",
    .summary = "shows how two variants of a job differ in memory, by category and by source line",
    .examples = "  oomsim compare train --model gpt2 --world 1,2\n"
                "  oomsim compare train --model gpt2 --vs --precision fp16 --checkpointing\n"
                "  oomsim compare before.pickle after.pickle\n",
    .flags = (const Flag *const[]){COMPARE_FLAGS, LIKE_FLAGS, JOB_FLAGS, NULL},
    .takes_scenario = true,
    .run = compare,
};
