/* Builds the tree from libyaml's events, and holds it to the limits as it grows. */
#include <string.h>
#include <yaml.h>

#include "base/map.h"
#include "formats/yaml.h"

typedef struct {
  YamlTree *tree;
  uint32_t open[YAML_DEEPEST]; /* the sequences and mappings that haven't ended */
  size_t depth, documents;
  YamlExtent total;
  Names anchors;
  Map node_of_anchor;
} Builder;

static char *copy_or_null(const yaml_char_t *string) {
  return string ? memory_copy_string((const char *)string) : NULL;
}

static bool grow(Builder *builder, YamlExtent more, Error *error) {
  builder->total.nodes += more.nodes;
  builder->total.text += more.text;
  if (builder->depth + more.depth > YAML_DEEPEST)
    return FAIL(error, "it is nested deeper than the limit of %d levels", YAML_DEEPEST);
  if (builder->total.nodes > YAML_MOST_NODES)
    return FAIL(error, "with its aliases written out, it passes the limit of %d keys and values",
                YAML_MOST_NODES);
  return builder->total.text <= YAML_MOST_TEXT ||
         FAIL(error, "with its aliases written out, it passes the limit of 1 MiB of text");
}

/* Makes a finished node the next child of the innermost open one. */
static void attach(Builder *builder, uint32_t index) {
  if (!builder->depth) return;
  YamlNode *parent = &builder->tree->items[builder->open[builder->depth - 1]];
  YamlExtent child = builder->tree->items[index].extent;
  ARRAY_PUSH(parent->children, index);
  parent->extent.nodes += child.nodes;
  parent->extent.text += child.text;
  parent->extent.depth = GREATER(parent->extent.depth, child.depth + 1);
}

static uint32_t newest(const Builder *builder) { return (uint32_t)builder->tree->count - 1; }

static bool add_node(Builder *builder, YamlNode node, const yaml_char_t *anchor, Error *error) {
  node.extent = (YamlExtent){.nodes = 1, .depth = 1};
  node.extent.text = (node.text ? strlen(node.text) : 0) + (node.tag ? strlen(node.tag) : 0);
  ARRAY_PUSH(*builder->tree, node);
  if (anchor) {
    uint32_t name = names_intern(&builder->anchors, (const char *)anchor), earlier;
    if (map_get(&builder->node_of_anchor, name, &earlier))
      return FAIL(error, "the anchor &%s is defined in line %zu already", anchor,
                  builder->tree->items[earlier].line);
    map_put(&builder->node_of_anchor, name, newest(builder));
  }
  return grow(builder, node.extent, error);
}

static bool add_scalar(Builder *builder, const yaml_event_t *event, Error *error) {
  if (memchr(event->data.scalar.value, '\0', event->data.scalar.length))
    return FAIL(error, "a string holds a NUL character");
  YamlNode node = {.kind = NODE_SCALAR,
                   .line = event->start_mark.line + 1,
                   .tag = copy_or_null(event->data.scalar.tag),
                   .text = copy_or_null(event->data.scalar.value),
                   .is_plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE};
  if (!add_node(builder, node, event->data.scalar.anchor, error)) return false;
  attach(builder, newest(builder));
  return true;
}

static bool open_collection(Builder *builder, const yaml_event_t *event, Error *error) {
  bool is_mapping = event->type == YAML_MAPPING_START_EVENT;
  YamlNode node = {.kind = is_mapping ? NODE_MAPPING : NODE_SEQUENCE,
                   .line = event->start_mark.line + 1,
                   .tag = copy_or_null(is_mapping ? event->data.mapping_start.tag
                                                  : event->data.sequence_start.tag)};
  const yaml_char_t *anchor =
      is_mapping ? event->data.mapping_start.anchor : event->data.sequence_start.anchor;
  if (!add_node(builder, node, anchor, error)) return false;
  builder->open[builder->depth++] = newest(builder);
  return true;
}

static bool add_alias(Builder *builder, const char *anchor, Error *error) {
  uint32_t index;
  if (!map_get(&builder->node_of_anchor, names_intern(&builder->anchors, anchor), &index))
    return FAIL(error, "the alias *%s has no anchor &%s before it", anchor, anchor);
  for (size_t i = 0; i < builder->depth; i++)
    if (builder->open[i] == index)
      return FAIL(error, "the alias *%s lies inside the value that it stands for", anchor);
  if (!grow(builder, builder->tree->items[index].extent, error)) return false;
  attach(builder, index);
  return true;
}

