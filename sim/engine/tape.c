#include "engine/tape.h"

#include <string.h>

#include "base/size.h"

static const struct {
  const char *key, *label;
} CATEGORIES[CATEGORY_COUNT] = {
    [CATEGORY_PARAMETERS] = {"parameters", "parameters"},
    [CATEGORY_BUFFERS] = {"buffers", "buffers"},
    [CATEGORY_GRADIENTS] = {"gradients", "gradients"},
    [CATEGORY_OPTIMIZER_STATE] = {"optimizer_state", "optimizer state"},
    [CATEGORY_DDP_BUCKETS] = {"ddp_buckets", "DDP buckets"},
    [CATEGORY_WORKSPACE] = {"workspace", "workspace"},
    [CATEGORY_INPUTS] = {"inputs", "inputs"},
    [CATEGORY_AUTOCAST_CACHE] = {"autocast_cache", "autocast cache"},
    [CATEGORY_ACTIVATIONS] = {"activations", "activations"},
    [CATEGORY_TEMPORARIES] = {"temporaries", "temporaries"},
    [CATEGORY_UNKNOWN] = {"unknown", "not recorded"},
};

const char *category_key(Category category) { return CATEGORIES[category].key; }

const char *category_label(Category category) { return CATEGORIES[category].label; }

bool category_find(const char *key, Category *category) {
  for (*category = 0; *category < CATEGORY_COUNT; ++*category)
    if (strcmp(CATEGORIES[*category].key, key) == 0) return true;
  return false;
}

static void list_ranks(Tape *tape) {
  Map listed = {0};
  int32_t previous = EVERY_RANK;
  for (size_t i = 0; i < tape->events.count; i++) {
    int32_t rank = tape->events.items[i].rank;
    uint32_t unused;
    if (rank == EVERY_RANK || rank == previous) continue;
    previous = rank;
    if (map_get(&listed, (uint64_t)rank, &unused)) continue;
    map_put(&listed, (uint64_t)rank, 0);
    ARRAY_PUSH(tape->ranks, rank);
  }
  map_free(&listed);
}

void tape_finish(Tape *tape) {
  int64_t saved = 0, other = 0;
  uint32_t last_slot = 0;
  for (size_t i = 0; i < tape->events.count; i++) {
    const Event *event = &tape->events.items[i];
    last_slot = GREATER(last_slot, event->slot);
    if (event->kind == EVENT_MOVE) last_slot = GREATER(last_slot, (uint32_t)event->size);
    if (event->kind != EVENT_ALLOC || category_is_lasting(event->category)) continue;
    bool is_saved = event->category == CATEGORY_ACTIVATIONS || event->category == CATEGORY_INPUTS;
    int64_t *sum = is_saved ? &saved : &other;
    *sum = LESSER(*sum + event->size, LARGEST_SIZE);
  }
  tape->slot_count = last_slot + 1;
  /* A tape that says nothing of activations is weighed by all it asks for, below any that does. */
  tape->weight = saved ? saved : other - LARGEST_SIZE;
  list_ranks(tape);
}

void tape_delete(Tape *tape) {
  if (!tape) return;
  free(tape->events.items);
  free(tape->ranks.items);
  free(tape);
}
