#include "commands/replay/agreement.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
  int device;
  uint32_t number;
} Spot;

/* Counts a mismatch, and gives the text to describe it in while there is room. */
static Text *mismatch(Agreement *agreement, Spot place) {
  if (agreement->mismatches++ >= MOST_MISMATCHES_SHOWN) return NULL;
  if (agreement->recording->driver)
    text_printf(&agreement->first_mismatches, "GPU %d, entry %u: ", place.device, place.number);
  else
    text_printf(&agreement->first_mismatches, "line %u: ", place.number);
  return &agreement->first_mismatches;
}

static bool agrees(Agreement *agreement, Spot place, const char *what, int64_t seen, int64_t got) {
  if (seen == NOT_SEEN || seen == got) return true;
  Text *text = mismatch(agreement, place);
  if (text)
    text_printf(text, "%s is %" PRId64 ", and was recorded as %" PRId64 "\n", what, got, seen);
  return false;
}

static void check_outcome(Agreement *agreement, Spot place, const SeenRequest *seen,
                          const char *message) {
  const char *recorded = names_get(&agreement->recording->messages, seen->oom);
  if (seen->failed) recorded = *message ? message : "out of memory";
  agreement->messages += *recorded != 0;
  Text *text = strcmp(message, recorded) != 0 ? mismatch(agreement, place) : NULL;
  if (!text) return;
  text_printf(text, "the allocation gives \"%s\", and was recorded as \"",
              *message ? message : "a block");
  text_add_printable(text, *recorded ? recorded : "a block");
  text_add(text, "\"\n");
}

static const SeenRequest *next_request(Agreement *agreement, int rank) {
  const SeenRequest *all = agreement->recording->seen_requests.items;
  size_t *passed = &agreement->ranks[rank].requests;
  while (all[*passed].rank != rank) ++*passed;
  return &all[(*passed)++];
}

static void check_request(Agreement *agreement, const RankGroup *group, const Event *event,
                          BlockId block) {
  const SeenRequest *seen = next_request(agreement, group->rank);
  Spot place = {rank_group_device(group), seen->place};
  bool failed = seen->oom || seen->failed;
  if (!failed && seen->address == NOT_SEEN && seen->block == NOT_SEEN && seen->reserved == NOT_SEEN)
    return;
  agreement->checked++;
  if (!block || failed) {
    char message[OOM_MESSAGE_SIZE] = "";
    if (!block) allocator_oom_message(group->allocator, event->size, place.device, message);
    check_outcome(agreement, place, seen, message);
    return;
  }
  BlockView view = allocator_block(group->allocator, block);
  if (agrees(agreement, place, "the block's size", seen->block, view.size) &&
      agrees(agreement, place, "the address", seen->address, view.address))
    agrees(agreement, place, "reserved", seen->reserved, group->stats->reserved);
}

static void check_mark(Agreement *agreement, const RankGroup *group) {
  const SeenMark *seen = &agreement->recording->seen_marks.items[agreement->marks++];
  Spot place = {0, seen->place};
  int64_t counters[COUNTER_COUNT];
  counters_read(group->allocator, counters);
  for (int i = 0; i < COUNTER_COUNT; i++)
    if (!agrees(agreement, place, COUNTER_KEYS[i], seen->counters[i], counters[i])) return;
}

static void check_event(void *context, const RankGroup *group, const Event *event, BlockId block) {
  Agreement *agreement = context;
  const Recording *recording = agreement->recording;
  if (event_is_request(event) && !recorded_driver_is_starting(recording->driver, event))
    check_request(agreement, group, event, block);
  if (event->kind == EVENT_MARK && recording->seen_marks.count) check_mark(agreement, group);
}

const Observer *agreement_observer(Agreement *agreement) {
  int ranks = agreement->recording->ranks;
  RankAgreement *all = agreement->ranks = memory_zeroed((size_t)ranks, sizeof *all);
  for (int rank = 0; rank < ranks; rank++)
    all[rank].observer = (Observer){agreement, rank, .after = check_event,
                                    .next = rank + 1 < ranks ? &all[rank + 1].observer : NULL};
  return &all->observer;
}

void agreement_forget_seen(Agreement *agreement, Recording *recording) {
  recording->seen_requests.count = recording->seen_marks.count = agreement->marks = 0;
  for (int rank = 0; rank < recording->ranks; rank++) agreement->ranks[rank].requests = 0;
}

void agreement_free(Agreement *agreement) {
  free(agreement->ranks);
  text_free(&agreement->first_mismatches);
}
