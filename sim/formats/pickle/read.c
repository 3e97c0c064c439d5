/* Decodes a pickle's bytes, and drives the machine. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/size.h"
#include "formats/pickle/machine.h"
#include "formats/pickle/opcodes.h"

enum { WINDOW_SIZE = 1 << 18, OLDEST_PROTOCOL = 2, NEWEST_PROTOCOL = 5 };

typedef struct {
  Machine machine;
  Error *error;
  const uint8_t *start, *at, *end; /* the bytes that are buffered */
  int64_t passed;                  /* the bytes before them */
  FILE *stream;
  uint8_t *window;
} Reader;

static int64_t position(const Reader *reader) {
  return reader->passed + (reader->at - reader->start);
}

/* Tries to buffer `size` bytes. False only when the stream fails or is too long. */
static bool refill(Reader *reader, size_t size) {
  size_t held = (size_t)(reader->end - reader->at);
  if (held >= size || !reader->stream) return true;
  reader->passed = position(reader);
  memmove(reader->window, reader->at, held);
  held += fread(reader->window + held, 1, WINDOW_SIZE - held, reader->stream);
  reader->at = reader->window;
  reader->end = reader->window + held;
  if (ferror(reader->stream)) return FAIL(reader->error, "can't read it: %s", strerror(errno));
  return reader->passed <= PICKLE_LARGEST_FILE ||
         FAIL(reader->error, "it is larger than the limit of %s",
              size_text(PICKLE_LARGEST_FILE).text);
}

static bool fetch(Reader *reader, size_t size) {
  if (!refill(reader, size)) return false;
  if ((size_t)(reader->end - reader->at) >= size) return true;
  reader->at = reader->end;
  return FAIL(reader->error, "the file is cut short here");
}

static inline bool need(Reader *reader, size_t size) {
  return (size_t)(reader->end - reader->at) >= size || fetch(reader, size);
}

/* Reads up to eight bytes, the lowest first. */
static inline bool take_number(Reader *reader, size_t size, uint64_t *number) {
  if (!need(reader, size)) return false;
  const uint8_t *bytes = reader->at;
  uint64_t sum = 0;
  for (size_t i = 0; i < size; i++) sum |= (uint64_t)bytes[i] << 8 * i;
  reader->at += size;
  *number = sum;
  return true;
}

static bool skip(Reader *reader, uint64_t size) {
  while (size) {
    if (!need(reader, 1)) return false;
    uint64_t part = LESSER(size, (uint64_t)(reader->end - reader->at));
    reader->at += part;
    size -= part;
  }
  return true;
}

static bool push_plain(Reader *reader, PickleKind kind, int64_t integer) {
  return machine_push(&reader->machine, (PickleValue){.kind = (uint8_t)kind, .integer = integer});
}

static inline bool read_integer(Reader *reader, size_t size, bool is_signed) {
  uint64_t number;
  if (!take_number(reader, size, &number)) return false;
  if (is_signed && size && size < 8 && number >> (8 * size - 1)) number |= UINT64_MAX << 8 * size;
  return push_plain(reader, PICKLE_INTEGER, (int64_t)number);
}

static bool read_long(Reader *reader, size_t size_of_size) {
  uint64_t size;
  if (!take_number(reader, size_of_size, &size)) return false;
  if (size <= 8) return read_integer(reader, size, true);
  if (!need(reader, 9)) return false;
  if (size == 9 && reader->at[8] == 0) return read_integer(reader, 8, false) && skip(reader, 1);
  return skip(reader, size) && push_plain(reader, PICKLE_OPAQUE, 0);
}

static bool read_float(Reader *reader) {
  uint64_t bits;
  if (!take_number(reader, 8, &bits)) return false;
  bits = __builtin_bswap64(bits); /* the only big-endian number in the format */
  PickleValue value = {.kind = PICKLE_FLOAT};
  memcpy(&value.real, &bits, sizeof bits);
  return machine_push(&reader->machine, value);
}

