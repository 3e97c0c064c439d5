#include "render/text/summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/size.h"
#include "render/close_call.h"
#include "render/origin.h"
#include "render/phase_words.h"
#include "render/text/breakdown.h"
#include "render/text/paragraph.h"
#include "render/verdict.h"

enum { GROUPS_SHOWN = 3, RANKS_SHOWN = 4 };

static const char KEPT_TITLE[] = "Tensors that are kept from step to step:";

static void add_row(Text *text, const char *label, int64_t peak, const int64_t *at_oom) {
  text_printf(text, "  %-17s%12s", label, peak ? size_text(peak).text : "-");
  if (at_oom) text_printf(text, "%14s", *at_oom ? size_text(*at_oom).text : "-");
  text_add(text, "\n");
}

static void add_categories(Text *text, const Result *result, const RankResult *rank) {
  const Census *peak = &rank->peak, *oom = rank->failure ? &rank->failure->alive : NULL;
  char title[32] = "";
  if (result->distinct.count > 1) snprintf(title, sizeof title, "Rank %d", rank->rank);
  if (result->devices)
    snprintf(title, sizeof title, "%s", result_rank_name(result, rank->rank).text);
  text_printf(text, "\n%-19s%12s%s\n", title, "at the peak", oom ? "    at the OOM" : "");
  for (Category category = 0; category < CATEGORY_COUNT; category++)
    if (peak->by_category[category] || (oom && oom->by_category[category]))
      add_row(text, category_label(category), peak->by_category[category],
              oom ? &oom->by_category[category] : NULL);
  add_row(text, "allocated", peak->allocated, oom ? &oom->allocated : NULL);
  add_row(text, "reserved", rank->stats.peak_reserved, oom ? &rank->failure->reserved : NULL);
}

static void add_group(Text *text, const Group *group) {
  text_printf(text, "  %10s  ", size_text(group->stranded ? group->stranded : group->bytes).text);
  if (group->count > 1) text_printf(text, "%" PRId64 " x ", group->count);
  verdict_add_site(text, group->module, group->op, group->source);
  text_add(text, " (");
  if (group->category != CATEGORY_UNKNOWN)
    text_printf(text, "%s, ", category_label(group->category));
  if (group->first_step == group->last_step)
    text_printf(text, "step %" PRId64 ")\n", group->first_step);
  else
    text_printf(text, "steps %" PRId64 " to %" PRId64 ")\n", group->first_step, group->last_step);
}

static void add_groups(Text *text, const char *title, const Groups *groups) {
  if (groups->count) text_printf(text, "\n%s\n", title);
  for (size_t i = 0; i < LESSER(groups->count, GROUPS_SHOWN); i++)
    add_group(text, &groups->items[i]);
}

static void add_largest(Text *text, const char *title, const Sites *sites, const Census *census) {
  if (census->largest.count) text_printf(text, "\n%s\n", title);
  for (size_t i = 0; i < LESSER(census->largest.count, GROUPS_SHOWN); i++) {
    add_group(text, &census->largest.items[i]);
    breakdown_add_group_details(text, sites, &census->holdings, &census->largest.items[i]);
  }
}

static void add_culprits(Text *text, const Sites *sites, const Failure *failure) {
  if (failure->cause == CAUSE_FRAGMENTATION || failure->cause == CAUSE_OTHER_STREAM)
    add_groups(text,
               "Stranded memory, by the oldest tensor that keeps its segment from being released:",
               &failure->stranded.pins);
  else if (failure->cause == CAUSE_GROWTH)
    add_groups(text, KEPT_TITLE, &failure->growth.sources);
  else
    add_largest(text, "Largest tensors at the OOM:", sites, &failure->alive);
}

static void add_origins(Text *text, const Failure *failure) {
  if (!failure || !origins_shown(failure)) return;
  text_add(text, "\nStranded memory, by the batch for which its segment was reserved:\n");
  for (size_t i = 0; i < origins_shown(failure); i++) {
    text_printf(text, "  %10s  ", size_text(failure->origins.items[i].stranded).text);
    origin_add_segments(text, &failure->origins.items[i]);
    text_add(text, "\n");
  }
  paragraph_add(text, "", ORIGIN_CAVEAT);
}

