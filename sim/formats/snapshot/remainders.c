/* Plays a device's events once, to see that the starting layout bears them out.
 *
 * A remainder that no allocation ever lands behind can still show: best fit takes the free block
 * behind it, where PyTorch passed that block over as too small. The remainder is then set to the
 * least that explains this, and the play starts again. */
#include "allocator/sizes.h"
#include "formats/snapshot/dump.h"

enum { MOST_TRIES = 1000, MOST_EVENTS_TRIED = 1 << 25 };

typedef struct {
  const Recording *recording;
  int rank;
  size_t requests; /* passed */
  int64_t events;  /* in all tries */
  Decision best_fit;
  int64_t rounded;
} Trial;

static void follow(void *context, const Decision *decision) {
  Trial *trial = context;
  if (decision->kind == DECISION_BEST_FIT) trial->best_fit = *decision;
  if (decision->kind != DECISION_ROUNDED) return;
  trial->rounded = decision->size;
  trial->best_fit = (Decision){0};
}

/* What was seen of the first request that goes otherwise, or NULL. */
static const SeenRequest *play_tape(Trial *trial, Lane *lane, const Tape *tape) {
  lane_reserve_slots(lane, tape->slot_count);
  for (size_t i = 0; i < tape->events.count; i++) {
    const Event *event = &tape->events.items[i];
    bool failed = lane_play(lane, event, event + 1) == event;
    trial->events++;
    if (event->kind != EVENT_ALLOC && event->kind != EVENT_ATTEMPT) continue;
    const SeenRequest *seen = &trial->recording->seen_requests.items[trial->requests++];
    if (seen->rank != trial->rank || (failed && seen->failed)) continue;
    if (failed || seen->failed ||
        allocator_block(lane->allocator, lane->slots.items[event->slot]).address != seen->address)
      return seen;
  }
  return NULL;
}

static const SeenRequest *play(Trial *trial) {
  const Recording *recording = trial->recording;
  Lane *lane = lane_new(&recording->original->config, &recording->sites);
  lane->rank = trial->rank;
  original_prepare(recording->original, lane);
  allocator_listen(lane->allocator, follow, trial);
  const SeenRequest *wrong = NULL;
  trial->requests = 0;
  trial->events += (int64_t)recording->original->layouts.items[trial->rank].count;
  for (size_t i = 0; !wrong && i < recording->rounds.count; i++)
    wrong = play_tape(trial, lane, recording->rounds.items[i].tape);
  lane_delete(lane);
  return wrong;
}

/* A doubtful block has a free one behind it. Both must stay what the large pool could have made. */
static bool widen(Layout *layout, const Trial *trial) {
  for (size_t i = 0; trial->best_fit.block && i < layout->count; i++) {
    StartBlock *block = &layout->items[i];
    if (!block->is_doubtful || block[1].laid.address != trial->best_fit.address) continue;
    int64_t more = trial->best_fit.size - trial->rounded + SMALLEST_BLOCK;
    if (!is_small_size(block->remainder + more) || is_small_size(block[1].laid.size - more))
      return false;
    block->remainder += (int32_t)more;
    block->laid.size += more;
    block[1].laid.address += more;
    block[1].laid.size -= more;
    return true;
  }
  return false;
}

uint32_t remainders_settle(Recording *recording, int rank) {
  Trial trial = {recording, .rank = rank};
  for (int tries = 1;; tries++) {
    const SeenRequest *wrong = play(&trial);
    if (!wrong) return 0;
    if (tries == MOST_TRIES || trial.events > MOST_EVENTS_TRIED / recording->ranks ||
        !widen(&recording->original->layouts.items[rank], &trial))
      return wrong->place;
  }
}
