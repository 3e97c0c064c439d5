#include "base/map.h"

#include <string.h>

uint64_t hash_mix(uint64_t value) {
  value = (value ^ (value >> 32)) * 0x9e3779b97f4a7c15U;
  value = (value ^ (value >> 29)) * 0xbf58476d1ce4e5b9U;
  return value ^ (value >> 32);
}

uint64_t hash_string(uint64_t hash, const char *string) {
  for (; *string; string++) hash = hash_mix(hash + (unsigned char)*string);
  return hash;
}

static size_t home_of(const Map *map, uint64_t key) { return hash_mix(key) & (map->capacity - 1); }

/* The entry that has the key, or the empty one where it belongs. */
static MapEntry *probe(const Map *map, uint64_t key) {
  size_t i = home_of(map, key);
  while (map->entries[i].used && map->entries[i].key != key) i = (i + 1) & (map->capacity - 1);
  return &map->entries[i];
}

static void grow(Map *map) {
  Map old = *map;
  map->capacity = old.capacity ? old.capacity * 2 : 64;
  map->entries = memory_zeroed(map->capacity, sizeof *map->entries);
  for (size_t i = 0; i < old.capacity; i++)
    if (old.entries[i].used) *probe(map, old.entries[i].key) = old.entries[i];
  free(old.entries);
}

bool map_get(const Map *map, uint64_t key, uint32_t *value) {
  const MapEntry *entry = map->count ? probe(map, key) : NULL;
  if (!entry || !entry->used) return false;
  *value = entry->value;
  return true;
}

void map_put(Map *map, uint64_t key, uint32_t value) {
  if (map->count * 2 >= map->capacity) grow(map);
  MapEntry *entry = probe(map, key);
  map->count += !entry->used;
  *entry = (MapEntry){key, value, true};
}

void map_remove(Map *map, uint64_t key) {
  MapEntry *entry = map->count ? probe(map, key) : NULL;
  if (!entry || !entry->used) return;
  size_t mask = map->capacity - 1, hole = (size_t)(entry - map->entries);
  /* Later entries move back into the hole, so that no probe stops short of them. */
  for (size_t i = (hole + 1) & mask; map->entries[i].used; i = (i + 1) & mask) {
    if (((i - home_of(map, map->entries[i].key)) & mask) < ((i - hole) & mask)) continue;
    map->entries[hole] = map->entries[i];
    hole = i;
  }
  map->entries[hole].used = false;
  map->count--;
}

void map_free(Map *map) {
  free(map->entries);
  *map = (Map){0};
}

uint32_t names_intern(Names *names, const char *string) {
  if (!*string) return 0;
  uint64_t hash = 0xcbf29ce484222325U;
  for (const char *c = string; *c; c++) hash = (hash ^ (unsigned char)*c) * 0x100000001b3U;
  uint32_t number;
  for (; map_get(&names->by_hash, hash, &number); hash++)
    if (strcmp(names_get(names, number), string) == 0) return number;
  ARRAY_PUSH(names->strings, memory_copy_string(string));
  number = (uint32_t)names->strings.count;
  map_put(&names->by_hash, hash, number);
  return number;
}

const char *names_get(const Names *names, uint32_t number) {
  return number ? names->strings.items[number - 1] : "";
}

void names_free(Names *names) {
  for (size_t i = 0; i < names->strings.count; i++) free(names->strings.items[i]);
  free(names->strings.items);
  map_free(&names->by_hash);
  *names = (Names){0};
}
