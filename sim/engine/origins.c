#include "engine/origins.h"

#include <string.h>

enum { MAKERS_BETWEEN_PRUNINGS = 256 };

typedef struct {
  const OriginLog *log;
  const Allocator *allocator;
  SegmentOrigin *by_maker;
  bool counts_all; /* and not only the segments that strand memory */
  int64_t size, free;
} Survey;

static size_t find_maker(const OriginLog *log, int64_t distance) {
  size_t low = 0, high = log->makers.count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (log->makers.items[middle].addresses_used <= distance)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static void survey_block(void *context, const BlockView *block) {
  Survey *survey = context;
  survey->size += block->size;
  survey->free += block->state == BLOCK_FREE ? block->size : 0;
  if (!block->last) return;
  size_t maker =
      find_maker(survey->log, allocator_address_distance(survey->allocator, block->address));
  bool strands = survey->free > 0 && survey->free < survey->size && !block->expandable;
  if (maker < survey->log->makers.count && (strands || survey->counts_all)) {
    SegmentOrigin *origin = &survey->by_maker[maker];
    origin->segments++;
    origin->reserved += survey->size;
    origin->stranded += survey->free;
  }
  survey->size = survey->free = 0;
}

/* The caller frees the list, which has an item for each maker. */
static SegmentOrigin *sum_by_maker(const OriginLog *log, const Allocator *allocator,
                                   bool counts_all) {
  Survey survey = {log, allocator, memory_zeroed(log->makers.count, sizeof(SegmentOrigin)),
                   .counts_all = counts_all};
  allocator_walk(allocator, survey_block, &survey);
  return survey.by_maker;
}

/* Forgets the makers whose segments have all gone back, so the log doesn't grow with the steps. */
static void prune(OriginLog *log, const Allocator *allocator) {
  SegmentOrigin *by_maker = sum_by_maker(log, allocator, true);
  size_t kept = 0;
  for (size_t i = 0; i < log->makers.count; i++)
    if (by_maker[i].segments) log->makers.items[kept++] = log->makers.items[i];
  log->makers.count = log->count_after_pruning = kept;
  free(by_maker);
}

void origins_note(OriginLog *log, const Allocator *allocator, int64_t step, int64_t event,
                  const char *batch) {
  SegmentMaker maker = {allocator_addresses_used(allocator), step, event, ""};
  memcpy(maker.batch, batch, sizeof maker.batch);
  log->addresses_used = maker.addresses_used;
  ARRAY_PUSH(log->makers, maker);
  if (log->makers.count > 2 * log->count_after_pruning + MAKERS_BETWEEN_PRUNINGS)
    prune(log, allocator);
}

void origins_delay(OriginLog *log, int64_t first_step, int64_t steps, int64_t events) {
  for (size_t i = log->makers.count; i-- > 0 && log->makers.items[i].step >= first_step;) {
    log->makers.items[i].step += steps;
    log->makers.items[i].event += events;
  }
}

int64_t origins_step_of(const OriginLog *log, const Allocator *allocator, int64_t address) {
  size_t maker = find_maker(log, allocator_address_distance(allocator, address));
  return maker < log->makers.count ? log->makers.items[maker].step : 0;
}

static int by_step_and_batch(const void *a, const void *b) {
  const SegmentOrigin *first = a, *second = b;
  int order = COMPARE(first->step, second->step);
  return order ? order : strcmp(first->batch, second->batch);
}

static int most_stranded_first(const void *a, const void *b) {
  int order = COMPARE(((const SegmentOrigin *)b)->stranded, ((const SegmentOrigin *)a)->stranded);
  return order ? order : by_step_and_batch(a, b);
}

/* Returns how many are left. Those without a segment go too. */
static size_t join_equal_batches(SegmentOrigin *list, size_t count) {
  size_t kept = 0;
  qsort(list, count, sizeof *list, by_step_and_batch);
  for (size_t i = 0; i < count; i++) {
    if (kept && by_step_and_batch(&list[kept - 1], &list[i]) == 0) {
      list[kept - 1].event = GREATER(list[kept - 1].event, list[i].event);
      list[kept - 1].segments += list[i].segments;
      list[kept - 1].reserved += list[i].reserved;
      list[kept - 1].stranded += list[i].stranded;
    } else if (list[i].segments) {
      list[kept++] = list[i];
    }
  }
  return kept;
}

SegmentOrigins origins_of_stranded(const OriginLog *log, const Allocator *allocator) {
  SegmentOrigins origins = {0};
  if (!log->makers.count) return origins;
  SegmentOrigin *list = sum_by_maker(log, allocator, false);
  for (size_t i = 0; i < log->makers.count; i++) {
    list[i].step = log->makers.items[i].step;
    list[i].event = list[i].segments ? log->makers.items[i].event : 0;
    memcpy(list[i].batch, log->makers.items[i].batch, sizeof list[i].batch);
  }
  size_t count = join_equal_batches(list, log->makers.count);
  qsort(list, count, sizeof *list, most_stranded_first);
  origins.count = LESSER(count, MOST_LISTED);
  memcpy(origins.items, list, origins.count * sizeof *list);
  free(list);
  return origins;
}
