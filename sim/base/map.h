/* A hash map from 64-bit keys to 32-bit values, and on top of it a table of interned strings. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/memory.h"

typedef struct {
  uint64_t key;
  uint32_t value;
  bool used;
} MapEntry;

/* Starts as {0}. */
typedef struct {
  MapEntry *entries;
  size_t count, capacity;
} Map;

bool map_get(const Map *map, uint64_t key, uint32_t *value);
void map_put(Map *map, uint64_t key, uint32_t value);
void map_remove(Map *map, uint64_t key);
void map_free(Map *map);

uint64_t hash_mix(uint64_t value);
/* Adds a string to a hash, which may start as 0. */
uint64_t hash_string(uint64_t hash, const char *string);

/* Numbers distinct strings from 1; number 0 is "". Starts as {0}. */
typedef struct {
  ARRAY(char *) strings;
  Map by_hash;
} Names;

uint32_t names_intern(Names *names, const char *string);
const char *names_get(const Names *names, uint32_t number);
void names_free(Names *names);

#endif