static bool add_event(Builder *builder, const yaml_event_t *event, Error *error) {
  switch (event->type) {
  case YAML_DOCUMENT_START_EVENT:
    return !builder->documents++ || FAIL(error, "a second document starts here; a job has one");
  case YAML_SCALAR_EVENT: return add_scalar(builder, event, error);
  case YAML_ALIAS_EVENT: return add_alias(builder, (const char *)event->data.alias.anchor, error);
  case YAML_SEQUENCE_START_EVENT:
  case YAML_MAPPING_START_EVENT: return open_collection(builder, event, error);
  case YAML_SEQUENCE_END_EVENT:
  case YAML_MAPPING_END_EVENT:
    if (builder->depth) attach(builder, builder->open[--builder->depth]);
    return true;
  default: return true;
  }
}

static size_t line_at(const char *text, size_t offset) {
  size_t line = 1;
  for (size_t i = 0; i < offset; i++) line += text[i] == '\n';
  return line;
}

/* Names what can't be seen in an editor. libyaml notices a no-break space up to a line later. */
static void add_invisible_cause(const char *text, size_t size, size_t fault_line, Error *error) {
  bool is_indent = true;
  for (size_t i = 0, line = 1; i < size && line <= fault_line; line += text[i++] == '\n') {
    const char *cause = NULL;
    if (line == fault_line && is_indent && text[i] == '\t') cause = "is indented with a tab";
    if (line + 1 >= fault_line && i + 1 < size && memcmp(text + i, "\xc2\xa0", 2) == 0)
      cause = "has a no-break space";
    is_indent = text[i] == '\n' || (is_indent && text[i] == ' ');
    if (!cause) continue;
    Error syntax = *error;
    error_format(error, "%s. Line %zu %s; use plain spaces", syntax.message, line, cause);
    return;
  }
}

/* libyaml gives a fault of the encoding as an offset, and any other as a line. */
static bool fail_syntax(const yaml_parser_t *parser, const char *text, size_t size, Error *error) {
  const char *problem = parser->problem ? parser->problem : "it can't be read";
  if (parser->error == YAML_READER_ERROR)
    return FAIL(error, "line %zu: not valid YAML: %s",
                line_at(text, LESSER(parser->problem_offset, size)), problem);
  const yaml_mark_t *at = &parser->problem_mark;
  if (!parser->context || parser->context_mark.line == at->line)
    error_format(error, "line %zu, column %zu: not valid YAML: %s", at->line + 1, at->column + 1,
                 problem);
  else
    error_format(error, "line %zu, column %zu: not valid YAML: %s, %s that starts in line %zu",
                 at->line + 1, at->column + 1, problem, parser->context,
                 parser->context_mark.line + 1);
  add_invisible_cause(text, size, at->line + 1, error);
  return false;
}

static bool read_events(Builder *builder, yaml_parser_t *parser, const char *text, size_t size,
                        Error *error) {
  for (bool has_ended = false; !has_ended;) {
    yaml_event_t event;
    if (!yaml_parser_parse(parser, &event)) return fail_syntax(parser, text, size, error);
    size_t line = event.start_mark.line + 1;
    bool added = add_event(builder, &event, error);
    has_ended = event.type == YAML_STREAM_END_EVENT;
    yaml_event_delete(&event);
    if (!added) return FAIL_WITHIN(error, "line %zu: ", line);
  }
  return true;
}

bool yaml_tree_parse(const char *text, size_t size, YamlTree *tree, Error *error) {
  *tree = (YamlTree){0};
  if (size > YAML_LARGEST_FILE)
    return FAIL(error, "it is larger than the limit of %d KiB", YAML_LARGEST_FILE >> 10);
  yaml_parser_t parser;
  if (!yaml_parser_initialize(&parser)) return FAIL(error, "oomsim is out of CPU memory");
  yaml_parser_set_encoding(&parser, YAML_UTF8_ENCODING);
  yaml_parser_set_input_string(&parser, (const unsigned char *)text, size);
  Builder builder = {.tree = tree};
  bool read = read_events(&builder, &parser, text, size, error);
  yaml_parser_delete(&parser);
  names_free(&builder.anchors);
  map_free(&builder.node_of_anchor);
  if (!read) yaml_tree_free(tree);
  return read;
}

void yaml_tree_free(YamlTree *tree) {
  for (size_t i = 0; i < tree->count; i++) {
    free(tree->items[i].tag);
    free(tree->items[i].text);
    free(tree->items[i].children.items);
  }
  free(tree->items);
  *tree = (YamlTree){0};
}
