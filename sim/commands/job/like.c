#include "commands/job/like.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "allocator/sizes.h"
#include "base/size.h"
#include "commands/explain/report.h"
#include "formats/input.h"

const Flag LIKE_FLAGS[] = {
    {"like", "MESSAGE_FILE",
     "match the machine of a log's out-of-memory message (its GPU, the memory outside PyTorch, the "
     "PyTorch version and the memory fraction), and compare the result with that message"},
    {0},
};

static bool is_given(const Job *job, const char *option) {
  size_t size = strlen(option);
  for (size_t i = 0; i < job->options.count; i++) {
    const char *word = job->options.items[i];
    if (starts_with(word, option) && (!word[size] || word[size] == '=')) return true;
  }
  return false;
}

static void take(Like *like, Job *job, const char *option, const char *value) {
  if (!value || is_given(job, option)) return;
  ARRAY_PUSH(job->options, option);
  ARRAY_PUSH(job->options, value);
  text_printf(&like->taken, " %s %s", option, value);
}

/* The result's notes say which card that is. */
static void take_card(Like *like, Job *job) {
  take(like, job, "--capacity", like->capacity);
  if (is_given(job, "--gpu-by-capacity")) return;
  ARRAY_PUSH(job->options, "--gpu-by-capacity");
  ARRAY_PUSH(job->options, like->capacity);
}

static void take_options(Like *like, Job *job) {
  const int64_t *figures = like->message->figures;
  int64_t capacity = figures[FIGURE_CAPACITY], allowed = figures[FIGURE_ALLOWED];
  snprintf(like->capacity, sizeof like->capacity, "%" PRId64, capacity);
  int64_t outside = diagnose(like->message).outside;
  snprintf(like->outside, sizeof like->outside, "%" PRId64, outside);
  if (!is_given(job, "--gpu")) take_card(like, job);
  if (outside != UNSAID) take(like, job, "--outside", like->outside);
  /* A command to record brings its own PyTorch. */
  if (!job->arguments->command.count)
    take(like, job, "--torch", likely_release(like->message).choice);
  if (allowed <= 0 || allowed >= capacity) return;
  snprintf(like->fraction, sizeof like->fraction, "%.6f", (double)allowed / (double)capacity);
  take(like, job, "--memory-fraction", like->fraction);
}

bool like_apply(Like *like, Job *job, Error *error) {
  const char *path = arguments_value(job->arguments, "like");
  if (!path) return true;
  if (!messages_read(path, &like->messages, error)) return FAIL_WITHIN(error, "--like: ");
  like->message = first_whole_message(&like->messages);
  const Message *first = &like->messages.items[0];
  if (!like->message)
    return FAIL(error,
                "--like: %s: line %zu: the message doesn't give the capacity, the reserved and the "
                "free memory; give --gpu, or --capacity and --outside, instead",
                input_name(path), first->line);
  take_options(like, job);
  job->like = like;
  return true;
}

void like_free(Like *like) {
  messages_free(&like->messages);
  text_free(&like->taken);
}

enum { COMPARED = 4 };
static const struct {
  const char *name;
  Figure figure;
} ROWS[COMPARED] = {{"tried", FIGURE_TRIED},
                    {"allocated", FIGURE_ALLOCATED},
                    {"reserved", FIGURE_RESERVED},
                    {"free", FIGURE_FREE}};

/* At the failure, or at the peaks of a run that fits. */
static int64_t simulated(const Result *result, Figure figure) {
  const Failure *oom = result->oom;
  const AllocatorStats *stats = &result_worst_rank(result)->stats;
  switch (figure) {
  case FIGURE_TRIED: return oom ? oom->tried : UNSAID;
  case FIGURE_ALLOCATED: return oom ? oom->alive.allocated : stats->peak_allocated;
  case FIGURE_RESERVED: return oom ? oom->reserved : stats->peak_reserved;
  default:
    return oom ? oom->free
               : result->config.capacity - result->config.outside - stats->peak_reserved;
  }
}

/* One request is over twice the other. Up to 20 MiB a message gives only the size of a segment. */
static bool requests_are_far_apart(const Like *like, const Result *result) {
  int64_t reported = like->message->figures[FIGURE_TRIED];
  if (!result->oom || reported == UNSAID) return false;
  int64_t got = result->oom->tried;
  return GREATER(reported, got) > 2 * GREATER(LESSER(reported, got), LARGE_SEGMENT);
}

static SizeText size_or_dash(int64_t size) {
  return size == UNSAID ? (SizeText){"-"} : size_text(size);
}

static void add_row(Text *text, const char *name, int64_t reported, int64_t got) {
  text_printf(text, "  %-10s%12s%13s", name, size_or_dash(reported).text, size_or_dash(got).text);
  if (reported != UNSAID && got != UNSAID) {
    Text difference = {0};
    text_printf(&difference, "%s%s", got > reported ? "+" : "", size_text(got - reported).text);
    text_printf(text, "%14s", difference.data);
    text_free(&difference);
  }
  text_add(text, "\n");
}

void like_add_text(const Like *like, const Result *result, Text *text) {
  if (!like) return;
  text_printf(text, "\nCompared with the log's message on line %zu, %s:\n", like->message->line,
              result->oom ? "at the failure" : "at the peaks, as the simulated job fits");
  text_printf(text, "%24s%13s%14s\n", "reported", "simulated", "difference");
  for (int i = 0; i < COMPARED; i++)
    add_row(text, ROWS[i].name, like->message->figures[ROWS[i].figure],
            simulated(result, ROWS[i].figure));
  if (requests_are_far_apart(like, result))
    text_add(text, "The two failed allocations differ widely, so this isn't the OOM in your log. "
                   "Check the model,\nthe batch size, the lengths and the precision.\n");
  if (diagnose(like->message).overcommitted)
    text_add(text, "The message's figures don't add up to its GPU's capacity, as when Windows "
                   "moves memory to RAM.\nThat isn't simulated, and the message doesn't show how "
                   "much is outside PyTorch's allocator.\n");
  if (like->taken.size) text_printf(text, "Options taken from the message:%s\n", like->taken.data);
  if (strstr(text_string(&like->taken), "--torch"))
    text_printf(text, "The version is a guess: the message is worded like those of PyTorch %s.\n",
                likely_release(like->message).range);
}

void like_add_json(const Like *like, const Result *result, cJSON *json) {
  if (!like) return;
  cJSON *both = cJSON_AddObjectToObject(json, "like");
  cJSON_AddItemToObject(both, "reported", message_json(like->message));
  cJSON_AddBoolToObject(both, "far_apart", requests_are_far_apart(like, result));
  cJSON *figures = cJSON_AddObjectToObject(both, "simulated");
  for (int i = 0; i < COMPARED; i++)
    json_add_figure(figures, ROWS[i].name, simulated(result, ROWS[i].figure));
}
