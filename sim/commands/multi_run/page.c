#include "commands/multi_run/page.h"

#include "render/text/columns.h"
#include "render/text/paragraph.h"

static const char *string_of(const cJSON *item) {
  return cJSON_IsString(item) ? item->valuestring : "";
}

static void add_rows(Text *text, const cJSON *rows, const char *align) {
  Columns table = {0};
  const cJSON *row, *cell;
  cJSON_ArrayForEach(row, rows) {
    const char *side = align;
    cJSON_ArrayForEach(cell, row) {
      (*side == 'r' ? columns_right : columns_left)(&table, string_of(cell));
      side += *side != '\0';
    }
    columns_end_row(&table);
  }
  columns_finish(&table, text);
}

void page_write(Text *text, const cJSON *blocks) {
  const cJSON *block;
  cJSON_ArrayForEach(block, blocks) {
    const char *paragraph = json_string(block, "paragraph");
    if (paragraph) {
      paragraph_add(text, string_of(json_member(block, "indent")), paragraph);
    } else if (json_member(block, "item")) {
      paragraph_add_hanging(text, "   ", string_of(json_member(block, "item")));
    } else if (json_member(block, "rows")) {
      add_rows(text, json_member(block, "rows"), string_of(json_member(block, "align")));
    } else {
      text_add_printable(text, string_of(json_member(block, "line")));
      text_add(text, "\n");
    }
  }
}
