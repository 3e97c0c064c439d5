/* Writes pickle protocol 4, with only the opcodes that the unpickler in PyTorch's viewer knows. */
#ifndef FORMATS_PICKLE_WRITER_H
#define FORMATS_PICKLE_WRITER_H

#include <stdio.h>

#include "base/map.h"
#include "base/text.h"

typedef struct {
  FILE *stream;
  Text frame;
  Names strings;
  ARRAY(uint32_t) memo_of_string;
  uint32_t memo_count;
} PickleWriter;

void pickle_begin(PickleWriter *writer, FILE *stream);
void pickle_end(PickleWriter *writer);

void pickle_put_integer(PickleWriter *writer, int64_t integer);
void pickle_put_float(PickleWriter *writer, double real);
void pickle_put_boolean(PickleWriter *writer, bool boolean);
/* Bytes that aren't UTF-8 become U+FFFD. */
void pickle_put_string(PickleWriter *writer, const char *string);
/* Makes a tuple of the last two values. */
void pickle_put_pair(PickleWriter *writer);

/* In a dict, keys and values alternate. Opening a list returns a number for pickle_put_again. */
uint32_t pickle_open_list(PickleWriter *writer);
void pickle_close_list(PickleWriter *writer);
void pickle_open_dict(PickleWriter *writer);
void pickle_close_dict(PickleWriter *writer);
void pickle_put_again(PickleWriter *writer, uint32_t number);
/* Lets a reader take in the items of the open list so far, so that its stack stays low. */
void pickle_continue_list(PickleWriter *writer);

#endif
