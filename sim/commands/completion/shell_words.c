#include "commands/completion/shell_words.h"

#include <string.h>

static const char SPACES[] = " \t\n";

static bool is_escape(const char *at, char quote) {
  if (*at != '\\' || quote == '\'') return false;
  return !quote || !at[1] || strchr("\"\\$`\n", at[1]);
}

/* Returns where the word ends. */
static const char *read_word(const char *at, Text *word) {
  for (char quote = 0; *at && (quote || !strchr(SPACES, *at)); at++) {
    if (is_escape(at, quote)) {
      if (at[1] && *++at != '\n') text_append(word, at, 1);
    } else if (*at == quote) {
      quote = 0;
    } else if (!quote && (*at == '\'' || *at == '"')) {
      quote = *at;
    } else {
      text_append(word, at, 1);
    }
  }
  return at;
}

/* A backslash at the end of a line continues the command. */
static const char *skip_spaces(const char *at) {
  at += strspn(at, SPACES);
  while (starts_with(at, "\\\n")) at += 1 + strspn(at + 1, SPACES);
  return at;
}

Strings shell_words_split(const char *line) {
  Strings words = {0};
  do {
    Text word = {0};
    line = read_word(skip_spaces(line), &word);
    strings_add(&words, text_string(&word));
    text_free(&word);
  } while (*line);
  return words;
}
