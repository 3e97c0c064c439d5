/* Explanations for a terminal: the first message of each cause in full, then a row for each. */
#include <inttypes.h>
#include <string.h>

#include "base/size.h"
#include "commands/explain/report.h"

enum { WIDTH = 100, BAR_WIDTH = 40, MOST_ROWS = 16 };

typedef void Sentences(Text *text, const Message *message, const Diagnosis *diagnosis);

static void add_wrapped(Text *text, Sentences *write, const Message *message,
                        const Diagnosis *diagnosis) {
  Text whole = {0};
  write(&whole, message, diagnosis);
  for (const char *rest = text_string(&whole); *rest;) {
    size_t size = strcspn(rest, "\n");
    if (size > WIDTH)
      for (size = WIDTH; rest[size] != ' ';) size--;
    text_printf(text, "%.*s\n", (int)size, rest);
    rest += size + 1;
  }
  text_free(&whole);
}

static void add_facts(Text *text, const Message *message) {
  const char *release = likely_release(message).range;
  if (message_gives(message, FIGURE_TRIED))
    text_printf(text, "  tried to allocate  %s\n", size_text(message->figures[FIGURE_TRIED]).text);
  text_printf(text, "  found in the log   line %zu", message->line);
  if (message->rank != UNSAID) text_printf(text, ", rank %" PRId64, message->rank);
  if (message_gives(message, FIGURE_GPU))
    text_printf(text, ", GPU %" PRId64, message->figures[FIGURE_GPU]);
  text_add(text, "\n");
  if (message->origin.phase) text_printf(text, "  phase              %s\n", message->origin.phase);
  if (*message->origin.place) {
    text_add(text, "  raised at          ");
    text_add_printable(text, message->origin.place);
    text_add(text, "\n");
  }
  if (release) text_printf(text, "  PyTorch version    %s, judging by the wording\n", release);
}

/* With no `whole`, the row has no bar. */
static void add_part(Text *text, const char *name, int64_t size, int64_t whole) {
  if (size == UNSAID) return;
  text_printf(text, "  %-29s%11s", name, size_text(size).text);
  if (whole > 0 && size <= whole) {
    double share = (double)size / (double)whole;
    int marks = (int)(share * BAR_WIDTH + 0.5);
    text_printf(text, " %4.0f%%%s", share * 100, marks ? "  " : "");
    while (marks-- > 0) text_add(text, "#");
  }
  text_add(text, "\n");
}

static void add_account(Text *text, const Message *message, const Diagnosis *diagnosis) {
  const Account *account = &diagnosis->account;
  int64_t capacity = message->figures[FIGURE_CAPACITY],
          whole = diagnosis->overcommitted ? 0 : capacity;
  if (capacity == UNSAID && account->tensors == UNSAID) return;
  text_add(text, "\n");
  add_part(text, "allocated by PyTorch", account->tensors, whole);
  add_part(text, "reserved but unallocated", account->stranded, whole);
  add_part(text, "CUDA context and libraries", account->context, whole);
  add_part(text, "other processes", account->other_processes, whole);
  add_part(text,
           account->context == UNSAID ? "CUDA context, other processes"
                                      : "driver and unaccounted for",
           account->unaccounted, whole);
  add_part(text, "free", account->free, whole);
  add_part(text, "total capacity", capacity, 0);
  add_part(text, "allowed for this process", message->figures[FIGURE_ALLOWED], 0);
}

static void add_explanation(Text *text, const Message *message, const Diagnosis *diagnosis) {
  add_wrapped(text, explanation_add_verdict, message, diagnosis);
  text_add(text, "\n");
  add_facts(text, message);
  add_account(text, message, diagnosis);
  text_add(text, "\n");
  add_wrapped(text, explanation_add_notes, message, diagnosis);
  add_wrapped(text, explanation_add_advice, message, diagnosis);
}

static void add_number(Text *text, int width, int64_t number) {
  if (number == UNSAID)
    text_printf(text, "%*s", width, "-");
  else
    text_printf(text, "%*" PRId64, width, number);
}

static void add_row(Text *text, const Message *message) {
  static const Figure COLUMNS[] = {FIGURE_TRIED, FIGURE_ALLOCATED, FIGURE_STRANDED, FIGURE_FREE};
  add_number(text, 8, (int64_t)message->line);
  add_number(text, 6, message->rank);
  add_number(text, 5, message->figures[FIGURE_GPU]);
  for (size_t i = 0; i < COUNT_OF(COLUMNS); i++)
    text_printf(text, " %12s",
                message_gives(message, COLUMNS[i]) ? size_text(message->figures[COLUMNS[i]]).text
                                                   : "-");
  text_printf(text, "  %s\n", blame_key(diagnose(message).cause));
}

static void add_table(Text *text, const Messages *messages) {
  text_printf(text, "\nThe log has %zu messages:\n%8s%6s%5s%13s%13s%13s%13s  cause\n",
              messages->count, "line", "rank", "GPU", "tried", "allocated", "unallocated", "free");
  for (size_t i = 0; i < LESSER(messages->count, (size_t)MOST_ROWS); i++)
    add_row(text, &messages->items[i]);
  if (messages->count > MOST_ROWS)
    text_printf(text, "and %zu more, which --json lists.\n", messages->count - MOST_ROWS);
}

static void add_next_command(Text *text, const Message *message, const char *path) {
  Blame cause = diagnose(message).cause;
  if (cause != BLAME_TOO_BIG && cause != BLAME_FRAGMENTATION) return;
  Text word = {0};
  text_add_shell_word(&word, strcmp(path, "-") == 0 ? "FILE" : path);
  text_add(text, "\nTo simulate your job on this GPU, from its config or from its script:\n"
                 "  oomsim run CONFIG --like ");
  text_add_printable(text, word.data);
  text_add(text, "\n  oomsim record --like ");
  text_add_printable(text, word.data);
  text_add(text, " -- python SCRIPT\n");
  text_free(&word);
}

void explanation_add_text(Text *text, const Messages *messages, const char *path) {
  const Message *whole = first_whole_message(messages);
  unsigned explained = 0;
  for (size_t i = 0; i < messages->count; i++) {
    Diagnosis diagnosis = diagnose(&messages->items[i]);
    bool is_fragment = diagnosis.cause == BLAME_UNKNOWN && !diagnosis.had_room;
    if (explained >> diagnosis.cause & 1 || (whole && is_fragment && whole != &messages->items[i]))
      continue;
    if (explained && diagnosis.cause == BLAME_WARNING) continue;
    if (explained) text_add(text, "\n");
    explained |= 1u << diagnosis.cause;
    add_explanation(text, &messages->items[i], &diagnosis);
  }
  if (messages->count > 1) add_table(text, messages);
  if (whole) add_next_command(text, whole, path);
}
