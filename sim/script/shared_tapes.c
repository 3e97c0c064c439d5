#include "script/shared_tapes.h"

#include <pthread.h>

#include "base/size.h"

#define STORE_BYTES (192 * MIB)

struct SharedTapes {
  pthread_mutex_t lock;
  size_t runs, bytes;
  Sites sites;
  Map by_key;
  ARRAY(SharedTape *) entries;
};

SharedTapes *shared_tapes_new(void) {
  SharedTapes *shared = memory_zeroed(1, sizeof *shared);
  pthread_mutex_init(&shared->lock, NULL);
  return shared;
}

void shared_tapes_delete(SharedTapes *shared) {
  for (size_t i = 0; i < shared->entries.count; i++) {
    tape_delete(shared->entries.items[i]->tape);
    free(shared->entries.items[i]->notes);
    free(shared->entries.items[i]);
  }
  pthread_mutex_destroy(&shared->lock);
  sites_free(&shared->sites);
  map_free(&shared->by_key);
  free(shared->entries.items);
  free(shared);
}

bool shared_tapes_join(SharedTapes *shared) {
  pthread_mutex_lock(&shared->lock);
  bool is_later = shared->runs++ > 0;
  pthread_mutex_unlock(&shared->lock);
  return is_later;
}

/* Only a site that is met for the first time needs the lock. */
static Tape *renumbered(SharedTapes *shared, const Tape *tape, const Sites *from, Sites *to,
                        Map *known) {
  Tape *copy = memory_copy(tape, 1, sizeof *tape);
  copy->id = 0;
  ARRAY_DETACH(copy->events);
  ARRAY_DETACH(copy->ranks);
  for (size_t i = 0; i < copy->events.count; i++) {
    uint32_t *site = &copy->events.items[i].site, old = *site;
    if (!old || map_get(known, old, site)) continue;
    pthread_mutex_lock(&shared->lock);
    Site names = sites_get(from, old);
    *site = sites_intern(to, names.module, names.op);
    pthread_mutex_unlock(&shared->lock);
    map_put(known, old, *site);
  }
  return copy;
}

void shared_tapes_put(SharedTapes *shared, const char *key, const SharedTape *entry,
                      SiteNumbers *numbers) {
  SharedTape copy = {
      renumbered(shared, entry->tape, numbers->sites, &shared->sites, &numbers->to_shared),
      entry->state, NULL};
  uint64_t hash = hash_string(0, key);
  uint32_t index;
  pthread_mutex_lock(&shared->lock);
  if (shared->bytes < STORE_BYTES && !map_get(&shared->by_key, hash, &index)) {
    shared->bytes += copy.tape->events.count * sizeof(Event);
    copy.notes = memory_copy_string(entry->notes);
    map_put(&shared->by_key, hash, (uint32_t)shared->entries.count);
    ARRAY_PUSH(shared->entries, memory_copy(&copy, 1, sizeof copy));
    copy.tape = NULL;
  }
  pthread_mutex_unlock(&shared->lock);
  tape_delete(copy.tape);
}

const SharedTape *shared_tapes_find(SharedTapes *shared, const char *key) {
  uint64_t hash = hash_string(0, key);
  uint32_t index;
  pthread_mutex_lock(&shared->lock);
  const SharedTape *entry =
      map_get(&shared->by_key, hash, &index) ? shared->entries.items[index] : NULL;
  pthread_mutex_unlock(&shared->lock);
  return entry;
}

Tape *shared_tapes_copy(SharedTapes *shared, const SharedTape *entry, SiteNumbers *numbers) {
  return renumbered(shared, entry->tape, &shared->sites, numbers->sites, &numbers->from_shared);
}
