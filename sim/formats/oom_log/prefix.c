#include "formats/oom_log/prefix.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/map.h"
#include "formats/oom_log/message.h"

#define DIGITS "0123456789"
enum { LONGEST_PART = 120, MOST_PARTS = 24 };

/* The number that follows `lead` at the start of a part, or UNSAID. */
static int64_t number_after(const char *part, const char *lead) {
  if (strncasecmp(part, lead, strlen(lead)) != 0) return UNSAID;
  const char *number = part + strlen(lead) + strspn(part + strlen(lead), " :=");
  size_t digits = strspn(number, DIGITS);
  return digits && digits < 8 ? strtoll(number, NULL, 10) : UNSAID;
}

/* [rank3] is PyTorch's, [default3] torchrun's, [1,3] mpirun's, [1,mpirank:3,algo-1] SageMaker's and
 * [pod/name/container] kubectl's. Others, such as a time or a source line, change from one line of
 * a writer to the next. */
static void read_bracketed(Prefix *prefix, const char *part) {
  int64_t rank = GREATER(number_after(part, "[rank"), number_after(part, "[1,"));
  if (rank == UNSAID) rank = number_after(part, "[1,mpirank");
  if (rank != UNSAID) *prefix = (Prefix){.size = prefix->size, .rank = rank};
  if (rank != UNSAID || number_after(part, "[default") != UNSAID || starts_with(part, "[pod/"))
    prefix->writer = hash_string(prefix->writer, part);
}

static bool is_time(const char *word) {
  size_t size = strlen(word);
  return isdigit((unsigned char)*word) && strspn(word, DIGITS ":-/.,+TZ") == size &&
         strcspn(word, ":-/") + 1 < size;
}

/* The size of a time of day that runs into the line's text, as in "12:00:00.000Traceback"; or 0. */
static size_t glued_time_size(const char *at) {
  size_t size = 0, colons = 0;
  if (!isdigit((unsigned char)*at)) return 0;
  for (; at[size] && size < LONGEST_PART; size++) {
    bool before_digit = strchr(":-/.,+T", at[size]) && isdigit((unsigned char)at[size + 1]);
    if (!isdigit((unsigned char)at[size]) && !before_digit) break;
    colons += at[size] == ':';
  }
  size += at[size] == 'Z';
  return colons >= 2 && (isalpha((unsigned char)at[size]) || at[size] == '[') ? size : 0;
}

static bool is_level(const char *word) {
  static const char *const LEVELS[] = {"ERROR",  "WARNING",  "WARN",     "INFO",
                                       "DEBUG",  "CRITICAL", "FATAL",    "E",
                                       "stderr", "stdout",   "<stderr>", "<stdout>"};
  size_t size = strcspn(word, ":");
  for (size_t i = 0; i < COUNT_OF(LEVELS); i++)
    if (*word == *LEVELS[i] && strlen(LEVELS[i]) == size && starts_with(word, LEVELS[i]))
      return !word[size] || !word[size + 1];
  return false;
}

/* Slurm's "3:", pdsh's "node2:" and Compose's "trainer-1 |". */
static bool is_label(const char *word, const char *after) {
  if (!strpbrk(word, DIGITS) || strpbrk(word, "();=") || strstr(word, ".py")) return false;
  if (ends_with(word, "Error:")) return false;
  return ends_with(word, ":") || (isalpha((unsigned char)*word) && starts_with(after, " |"));
}

/* Copies the bracketed group or the word at `at`. False when there is none, or it is too long. */
static bool copy_part(const char *at, char *part) {
  int last = *at == '[' ? ']' : *at == '(' ? ')' : *at == '<' ? '>' : ' ';
  size_t size = 0;
  while (size < LONGEST_PART && at[size] && at[size] != last) size++;
  if (size == LONGEST_PART || (last != ' ' && !at[size])) return false;
  size += last != ' ';
  memcpy(part, at, size);
  part[size] = '\0';
  return size > 0;
}

static bool read_part(Prefix *prefix, const char *at) {
  char part[LONGEST_PART + 1];
  if (!copy_part(at, part)) return false;
  size_t size = strlen(part);
  if (*part == '[')
    read_bracketed(prefix, part);
  else if (*part == '(' ? strstr(part, "pid=") != NULL
                        : !is_time(part) && is_label(part, at + size))
    prefix->writer = hash_string(prefix->writer, part);
  else if (!is_time(part) && !is_level(part))
    return false;
  prefix->size += size + (at[size] == ':');
  return true;
}

Prefix prefix_read(const char *line) {
  Prefix prefix = {.rank = UNSAID};
  for (int parts = 0; parts < MOST_PARTS; parts++) {
    prefix.size += strspn(line + prefix.size, " >|#-+,");
    prefix.size += glued_time_size(line + prefix.size);
    if (!read_part(&prefix, line + prefix.size)) break;
  }
  return prefix;
}
