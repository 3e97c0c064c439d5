#include "commands/outputs/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/output.h"
#include "commands/outputs/breakdown.h"
#include "commands/outputs/outputs.h"
#include "commands/outputs/pictures.h"
#include "render/html/report.h"

static bool is_in_table(const char *name, const Flag *table) {
  for (; table->name; table++)
    if (strcmp(table->name, name) == 0) return true;
  return false;
}

/* `record` has taken this flag out of those that were given. */
static bool is_trace_of_record(const Words *all, size_t word) {
  return strcmp(all->items[0], "record") == 0 && word > 0 &&
         (strcmp(all->items[word], "--trace") == 0 || starts_with(all->items[word], "--trace=") ||
          strcmp(all->items[word - 1], "--trace") == 0);
}

/* Whether a word belongs to a flag that only chooses what is shown or written. */
static bool chooses_output(const Arguments *arguments, size_t word) {
  for (size_t i = 0; i < arguments->given.count; i++) {
    const GivenFlag *given = &arguments->given.items[i];
    const char *name = given->flag->name;
    if (word >= given->first_word && word < given->first_word + given->word_count)
      return is_in_table(name, PICTURE_FLAGS) || is_in_table(name, OUTPUT_FLAGS) ||
             is_in_table(name, BREAKDOWN_FLAGS) || strcmp(name, "json") == 0;
  }
  return is_trace_of_record(&arguments->all, word);
}

static void add_word(Text *text, const char *word) {
  text_add(text, " ");
  text_add_shell_word(text, word);
}

/* Each word is quoted for a shell, and follows a space. */
typedef struct {
  Text all;
  Text job;      /* after the command's name, without those that choose outputs */
  Text recorded; /* from "--" on */
} QuotedWords;

static QuotedWords quote_words(const Arguments *arguments) {
  QuotedWords words = {0};
  for (size_t i = 0; i < arguments->all.count; i++) {
    const char *word = arguments->all.items[i];
    add_word(&words.all, word);
    if (i + arguments->command.count >= arguments->all.count)
      add_word(&words.recorded, word);
    else if (i > 0 && !chooses_output(arguments, i))
      add_word(&words.job, word);
  }
  return words;
}

/* `advise` has no --check, and no counterpart of `record trainer`. */
static bool advise_takes_job(const Arguments *arguments) {
  const char *name = arguments->all.items[0];
  if (strcmp(name, "record") == 0) return arguments->command.count > 0;
  return strcmp(name, "advise") != 0 && !arguments_has(arguments, "check");
}

typedef struct {
  Text whole, rerun, after_rerun, advise, path;
} CommandLines;

static CommandLines command_lines_of(const Arguments *arguments, const char *path) {
  QuotedWords words = quote_words(arguments);
  CommandLines lines = {.after_rerun = words.recorded};
  text_add_shell_word(&lines.path, path);
  text_printf(&lines.whole, "oomsim%s", words.all.data);
  text_printf(&lines.rerun, "oomsim %s%s", arguments->all.items[0], text_string(&words.job));
  if (advise_takes_job(arguments))
    text_printf(&lines.advise, "oomsim advise%s --html %s%s", text_string(&words.job),
                lines.path.data, text_string(&words.recorded));
  text_free(&words.all);
  text_free(&words.job);
  return lines;
}

static void command_lines_free(CommandLines *lines) {
  text_free(&lines->whole);
  text_free(&lines->rerun);
  text_free(&lines->after_rerun);
  text_free(&lines->advise);
  text_free(&lines->path);
}

static void warn_of_limit(const char *path, int64_t first_left_out) {
  Text name = {0};
  text_add_printable(&name, path);
  fprintf(stderr,
          "oomsim: %s reached its size limit, so it leaves out steps of --show-steps from step "
          "%" PRId64 " on. Ask for those in another report.\n",
          text_string(&name), first_left_out);
  text_free(&name);
}

bool report_output_write(const Job *job, const Captures *captures, const cJSON *advice,
                         const char *path, Error *error) {
  const Recording *recording = job->source->recording;
  CommandLines lines = command_lines_of(job->arguments, path);
  Text page = {0};
  Report report = {.captures = captures->items,
                   .capture_count = captures->count,
                   .name = job->source->name,
                   .driver = recording ? recording->driver : NULL,
                   .advice = advice,
                   .command = lines.whole.data,
                   .rerun = lines.rerun.data,
                   .after_rerun = text_string(&lines.after_rerun),
                   .advise_command = text_string(&lines.advise),
                   .path = lines.path.data};
  int64_t first_left_out = report_write(&page, &report);
  bool written = output_write_text(path, &page, error);
  if (written && first_left_out) warn_of_limit(path, first_left_out);
  command_lines_free(&lines);
  text_free(&page);
  return written;
}
