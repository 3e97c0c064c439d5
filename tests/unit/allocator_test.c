/* Seeded random events on a nearly full device, under every release and setting. These tests hold
 * what has to be true of any run; the recorded fixtures hold that it is what PyTorch does. */
#include <stdio.h>
#include <string.h>

#include "../harness/test.h"
#include "allocator/allocator.h"
#include "allocator/sizes.h"
#include "base/map.h"
#include "base/size.h"

enum { STREAMS = 3, MOST_ALIVE = 512, EVENTS = 4000 };

typedef struct {
  const char *release, *settings;
  double fraction;
} Setup;

static const Setup SETUPS[] = {
    {"1.7", "", 0},
    {"1.10", "", 0},
    {"1.10", "", 0.6},
    {"1.10", "max_split_size_mb:21", 0},
    {"2.10", "", 0},
    {"2.10", "per_process_memory_fraction:0.5", 0},
    {"2.10", "max_split_size_mb:20", 0},
    {"2.10", "max_split_size_mb:32,max_non_split_rounding_mb:200", 0},
    {"2.10", "roundup_power2_divisions:2", 0},
    {"2.10", "roundup_power2_divisions:[4:1024,32:2,>:8]", 0},
    {"2.10", "garbage_collection_threshold:0.5", 0.8},
    {"2.10", "garbage_collection_threshold:0.3,max_split_size_mb:40", 0.9},
    {"2.10", "expandable_segments:True", 0},
    {"2.10", "expandable_segments:True,max_split_size_mb:32", 0},
    {"2.10", "expandable_segments:True,garbage_collection_threshold:0.5,roundup_power2_divisions:4",
     0.7},
    {"2.16", "large_segment_size_mb:48,max_split_size_mb:64", 0},
    {"2.16", "large_segment_size_mb:12,expandable_segments:True", 0},
};

/* An allocator, and what its user knows. Two with the same seed get the same events. */
typedef struct {
  Allocator *allocator;
  uint64_t seed, history; /* history: a hash of every answer so far */
  BlockView alive[MOST_ALIVE];
  size_t alive_count;
  int events, failures, deferrals;
} Workload;

static Workload start(const Setup *setup, AddressOrder addresses, uint64_t seed) {
  AllocatorConfig config;
  char fault[CONFIG_FAULT_SIZE];
  CHECK(config_init(&config, setup->release, fault) &&
        config_parse(&config, setup->settings, fault));
  if (setup->fraction > 0) CHECK(config_set_fraction(&config, setup->fraction, fault));
  config.capacity = 2 * GIB;
  config.outside = 201 * MIB;
  config.addresses = addresses;
  return (Workload){.allocator = allocator_new(&config), .seed = seed << 32};
}

static int64_t draw(Workload *work, int64_t bound) {
  return (int64_t)test_random(&work->seed, (uint64_t)bound);
}

/* Spread over the powers of two, with many at the edges between pools and segment sizes. */
static int64_t draw_size(Workload *work) {
  static const int64_t EDGES[] = {1024, MIB, 2 * MIB, 10 * MIB, 20 * MIB, 32 * MIB, 40 * MIB};
  if (draw(work, 5)) return 1 + draw(work, (int64_t)1 << (8 + draw(work, 22)));
  int64_t edge = EDGES[draw(work, COUNT_OF(EDGES))];
  return edge + draw(work, 3) - 1;
}

static bool overlaps_another(const Workload *work, BlockView block) {
  for (size_t i = 0; i < work->alive_count; i++) {
    BlockView other = work->alive[i];
    if (other.address < block.address + block.size && block.address < other.address + other.size)
      return true;
  }
  return false;
}

static void require_not_releasable(void *context, const BlockView *block) {
  (void)context;
  CHECK(block->state != BLOCK_PENDING);
  CHECK(!(block->state == BLOCK_FREE && block->first && block->last));
}

