/* Gathers key phrases into messages. They may come in any order; a message ends where another
 * starts, where one of its figures comes a second time, or after too much other text. */
#include "formats/oom_log/message.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/progress.h"
#include "base/size.h"
#include "formats/input.h"
#include "formats/oom_log/log.h"
#include "formats/oom_log/phrases.h"
#include "formats/oom_log/platform.h"
#include "formats/oom_log/traceback.h"

#define LARGEST_LOG ((size_t)GIB)
#define LARGEST_REQUEST 0x1p60
enum { MOST_MESSAGES = 100000, MOST_PROCESSES = 1024 };
/* The words that may stand between two phrases of a message, and before a COMMON one. */
enum { MOST_WORDS_BETWEEN = 60, MOST_WORDS_BESIDE = 2 };

typedef struct {
  const Writer *writer;
  Messages *found;
  Message draft;
  const char *start, *end;  /* of the draft; `start` is NULL when there is none */
  const char *previous_end; /* of the last message that was kept */
  unsigned said;            /* a bit for each Figure, even one too large to keep */
  bool distinctive;
  size_t words_since; /* since the draft's last phrase */
} Gatherer;

bool message_has_figures(const Message *message) {
  for (int figure = 0; figure < FIGURES; figure++)
    if (message_gives(message, (Figure)figure)) return true;
  return message->clues & CLUE_BEYOND_MEASURE;
}

static void derive_figures(int64_t *figures) {
  int64_t allocated = figures[FIGURE_ALLOCATED];
  if (allocated == UNSAID) return;
  if (figures[FIGURE_RESERVED] == UNSAID && figures[FIGURE_STRANDED] != UNSAID)
    figures[FIGURE_RESERVED] = allocated + figures[FIGURE_STRANDED];
  if (figures[FIGURE_STRANDED] == UNSAID && figures[FIGURE_RESERVED] >= allocated)
    figures[FIGURE_STRANDED] = figures[FIGURE_RESERVED] - allocated;
}

static void keep_draft(Gatherer *gatherer) {
  Message *message = &gatherer->draft;
  LogLine line = writer_line(gatherer->writer, gatherer->start);
  message->line = line.number;
  message->order = (size_t)line.order * (MOST_MESSAGES + 1) + gatherer->found->count;
  message->rank = line.names_writer ? gatherer->writer->rank : UNSAID;
  message->origin = traceback_read(gatherer->previous_end, gatherer->start);
  derive_figures(message->figures);
  ARRAY_PUSH(*gatherer->found, *message);
  gatherer->previous_end = gatherer->end;
}

static void end_draft(Gatherer *gatherer) {
  if (gatherer->start && gatherer->distinctive)
    keep_draft(gatherer);
  else
    free(gatherer->draft.processes.items);
  *gatherer = (Gatherer){
      .writer = gatherer->writer, .found = gatherer->found, .previous_end = gatherer->previous_end};
  for (int figure = 0; figure < FIGURES; figure++) gatherer->draft.figures[figure] = UNSAID;
}

static bool continues_draft(const Gatherer *gatherer, const Phrase *phrase) {
  if (!gatherer->start || phrase->raiser != gatherer->draft.raiser) return false;
  bool near =
      gatherer->words_since <= (gatherer->distinctive ? MOST_WORDS_BETWEEN : MOST_WORDS_BESIDE);
  if (phrase->raiser != RAISED_BY_ALLOCATOR) return gatherer->words_since <= 2 * MOST_WORDS_BESIDE;
  if (phrase->says == SAYS_START || (phrase->says < FIGURES && gatherer->said >> phrase->says & 1))
    return false;
  if (gatherer->draft.clues & CLUE_WARNING && phrase->weight != OF_WARNING) return false;
  return phrase->weight <= COMMON ? gatherer->words_since <= MOST_WORDS_BESIDE : near;
}

/* PyTorch prints 2^64 bytes for a figure that it doesn't have. */
static int64_t whole_bytes(double size, double most) {
  return size <= most ? llround(size) : UNSAID;
}

static void add_figure(Message *message, const Phrase *phrase, const Match *match) {
  int64_t *figure = &message->figures[phrase->says];
  if (phrase->says == FIGURE_GPU) {
    *figure = match->number;
  } else if (phrase->says == FIGURE_TRIED) {
    *figure =
        phrase->clues & CLUE_BEYOND_MEASURE ? UNSAID : whole_bytes(match->size, LARGEST_REQUEST);
    if (*figure == UNSAID) message->clues |= CLUE_BEYOND_MEASURE;
  } else {
    *figure = whole_bytes(match->size, LARGEST_SIZE);
  }
}

static void add_to_draft(Gatherer *gatherer, const Phrase *phrase, const Match *match) {
  Message *message = &gatherer->draft;
  if (phrase->says < FIGURES) {
    add_figure(message, phrase, match);
    gatherer->said |= 1u << phrase->says;
  }
  if (phrase->says == SAYS_PROCESS && message->processes.count < MOST_PROCESSES)
    ARRAY_PUSH(message->processes,
               (Process){match->number, whole_bytes(match->size, LARGEST_SIZE)});
  if (phrase->backend) message->backend = phrase->backend;
  message->raiser = phrase->raiser;
  message->clues |= phrase->clues;
  gatherer->distinctive |= phrase->weight == DISTINCTIVE;
  gatherer->end = match->end;
  gatherer->words_since = 0;
}