static bool read_string(Reader *reader, size_t size_of_size) {
  char text[PICKLE_LONGEST_STRING + 1];
  uint64_t size;
  if (!take_number(reader, size_of_size, &size)) return false;
  size_t kept = LESSER(size, PICKLE_LONGEST_STRING);
  if (!need(reader, kept)) return false;
  for (size_t i = 0; i < kept; i++) text[i] = (char)(reader->at[i] ? reader->at[i] : '?');
  text[kept] = '\0';
  PickleValue value = {.kind = PICKLE_STRING,
                       .index = names_intern(&reader->machine.pickle->strings, text)};
  return skip(reader, size) && machine_push(&reader->machine, value);
}

static bool read_bytes(Reader *reader, size_t size_of_size) {
  uint64_t size;
  return take_number(reader, size_of_size, &size) && skip(reader, size) &&
         push_plain(reader, PICKLE_OPAQUE, 0);
}

static inline bool read_get(Reader *reader, size_t size) {
  uint64_t number;
  return take_number(reader, size, &number) && machine_recall(&reader->machine, number);
}

static bool read_put(Reader *reader, size_t size) {
  uint64_t number;
  return take_number(reader, size, &number) && machine_memoize(&reader->machine, number);
}

static bool refuse(Reader *reader, uint8_t opcode) {
  static const char OBJECT[] = "would build or call a Python object, and only plain data is read";
  static const char CYCLE[] = "is only for data that contains itself, which no snapshot does";
  static const char TEXT[] = "belongs to protocol 0, and only protocols 2 to 5 are read";
  static const char BUFFER[] = "needs data from outside the file";
  static const struct {
    const char *name, *reason;
  } REFUSED[256] = {
      ['c'] = {"GLOBAL", OBJECT},
      [0x93] = {"STACK_GLOBAL", OBJECT},
      ['R'] = {"REDUCE", OBJECT},
      ['b'] = {"BUILD", OBJECT},
      ['i'] = {"INST", OBJECT},
      ['o'] = {"OBJ", OBJECT},
      [0x81] = {"NEWOBJ", OBJECT},
      [0x92] = {"NEWOBJ_EX", OBJECT},
      [0x82] = {"EXT1", OBJECT},
      [0x83] = {"EXT2", OBJECT},
      [0x84] = {"EXT4", OBJECT},
      ['P'] = {"PERSID", OBJECT},
      ['Q'] = {"BINPERSID", OBJECT},
      ['0'] = {"POP", CYCLE},
      ['1'] = {"POP_MARK", CYCLE},
      ['2'] = {"DUP", CYCLE},
      ['F'] = {"FLOAT", TEXT},
      ['I'] = {"INT", TEXT},
      ['L'] = {"LONG", TEXT},
      ['S'] = {"STRING", TEXT},
      ['V'] = {"UNICODE", TEXT},
      ['d'] = {"DICT", TEXT},
      ['l'] = {"LIST", TEXT},
      ['g'] = {"GET", TEXT},
      ['p'] = {"PUT", TEXT},
      [0x97] = {"NEXT_BUFFER", BUFFER},
      [0x98] = {"READONLY_BUFFER", BUFFER},
  };
  reader->at--;
  if (!REFUSED[opcode].name)
    return FAIL(reader->error, "the pickle is damaged: 0x%02x isn't a valid opcode here", opcode);
  return FAIL(reader->error, "the opcode %s %s", REFUSED[opcode].name, REFUSED[opcode].reason);
}

