/* The long loops within one step report how far they are. */
#include "../harness/test.h"
#include "script/source.h"

#include <inttypes.h>

static void add_report(void *reports, const char *unit, int64_t done, int64_t total) {
  text_printf(reports, "%s %" PRId64 " of %" PRId64 "\n", unit, done, total);
}

static void check_reports(const char *const *words, size_t count, const char *wanted) {
  Error error;
  Text reports = {0};
  RunSettings settings = {
      .engine = {.threads = 1, .progress = add_report, .progress_context = &reports}};
  Source *source = source_open("train", &error);
  Result *result = source_run(source, words, count, &settings, &error);
  CHECK_CONTAINS(result ? text_string(&reports) : error.message, wanted);
  result_delete(result);
  source_close(source);
  text_free(&reports);
}

#define TINY "--config={\"n_layer\":1,\"n_embd\":64,\"n_head\":2}", "--steps=1"

TEST(evaluation_reports_its_batches_and_not_the_step) {
  const char *const words[] = {TINY, "--seq=8", "--eval-steps=5"};
  check_reports(words, COUNT_OF(words), "evaluation batch 3 of 5\n");
}

TEST(generation_reports_its_tokens) {
  const char *const words[] = {TINY, "--seq=8", "--eval-steps=1", "--generate=9"};
  check_reports(words, COUNT_OF(words), "generated token 5 of 9\n");
}

TEST(a_first_step_on_many_ranks_reports_the_ranks) {
  const char *const words[] = {TINY, "--lengths=uniform:8,500", "--world=16"};
  check_reports(words, COUNT_OF(words), "first step, rank");
}
