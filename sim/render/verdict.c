#include "render/verdict.h"

#include <inttypes.h>
#include <string.h>

#include "base/size.h"
#include "render/close_call.h"
#include "render/headroom.h"
#include "render/phase_words.h"
#include "render/tensor_names.h"

const char *cause_label(Cause cause) {
  static const char *const LABELS[] = {
      [CAUSE_TOO_BIG] = "too big from the start",
      [CAUSE_LONGER_BATCH] = "a longer batch",
      [CAUSE_LATE_OPTIMIZER_STATE] = "optimizer state arriving late",
      [CAUSE_GROWTH] = "growth from step to step",
      [CAUSE_FRAGMENTATION] = "fragmentation",
      [CAUSE_OTHER_STREAM] = "memory held by another stream",
  };
  return LABELS[cause];
}

void verdict_add_site(Text *text, const char *module, const char *op, const char *source) {
  text_add_printable(text, *op || *module ? op : "an unnamed tensor");
  if (*op && *module) text_add(text, " in ");
  text_add_printable(text, module);
  if (*source) text_add(text, " at ");
  text_add_printable(text, source);
}

/* The quotes keep an op such as 'to' from being read as a word of the sentence. */
static void add_quoted_site(Text *text, const char *module, const char *op, const char *source) {
  Text quoted = {0};
  if (*op) text_printf(&quoted, "'%s'", op);
  verdict_add_site(text, module, text_string(&quoted), source);
  text_free(&quoted);
}

static void add_failing_ranks(Text *text, const Result *result) {
  int failing = 0;
  for (int rank = 0; rank < result->rank_count; rank++)
    failing += result_rank(result, rank)->failure != NULL;
  if (result->rank_count == 1) return;
  if (failing == result->rank_count)
    text_add(text, result->devices ? ", on every GPU" : ", on every rank");
  else
    text_printf(text, ", on %s", result_rank_name(result, result->oom->rank).text);
  if (failing > 1 && failing < result->rank_count) text_printf(text, " and %d more", failing - 1);
}

/* That may be on another rank than the one that reserved most. */
static int64_t most_allocated(const Result *result) {
  int64_t most = 0;
  for (size_t i = 0; i < result->distinct.count; i++)
    most = GREATER(most, result->distinct.items[i].stats.peak_allocated);
  return most;
}

static void add_peaks(Text *text, const Result *result) {
  text_printf(text, "The job peaks at %s allocated and %s reserved",
              size_text(most_allocated(result)).text,
              size_text(result_worst_rank(result)->stats.peak_reserved).text);
  if (result->steps > 1) text_printf(text, " in %" PRId64 " steps", result->steps);
  text_add(text, ".");
}

void verdict_add_peaks(Text *text, const Result *result) {
  if (!has_headroom(result) && !result->caught) return;
  add_peaks(text, result);
  text_printf(text, " PyTorch can use %s.", size_text(config_usable(&result->config)).text);
}

static void add_fit(Text *text, const Result *result) {
  int64_t headroom = headroom_of(result), usable = config_usable(&result->config);
  const char *remark =
      headroom_remark(headroom, result_worst_rank(result)->stats.peak_reserved, usable);
  text_printf(text, "Fits: %s of headroom.", size_text(headroom).text);
  if (remark) text_printf(text, " %s", remark);
}

static void add_survival(Text *text, const Result *result) {
  text_printf(text, "Survives: the job catches %" PRId64 " OOM%s at step %" PRId64 ", and goes on.",
              result->caught, result->caught == 1 ? "," : "s, the first",
              result->first_caught_step);
}

static void add_failure(Text *text, const Result *result, const Failure *oom) {
  text_add(text, "Out of memory ");
  phase_add_moment(text, oom->alive.step, oom->alive.phase);
  add_failing_ranks(text, result);
  text_printf(text, ". Cause: %s.", cause_label(oom->cause));
}

void verdict_add_headline(Text *text, const Result *result) {
  if (result->oom)
    add_failure(text, result, result->oom);
  else if (result->caught)
    add_survival(text, result);
  else if (!has_headroom(result))
    add_peaks(text, result);
  else
    add_fit(text, result);
  if (is_too_close_to_call(result)) text_add(text, " It is too close to call.");
}

static void add_demand(Text *text, const Result *result, const Failure *failure) {
  int64_t usable = config_usable(&result->config);
  text_add(text, *failure->batch ? "With its batch of " : "");
  text_add_printable(text, failure->batch);
  text_printf(text, "%s needs %s",
              *failure->batch            ? ", the step"
              : failure->alive.step == 1 ? "The first step"
                                         : "The step",
              size_text(failure->demand).text);
  if (failure->demand > usable)
    text_printf(
        text,
        ", which is %s more than the %s that PyTorch can use, so no allocator setting can save it.",
        size_text(failure->demand - usable).text, size_text(usable).text);
  else
    text_printf(text, " of the %s that PyTorch can use, %s.", size_text(usable).text,
                failure->fits_fresh ? "so it would fit in unfragmented memory"
                                    : "but it fragments the memory by itself");
}