/* A request fails only once all that could go has gone, and the device still lacks the room. */
static void check_failure(const Workload *work, int64_t request) {
  const AllocatorConfig *config = allocator_config(work->allocator);
  allocator_walk(work->allocator, require_not_releasable, NULL);
  int64_t most_needed = segment_size_for(config, rounded_size(config, request));
  if (config->expandable_segments) most_needed = round_up(most_needed, config->large_segment);
  CHECK(allocator_stats(work->allocator)->reserved + most_needed > config_usable(config));
}

static void allocate(Workload *work, Stream stream) {
  int64_t request = draw_size(work);
  BlockId id = allocator_allocate(work->allocator, request, stream);
  work->failures += !id;
  if (!id) {
    check_failure(work, request);
    return;
  }
  BlockView block = allocator_block(work->allocator, id);
  CHECK(block.state == BLOCK_ALLOCATED && block.stream == stream && block.size >= request);
  CHECK(block.address % SMALLEST_BLOCK == 0 && !overlaps_another(work, block));
  work->alive[work->alive_count++] = block;
  work->history =
      hash_mix(hash_mix(work->history + (uint64_t)block.address) + (uint64_t)block.size);
}

static void free_one(Workload *work) {
  BlockView *block = &work->alive[draw(work, (int64_t)work->alive_count)];
  BlockView now = allocator_block(work->allocator, block->id);
  CHECK(now.address == block->address && now.size == block->size);
  int64_t pending = allocator_stats(work->allocator)->pending;
  allocator_free(work->allocator, block->id);
  work->deferrals += allocator_stats(work->allocator)->pending > pending;
  *block = work->alive[--work->alive_count];
}

/* Phases that fill the device alternate with phases that drain it. */
static void do_event(Workload *work) {
  int64_t roll = draw(work, 1000), allocating = work->events++ % 1000 < 700 ? 550 : 300;
  Stream stream = (Stream)(draw(work, STREAMS + 2) % STREAMS);
  if (!work->alive_count || (roll < allocating && work->alive_count < MOST_ALIVE))
    allocate(work, stream);
  else if (roll >= 998)
    allocator_empty_cache(work->allocator);
  else if (roll >= 980)
    allocator_sync(work->allocator, stream);
  else if (roll >= 900)
    allocator_record_stream(work->allocator, work->alive[draw(work, (int64_t)work->alive_count)].id,
                            stream);
  else
    free_one(work);
}

static bool is_sound(const Workload *work) {
  const char *fault = allocator_validate(work->allocator);
  int64_t allocated = 0;
  for (size_t i = 0; i < work->alive_count; i++) allocated += work->alive[i].size;
  return CHECK_TEXT(fault ? fault : "sound", "sound") &&
         CHECK_EQUAL(allocator_stats(work->allocator)->allocated, allocated);
}

static bool run(Workload *work, int events) {
  for (; events > 0; events--) {
    do_event(work);
    if (!is_sound(work)) return false;
  }
  return true;
}

static void for_each_setup(bool (*holds)(Workload *work)) {
  for (size_t i = 0; i < 2 * COUNT_OF(SETUPS); i++) {
    const Setup *setup = &SETUPS[i / 2];
    Workload work = start(setup, i % 2 ? ADDRESSES_UP : ADDRESSES_DOWN, i);
    if (!holds(&work))
      printf("  %s '%s', seed %zu, event %d\n", setup->release, setup->settings, i, work.events);
    allocator_delete(work.allocator);
  }
}

static bool stays_sound_and_gives_all_back(Workload *work) {
  if (!run(work, EVENTS) || !CHECK(work->failures > 0 && work->deferrals > 0)) return false;
  while (work->alive_count) free_one(work);
  allocator_empty_cache(work->allocator);
  return is_sound(work) && CHECK_EQUAL(allocator_stats(work->allocator)->reserved, 0);
}

TEST(invariants_hold_after_every_event) { for_each_setup(stays_sound_and_gives_all_back); }

