#include "commands/advise/holders.h"

#include <string.h>

#include "base/size.h"
#include "render/json/breakdown.h"
#include "render/text/breakdown.h"

/* A remedy is named if its tensors are at least one part in so many of the memory. */
enum { LINES_SHOWN = 5, PARTS_WORTH_A_REMEDY = 10 };
/* A list of outputs leaves the tensors of an op or two behind, and a graph those of many. */
enum { OPS_OF_A_GRAPH = 4 };

typedef struct {
  const char *name, *holders, *remedy;
} CodeRemedy;

static const CodeRemedy FUSED_ATTENTION = {
    "fused_attention", "Hand-written attention keeps a score for each pair of tokens",
    "torch.nn.functional.scaled_dot_product_attention doesn't store them. In transformers, pass "
    "attn_implementation=\"sdpa\"."};
static const CodeRemedy CHUNKED_LOSS = {
    "chunked_loss", "The full logits and their copies each take batch x length x vocabulary",
    "Compute the last layer and the loss a chunk of tokens at a time, as Liger's fused linear "
    "cross "
    "entropy does (use_liger_kernel=True in TrainingArguments)."};
static const CodeRemedy DETACH = {
    "detach",
    "Activations of earlier steps are still allocated, as when their autograd graph is kept",
    "Keep loss.item() or output.detach() in place of the tensor, and evaluate under "
    "torch.no_grad()."};

/* What is alive at the OOM, with the tensor that failed. */
static Holdings wanted_at(const Failure *oom) {
  Holdings wanted = oom->alive.holdings;
  ARRAY_DETACH(wanted);
  ARRAY_PUSH(wanted, (Holding){oom->request.site, oom->request.category, oom->request.size, 1});
  return wanted;
}

/* SDPA's own fallback also makes scores, and then to call SDPA is no remedy. */
static Holdings of_kind(const Sites *sites, const Holdings *all, TensorKind kind) {
  Holdings found = {0};
  for (size_t i = 0; i < all->count; i++)
    if (holding_name(sites, &all->items[i]).kind == kind &&
        !strstr(sites_get(sites, all->items[i].site).op, "scaled_dot_product"))
      ARRAY_PUSH(found, all->items[i]);
  return found;
}

static Holdings of_kept_graph(const Sites *sites, const Failure *oom) {
  Holdings found = {0};
  const Groups *sources = &oom->growth.sources;
  size_t ops = 0;
  for (const Group *group = sources->items; group < sources->items + sources->count; group++) {
    if (group->category != CATEGORY_ACTIVATIONS && group->category != CATEGORY_UNKNOWN) continue;
    Holdings of_group = holdings_of_group(sites, &oom->alive.holdings, group);
    if (of_group.count) /* the group's bytes leave out what the failing step has made */
      ARRAY_PUSH(found,
                 (Holding){of_group.items[0].site, group->category, group->bytes, group->count});
    free(of_group.items);
    ops += group->first_step < group->last_step;
  }
  if (ops < OPS_OF_A_GRAPH) found.count = 0;
  return found;
}

static int64_t bytes_of(const Holdings *holdings) {
  int64_t bytes = 0;
  for (size_t i = 0; i < holdings->count; i++) bytes += holdings->items[i].bytes;
  return bytes;
}

typedef struct {
  const Sites *sites;
  Grouping grouping;
  int64_t wanted;
  cJSON *page, *remedies;
} Advice;

static void add_block(cJSON *page, const char *kind, const char *text) {
  cJSON_AddStringToObject(json_append_object(page), kind, text);
}

/* Also releases the holdings. */
static void add_remedy(const Advice *advice, const CodeRemedy *remedy, Holdings holdings) {
  int64_t bytes = bytes_of(&holdings);
  if (bytes && bytes >= advice->wanted / PARTS_WORTH_A_REMEDY) {
    Breakdown places = breakdown_of(advice->sites, &holdings, advice->grouping, BREAKDOWN_FLAT);
    Text text = {0};
    text_printf(
        &text, "%s: at least %s, the largest share from %s. %s This change wasn't simulated.",
        remedy->holders, size_text(bytes).text, places.nodes.items[0].label, remedy->remedy);
    add_block(advice->page, "line", "");
    add_block(advice->page, "paragraph", text.data);
    cJSON *object = json_append_object(advice->remedies);
    cJSON_AddStringToObject(object, "name", remedy->name);
    json_add_integer(object, "bytes", bytes);
    cJSON_AddStringToObject(object, "place", places.nodes.items[0].label);
    json_add_text(object, "explanation", &text);
    breakdown_free(&places);
  }
  free(holdings.items);
}

static void add_rows(const Advice *advice, const Holdings *wanted) {
  Text rows = {0};
  text_printf(&rows, "\nThese %ss hold the most at the OOM, counting the allocation that failed:\n",
              GROUPING_KEYS[advice->grouping]);
  breakdown_add_rows(&rows, advice->sites, wanted, advice->grouping, LINES_SHOWN);
  for (char *line = rows.data, *end; (end = strchr(line, '\n')); line = end + 1) {
    *end = '\0';
    add_block(advice->page, "line", line);
  }
  text_free(&rows);
}

void holders_add(cJSON *reply, const Result *result) {
  const Sites *sites = result->sites;
  Holdings wanted = wanted_at(result->oom);
  Grouping grouping = holdings_have_lines(sites, &wanted) ? BY_LINE : BY_MODULE;
  cJSON *json = cJSON_GetObjectItemCaseSensitive(reply, "json");
  cJSON_AddItemToObject(json, "holders",
                        breakdown_rows_to_json(sites, &wanted, grouping, LINES_SHOWN));
  Advice advice = {sites, grouping, bytes_of(&wanted),
                   cJSON_GetObjectItemCaseSensitive(reply, "page"),
                   cJSON_AddArrayToObject(json, "code_remedies")};
  add_rows(&advice, &wanted);
  add_remedy(&advice, &DETACH, of_kept_graph(sites, result->oom));
  add_remedy(&advice, &FUSED_ATTENTION, of_kind(sites, &wanted, TENSOR_ATTENTION));
  add_remedy(&advice, &CHUNKED_LOSS, of_kind(sites, &wanted, TENSOR_LOGITS));
  free(wanted.items);
}
