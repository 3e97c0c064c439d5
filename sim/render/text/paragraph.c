#include "render/text/paragraph.h"

#include <string.h>

enum { WIDTH = 100 };

static void add_wrapped(Text *text, const char *indent, const char *later_indent,
                        const char *paragraph) {
  size_t column = 0;
  for (const char *word = paragraph; *word; word += strspn(word, " ")) {
    size_t length = strcspn(word, " ");
    /* A size stays on one line with its unit. */
    if (word[length] && word[length + 1] && starts_with(word + length + 2, "iB"))
      length += 1 + strcspn(word + length + 1, " ");
    if (column && column + 1 + length > WIDTH) {
      text_add(text, "\n");
      column = 0;
      indent = later_indent;
    }
    text_add(text, column ? " " : indent);
    column += (column ? 1 : strlen(indent)) + length;
    text_append(text, word, length);
    word += length;
  }
  text_add(text, "\n");
}

static void add_printable(Text *text, const char *indent, const char *later_indent,
                          const char *paragraph) {
  Text printable = {0};
  text_add_printable(&printable, paragraph);
  add_wrapped(text, indent, later_indent, text_string(&printable));
  text_free(&printable);
}

void paragraph_add(Text *text, const char *indent, const char *paragraph) {
  add_printable(text, indent, indent, paragraph);
}

void paragraph_add_hanging(Text *text, const char *indent, const char *paragraph) {
  add_printable(text, "", indent, paragraph);
}

void paragraph_add_notes(Text *text, const Strings *notes) {
  if (notes->count) text_add(text, "\n");
  for (size_t i = 0; i < notes->count; i++) paragraph_add_hanging(text, "  ", notes->items[i]);
}
