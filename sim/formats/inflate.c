/* Past the end of its input the bit reader yields zeros, so that decoding needs one test for a cut
 * file per symbol rather than one per read. */
#include "formats/inflate.h"

#include <string.h>

#include "base/memory.h"
#include "base/size.h"

enum {
  LONGEST_CODE = 15,
  QUICK_BITS = 10, /* codes this short are found by one look-up */
  END_OF_BLOCK = 256,
  LITERAL_SYMBOLS = 288,
  DISTANCE_SYMBOLS = 32,
  LENGTH_SYMBOLS = 19,
  LAST_MATCH_SYMBOL = 285,
  LAST_DISTANCE_SYMBOL = 29,
  LONGEST_MATCH = 258,
  NO_SYMBOL = 0xfff,
};

typedef struct {
  uint16_t quick[1 << QUICK_BITS]; /* symbol << 4 | length, or 0 for a longer code */
  uint16_t count[LONGEST_CODE + 1];
  uint16_t symbols[LITERAL_SYMBOLS]; /* in the order of their codes */
} Code;

typedef struct {
  const uint8_t *bytes;
  size_t size, next;
  uint64_t bits;
  unsigned held;
  Text *output;
  size_t start, limit; /* a match may not reach back before `start` */
  Error *error;
} Inflater;

static size_t bytes_used(const Inflater *in) { return in->next - in->held / 8; }
static bool is_cut(const Inflater *in) { return bytes_used(in) > in->size; }

static bool fail_damaged(const Inflater *in, const char *cause) {
  if (is_cut(in)) return FAIL(in->error, "the gzip data is cut short at byte %zu", in->size);
  return FAIL(in->error, "the gzip data is damaged near byte %zu: %s", bytes_used(in), cause);
}

static inline void refill(Inflater *in) {
  for (; in->held <= 56; in->held += 8, in->next++)
    if (in->next < in->size) in->bits |= (uint64_t)in->bytes[in->next] << in->held;
}

static inline unsigned take_bits(Inflater *in, unsigned count) {
  if (in->held < count) refill(in);
  unsigned value = (unsigned)in->bits & ((1U << count) - 1);
  in->bits >>= count;
  in->held -= count;
  return value;
}

static void add_quick_entries(Code *code, unsigned symbol, unsigned pattern, unsigned length) {
  unsigned reversed = 0; /* codes are sent from their top bit down */
  for (unsigned bit = 0; bit < length; bit++) reversed = reversed << 1 | (pattern >> bit & 1);
  for (; reversed < COUNT_OF(code->quick); reversed += 1U << length)
    code->quick[reversed] = (uint16_t)(symbol << 4 | length);
}

/* False when the lengths ask for more codes than there are. */
static bool build_code(Code *code, const uint8_t *lengths, unsigned symbols) {
  *code = (Code){0};
  for (unsigned symbol = 0; symbol < symbols; symbol++) code->count[lengths[symbol]]++;
  code->count[0] = 0;
  unsigned pattern[LONGEST_CODE + 1] = {0}, place[LONGEST_CODE + 1] = {0};
  for (unsigned length = 1; length <= LONGEST_CODE; length++) {
    pattern[length] = (pattern[length - 1] + code->count[length - 1]) << 1;
    place[length] = place[length - 1] + code->count[length - 1];
    if (pattern[length] + code->count[length] > 1U << length) return false;
  }
  for (unsigned symbol = 0; symbol < symbols; symbol++) {
    unsigned length = lengths[symbol];
    if (!length) continue;
    code->symbols[place[length]++] = (uint16_t)symbol;
    if (length <= QUICK_BITS) add_quick_entries(code, symbol, pattern[length]++, length);
  }
  return true;
}

static unsigned take_long_symbol(Inflater *in, const Code *code) {
  unsigned rank = 0, shorter = 0; /* rank: among the codes that no shorter one has claimed */
  for (unsigned length = 1; length <= LONGEST_CODE; length++) {
    rank = rank << 1 | take_bits(in, 1);
    if (rank < code->count[length]) return code->symbols[shorter + rank];
    rank -= code->count[length];
    shorter += code->count[length];
  }
  return NO_SYMBOL;
}

static inline unsigned take_symbol(Inflater *in, const Code *code) {
  if (in->held < QUICK_BITS) refill(in);
  unsigned entry = code->quick[in->bits % COUNT_OF(code->quick)];
  if (!entry) return take_long_symbol(in, code);
  take_bits(in, entry & 15);
  return entry >> 4;
}

/* Lengthens the output and returns the new part, or NULL past the limit. */
static inline char *extend_output(Inflater *in, size_t size) {
  Text *output = in->output;
  size_t wanted = output->size + size;
  if (wanted > in->limit) {
    error_format(in->error, "it unpacks to more than the limit of %s",
                 size_text((int64_t)in->limit).text);
    return NULL;
  }
  if (wanted >= output->capacity)
    output->data = memory_reserve(output->data, &output->capacity, wanted + 1, 1);
  output->size = wanted;
  return output->data + wanted - size;
}

/* Lengths and distances are numbered alike: the first two groups of symbols stand for themselves,
 * and each later group takes one more extra bit. */
static inline size_t take_extent(Inflater *in, unsigned symbol, unsigned group) {
  if (symbol < 2 * group) return symbol;
  unsigned extra = symbol / group - 1;
  return ((size_t)(group + symbol % group) << extra) + take_bits(in, extra);
}