/* False when the phrase is only ordinary words inside a message. */
static bool take_phrase(Gatherer *gatherer, const char *at, const Phrase *phrase,
                        const Match *match) {
  bool in_warning = gatherer->draft.clues & CLUE_WARNING;
  if (phrase->weight == OF_WARNING && !(in_warning && continues_draft(gatherer, phrase)))
    return false;
  if (!continues_draft(gatherer, phrase)) {
    if (phrase->weight == COMMON && gatherer->distinctive &&
        gatherer->words_since <= MOST_WORDS_BETWEEN)
      return false;
    end_draft(gatherer);
    gatherer->start = at;
  }
  add_to_draft(gatherer, phrase, match);
  return true;
}

/* Writers that share a line leave no space: "RuntimeErrorCUDA out of memory". */
static bool starts_word(const char *text, const char *at) {
  unsigned char here = (unsigned char)*at, before = at > text ? (unsigned char)at[-1] : ' ';
  if (isdigit(here))
    return !isalnum(before) && !(before == '.' && at - text > 1 && isdigit((unsigned char)at[-2]));
  return isalpha(here) && (!isalpha(before) || (islower(before) && isupper(here)));
}

/* In bytes of the writers' texts. */
typedef struct {
  int64_t done, total;
} Searched;

static void gather(const Writer *writer, const PhraseIndex *phrases, Searched searched,
                   Messages *found) {
  const char *text = text_string(&writer->text);
  Gatherer gatherer = {.writer = writer, .found = found, .previous_end = text};
  end_draft(&gatherer);
  for (const char *at = text; *at && found->count <= MOST_MESSAGES; at++) {
    if ((at - text) % MIB == 0)
      progress_show("searching the log, MiB", (searched.done + (at - text)) / MIB,
                    searched.total / MIB);
    if (!(at == gatherer.end ? isalnum((unsigned char)*at) : starts_word(text, at))) continue;
    Match match = {0};
    const Phrase *phrase =
        phrase_at(phrases, at, gatherer.start && gatherer.words_since <= MOST_WORDS_BESIDE, &match);
    if (phrase && take_phrase(&gatherer, at, phrase, &match))
      at = match.end - 1;
    else
      gatherer.words_since++;
  }
  end_draft(&gatherer);
}

static int usefulness(const Message *message) {
  return message->clues & CLUE_WARNING ? -1 : message_has_figures(message);
}

static int by_use_then_order(const void *a, const void *b) {
  const Message *first = a, *second = b;
  int by_use = COMPARE(usefulness(second), usefulness(first));
  return by_use ? by_use : COMPARE(first->order, second->order);
}

/* If the log has an error with figures, then "CUDA out of memory" without any is only a title, a
 * comment or a line of source code, and is dropped. */
static void drop_mentions(Messages *messages) {
  if (usefulness(&messages->items[0]) < 1) return;
  size_t kept = 0;
  for (size_t i = 0; i < messages->count; i++) {
    Message *message = &messages->items[i];
    if (message->raiser != RAISED_BY_ALLOCATOR || message_has_figures(message))
      messages->items[kept++] = *message;
    else
      free(message->processes.items);
  }
  messages->count = kept;
}

/* A notebook's file has each error twice, and the traceback only before the second. */
static void share_tracebacks(Messages *messages) {
  for (size_t i = 1; i < messages->count; i++) {
    Message *first = &messages->items[i - 1], *second = &messages->items[i];
    if (!first->origin.phase && !first->origin.place[0] && first->rank == second->rank &&
        message_gives(first, FIGURE_ALLOCATED) &&
        memcmp(first->figures, second->figures, sizeof first->figures) == 0)
      first->origin = second->origin;
  }
}

bool messages_parse(const Text *content, Messages *messages, Error *error) {
  Log log = log_sort(content);
  PhraseIndex phrases = {0};
  phrases_index(&phrases);
  Searched searched = {0};
  for (size_t i = 0; i < log.count; i++) searched.total += (int64_t)log.items[i].text.size;
  for (size_t i = 0; i < log.count; i++) {
    gather(&log.items[i], &phrases, searched, messages);
    searched.done += (int64_t)log.items[i].text.size;
  }
  progress_clear();
  phrases_free(&phrases);
  log_free(&log);
  if (!messages->count) return FAIL(error, "it holds no out-of-memory message");
  if (messages->count > MOST_MESSAGES) {
    messages_free(messages);
    return FAIL(error, "it has more than the limit of %d messages; give a part of it",
                MOST_MESSAGES);
  }
  ARRAY_SORT(*messages, by_use_then_order);
  drop_mentions(messages);
  share_tracebacks(messages);
  bool on_windows = platform_is_windows(content);
  for (size_t i = 0; i < messages->count; i++) messages->items[i].on_windows = on_windows;
  return true;
}

bool messages_read(const char *path, Messages *messages, Error *error) {
  Text content = {0};
  if (!input_read_text(path, LARGEST_LOG, &content, error)) return false;
  bool parsed = messages_parse(&content, messages, error);
  text_free(&content);
  return parsed || FAIL_WITHIN(error, "%s: ", input_name(path));
}

void messages_free(Messages *messages) {
  for (size_t i = 0; i < messages->count; i++) free(messages->items[i].processes.items);
  free(messages->items);
  *messages = (Messages){0};
}
