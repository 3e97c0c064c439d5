#include "formats/lengths/python.h"

#include <ctype.h>
#include <string.h>

#include "formats/lengths/table.h"

#define BLANKS " \t\r\n"
enum { DEEPEST = 32 };

typedef struct {
  const char *at, *end;
  Text *json;
  char closers[DEEPEST]; /* for the JSON; 0 closes a call, which leaves only its first argument */
  size_t depth;
  bool follows_value, follows_comma;
  bool has_commas, lacks_commas; /* between the items of a list. NumPy prints none */
} Rewriter;

static size_t name_size(const char *at) {
  if (!isalpha((unsigned char)*at)) return 0;
  size_t size = 1;
  while (isalnum((unsigned char)at[size]) || at[size] == '_' || at[size] == '.') size++;
  return size;
}

/* Whether a call starts here that only wraps its first argument, such as np.int64(. */
static bool starts_wrapper(const char *at) {
  size_t size = name_size(at), start = size;
  while (start && at[start - 1] != '.') start--;
  return at[size] == '(' && cell_is_one_of((Cell){at + start, size - start, false},
                                           "tensor size array column counter int16 int32 int64 "
                                           "uint16 uint32 uint64 float32 float64");
}

/* A title may start with a bracket too, as "(train split)" does. */
static bool starts_sequence(const char *at) {
  if (*at == '(') return isdigit((unsigned char)at[strspn(at, "([ ")]);
  return *at == '[' || *at == '{' || starts_wrapper(at);
}

const char *python_find_start(const char *text) {
  text += strspn(text, BLANKS);
  if (starts_with(text, "Out[")) { /* IPython's prompt */
    text += strspn(text, "Out[0123456789");
    if (starts_with(text, "]:")) text += 2 + strspn(text + 2, BLANKS);
  }
  if (starts_sequence(text)) return text;
  const char *mark = text + name_size(text);
  mark += strspn(mark, " ");
  if (!name_size(text) || (*mark != '=' && *mark != ':')) return NULL;
  const char *value = mark + 1 + strspn(mark + 1, " ");
  return starts_sequence(value) ? value : NULL;
}

static int innermost_closer(const Rewriter *rewriter) {
  return rewriter->depth ? rewriter->closers[rewriter->depth - 1] : ' ';
}

/* A comma is written only once a value follows it, as Python allows one after the last. */
static void begin_value(Rewriter *rewriter) {
  bool is_next_item = rewriter->follows_value && innermost_closer(rewriter) == ']';
  rewriter->has_commas |= is_next_item && rewriter->follows_comma;
  rewriter->lacks_commas |= is_next_item && !rewriter->follows_comma;
  if (is_next_item || rewriter->follows_comma) text_add(rewriter->json, ",");
  rewriter->follows_comma = false;
  rewriter->follows_value = true;
}

static bool open_bracket(Rewriter *rewriter, const char *opener, char closer, size_t size) {
  if (rewriter->depth == DEEPEST) return false;
  begin_value(rewriter);
  text_add(rewriter->json, opener);
  rewriter->closers[rewriter->depth++] = closer;
  rewriter->follows_value = false;
  rewriter->at += size;
  return true;
}

static bool close_bracket(Rewriter *rewriter) {
  if (!rewriter->depth) return false;
  char closer = rewriter->closers[--rewriter->depth];
  if (closer) text_append(rewriter->json, &closer, 1);
  rewriter->follows_value = true;
  rewriter->follows_comma = false;
  rewriter->at++;
  return true;
}

/* Passes over the rest of a call, such as device='cuda:0' or shape=(4,). */
static void skip_arguments(Rewriter *rewriter) {
  for (size_t depth = 0; rewriter->at < rewriter->end; rewriter->at++) {
    if (*rewriter->at == ')' && !depth--) return;
    depth += *rewriter->at == '(';
  }
}

static bool add_string(Rewriter *rewriter) {
  char quote = *rewriter->at++;
  begin_value(rewriter);
  text_add(rewriter->json, "\"");
  for (; rewriter->at < rewriter->end && *rewriter->at != quote; rewriter->at++) {
    /* No name or number needs an escape, so an escaped character needn't be decoded. */
    bool is_escape = *rewriter->at == '\\';
    text_append(rewriter->json, is_escape || *rewriter->at == '"' ? " " : rewriter->at, 1);
    rewriter->at += is_escape && rewriter->at + 1 < rewriter->end;
  }
  text_add(rewriter->json, "\"");
  return rewriter->at++ < rewriter->end;
}

static void add_word(Rewriter *rewriter) {
  Cell word = {rewriter->at, strcspn(rewriter->at, BLANKS ",:()[]{}'\""), false};
  rewriter->at += word.size;
  begin_value(rewriter);
  if (*rewriter->at == ':' && cell_is_numeric(word)) /* JSON's keys are strings */
    text_printf(rewriter->json, "\"%.*s\"", (int)word.size, word.start);
  else if (cell_is_one_of(word, "none nan inf -inf infinity -infinity <na>"))
    text_add(rewriter->json, "null");
  else if (cell_is_one_of(word, "true false"))
    text_add(rewriter->json, word.size == strlen("true") ? "true" : "false");
  else
    text_append(rewriter->json, word.start, word.size);
}

static bool add_separator(Rewriter *rewriter) {
  if (!rewriter->follows_value || rewriter->follows_comma) return false;
  if (*rewriter->at == ':') {
    text_add(rewriter->json, ":");
    rewriter->follows_value = false;
  } else if (!innermost_closer(rewriter)) {
    skip_arguments(rewriter);
    return true;
  } else {
    rewriter->follows_comma = true;
  }
  rewriter->at++;
  return true;
}

static bool add_token(Rewriter *rewriter) {
  const char *at = rewriter->at;
  switch (*at) {
  case '[':
  case '(': return open_bracket(rewriter, "[", ']', 1);
  case '{': return open_bracket(rewriter, "{", '}', 1);
  case ']':
  case ')':
  case '}': return close_bracket(rewriter);
  case ',':
  case ':': return add_separator(rewriter);
  case '"':
  case '\'': return add_string(rewriter);
  default: break;
  }
  if (starts_wrapper(at)) return open_bracket(rewriter, "", 0, name_size(at) + 1);
  if (name_size(at) && at[name_size(at)] == '(') return false;
  if (strchr(BLANKS, *at))
    text_append(rewriter->json, rewriter->at++, 1);
  else
    add_word(rewriter);
  return true;
}

PythonText python_to_json(const char *text, size_t size, Text *json) {
  Rewriter rewriter = {text, text + size, .json = json};
  while (rewriter.at < rewriter.end) {
    if (starts_with(rewriter.at, "...")) return PYTHON_ABBREVIATED;
    if (!add_token(&rewriter)) return PYTHON_OTHER;
  }
  /* In [1 024, 2 048] the blanks are thousands marks. */
  bool is_mixed = rewriter.has_commas && rewriter.lacks_commas;
  return rewriter.depth || is_mixed ? PYTHON_OTHER : PYTHON_REWRITTEN;
}