static bool copy_match(Inflater *in, unsigned symbol, const Code *distances) {
  if (symbol > LAST_MATCH_SYMBOL) return fail_damaged(in, "an unknown code");
  size_t length = symbol == LAST_MATCH_SYMBOL ? LONGEST_MATCH
                                              : 3 + take_extent(in, symbol - END_OF_BLOCK - 1, 4);
  symbol = take_symbol(in, distances);
  if (symbol > LAST_DISTANCE_SYMBOL) return fail_damaged(in, "an unknown distance");
  size_t distance = 1 + take_extent(in, symbol, 2);
  if (distance > in->output->size - in->start) return fail_damaged(in, "a match before its start");
  char *to = extend_output(in, length);
  if (!to) return false;
  const char *from = to - distance;
  if (distance >= length)
    memcpy(to, from, length);
  else
    for (size_t i = 0; i < length; i++) to[i] = from[i];
  return true;
}

static bool inflate_coded(Inflater *in, const uint8_t *lengths, unsigned literal_count,
                          unsigned distance_count) {
  Code literals, distances;
  if (!build_code(&literals, lengths, literal_count) ||
      !build_code(&distances, lengths + literal_count, distance_count))
    return fail_damaged(in, "an impossible code table");
  while (!is_cut(in)) {
    unsigned symbol = take_symbol(in, &literals);
    if (symbol == END_OF_BLOCK) break;
    if (symbol > END_OF_BLOCK) {
      if (!copy_match(in, symbol, &distances)) return false;
      continue;
    }
    char *to = extend_output(in, 1);
    if (!to) return false;
    *to = (char)symbol;
  }
  return !is_cut(in) || fail_damaged(in, "");
}

static bool inflate_fixed(Inflater *in) {
  uint8_t lengths[LITERAL_SYMBOLS + DISTANCE_SYMBOLS];
  for (size_t i = 0; i < COUNT_OF(lengths); i++)
    lengths[i] = i >= LITERAL_SYMBOLS ? 5 : i >= 280 || i < 144 ? 8 : i >= END_OF_BLOCK ? 7 : 9;
  return inflate_coded(in, lengths, LITERAL_SYMBOLS, DISTANCE_SYMBOLS);
}

/* Symbol 16 repeats the last length; 17 and 18 are runs of zeros. */
static bool read_code_lengths(Inflater *in, const Code *code, uint8_t *lengths, unsigned count) {
  for (unsigned filled = 0; filled < count;) {
    unsigned symbol = take_symbol(in, code);
    if (symbol == NO_SYMBOL || (symbol == 16 && !filled)) return false;
    unsigned run = symbol < 16    ? 1
                   : symbol == 16 ? 3 + take_bits(in, 2)
                   : symbol == 17 ? 3 + take_bits(in, 3)
                                  : 11 + take_bits(in, 7);
    if (filled + run > count) return false;
    memset(lengths + filled,
           symbol < 16    ? (int)symbol
           : symbol == 16 ? lengths[filled - 1]
                          : 0,
           run);
    filled += run;
  }
  return true;
}

static bool inflate_dynamic(Inflater *in) {
  static const uint8_t ORDER[LENGTH_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                11, 4,  12, 3, 13, 2, 14, 1, 15};
  unsigned literal_count = 257 + take_bits(in, 5);
  unsigned distance_count = 1 + take_bits(in, 5);
  unsigned listed = 4 + take_bits(in, 4);
  uint8_t lengths[LITERAL_SYMBOLS + DISTANCE_SYMBOLS] = {0};
  for (unsigned i = 0; i < listed; i++) lengths[ORDER[i]] = (uint8_t)take_bits(in, 3);
  Code code;
  if (!build_code(&code, lengths, LENGTH_SYMBOLS) ||
      !read_code_lengths(in, &code, lengths, literal_count + distance_count))
    return fail_damaged(in, "an impossible code table");
  return inflate_coded(in, lengths, literal_count, distance_count);
}

static bool inflate_stored(Inflater *in) {
  take_bits(in, in->held % 8);
  size_t size = take_bits(in, 16);
  if ((size ^ take_bits(in, 16)) != 0xffff) return fail_damaged(in, "a block of the wrong size");
  size_t from = bytes_used(in);
  in->next = from + size;
  in->bits = in->held = 0;
  if (is_cut(in)) return fail_damaged(in, "");
  char *to = extend_output(in, size);
  if (to) memcpy(to, in->bytes + from, size);
  return to != NULL;
}

static bool inflate_block(Inflater *in) {
  switch (take_bits(in, 2)) {
  case 0: return inflate_stored(in);
  case 1: return inflate_fixed(in);
  case 2: return inflate_dynamic(in);
  default: return fail_damaged(in, "an unknown kind of block");
  }
}

bool inflate_stream(const uint8_t *bytes, size_t size, size_t *offset, size_t limit, Text *output,
                    Error *error) {
  text_add(output, "");
  Inflater in = {bytes, size, *offset, 0, 0, output, output->size, limit, error};
  bool sound = true;
  for (bool last = false; sound && !last;) {
    last = take_bits(&in, 1);
    sound = inflate_block(&in);
  }
  output->data[output->size] = '\0';
  *offset = bytes_used(&in);
  return sound;
}
