#include "formats/pickle/writer.h"

#include <string.h>

#include "formats/pickle/opcodes.h"

enum { PROTOCOL = 4, FRAME_SIZE = 1 << 16 };

static void add_operation(Text *text, Opcode opcode, uint64_t operand, size_t size) {
  char bytes[9] = {(char)opcode};
  for (size_t i = 0; i < size; i++) bytes[i + 1] = (char)(operand >> 8 * i);
  text_append(text, bytes, size + 1);
}

static void write_frame(PickleWriter *writer) {
  Text header = {0};
  add_operation(&header, OP_FRAME, writer->frame.size, 8);
  fwrite(header.data, 1, header.size, writer->stream);
  fwrite(writer->frame.data, 1, writer->frame.size, writer->stream);
  writer->frame.size = 0;
  text_free(&header);
}

/* A frame may end only between opcodes. */
static void put(PickleWriter *writer, Opcode opcode, uint64_t operand, size_t size) {
  if (writer->frame.size >= FRAME_SIZE) write_frame(writer);
  add_operation(&writer->frame, opcode, operand, size);
}

static void put_bare(PickleWriter *writer, Opcode opcode) { put(writer, opcode, 0, 0); }

static uint32_t memoize(PickleWriter *writer) {
  put_bare(writer, OP_MEMOIZE);
  return writer->memo_count++;
}

void pickle_begin(PickleWriter *writer, FILE *stream) {
  *writer = (PickleWriter){.stream = stream};
  fputc(OP_PROTO, stream);
  fputc(PROTOCOL, stream);
}

void pickle_end(PickleWriter *writer) {
  put_bare(writer, OP_STOP);
  write_frame(writer);
  text_free(&writer->frame);
  names_free(&writer->strings);
  free(writer->memo_of_string.items);
}

void pickle_put_integer(PickleWriter *writer, int64_t integer) {
  if (integer >= 0 && integer <= UINT8_MAX) {
    put(writer, OP_BININT1, (uint64_t)integer, 1);
  } else if (integer >= INT32_MIN && integer <= INT32_MAX) {
    put(writer, OP_BININT, (uint64_t)integer, 4);
  } else {
    uint64_t magnitude = (uint64_t)(integer < 0 ? ~integer : integer), size = 5;
    while (magnitude >> (8 * size - 1)) size++;
    put(writer, OP_LONG1, size, 1);
    for (size_t i = 0; i < size; i++)
      text_append(&writer->frame, &(char){(char)((uint64_t)integer >> 8 * i)}, 1);
  }
}

void pickle_put_float(PickleWriter *writer, double real) {
  uint64_t bits;
  memcpy(&bits, &real, sizeof bits);
  put(writer, OP_BINFLOAT, __builtin_bswap64(bits), 8);
}

void pickle_put_boolean(PickleWriter *writer, bool boolean) {
  put_bare(writer, boolean ? OP_NEWTRUE : OP_NEWFALSE);
}

static void put_new_string(PickleWriter *writer, const char *string) {
  Text valid = {0};
  while (*string) {
    size_t length = utf8_character_length(string);
    text_append(&valid, length ? string : "\xef\xbf\xbd", length ? length : 3);
    string += GREATER(length, 1);
  }
  bool is_short = valid.size <= UINT8_MAX;
  put(writer, is_short ? OP_SHORT_BINUNICODE : OP_BINUNICODE, valid.size, is_short ? 1 : 4);
  text_append(&writer->frame, text_string(&valid), valid.size);
  text_free(&valid);
}

void pickle_put_string(PickleWriter *writer, const char *string) {
  uint32_t number = names_intern(&writer->strings, string);
  if (number && number <= writer->memo_of_string.count) {
    pickle_put_again(writer, writer->memo_of_string.items[number - 1]);
    return;
  }
  put_new_string(writer, string);
  if (number) ARRAY_PUSH(writer->memo_of_string, memoize(writer));
}

void pickle_put_pair(PickleWriter *writer) { put_bare(writer, OP_TUPLE2); }

uint32_t pickle_open_list(PickleWriter *writer) {
  put_bare(writer, OP_EMPTY_LIST);
  uint32_t number = memoize(writer);
  put_bare(writer, OP_MARK);
  return number;
}

void pickle_close_list(PickleWriter *writer) { put_bare(writer, OP_APPENDS); }

void pickle_continue_list(PickleWriter *writer) {
  put_bare(writer, OP_APPENDS);
  put_bare(writer, OP_MARK);
}

void pickle_open_dict(PickleWriter *writer) {
  put_bare(writer, OP_EMPTY_DICT);
  put_bare(writer, OP_MARK);
}

void pickle_close_dict(PickleWriter *writer) { put_bare(writer, OP_SETITEMS); }

void pickle_put_again(PickleWriter *writer, uint32_t number) {
  bool is_short = number <= UINT8_MAX;
  put(writer, is_short ? OP_BINGET : OP_LONG_BINGET, number, is_short ? 1 : 4);
}
