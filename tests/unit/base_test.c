#include "../harness/test.h"
#include "base/json.h"
#include "base/map.h"
#include "base/size.h"

#include <string.h>

static int64_t parsed_size(const char *text) {
  Error error;
  int64_t bytes;
  return size_parse(text, &bytes, &error) ? bytes : -1;
}

TEST(sizes_take_units) {
  CHECK_EQUAL(parsed_size("1048576"), MIB);
  CHECK_EQUAL(parsed_size("2500MiB"), 2500 * MIB);
  CHECK_EQUAL(parsed_size("1.5 gib"), 1536 * MIB);
  CHECK_EQUAL(parsed_size("16GB"), 16000000000);
}

TEST(bad_sizes_are_refused) {
  const char *bad[] = {"", "-1", "1.5", "1e9", "0x10", "nan", "1.2.3MiB", "5 apples", "9999999TiB"};
  for (size_t i = 0; i < COUNT_OF(bad); i++) CHECK_EQUAL(parsed_size(bad[i]), -1);
}

TEST(a_map_agrees_with_an_array) {
  uint32_t expected[200] = {0}, value;
  uint64_t seed = 1;
  Map map = {0};
  for (uint32_t round = 1; round < 20000; round++) {
    uint64_t key = test_random(&seed, COUNT_OF(expected));
    if (!CHECK_EQUAL(map_get(&map, key, &value) ? value : 0, expected[key])) break;
    expected[key] = test_random(&seed, 2) ? round : 0;
    if (expected[key])
      map_put(&map, key, round);
    else
      map_remove(&map, key);
  }
  map_free(&map);
}

TEST(misspelt_words_find_their_neighbour) {
  const char *words[] = {"batch", "seq", "steps", "precision"};
  CHECK_TEXT(nearest_word("bacth", words, 4), "batch");
  CHECK_TEXT(nearest_word("batch-size", words, 4), "batch");
  CHECK(!nearest_word("colour", words, 4));
}

TEST(json_errors_name_the_line) {
  Error error;
  const char *text = "{\n  \"a\": 1,\n  \"b\": oops\n}";
  CHECK(!json_parse(text, strlen(text), 1, &error));
  CHECK_CONTAINS(error.message, "line 3, column 8");
  CHECK(!json_parse("{} {}", 5, 1, &error));
}

TEST(json_output_is_exact_and_always_utf8) {
  cJSON *object = cJSON_CreateObject();
  json_add_integer(object, "size", LARGEST_SIZE);
  cJSON_AddStringToObject(object, "name", "\"\xc3\xa9\xff\n");
  Text text = {0};
  json_write(&text, object, false);
  CHECK_TEXT(text.data, "{\"size\":1125899906842624,\"name\":\"\\\"\xc3\xa9\\ufffd\\u000a\"}");
  text_free(&text);
  cJSON_Delete(object);
}

TEST(printable_text_has_no_control_characters) {
  Text text = {0};
  text_add_printable(&text, "a\033[2J\n\177\302\2332J \302\251");
  CHECK_TEXT(text.data, "a?[2J???2J \302\251");
  text_free(&text);
  text_add_printable_but(&text, "a\n\t\302\233", "\n");
  CHECK_TEXT(text.data, "a\n??");
  text_free(&text);
}