static void add_holes(Text *text, const Failure *failure) {
  const Stranded *stranded = &failure->stranded;
  const Hole *largest = &stranded->largest[0];
  text_printf(text, " %s is reserved but unallocated. It is stranded in %" PRId64 " free block%s",
              size_text(stranded->bytes).text, stranded->count,
              stranded->count == 1 ? " beside live tensors, which"
                                   : "s between live tensors, and the largest");
  if (largest->stream != failure->request.stream)
    text_printf(text, " has %s but belongs to stream %d, and the request is on stream %d.",
                size_text(largest->size).text, largest->stream, failure->request.stream);
  else if (largest->size >= failure->request.size)
    text_printf(text,
                " has %s, but the allocator can't use it because of rounding, its separate pools "
                "for small and large blocks, or max_split_size_mb.",
                size_text(largest->size).text);
  else if (stranded->count == 1)
    text_add(text, " is too small.");
  else
    text_printf(text, " has only %s.", size_text(largest->size).text);
}

static void add_growth(Text *text, const Failure *failure) {
  const Growth *growth = &failure->growth;
  const Group *source = &growth->sources.items[0];
  const char *round = strcmp(failure->alive.phase, "eval") == 0 ? "batch" : "step";
  text_printf(text,
              " Each %s keeps another %s allocated, %s so far, and the largest share comes from ",
              round, size_text(growth->per_round).text, size_text(growth->bytes).text);
  add_quoted_site(text, source->module, source->op, source->source);
  text_add(text, ".");
}

/* Where blocks are split differently, the same step's peak moves a little, which is no news. */
static void add_job_demand(Text *text, const Result *result, const Failure *failure) {
  const JobDemand *demand = &result->job_demand;
  if (demand->bytes <= failure->demand + failure->demand / 200) return;
  if (demand->steps_followed)
    text_printf(text, " Within its first %" PRId64 " steps, the job", demand->steps_followed);
  else
    text_add(text, " The whole job");
  text_printf(text, " needs at least %s, at step %" PRId64, size_text(demand->bytes).text,
              demand->step);
  if (result->distinct.count > 1) text_printf(text, " on rank %d", demand->rank);
  text_add(text, ".");
}

/* A tensor of these categories has a name for its label, such as "weight", and not an op. */
static const char *kind_of_request(const Event *request) {
  switch (request->category) {
  case CATEGORY_PARAMETERS: return "a parameter";
  case CATEGORY_BUFFERS: return "a buffer";
  case CATEGORY_GRADIENTS: return "a gradient";
  case CATEGORY_OPTIMIZER_STATE: return "optimizer state";
  case CATEGORY_DDP_BUCKETS: return "a bucket for gradients";
  case CATEGORY_WORKSPACE: return "a library's workspace";
  case CATEGORY_INPUTS: return "an input of the model";
  default: return "";
  }
}

static void add_request(Text *text, const Sites *sites, const Event *request) {
  Site site = sites_get(sites, request->site);
  TensorName name = tensor_name(sites, request->site, request->category, request->size);
  const char *what = *name.text ? name.text : kind_of_request(request);
  bool has_place = *site.module || *site.source;
  text_printf(text, "It failed to allocate %s", size_text(request->size).text);
  text_add(text, *what ? ": " : "");
  text_add_printable(text, what);
  if (name.kind == TENSOR_LOGITS && !has_place) {
    text_add(text, ", made by the loss");
  } else if (*site.op || has_place) {
    text_add(text, *what ? " (" : *site.op ? " for a tensor made by " : " for a tensor made in ");
    add_quoted_site(text, site.module, site.op, site.source);
    text_add(text, *what ? ")" : "");
  }
  text_add(text, ". ");
}

void verdict_add_reason(Text *text, const Result *result, const Failure *failure) {
  add_request(text, result->sites, &failure->request);
  add_demand(text, result, failure);
  if (failure->cause == CAUSE_FRAGMENTATION || failure->cause == CAUSE_OTHER_STREAM)
    add_holes(text, failure);
  if (failure->cause == CAUSE_LONGER_BATCH) text_add(text, " No earlier batch was as large.");
  if (failure->cause == CAUSE_LATE_OPTIMIZER_STATE)
    text_printf(text,
                " The optimizer allocates its %s of state only at the end of step %" PRId64
                ", and the steps so far ran without it.",
                size_text(failure->optimizer_state).text, failure->optimizer_state_step);
  if (failure->growth.bytes) add_growth(text, failure);
  add_job_demand(text, result, failure);
}

static void add_leak_basis(Text *text, const Leak *leak) {
  if (leak->basis == LEAK_SIMULATED) {
    text_add(text, ", as a run with more --steps shows.");
    return;
  }
  text_add(text, ", assuming that later steps repeat step");
  if (leak->first_repeated_step < leak->last_repeated_step)
    text_printf(text, "s %" PRId64 " to", leak->first_repeated_step);
  text_printf(text, " %" PRId64 " and never free what is kept.", leak->last_repeated_step);
}

void verdict_add_leak(Text *text, const Result *result) {
  const Leak *leak = &result->leak;
  const Group *source = &leak->growth.sources.items[0];
  if (!leak->growth.bytes) return;
  text_printf(text, "But memory grows: each step keeps another %s allocated",
              size_text(leak->growth.per_round).text);
  if (result->distinct.count > 1) text_printf(text, " on rank %d", leak->rank);
  text_printf(text, ", %sfrom ", leak->growth.sources.count > 1 ? "the largest share " : "");
  add_quoted_site(text, source->module, source->op, source->source);
  text_printf(text, ". The GPU will be full at %sstep %" PRId64,
              leak->basis == LEAK_EXTRAPOLATED ? "about " : "", leak->full_at_step);
  add_leak_basis(text, leak);
}
