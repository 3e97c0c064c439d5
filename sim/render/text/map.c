#include "render/text/map.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "render/captions.h"
#include "render/label.h"
#include "render/palette.h"

enum { SIZE_COLUMNS = 11, STREAM_COLUMNS = 3, SEGMENTS_SHOWN = 10, HOLES_SHOWN = 3 };

static char filler_of(const UsedBlock *used_block) {
  return (char)(!used_block ? '.' : used_block->freed == NEVER ? '#' : '~');
}

static int terminal_colour_of(const UsedBlock *used_block) {
  return filler_of(used_block) == '#' ? palette_paint(used_block->category).terminal
                                      : TERMINAL_FAINT;
}

/* The name and the size, or as much of them as leaves room for a filler. */
static void name_stretch(Text *label, const Stretch *stretch, const Sites *sites, size_t columns) {
  const char *name = stretch->used_block ? sites_get(sites, stretch->used_block->site).op : "";
  SizeText size = label_size(stretch->size);
  if (label_width(name) >= columns) return;
  label_add(label, name, columns);
  if (label_width(name) + strlen(size.text) + 1 + (*name != '\0') <= columns)
    text_printf(label, "%s%s", *name ? " " : "", size.text);
}

static void add_stretch(ColourWriter *writer, const Stretch *stretch, const Sites *sites,
                        size_t columns) {
  Text label = {0};
  name_stretch(&label, stretch, sites, columns);
  size_t spare = columns - label_width(text_string(&label));
  writer_set_colour(writer, terminal_colour_of(stretch->used_block));
  writer_repeat(writer, filler_of(stretch->used_block), spare / 2);
  text_add(writer->text, text_string(&label));
  writer_repeat(writer, filler_of(stretch->used_block), spare - spare / 2);
  writer_set_colour(writer, NO_COLOUR);
  text_add(writer->text, "|");
  text_free(&label);
}

/* Every block gets a column or two however small it is, and the rest goes by size. */
static void add_blocks(ColourWriter *writer, const BlockLayout *layout, const Segment *segment,
                       const Sites *sites, size_t columns, size_t count) {
  size_t least = columns >= 4 * count ? 2 : 1, given = 0;
  double shared = (double)(columns - (least + 1) * count);
  for (Stretch stretch = {0}; layout_next_stretch(layout, segment, &stretch);) {
    int64_t end = stretch.address + stretch.size - segment->address;
    size_t due = (size_t)(shared * (double)end / (double)segment->size + 0.5);
    add_stretch(writer, &stretch, sites, least + due - given);
    given = due;
  }
}

/* With too many blocks to tell apart, a column says what its share of the segment holds. */
static void add_shares(ColourWriter *writer, const BlockLayout *layout, const Segment *segment,
                       size_t columns) {
  Stretch stretch = {0};
  layout_next_stretch(layout, segment, &stretch);
  for (int64_t column = 1; column <= (int64_t)columns; column++) {
    int64_t end = segment->address + segment->size * column / (int64_t)columns;
    char filler = filler_of(stretch.used_block);
    writer_set_colour(writer, terminal_colour_of(stretch.used_block));
    while (stretch.address + stretch.size <= end && layout_next_stretch(layout, segment, &stretch))
      if (stretch.address < end && filler_of(stretch.used_block) != filler) filler = ':';
    writer_repeat(writer, filler, 1);
  }
  writer_set_colour(writer, NO_COLOUR);
  text_add(writer->text, "|");
}

static bool uses_other_streams(const BlockLayout *layout) {
  for (size_t i = 0; i < layout->segments.count; i++)
    if (layout->segments.items[i].stream) return true;
  return false;
}

void map_add_segment(ColourWriter *writer, const BlockLayout *layout, const Segment *segment,
                     const Sites *sites, size_t columns) {
  size_t start = writer->text->size, count = 0;
  text_printf(writer->text, "%*s ", SIZE_COLUMNS - 1, label_size(segment->size).text);
  if (uses_other_streams(layout))
    text_printf(writer->text, "s%-*d", STREAM_COLUMNS - 1, segment->stream);
  text_add(writer->text, "|");
  columns -= writer->text->size - start;
  for (Stretch stretch = {0}; count <= columns && layout_next_stretch(layout, segment, &stretch);)
    count++;
  if (3 * count <= columns)
    add_blocks(writer, layout, segment, sites, columns, count);
  else
    add_shares(writer, layout, segment, columns - 1);
}

size_t map_choose_segments(const BlockLayout *layout, const Segment **chosen, size_t most) {
  bool all = layout->segments.count <= most;
  size_t count = 0;
  for (size_t i = 0; i < layout->segments.count; i++) {
    const Segment *segment = layout_segment(layout, i);
    size_t place = count;
    for (; !all && place > 0 && chosen[place - 1]->free < segment->free; place--)
      if (place < most) chosen[place] = chosen[place - 1];
    if (place < most) chosen[place] = segment;
    count = LESSER(count + 1, most);
  }
  return count;
}

static void add_the_rest(Text *text, const Capture *capture, const Segment **shown, size_t count) {
  const BlockLayout *layout = &capture->peak_layout;
  int64_t rest = (int64_t)(layout->segments.count - count) + layout->segments_left_out;
  int64_t bytes = layout->reserved;
  int64_t free_bytes = bytes - capture->peak_sample.allocated - layout->pending;
  for (size_t i = 0; i < count; i++) {
    bytes -= shown[i]->size;
    free_bytes -= shown[i]->free;
  }
  if (rest)
    text_printf(text, "%*s in %" PRId64 " more segments, with %s free\n", SIZE_COLUMNS + 1,
                label_size(bytes).text, rest, label_size(free_bytes).text);
}

static void add_holes(Text *text, const Capture *capture) {
  const PinnedHoles *holes = &capture->holes;
  if (!holes->count) return;
  text_printf(text, "\nThe largest free blocks, and why none can hold the %s that was needed:\n",
              label_size(capture->focus.failure->request.size).text);
  for (size_t i = 0; i < LESSER(holes->count, HOLES_SHOWN); i++) {
    size_t start = text->size;
    text_printf(text, "%*s %s; ", SIZE_COLUMNS + 1, label_size(holes->items[i].size).text,
                hole_fault_text(holes->items[i].fault));
    holes_add_pin(text, &holes->items[i], capture->focus.result->sites,
                  TERMINAL_WIDTH - (text->size - start));
    text_add(text, "\n");
  }
}

void map_write(ColourWriter *writer, const Capture *capture) {
  const BlockLayout *layout = &capture->peak_layout;
  const Segment *shown[SEGMENTS_SHOWN];
  size_t count = map_choose_segments(layout, shown, SEGMENTS_SHOWN);
  text_add(writer->text, count ? "Segments " : "No segments ");
  capture_add_moment(writer->text, capture);
  text_add(writer->text, count < layout->segments.count ? ", starting with the most free memory:\n"
                         : count                        ? ":\n"
                                                        : ".\n");
  for (size_t i = 0; i < count; i++) {
    text_add(writer->text, "  ");
    map_add_segment(writer, layout, shown[i], capture->focus.result->sites, TERMINAL_WIDTH - 2);
    text_add(writer->text, "\n");
  }
  add_the_rest(writer->text, capture, shown, count);
  if (count) text_add(writer->text, "  " MAP_KEY "\n");
  if (layout->joined) text_add(writer->text, "  Small blocks are drawn in groups.\n");
  add_holes(writer->text, capture);
}
