/* What people type as a value: a size, a range, a release, and on the next line
 * PYTORCH_CUDA_ALLOC_CONF. An allocator must work with any settings that are accepted. */
#include <string.h>

#include "allocator/allocator.h"
#include "base/size.h"
#include "engine/observe/focus.h"
#include "fuzz.h"

static void use_allocator(const AllocatorConfig *config) {
  Allocator *allocator = allocator_new(config);
  for (int64_t size = 1; size < 2 * config->capacity; size = size * 7 + 1) {
    BlockId freed = allocator_allocate(allocator, size, 0);
    allocator_allocate(allocator, size / 3 + 1, 0);
    if (freed) allocator_free(allocator, freed);
  }
  REQUIRE(!allocator_validate(allocator));
  allocator_delete(allocator);
}

static void read_settings(const char *release, const char *settings) {
  AllocatorConfig config;
  char fault[CONFIG_FAULT_SIZE] = "";
  if (!config_init(&config, release, fault) || !config_parse(&config, settings, fault)) {
    REQUIRE(fault[0]);
    return;
  }
  config.capacity = GIB;
  use_allocator(&config);
}

static void read_numbers(const char *string) {
  int64_t bytes;
  Range range;
  Error error = {0};
  REQUIRE(size_parse(string, &bytes, &error) ? bytes >= 0 && bytes <= LARGEST_SIZE
                                             : error.message[0] != 0);
  REQUIRE(!range_parse(string, &range) || (range.first >= 1 && range.first <= range.last));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Text text = fuzz_text(data, size);
  char *line_end = strchr(text.data, '\n');
  if (line_end) *line_end = '\0';
  read_numbers(text.data);
  read_settings(text.data, line_end ? line_end + 1 : "");
  text_free(&text);
  return 0;
}