/* empty_cache() also waits for other streams, and what they release still counted as in use. */
static bool knows_what_is_in_use(Workload *work) {
  const AllocatorStats *stats = allocator_stats(work->allocator);
  for (int round = 0; round < 100; round++) {
    if (!run(work, 10) || !CHECK(stats->in_use <= stats->peak_in_use)) return false;
    Allocator *copy = allocator_copy(work->allocator);
    allocator_empty_cache(copy);
    AllocatorStats emptied = *allocator_stats(copy);
    allocator_delete(copy);
    if (!CHECK_EQUAL(emptied.in_use, emptied.reserved)) return false;
    if (!stats->pending && !CHECK_EQUAL(stats->in_use, emptied.reserved)) return false;
  }
  return true;
}

TEST(in_use_is_what_empty_cache_leaves) { for_each_setup(knows_what_is_in_use); }

static bool behave_alike(Workload *first, Workload *second) {
  bool alike = run(first, EVENTS / 4) && run(second, EVENTS / 4) &&
               CHECK_EQUAL(first->history, second->history) &&
               CHECK(memcmp(allocator_stats(first->allocator), allocator_stats(second->allocator),
                            sizeof(AllocatorStats)) == 0);
  allocator_delete(second->allocator);
  return alike;
}

static bool is_matched_by_its_copy(Workload *work) {
  if (!run(work, 600)) return false;
  Workload twin = *work;
  twin.allocator = allocator_copy(work->allocator);
  return behave_alike(work, &twin);
}

TEST(a_copy_behaves_as_its_original) { for_each_setup(is_matched_by_its_copy); }

static void add_up_reserved(void *context, const Decision *decision) {
  int64_t *reserved = context;
  if (decision->kind == DECISION_NEW_SEGMENT || decision->kind == DECISION_MAP)
    *reserved += decision->size;
  if (decision->kind == DECISION_RELEASE || decision->kind == DECISION_UNMAP)
    *reserved -= decision->size;
}

static bool tells_its_listener(Workload *work) {
  Workload unheard = *work;
  unheard.allocator = allocator_copy(work->allocator);
  int64_t reserved = 0;
  allocator_listen(work->allocator, add_up_reserved, &reserved);
  bool held = behave_alike(work, &unheard);
  allocator_listen(work->allocator, NULL, NULL);
  return held && CHECK_EQUAL(reserved, allocator_stats(work->allocator)->reserved);
}

TEST(a_listener_hears_of_all_reserved_memory_and_changes_nothing) {
  for_each_setup(tells_its_listener);
}

static bool survives_the_largest_request(Workload *work) {
  return run(work, 300) &&
         CHECK(!allocator_allocate(work->allocator, LARGEST_SIZE, MOST_STREAMS - 1)) &&
         is_sound(work);
}

TEST(the_largest_request_on_the_last_stream_fails_cleanly) {
  for_each_setup(survives_the_largest_request);
}

/* Far more equal holes than a bin keeps as a chain. Best fit takes the lowest of them. */
TEST(many_equal_holes_are_used_from_the_lowest) {
  enum { HOLES = 300 };
  char fault[CONFIG_FAULT_SIZE];
  AllocatorConfig config;
  config_init(&config, "2.10", fault);
  config.capacity = 1 << 30;
  Allocator *allocator = allocator_new(&config);
  BlockId blocks[HOLES];
  int64_t addresses[HOLES];
  for (size_t i = 0; i < HOLES; i++) {
    blocks[i] = allocator_allocate(allocator, 512, 0);
    addresses[i] = allocator_block(allocator, blocks[i]).address;
    allocator_allocate(allocator, 512, 0);
  }
  uint64_t seed = 7;
  for (int event = 0; event < 6000; event++) {
    size_t i = test_random(&seed, HOLES), lowest = 0;
    while (lowest < HOLES && blocks[lowest]) lowest++;
    if (blocks[i] && event / 500 % 2 == 0) {
      allocator_free(allocator, blocks[i]);
      blocks[i] = 0;
    } else if (lowest < HOLES && test_random(&seed, 2)) {
      blocks[lowest] = allocator_allocate(allocator, 512, 0);
      CHECK_EQUAL(allocator_block(allocator, blocks[lowest]).address, addresses[lowest]);
    }
    if (event % 20 == 0) CHECK(!allocator_validate(allocator));
  }
  allocator_delete(allocator);
}
