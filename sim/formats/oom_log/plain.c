#include "formats/oom_log/plain.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"

enum { NOTHING = -1, ESCAPE = 0x1b, LONGEST_TAG = 300, LONGEST_PATH = 300 };

/* What some bytes of the log stand for: a character, or NOTHING. */
typedef struct {
  int character;
  size_t size;
} DecodedCharacter;

static int read_digits(const char *at, int count, int base) {
  int value = 0;
  for (int i = 0; i < count; i++) {
    int c = tolower((unsigned char)at[i]), digit = isdigit(c) ? c - '0' : c - 'a' + 10;
    if (!isxdigit(c) || digit >= base) return NOTHING;
    value = value * base + digit;
  }
  return value;
}

/* Text that was escaped several times over has several backslashes. */
static DecodedCharacter read_escape(const char *at) {
  size_t size = strspn(at, "\\");
  char letter = at[size];
  if (letter == 'n' || letter == 'r') return (DecodedCharacter){'\r', size + 1};
  if (letter == 't') return (DecodedCharacter){' ', size + 1};
  if (letter == 'e' && at[size + 1] == '[') return (DecodedCharacter){ESCAPE, size + 1};
  int digits = letter == 'u' ? 4 : 2;
  int code = letter && strchr("ux0", letter)
                 ? read_digits(at + size + 1, digits, letter == '0' ? 8 : 16)
                 : NOTHING;
  if (code == NOTHING) return (DecodedCharacter){NOTHING, size};
  return (DecodedCharacter){code == '\n'  ? '\r'
                            : code < 0x80 ? code
                                          : ' ',
                            size + 1 + (size_t)digits};
}

static DecodedCharacter read_tag(const char *at) {
  static const char *const TAGS[] = {"<br",   "</",   "<span",   "<b>",
                                     "<code", "<pre", "<strong", "<font"};
  for (size_t i = 0; i < COUNT_OF(TAGS); i++) {
    const char *close = starts_with(at, TAGS[i]) ? memchr(at, '>', strnlen(at, LONGEST_TAG)) : NULL;
    if (close && !memchr(at, '\n', (size_t)(close - at)))
      return (DecodedCharacter){i == 0 ? '\r' : NOTHING, (size_t)(close - at) + 1};
  }
  return (DecodedCharacter){'<', 1};
}

static DecodedCharacter read_entity(const char *at) {
  size_t size = 1 + (at[1] == '#');
  while (size < 8 && isalnum((unsigned char)at[size])) size++;
  return size > 2 && at[size] == ';' ? (DecodedCharacter){' ', size + 1}
                                     : (DecodedCharacter){'&', 1};
}

/* What pagers, syslog and web pages write in place of a control character or a blank. */
static DecodedCharacter read_substitute(const char *at) {
  static const struct {
    const char *bytes;
    int character;
  } SUBSTITUTES[] = {{"^[", ESCAPE},
                     {"#033", ESCAPE},
                     {"#012", '\r'},
                     {"\xef\xbf\xbd", ESCAPE},
                     {"\xe2\x90\x9b", ESCAPE},
                     {"\xe2\x86\x90", ESCAPE},
                     {"\xe2\x80\x8b", NOTHING},
                     {"\xef\xbb\xbf", NOTHING},
                     {"\xc2\xa0", ' '}};
  for (size_t i = 0; i < COUNT_OF(SUBSTITUTES); i++)
    if (*at == *SUBSTITUTES[i].bytes && starts_with(at, SUBSTITUTES[i].bytes))
      return (DecodedCharacter){SUBSTITUTES[i].character, strlen(SUBSTITUTES[i].bytes)};
  bool is_drawing = *at == '\xe2' && at[1] & 0x80 && at[2] & 0x80; /* boxes, bars, typography */
  return is_drawing ? (DecodedCharacter){' ', 3} : (DecodedCharacter){(unsigned char)*at, 1};
}

/* The size of a control sequence from its '[' on, or 0. Without an escape character before it,
 * only a colour counts. */
static size_t control_size(const char *at, bool escaped) {
  if (*at != '[') return 0;
  size_t size = 1 + strspn(at + 1, "0123456789;?");
  bool ends = escaped ? isalpha((unsigned char)at[size]) : size > 1 && at[size] == 'm';
  return ends ? size + 1 : 0;
}

static DecodedCharacter decode_character(const char *at) {
  size_t colour = control_size(at, false);
  if (colour) return (DecodedCharacter){NOTHING, colour};
  DecodedCharacter decoded = *at == '\\'  ? read_escape(at)
                             : *at == '<' ? read_tag(at)
                             : *at == '&' ? read_entity(at)
                                          : read_substitute(at);
  size_t control = decoded.character == ESCAPE ? control_size(at + decoded.size, true) : 0;
  return control ? (DecodedCharacter){NOTHING, decoded.size + control} : decoded;
}

/* The size of a path such as C:\new\train.py, whose backslashes aren't escapes, or 0. */
static size_t windows_path_size(const char *at) {
  if (at[1] != ':' || at[2] != '\\') return 0;
  for (size_t size = 3; size < LONGEST_PATH && !strchr("\n\":", at[size]); size++)
    if (starts_with(at + size, ".py")) return size;
  return 0;
}

static void add_character(Text *line, int character) {
  if (character == NOTHING) return;
  bool blank = character <= ' ' || character == 0x7f || strchr("\"'`*", character);
  if (blank && (!line->size || line->data[line->size - 1] == ' ')) return;
  text_append(line, &(char){(char)(blank ? ' ' : character)}, 1);
}

/* Copies a word, or the Windows path that it starts, and gives the size. */
static size_t add_word(Text *line, const char *at) {
  size_t size = windows_path_size(at);
  for (size_t i = 0; i < size; i++)
    if (at[i] != '\\' || at[i + 1] != '\\')
      add_character(line, at[i] == '\\' ? '/' : (unsigned char)at[i]);
  if (size) return size;
  while (isalnum((unsigned char)at[size])) size++;
  text_append(line, at, size);
  return size;
}

bool plain_next_line(PlainReader *reader, Text *line) {
  if (reader->at == reader->end) return false;
  line->size = 0;
  text_add(line, "");
  while (reader->at < reader->end) {
    /* One rank often starts to write before another has ended its line. */
    if (line->size && *reader->at == '[' && starts_with(reader->at, "[rank")) break;
    if (isalnum((unsigned char)*reader->at)) {
      reader->at += add_word(line, reader->at);
      continue;
    }
    DecodedCharacter decoded = decode_character(reader->at);
    reader->at += decoded.size;
    reader->line += decoded.character == '\n';
    if (decoded.character == '\n' || decoded.character == '\r') break;
    add_character(line, decoded.character);
  }
  return true;
}
