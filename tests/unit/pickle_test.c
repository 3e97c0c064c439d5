/* The expected values are what Python's pickle.loads gives for the same bytes. */
#include "../harness/test.h"
#include "formats/gzip.h"
#include "formats/input.h"
#include "formats/pickle/writer.h"
#include "formats/snapshot.h"

#define BYTES(literal) (&(Text){(char[]){literal}, sizeof(literal) - 1, 0})

static Error fault_of(const Text *content) {
  Pickle pickle = {0};
  Error error = {.message = "accepted"};
  pickle_read(&pickle, (PickleSource){content, NULL}, NULL, NULL, &error);
  pickle_free(&pickle);
  return error;
}

TEST(pickle_reads_numbers) {
  const Text *content = BYTES("\x80\x02(K\xffM\xff\xffJ\xfe\xff\xff\xff\x8a\x00\x8a\x02\x00\x80"
                              "\x8a\x09\0\0\0\0\0\0\0\xff\0G\x3f\xf8\0\0\0\0\0\0t.");
  const int64_t wanted[] = {255, 65535, -2, 0, -32768, (int64_t)(UINT64_C(0xff) << 56)};
  Pickle pickle = {0};
  Error error;
  if (CHECK(pickle_read(&pickle, (PickleSource){content, NULL}, NULL, NULL, &error))) {
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
      CHECK_EQUAL(pickle_item(&pickle, pickle.root, i)->integer, wanted[i]);
    CHECK(pickle_item(&pickle, pickle.root, COUNT_OF(wanted))->real == 1.5);
  }
  pickle_free(&pickle);
}

TEST(pickle_refuses_by_name_what_would_build_an_object) {
  static const char *const NAMES[] = {
      "cGLOBAL",    "\x93STACK_GLOBAL", "RREDUCE",       "bBUILD",   "iINST",     "oOBJ",
      "\x81NEWOBJ", "PPERSID",          "\x92NEWOBJ_EX", "\202EXT1", "QBINPERSID"};
  for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
    Error error = fault_of(&(Text){(char[]){'\x80', 4, NAMES[i][0], '.'}, 4, 0});
    CHECK_CONTAINS(error.message, NAMES[i] + 1);
    CHECK_CONTAINS(error.message, "would build or call");
  }
}

TEST(pickle_refuses_damage) {
  CHECK_CONTAINS(fault_of(BYTES("\x80\x06N.")).message, "protocol 6");
  CHECK_CONTAINS(fault_of(BYTES("\x80\x04]\x94h\0a.")).message, "contains itself");
  CHECK_CONTAINS(fault_of(BYTES("\x80\x04h\x07.")).message, "no value number 7");
  CHECK_CONTAINS(fault_of(BYTES("\x80\x04Nr\xff\xff\xff\x0f.")).message, "skips numbers");
  CHECK_CONTAINS(fault_of(BYTES("\x80\x04}(Nu.")).message, "no list or dict");
  CHECK_CONTAINS(fault_of(BYTES("\x80\x04NN.")).message, "one value");
  CHECK_CONTAINS(fault_of(BYTES("\x80\x04N.N")).message, "more follows");
  CHECK_CONTAINS(fault_of(BYTES("\x80\x04\x8e\xff\xff\xff\xff\xff\xff\xff\xff.")).message, "cut");
  CHECK_TEXT(fault_of(BYTES("\x80\x04N.\0\0")).message, "accepted");
}

/* Each level holds the one below twice, so the whole stands for 2^levels values. */
static Error fault_of_doubling(int levels) {
  Text content = {0};
  text_add(&content, "\x80\x04N");
  for (int i = 0; i < levels; i++) text_append(&content, (char[]){'\x94', 'h', (char)i, '\x86'}, 4);
  text_add(&content, ".");
  Error error = fault_of(&content);
  text_free(&content);
  return error;
}

TEST(pickle_limits_nesting_and_never_expands_references) {
  CHECK_TEXT(fault_of_doubling(PICKLE_DEEPEST).message, "accepted");
  CHECK_CONTAINS(fault_of_doubling(PICKLE_DEEPEST + 1).message, "deeper than the limit of 100");
}

TEST(snapshot_refuses_a_trace_that_references_multiply) {
  Text content = {0};
  FILE *stream = open_memstream(&content.data, &content.size);
  PickleWriter writer;
  pickle_begin(&writer, stream);
  pickle_open_dict(&writer);
  pickle_put_string(&writer, "segments");
  pickle_open_list(&writer);
  pickle_close_list(&writer);
  pickle_put_string(&writer, "device_traces");
  pickle_open_list(&writer);
  uint32_t trace = pickle_open_list(&writer);
  for (int i = 0; i < 100; i++) {
    pickle_open_dict(&writer);
    pickle_put_string(&writer, "action");
    pickle_put_string(&writer, "snapshot");
    pickle_close_dict(&writer);
  }
  pickle_close_list(&writer);
  for (int i = 0; i < 200; i++) pickle_put_again(&writer, trace);
  pickle_close_list(&writer);
  pickle_close_dict(&writer);
  pickle_end(&writer);
  fclose(stream);
  Error error = {.message = ""};
  CHECK(!snapshot_read((PickleSource){&content, NULL}, &error));
  CHECK_CONTAINS(error.message, "more items than a file of this size");
  free(content.data);
}

TEST(snapshot_cut_at_any_byte_says_so) {
  Text content = {0};
  Error error;
  if (!CHECK(input_read("tests/fixtures/snapshots/oom.pickle.gz", SIZE_MAX, &content, &error) &&
             gzip_unpack(&content, SIZE_MAX, &error)))
    return;
  for (Text cut = {content.data, 0, 0}; cut.size < content.size; cut.size++) {
    char wanted[64];
    snprintf(wanted, sizeof wanted, "byte %zu: the file is cut short here", cut.size);
    if (!CHECK(!snapshot_read((PickleSource){&cut, NULL}, &error)) ||
        !CHECK_TEXT(error.message, wanted))
      break;
  }
  text_free(&content);
}
