#include "base/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

static void *checked(void *memory) {
  if (memory) return memory;
  fputs("oomsim: this computer has run out of memory\n", stderr);
  exit(2);
}

void *memory_zeroed(size_t count, size_t size) { return checked(calloc(count ? count : 1, size)); }

void *memory_resize(void *memory, size_t count, size_t size) {
  return checked(count > SIZE_MAX / size ? NULL : realloc(memory, count ? count * size : 1));
}

void *memory_copy(const void *memory, size_t count, size_t size) {
  void *copy = memory_resize(NULL, count, size);
  return count ? memcpy(copy, memory, count * size) : copy;
}

char *memory_copy_string(const char *string) { return memory_copy(string, strlen(string) + 1, 1); }

void *memory_reserve(void *items, size_t *capacity, size_t wanted, size_t size) {
  *capacity = GREATER(wanted, *capacity * 2 + 8);
  return memory_resize(items, *capacity, size);
}
