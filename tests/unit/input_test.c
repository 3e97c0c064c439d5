#include "../harness/test.h"
#include "base/memory.h"
#include "formats/input.h"

#include <string.h>

/* Written by zlib, one for each kind of block. DYNAMIC holds i * i % 97 for i below 200. */
static const uint8_t DYNAMIC[] = {
    31,  139, 8,   0,   0,   0,   0,   0,   2,   3,   237, 144, 201, 141, 5,   33,  12,  5,   239,
    21,  77,  219, 6,   3,   249, 39,  54,  5,   9,   252, 4,   70,  66,  136, 229, 173, 254, 8,
    6,   135, 104, 114, 82,  205, 56,  244, 96,  7,   69,  14,  198, 98,  37,  73,  5,   157, 28,
    17,  197, 250, 136, 100, 22,  71,  180, 92,  5,   60,  15,  230, 199, 166, 39,  185, 216, 155,
    57,  200, 100, 171, 166, 212, 36,  130, 221, 180, 140, 77,  37,  33,  146, 83,  236, 201, 58,
    44,  247, 122, 235, 93,  125, 244, 171, 47,  72,  168, 4,   105, 146, 227, 9,   41,  167, 168,
    210, 26,  104, 163, 153, 150, 251, 154, 27,  225, 6,   137, 23,  170, 111, 64,  99,  26,  214,
    200, 6,   239, 87,  34,  111, 29,  75,  89,  173, 110, 73,  171, 90,  184, 94,  121, 71,  112,
    156, 69,  240, 253, 207, 228, 199, 76,  254, 0,   53,  140, 192, 235, 54,  2,   0,   0};
static const uint8_t FIXED[] = {31, 139, 8,  0,  0, 0,  0,   0,  2,  3,  75, 76, 74,
                                78, 132, 33, 46, 0, 12, 156, 57, 19, 13, 0,  0,  0};
static const uint8_t STORED[] = {31,  139, 8,   0,   0,   0,  0,   0,   4,  3,   1, 5, 0, 250,
                                 255, 107, 101, 112, 116, 10, 204, 139, 79, 219, 5, 0, 0, 0};

enum { LIMIT = 1 << 20 };

/* The decoded text, or the error. */
static const char *decoded(const void *bytes, size_t size, size_t limit) {
  static Error result;
  Text content = {0};
  text_append(&content, bytes, size);
  if (input_decode(&content, limit, &result)) error_format(&result, "%s", content.data);
  text_free(&content);
  return result.message;
}

#define DECODED(literal) decoded(literal, sizeof(literal) - 1, LIMIT)

static Text squares(void) {
  Text text = {0};
  for (int i = 0; i < 200; i++) text_printf(&text, "%d\n", i * i % 97);
  return text;
}

TEST(gzip_blocks_of_each_kind_unpack) {
  Text wanted = squares();
  CHECK_TEXT(decoded(DYNAMIC, sizeof DYNAMIC, LIMIT), wanted.data);
  CHECK_TEXT(decoded(FIXED, sizeof FIXED, LIMIT), "abcabcabcabc\n");
  CHECK_TEXT(decoded(STORED, sizeof STORED, LIMIT), "kept\n");
  text_free(&wanted);
}

TEST(gzip_members_join_and_names_and_padding_are_skipped) {
  Text file = {0};
  text_append(&file, (const char *)STORED, 10);
  file.data[3] = 4 | 8;
  text_append(&file, "\2\0xyname", 9);
  text_append(&file, (const char *)STORED + 10, sizeof STORED - 10);
  text_append(&file, (const char *)FIXED, sizeof FIXED);
  text_append(&file, "\0\0", 2);
  CHECK_TEXT(decoded(file.data, file.size, LIMIT), "kept\nabcabcabcabc\n");
  text_add(&file, "more");
  CHECK_CONTAINS(decoded(file.data, file.size, LIMIT), "damaged at byte");
  text_free(&file);
}

TEST(gzip_cut_at_any_byte_says_so) {
  for (size_t size = 2; size < sizeof DYNAMIC; size++)
    CHECK_CONTAINS(decoded(DYNAMIC, size, LIMIT), "cut short");
  for (size_t size = 2; size < sizeof FIXED; size++)
    CHECK_CONTAINS(decoded(FIXED, size, LIMIT), "cut short");
  for (size_t size = 2; size < sizeof STORED; size++)
    CHECK_CONTAINS(decoded(STORED, size, LIMIT), "cut short");
}

TEST(gzip_with_a_flipped_bit_is_never_misread) {
  Text wanted = squares();
  for (size_t bit = 16; bit < 8 * sizeof DYNAMIC; bit++) {
    uint8_t copy[sizeof DYNAMIC];
    memcpy(copy, DYNAMIC, sizeof copy);
    copy[bit / 8] ^= (uint8_t)(1 << bit % 8);
    const char *got = decoded(copy, sizeof copy, LIMIT);
    if (!starts_with(got, "the gzip ")) CHECK_TEXT(got, wanted.data);
  }
  text_free(&wanted);
}

TEST(gzip_stops_at_the_limit) {
  CHECK_TEXT(decoded(FIXED, sizeof FIXED, 13), "abcabcabcabc\n");
  CHECK_CONTAINS(decoded(FIXED, sizeof FIXED, 12), "more than the limit");
}

TEST(utf16_becomes_utf8) {
  CHECK_TEXT(DECODED("\xff\xfex\0\xe9\0\xac\x20\x3d\xd8\0\xde"), "x\u00e9\u20ac\U0001f600");
  CHECK_TEXT(DECODED("\xfe\xff\0x\xd8\x3d\xde\0\xdc\0"), "x\U0001f600\ufffd");
  CHECK_TEXT(DECODED("x\0\r\0\n\0"), "x\r\n");
  CHECK_TEXT(DECODED("\0x\0y"), "xy");
  CHECK_CONTAINS(DECODED("\xff\xfex\0y"), "cut short");
  CHECK_CONTAINS(DECODED("\xff\xfex\0\x3d\xd8"), "cut short");
}

TEST(only_files_of_lone_returns_change_their_line_ends) {
  CHECK_TEXT(DECODED("\xef\xbb\xbfx\ry\r"), "x\ny\n");
  CHECK_TEXT(DECODED("x\ry\n"), "x\ny\n");
  CHECK_TEXT(DECODED("x\r\ny\r\n"), "x\r\ny\r\n");
  CHECK_TEXT(DECODED("10%\r20%\ndone\n"), "10%\r20%\ndone\n");
  CHECK_TEXT(DECODED(""), "");
}

TEST(other_binary_formats_are_named) {
  CHECK_CONTAINS(DECODED("\x93NUMPY\1\0"), "numpy.savetxt");
  CHECK_CONTAINS(DECODED("\xff\xfe\0\0x\0\0\0"), "UTF-32");
}
