/* oomsim explain: what a log's out-of-memory messages mean. */
#include <stdio.h>
#include <unistd.h>

#include "base/progress.h"
#include "commands/command.h"
#include "commands/explain/report.h"

static const Flag OWN_FLAGS[] = {{"json", NULL, "print one JSON object, with every message"}, {0}};
static const Flag *const FLAGS[] = {OWN_FLAGS, NULL};

static void print_text(const Messages *messages, const char *path) {
  Text text = {0};
  explanation_add_text(&text, messages, path);
  text_print(&text);
}

static Status explain(Arguments *arguments, Error *error) {
  const char *path = arguments_take_operand(arguments);
  if (!arguments_expect_none(arguments, error)) return STATUS_BAD_INPUT;
  if (!path && isatty(STDIN_FILENO))
    fputs("Paste the message, then press Enter and Ctrl-D.\n", stderr);
  if (!path) path = "-";
  Messages messages = {0};
  progress_start();
  if (!messages_read(path, &messages, error)) return STATUS_BAD_INPUT;
  if (arguments_has(arguments, "json"))
    json_print(explanation_json(&messages));
  else
    print_text(&messages, path);
  messages_free(&messages);
  return STATUS_DONE;
}

const Command EXPLAIN_COMMAND = {
    .name = "explain",
    .operands = "[FILE]",
    .summary = "reads the out-of-memory messages in a log or from stdin, and names the cause",
    .examples = "  oomsim explain train.log\n"
                "  python train.py 2>&1 | oomsim explain\n",
    .flags = FLAGS,
    .run = explain,
};