static void add_paragraph(Text *text, void (*write)(Text *, const Result *), const Result *result) {
  Text sentences = {0};
  write(&sentences, result);
  if (sentences.size) paragraph_add(text, "", sentences.data);
  text_free(&sentences);
}

void summary_add_peaks(Text *text, const Result *result) {
  add_paragraph(text, verdict_add_peaks, result);
}

static void add_largest_at_peak(Text *text, const Sites *sites, const Census *peak) {
  Text title = {0};
  text_add(&title, "Memory peaks ");
  phase_add_moment(&title, peak->step, peak->phase);
  text_add(&title, ". The largest tensors then:");
  add_largest(text, title.data, sites, peak);
  text_free(&title);
}

/* For a snapshot this is shown even when it isn't the cause, as it is what people look at snapshots
 * for. */
static void add_pins(Text *text, const Result *result, const RankResult *rank) {
  const Failure *oom = result->oom;
  if (!result->devices ||
      (oom && (oom->cause == CAUSE_FRAGMENTATION || oom->cause == CAUSE_OTHER_STREAM)))
    return;
  const Stranded *stranded = oom ? &oom->stranded : &rank->stranded;
  char title[192];
  snprintf(title, sizeof title,
           "At the %s, %s is stranded: it is free, but shares its segments with live tensors.\nBy "
           "the oldest tensor in each segment:",
           oom ? "OOM" : "end", size_text(stranded->bytes).text);
  add_groups(text, title, &stranded->pins);
}

static void add_ranks(Text *text, const Result *result) {
  if (result->distinct.count < 2) return;
  text_add(text, "\nPeak reserved:");
  for (size_t i = 0; i < LESSER(result->distinct.count, RANKS_SHOWN); i++) {
    const RankResult *rank = &result->distinct.items[i];
    text_printf(text, "%s %s on %s", i ? "," : "", size_text(rank->stats.peak_reserved).text,
                result_rank_name(result, rank->rank).text);
  }
  text_add(text, result->distinct.count > RANKS_SHOWN ? ", ...\n" : ".\n");
}

static void add_host_memory(Text *text, const HostMemory *memory) {
  if (!memory->ranks_per_node) return;
  text_printf(text, "\nOffloading needs %s of CPU memory on each node",
              size_text(host_memory_per_rank(memory) * memory->ranks_per_node).text);
  if (memory->ranks_per_node > 1)
    text_printf(text, ". Each of its %" PRId64 " ranks keeps", memory->ranks_per_node);
  text_add(text, ":\n");
  for (size_t i = 0; i < memory->parts.count; i++) {
    const NamedScalar *part = &memory->parts.items[i];
    text_printf(text, "  %10s  %s\n", size_text((int64_t)part->value.number).text, part->name);
  }
}

static void add_summary(Text *text, const Result *result, const RankResult *rank,
                        const char *next) {
  verdict_add_headline(text, result);
  text_add(text, "\n");
  Strings notes = result->about.notes;
  for (int64_t i = 0; i < result->about.leading_notes && notes.count; i++, notes.count--)
    paragraph_add(text, "", *notes.items++);
  if (is_too_close_to_call(result)) add_paragraph(text, close_call_add_reason, result);
  if (!result->oom) summary_add_peaks(text, result);
  add_paragraph(text, verdict_add_leak, result);
  if (result->oom) {
    Text reason = {0};
    verdict_add_reason(&reason, result, result->oom);
    text_printf(text, "\n%s\n\n", result->oom->message);
    paragraph_add(text, "", reason.data);
    text_add(text, next);
    text_free(&reason);
  }
  add_categories(text, result, rank);
  if (result->oom && rank->failure)
    add_culprits(text, result->sites, rank->failure);
  else
    add_largest_at_peak(text, result->sites, &rank->peak);
  add_origins(text, result->oom);
  add_groups(text, KEPT_TITLE, &result->leak.growth.sources);
  add_pins(text, result, rank);
  add_ranks(text, result);
  add_host_memory(text, &result->about.host_memory);
  paragraph_add_notes(text, &notes);
}

void summary_write(Text *text, const Result *result) {
  add_summary(text, result, result_worst_rank(result), "");
}

void summary_write_for_rank(Text *text, const Result *result, const RankResult *rank) {
  add_summary(text, result, rank,
              "To find a change that makes it fit, give the same job or its recording to 'oomsim "
              "advise'.\n");
}
