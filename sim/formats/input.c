#include "formats/input.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/size.h"

const char *input_name(const char *path) {
  return strcmp(path, "-") == 0 ? "standard input" : path;
}

static bool read_stream(FILE *stream, size_t limit, Text *content, Error *error) {
  char chunk[1 << 16];
  text_add(content, "");
  for (size_t size = sizeof chunk; size == sizeof chunk;) {
    size = fread(chunk, 1, sizeof chunk, stream);
    if (ferror(stream)) return FAIL(error, "can't read it: %s", strerror(errno));
    if (content->size + size > limit)
      return FAIL(error, "it is larger than the limit of %s", size_text((int64_t)limit).text);
    text_append(content, chunk, size);
  }
  return true;
}

bool input_read(const char *path, size_t limit, Text *content, Error *error) {
  FILE *stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
  if (!stream) return FAIL(error, "%s: can't open it: %s", path, strerror(errno));
  bool read = read_stream(stream, limit, content, error);
  if (stream != stdin) fclose(stream);
  if (read) return true;
  text_free(content);
  return FAIL_WITHIN(error, "%s: ", input_name(path));
}

bool input_decode(Text *content, size_t limit, Error *error) {
  (void)limit;
  (void)error;
  if (!starts_with(text_string(content), "\xef\xbb\xbf")) return true;
  content->size -= 3;
  memmove(content->data, content->data + 3, content->size + 1);
  return true;
}

bool input_read_text(const char *path, size_t limit, Text *content, Error *error) {
  if (!input_read(path, limit, content, error)) return false;
  if (input_decode(content, limit, error)) return true;
  text_free(content);
  return FAIL_WITHIN(error, "%s: ", input_name(path));
}
