/* oomsim check */
#include <stdio.h>

#include "base/output.h"
#include "commands/check/report.h"
#include "commands/command.h"
#include "commands/job/job.h"

static const Flag CHECK_FLAGS[] = {
    {"junit", "FILE", "write the results as JUnit XML, for a CI server"},
    {"facts", NULL, "also print the facts that each scenario gives about its job"},
    {0},
};

static bool find_files(Suite *suite, Arguments *arguments, Error *error) {
  if (!arguments->rest.count) suite_add_built_ins(suite);
  for (const char *path; (path = arguments_take_operand(arguments));)
    if (!suite_add(suite, path, error)) return false;
  return arguments_expect_none(arguments, error);
}

static bool write_junit(const Suite *suite, const char *path, Error *error) {
  Text text = {0};
  suite_add_junit(&text, suite);
  bool written = output_write_text(path, &text, error);
  text_free(&text);
  return written;
}

static void print_suite(const Suite *suite, const Arguments *arguments) {
  if (arguments_has(arguments, "json")) {
    json_print(suite_to_json(suite));
    return;
  }
  Text text = {0};
  suite_add_text(&text, suite, arguments_has(arguments, "facts"));
  text_print(&text);
}

static void describe_faults(const Suite *suite, Error *error) {
  Text faults = {0};
  for (size_t i = 0; i < suite->count; i++) {
    const char *fault = suite_file_fault(&suite->items[i]);
    if (fault) text_printf(&faults, "%s%s", faults.size ? "\n" : "", fault);
  }
  error_format(error, "%s", text_string(&faults));
  text_free(&faults);
}

/* A broken file doesn't hide what the others found. */
static Status report(const Suite *suite, const Arguments *arguments, Error *error) {
  Tally tally = suite_tally(suite->items, suite->count);
  const char *junit = arguments_value(arguments, "junit");
  if (!tally.checked && !tally.broken) {
    error_format(error, "found no scenario that states `expectations`");
    return STATUS_BAD_INPUT;
  }
  if (junit && !write_junit(suite, junit, error)) return STATUS_BAD_INPUT;
  if (tally.checked) print_suite(suite, arguments);
  if (!tally.broken && !tally.all[VERDICT_STOPPED])
    return tally.all[VERDICT_FAILED] ? STATUS_FAILED : STATUS_DONE;
  fflush(stdout);
  describe_faults(suite, error);
  return STATUS_BAD_INPUT;
}

static Status check(Arguments *arguments, Error *error) {
  Suite suite = {0};
  RunSettings settings;
  Status status = STATUS_BAD_INPUT;
  if (job_read_settings(arguments, &settings, error) && find_files(&suite, arguments, error)) {
    suite_run(&suite, &settings);
    status = report(&suite, arguments, error);
  }
  suite_free(&suite);
  return status;
}

const Command CHECK_COMMAND = {
    .name = "check",
    .operands = "[PATH...]",
    .summary = "tests scenarios against their expectations, such as a memory budget in CI",
    .examples = "  oomsim check\n"
                "  oomsim check reports --facts\n"
                "  oomsim check memory-budgets/ --junit results.xml\n",
    .flags = (const Flag *const[]){CHECK_FLAGS, JOB_FLAGS, NULL},
    .run = check,
};
