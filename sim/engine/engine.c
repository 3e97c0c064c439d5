/* The engine's queue and its store of tapes. */
#include <string.h>

#include "base/size.h"
#include "engine/internal.h"

#define STORE_BYTES (192 * MIB)
/* The queue is played when it holds this many items over all lanes, or tapes of this size. */
enum { QUEUE_ITEMS = 2048, QUEUE_BYTES = 4 << 20 };

Engine *engine_new(const AllocatorConfig *config, int ranks, const Sites *sites,
                   const EngineSettings *settings) {
  Engine *engine = memory_zeroed(1, sizeof *engine);
  *engine = (Engine){.config = *config, .settings = *settings, .sites = sites, .ranks = ranks};
  engine->lane_of_rank = memory_zeroed((size_t)ranks, sizeof *engine->lane_of_rank);
  ARRAY_PUSH(engine->lanes, lane_new(config, sites));
  engine->lanes.items[0]->rank_count = ranks;
  if (settings->observer && settings->observer->rank >= ranks) engine->settings.observer = NULL;
  for (const Observer *observer = engine->settings.observer; observer; observer = observer->next)
    if (observer->rank > 0) engine_lane(engine, observer->rank);
  return engine;
}

void items_clear(Items *items) {
  for (size_t i = 0; i < items->count; i++) free(items->items[i].each);
  items->count = 0;
}

void engine_delete(Engine *engine) {
  if (!engine) return;
  for (size_t i = 0; i < engine->lanes.count; i++) lane_delete(engine->lanes.items[i]);
  for (size_t i = 0; i < engine->stored.count; i++) tape_delete(engine->stored.items[i]);
  for (size_t i = 0; i < engine->borrowed.count; i++) tape_delete(engine->borrowed.items[i]);
  items_clear(&engine->queue);
  items_clear(&engine->cycle);
  free(engine->lanes.items);
  free(engine->lane_of_rank);
  free(engine->stored.items);
  free(engine->borrowed.items);
  free(engine->queue.items);
  free(engine->cycle.items);
  free(engine);
}

static size_t tape_bytes(const Tape *tape) {
  return sizeof *tape + tape->events.capacity * sizeof(Event);
}

bool engine_store(Engine *engine, Tape *tape) {
  if (engine->settings.long_way || engine->stored_bytes + tape_bytes(tape) > STORE_BYTES)
    return false;
  engine->stored_bytes += tape_bytes(tape);
  ARRAY_PUSH(engine->stored, tape);
  tape->id = (uint32_t)engine->stored.count;
  return true;
}

const Tape *engine_stored(const Engine *engine, uint32_t id) {
  return id && id <= engine->stored.count ? engine->stored.items[id - 1] : NULL;
}

void engine_borrow(Engine *engine, Tape *tape) {
  ARRAY_PUSH(engine->borrowed, tape);
  engine->recording_cycle = false;
  engine->queued_bytes += tape_bytes(tape);
}

Item item_copy(const Engine *engine, const Item *item) {
  Item copy = *item;
  if (item->each) copy.each = memory_copy(item->each, (size_t)engine->ranks, sizeof(Tape *));
  return copy;
}

void engine_enqueue(Engine *engine, Item item) {
  if (engine->ended) {
    free(item.each);
    return;
  }
  ranks_separate(engine, &item);
  ARRAY_PUSH(engine->queue, item);
  if (engine->recording_cycle) ARRAY_PUSH(engine->cycle, item_copy(engine, &item));
  if (!item.ends_round) return;
  engine->in_finished_rounds = engine->queue.count;
  engine->borrowed_by_finished_rounds = engine->borrowed.count;
  if (engine->queue.count * engine->lanes.count >= QUEUE_ITEMS ||
      engine->queued_bytes >= QUEUE_BYTES)
    engine_flush(engine);
}

void engine_play(Engine *engine, const Tape *tape) {
  engine_enqueue(engine, (Item){.shared = tape});
}

void engine_play_each(Engine *engine, const Tape *const *tapes) {
  engine_enqueue(engine, (Item){.each = memory_copy(tapes, (size_t)engine->ranks, sizeof(Tape *))});
}

void engine_end_round(Engine *engine, bool ends_step) {
  engine_enqueue(engine, (Item){.ends_round = true, .ends_step = ends_step});
}

static bool play_up_to(Engine *engine, size_t end) {
  if (engine->ended || end <= engine->played) return true;
  bool fits = ranks_play(engine, end);
  engine->played = end;
  return fits;
}

static void drop_finished_items(Engine *engine) {
  size_t count = engine->in_finished_rounds;
  Items *queue = &engine->queue;
  for (size_t i = 0; i < count; i++) free(queue->items[i].each);
  queue->count -= count;
  memmove(queue->items, queue->items + count, queue->count * sizeof *queue->items);
  engine->played -= LESSER(count, engine->played);
  engine->items_dropped += (int64_t)count;
  engine->in_finished_rounds = 0;
}

static void drop_finished_tapes(Engine *engine) {
  size_t count = engine->borrowed_by_finished_rounds;
  Tape **tapes = engine->borrowed.items;
  for (size_t i = 0; i < engine->borrowed.count; i++) {
    if (i >= count) {
      tapes[i - count] = tapes[i];
      continue;
    }
    engine->queued_bytes -= tape_bytes(tapes[i]);
    tape_delete(tapes[i]);
  }
  engine->borrowed.count -= count;
  engine->borrowed_by_finished_rounds = 0;
}

void engine_flush(Engine *engine) {
  if (!engine->in_finished_rounds) return;
  engine->ended |= !play_up_to(engine, engine->in_finished_rounds);
  drop_finished_items(engine);
  drop_finished_tapes(engine);
  const EngineSettings *settings = &engine->settings;
  engine->ended |= settings->ends_unobserved && ranks_next_observed_step(engine) == INT64_MAX;
  if (settings->progress)
    settings->progress(settings->progress_context, engine->lanes.items[0]->step - 1,
                       engine->planned_steps);
}

void engine_catch_up(Engine *engine) { engine->ended |= !play_up_to(engine, engine->queue.count); }

bool engine_try_last(Engine *engine) {
  if (engine->ended || !engine->queue.count) return true;
  size_t last = engine->queue.count - 1;
  engine->ended |= !play_up_to(engine, last);
  engine->recording_cycle = false;
  engine->catching = true;
  bool fits = play_up_to(engine, last + 1);
  engine->catching = false;
  if (fits) return true;
  for (size_t i = 0; i < engine->lanes.count; i++) {
    Lane *lane = engine->lanes.items[i];
    lane_roll_back(lane, item_tape(&engine->queue.items[last], lane->rank));
  }
  if (!engine->caught++) engine->first_caught_step = engine->lanes.items[0]->step;
  return false;
}

bool engine_has_ended(const Engine *engine) { return engine->ended; }

void engine_plan(Engine *engine, int64_t steps) { engine->planned_steps = steps; }

size_t engine_footprint(const Engine *engine) {
  size_t bytes = engine->queued_bytes + (engine->queue.count + engine->cycle.count) * sizeof(Item);
  for (size_t i = 0; i < engine->lanes.count; i++) bytes += lane_footprint(engine->lanes.items[i]);
  return bytes;
}