static inline bool obey(Reader *reader, uint8_t opcode) {
  Machine *machine = &reader->machine;
  /* A fast path: most opcodes of a snapshot refer back to a stack frame. */
  if (opcode == OP_BINGET) return read_get(reader, 1);
  if (opcode == OP_LONG_BINGET) return read_get(reader, 4);
  switch (opcode) {
  case OP_MEMOIZE: return machine_memoize(machine, machine->memo.count);
  case OP_BINPUT: return read_put(reader, 1);
  case OP_LONG_BINPUT: return read_put(reader, 4);
  case OP_MARK: return machine_mark(machine);
  case OP_FRAME: return skip(reader, 8);
  case OP_NONE: return push_plain(reader, PICKLE_NONE, 0);
  case OP_NEWTRUE: return push_plain(reader, PICKLE_BOOLEAN, 1);
  case OP_NEWFALSE: return push_plain(reader, PICKLE_BOOLEAN, 0);
  case OP_BININT1: return read_integer(reader, 1, false);
  case OP_BININT2: return read_integer(reader, 2, false);
  case OP_BININT: return read_integer(reader, 4, true);
  case OP_LONG1: return read_long(reader, 1);
  case OP_LONG4: return read_long(reader, 4);
  case OP_BINFLOAT: return read_float(reader);
  case OP_SHORT_BINUNICODE:
  case OP_SHORT_BINSTRING: return read_string(reader, 1);
  case OP_BINUNICODE:
  case OP_BINSTRING: return read_string(reader, 4);
  case OP_BINUNICODE8: return read_string(reader, 8);
  case OP_SHORT_BINBYTES: return read_bytes(reader, 1);
  case OP_BINBYTES: return read_bytes(reader, 4);
  case OP_BINBYTES8:
  case OP_BYTEARRAY8: return read_bytes(reader, 8);
  case OP_EMPTY_DICT: return machine_open(machine, PICKLE_DICT);
  case OP_EMPTY_LIST:
  case OP_EMPTY_SET: return machine_open(machine, PICKLE_LIST);
  case OP_APPEND: return machine_add_items(machine, PICKLE_LIST, 1);
  case OP_APPENDS:
  case OP_ADDITEMS: return machine_add_items(machine, PICKLE_LIST, TO_MARK);
  case OP_SETITEM: return machine_add_items(machine, PICKLE_DICT, 2);
  case OP_SETITEMS: return machine_add_items(machine, PICKLE_DICT, TO_MARK);
  case OP_EMPTY_TUPLE: return machine_make_tuple(machine, 0);
  case OP_TUPLE1: return machine_make_tuple(machine, 1);
  case OP_TUPLE2: return machine_make_tuple(machine, 2);
  case OP_TUPLE3: return machine_make_tuple(machine, 3);
  case OP_TUPLE:
  case OP_FROZENSET: return machine_make_tuple(machine, TO_MARK);
  default: return refuse(reader, opcode);
  }
}

static bool read_protocol(Reader *reader) {
  if (!need(reader, 1)) return false;
  if (*reader->at != OP_PROTO)
    return FAIL(reader->error, "it isn't a pickle of protocol %d to %d", OLDEST_PROTOCOL,
                NEWEST_PROTOCOL);
  if (!need(reader, 2)) return false;
  int protocol = reader->at[1];
  if (protocol < OLDEST_PROTOCOL || protocol > NEWEST_PROTOCOL)
    return FAIL(reader->error, "it has pickle protocol %d, and only %d to %d are read", protocol,
                OLDEST_PROTOCOL, NEWEST_PROTOCOL);
  return skip(reader, 2);
}

/* PyTorch's viewer pads a pickle with zeros. Anything else would be data left unread. */
static bool read_padding(Reader *reader) {
  for (; refill(reader, 1); reader->at++) {
    if (reader->at == reader->end) return true;
    if (*reader->at)
      return FAIL(reader->error,
                  "more follows the end of the pickle, and a file may hold only one snapshot");
  }
  return false;
}

static bool read_opcodes(Reader *reader) {
  while (need(reader, 1)) {
    uint8_t opcode = *reader->at++;
    if (opcode == OP_STOP) return machine_stop(&reader->machine);
    if (!obey(reader, opcode)) break;
  }
  return false;
}

bool pickle_read(Pickle *pickle, PickleSource source, PickleFold *fold, void *context,
                 Error *error) {
  Reader reader = {.machine = {pickle, fold, context, .error = error}, .error = error};
  if (source.content) {
    reader.start = reader.at = (const uint8_t *)text_string(source.content);
    reader.end = reader.start + source.content->size;
  } else {
    reader.stream = source.stream;
    reader.start = reader.at = reader.end = reader.window = memory_zeroed(WINDOW_SIZE, 1);
  }
  bool read = read_protocol(&reader) && read_opcodes(&reader) && read_padding(&reader);
  pickle->size = position(&reader);
  machine_free(&reader.machine);
  free(reader.window);
  return read || FAIL_WITHIN(error, "byte %" PRId64 ": ", pickle->size);
}
