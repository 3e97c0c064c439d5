/* Reads Python's pickle, protocols 2 to 5, as plain data. Nothing is ever imported or called.
 *
 * A file can hold hundreds of millions of values, so the caller may fold each finished list or
 * dict into one value of its own, and only the rest is kept. A reference copies one value and never
 * what that stands for, so the memory needed is bounded by the size of the file. */
#ifndef FORMATS_PICKLE_H
#define FORMATS_PICKLE_H

#include <stdio.h>

#include "base/error.h"
#include "base/map.h"
#include "base/text.h"

enum {
  PICKLE_FIRST_BYTE = 0x80,
  PICKLE_DEEPEST = 100,
  PICKLE_LONGEST_STRING = 4096, /* a longer one is cut */
  PICKLE_MOST_VALUES = 1 << 28, /* for each of these: the memo, unfinished items, kept items */
  PICKLE_HIGHEST_STACK = 1 << 26,
};
#define PICKLE_LARGEST_FILE ((int64_t)64 << 30)

typedef enum {
  PICKLE_MISSING,
  PICKLE_NONE,
  PICKLE_BOOLEAN,
  PICKLE_INTEGER, /* one of 64 bits without a sign wraps */
  PICKLE_FLOAT,
  PICKLE_STRING, /* `index` is its number in the strings */
  PICKLE_OPAQUE, /* bytes, or a larger integer */
  PICKLE_LIST,   /* a tuple or a set too; its items are `count` from `index` */
  PICKLE_DICT,   /* keys and values alternate */
  PICKLE_UNFINISHED,
  PICKLE_FOLDED, /* the first of the caller's own kinds */
} PickleKind;

typedef struct {
  uint8_t kind, depth;
  uint16_t tag; /* the caller's */
  uint32_t count;
  union {
    int64_t integer;
    double real;
    size_t index;
  };
} PickleValue;

/* Sees each finished list or dict. To replace it, it sets the kind of `value`, and what else it
 * likes. False on bad input. */
typedef bool PickleFold(void *context, const PickleValue *items, PickleValue *value, Error *error);

/* Starts as {0}, or with strings whose numbers the caller wants to know. */
typedef struct {
  Names strings;
  ARRAY(PickleValue) items;
  PickleValue root;
  int64_t size; /* of the file */
} Pickle;

/* Bytes in memory, or else a stream, which is read a piece at a time. */
typedef struct {
  const Text *content;
  FILE *stream;
} PickleSource;

/* `fold` may be NULL. Errors start with the byte. Free the pickle even after one. */
bool pickle_read(Pickle *pickle, PickleSource source, PickleFold *fold, void *context,
                 Error *error);
void pickle_free(Pickle *pickle);

static inline const PickleValue *pickle_item(const Pickle *pickle, PickleValue list, size_t i) {
  return &pickle->items.items[list.index + i];
}
/* The text of a string, or NULL. */
const char *pickle_string(const Pickle *pickle, PickleValue value);
/* PICKLE_MISSING unless `dict` is one and has the key. */
PickleValue pickle_member(const Pickle *pickle, PickleValue dict, const char *key);

#endif
