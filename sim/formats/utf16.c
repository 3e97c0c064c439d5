#include "formats/utf16.h"

#include "base/memory.h"

enum { MARK = 0xfeff, REPLACEMENT = 0xfffd, HIGH_HALF = 0xd800, LOW_HALF = 0xdc00, SAMPLE = 512 };

static uint32_t unit_at(const Text *content, size_t index, bool big_endian) {
  const uint8_t *pair = (const uint8_t *)content->data + 2 * index;
  return (uint32_t)pair[!big_endian] << 8 | pair[big_endian];
}

static bool is_utf16(const Text *content, bool big_endian) {
  size_t units = LESSER(content->size / 2, SAMPLE), plain = 0;
  if (units && unit_at(content, 0, big_endian) == MARK) return true;
  for (size_t i = 0; i < units; i++) {
    uint32_t unit = unit_at(content, i, big_endian);
    plain += (unit >= ' ' && unit <= '~') || (unit >= '\t' && unit <= '\r');
  }
  return 2 * plain > units;
}

static void add_character(Text *text, uint32_t point) {
  static const uint32_t LEAD[] = {0, 0xc0, 0xe0, 0xf0};
  size_t more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  char bytes[4];
  for (size_t i = more; i > 0; i--, point >>= 6) bytes[i] = (char)(0x80 | (point & 0x3f));
  bytes[0] = (char)(LEAD[more] | point);
  text_append(text, bytes, more + 1);
}

static bool is_half(uint32_t unit, uint32_t half) { return (unit & 0xfc00) == half; }

bool utf16_decode(Text *content, Error *error) {
  bool big_endian = !is_utf16(content, false);
  if (big_endian && !is_utf16(content, true)) return true;
  size_t units = content->size / 2;
  if (content->size % 2 || is_half(unit_at(content, units - 1, big_endian), HIGH_HALF))
    return FAIL(error, "the UTF-16 text is cut short in a character, at byte %zu", content->size);
  Text decoded = {0};
  for (size_t i = 0; i < units; i++) {
    uint32_t point = unit_at(content, i, big_endian);
    if (is_half(point, HIGH_HALF) && is_half(unit_at(content, i + 1, big_endian), LOW_HALF))
      point = 0x10000 + ((point - HIGH_HALF) << 10) + unit_at(content, ++i, big_endian) - LOW_HALF;
    else if (is_half(point, HIGH_HALF) || is_half(point, LOW_HALF))
      point = REPLACEMENT;
    add_character(&decoded, point);
  }
  text_free(content);
  *content = decoded;
  return true;
}
