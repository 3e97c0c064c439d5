#include "render/html/page.h"

#include <string.h>

#include "base/embedded.h"

#define FOLDER "plots/report/"

/* A script element ends at "</script", and "<!--" changes how it is parsed, even in a string. */
void html_add_json(Text *data, const char *id, cJSON *json) {
  Text text = {0};
  json_write(&text, json, false);
  text_printf(data, "<script type=\"application/json\" id=\"%s\">", id);
  for (const char *rest = text.data; *rest;) {
    size_t plain = strcspn(rest, "<");
    text_append(data, rest, plain);
    text_add(data, rest[plain] ? "\\u003c" : "");
    rest += plain + (rest[plain] != '\0');
  }
  text_add(data, "</script>\n");
  text_free(&text);
  cJSON_Delete(json);
}

/* Puts the file that a line of the page names in that line's place. */
static bool inline_file(Text *page, const char *line, const char *opening, const char *tag) {
  if (!starts_with(line, opening)) return false;
  const char *name = line + strlen(opening);
  Text path = {0};
  text_printf(&path, FOLDER "%.*s", (int)strcspn(name, "\""), name);
  text_printf(page, "<%s>\n%s</%s>\n", tag, embedded_find(path.data)->data, tag);
  text_free(&path);
  return true;
}

void html_write_page(Text *page, const Text *data) {
  for (const char *line = embedded_find(FOLDER "index.html")->data; *line;) {
    size_t length = strcspn(line, "\n") + 1;
    if (starts_with(line, "<!-- data -->"))
      text_append(page, data->data, data->size);
    else if (!inline_file(page, line, "<link rel=\"stylesheet\" href=\"", "style") &&
             !inline_file(page, line, "<script src=\"", "script"))
      text_append(page, line, length);
    line += length;
  }
}
