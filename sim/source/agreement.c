#include "source/agreement.h"

#include <inttypes.h>
#include <string.h>

/* Counts a mismatch, and gives the text to describe it in while there is room. */
static Text *mismatch(Agreement *agreement, uint32_t place) {
  if (agreement->mismatches++ >= MOST_MISMATCHES_SHOWN) return NULL;
  text_printf(&agreement->first_mismatches, "line %u: ", place);
  return &agreement->first_mismatches;
}

static bool agrees(Agreement *agreement, uint32_t place, const char *what, int64_t seen,
                   int64_t got) {
  if (seen == NOT_SEEN || seen == got) return true;
  Text *text = mismatch(agreement, place);
  if (text)
    text_printf(text, "%s is %" PRId64 ", and was recorded as %" PRId64 "\n", what, got, seen);
  return false;
}

static void check_outcome(Agreement *agreement, const SeenRequest *seen, const char *message) {
  const char *recorded = names_get(&agreement->recording->messages, seen->oom);
  agreement->messages += seen->oom != 0;
  Text *text = strcmp(message, recorded) != 0 ? mismatch(agreement, seen->place) : NULL;
  if (!text) return;
  text_printf(text, "the request gives \"%s\", and was recorded as \"",
              *message ? message : "a block");
  text_add_printable(text, *recorded ? recorded : "a block");
  text_add(text, "\"\n");
}

static void check_request(Agreement *agreement, const Lane *lane, const Event *event,
                          BlockId block) {
  const SeenRequest *seen = &agreement->recording->seen_requests.items[agreement->requests++];
  if (!seen->oom && seen->address == NOT_SEEN && seen->block == NOT_SEEN &&
      seen->reserved == NOT_SEEN)
    return;
  agreement->checked++;
  if (!block || seen->oom) {
    char message[OOM_MESSAGE_SIZE] = "";
    if (!block) allocator_oom_message(lane->allocator, event->size, lane->rank, message);
    check_outcome(agreement, seen, message);
    return;
  }
  BlockView view = allocator_block(lane->allocator, block);
  if (agrees(agreement, seen->place, "the block's size", seen->block, view.size) &&
      agrees(agreement, seen->place, "the address", seen->address, view.address))
    agrees(agreement, seen->place, "reserved", seen->reserved, lane->stats->reserved);
}

static void check_mark(Agreement *agreement, const Lane *lane) {
  const SeenMark *seen = &agreement->recording->seen_marks.items[agreement->marks++];
  int64_t counters[COUNTER_COUNT];
  counters_read(lane->allocator, counters);
  for (int i = 0; i < COUNTER_COUNT; i++)
    if (!agrees(agreement, seen->place, COUNTER_KEYS[i], seen->counters[i], counters[i])) return;
}

static void check_event(void *context, const Lane *lane, const Event *event, BlockId block) {
  if (event->kind == EVENT_ALLOC || event->kind == EVENT_ATTEMPT)
    check_request(context, lane, event, block);
  if (event->kind == EVENT_MARK) check_mark(context, lane);
}

Observer agreement_observer(Agreement *agreement) {
  return (Observer){agreement, .after = check_event};
}
