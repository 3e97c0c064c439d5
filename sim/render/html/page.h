/* The page in plots/report/ as one file, with its style, its scripts and its data inside it. */
#ifndef RENDER_HTML_PAGE_H
#define RENDER_HTML_PAGE_H

#include "base/json.h"

/* Adds the JSON as an element that the page's scripts can find by its id, and deletes it. */
void html_add_json(Text *data, const char *id, cJSON *json);
/* `data` holds such elements. */
void html_write_page(Text *page, const Text *data);

#endif
