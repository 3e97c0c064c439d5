/* A gzip file is a row of members, each a header, a DEFLATE stream, a checksum and a size. */
#include "formats/gzip.h"

#include <pthread.h>
#include <string.h>

#include "formats/inflate.h"

enum { HEADER_SIZE = 10, TRAILER_SIZE = 8, METHOD_DEFLATE = 8 };
enum { HAS_CHECKSUM = 2, HAS_EXTRA = 4, HAS_NAME = 8, HAS_COMMENT = 16, RESERVED_FLAGS = 0xe0 };

/* Row n holds a byte's effect on the CRC when n more bytes follow it, for eight bytes a turn. */
static uint32_t crc_table[8][256];

static void fill_crc_table(void) {
  for (uint32_t byte = 0; byte < 256; byte++) {
    uint32_t crc = byte;
    for (int row = 0; row < 8; row++) {
      for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
      crc_table[row][byte] = crc;
    }
  }
}

static uint32_t read_u32(const uint8_t *bytes) {
  return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static uint32_t checksum(const uint8_t *bytes, size_t size) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, fill_crc_table);
  uint32_t crc = UINT32_MAX;
  for (; size >= 8; size -= 8, bytes += 8) {
    uint32_t low = read_u32(bytes) ^ crc;
    crc = crc_table[7][low & 255] ^ crc_table[6][low >> 8 & 255] ^ crc_table[5][low >> 16 & 255] ^
          crc_table[4][low >> 24] ^ crc_table[3][bytes[4]] ^ crc_table[2][bytes[5]] ^
          crc_table[1][bytes[6]] ^ crc_table[0][bytes[7]];
  }
  for (; size; size--) crc = crc >> 8 ^ crc_table[0][(crc ^ *bytes++) & 255];
  return ~crc;
}

bool gzip_detect(const char *bytes, size_t size) {
  return size >= 2 && memcmp(bytes, "\x1f\x8b", 2) == 0;
}

static bool fail_cut(size_t size, Error *error) {
  return FAIL(error, "the gzip data is cut short at byte %zu", size);
}

static size_t after_string(const uint8_t *bytes, size_t size, size_t at) {
  while (at < size && bytes[at]) at++;
  return at + 1;
}

static bool skip_header(const uint8_t *bytes, size_t size, size_t *offset, Error *error) {
  size_t at = *offset + HEADER_SIZE;
  if (at + 2 > size) return fail_cut(size, error);
  unsigned flags = bytes[*offset + 3];
  if (bytes[*offset + 2] != METHOD_DEFLATE || flags & RESERVED_FLAGS)
    return FAIL(error, "the gzip header at byte %zu is damaged", *offset);
  if (flags & HAS_EXTRA) at += 2 + (bytes[at] | (size_t)bytes[at + 1] << 8);
  if (flags & HAS_NAME) at = after_string(bytes, size, at);
  if (flags & HAS_COMMENT) at = after_string(bytes, size, at);
  if (flags & HAS_CHECKSUM) at += 2;
  *offset = at;
  return at <= size || fail_cut(size, error);
}

static bool unpack_member(const Text *packed, size_t *offset, size_t limit, Text *output,
                          Error *error) {
  const uint8_t *bytes = (const uint8_t *)packed->data;
  size_t start = output->size;
  if (!skip_header(bytes, packed->size, offset, error) ||
      !inflate_stream(bytes, packed->size, offset, limit, output, error))
    return false;
  if (*offset + TRAILER_SIZE > packed->size) return fail_cut(packed->size, error);
  size_t size = output->size - start;
  if (read_u32(bytes + *offset + 4) != (uint32_t)size ||
      read_u32(bytes + *offset) != checksum((const uint8_t *)output->data + start, size))
    return FAIL(error, "the gzip data is damaged: the checksum at byte %zu is wrong", *offset);
  *offset += TRAILER_SIZE;
  return true;
}

static bool unpack_members(const Text *packed, size_t limit, Text *output, Error *error) {
  for (size_t offset = 0; offset < packed->size;) {
    if (!gzip_detect(packed->data + offset, packed->size - offset))
      return FAIL(error, "the gzip data is cut short or damaged at byte %zu", offset);
    if (!unpack_member(packed, &offset, limit, output, error)) return false;
    while (offset < packed->size && !packed->data[offset]) offset++; /* padding to a block */
  }
  return true;
}

bool gzip_unpack(Text *content, size_t limit, Error *error) {
  if (!gzip_detect(content->data, content->size)) return true;
  Text output = {0};
  bool unpacked = unpack_members(content, limit, &output, error);
  text_free(unpacked ? content : &output);
  if (unpacked) *content = output;
  return unpacked;
}
