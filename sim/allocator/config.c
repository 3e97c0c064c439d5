#include "allocator/config.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "allocator/sizes.h"

#define REFUSE(fault, ...) (snprintf(fault, CONFIG_FAULT_SIZE, __VA_ARGS__), false)

/* Reads one or two digits and moves past them; -1 when that isn't what comes next. */
static int read_release_part(const char **text) {
  size_t digits = strspn(*text, "0123456789");
  if (digits < 1 || digits > 2) return -1;
  int part = (int)strtol(*text, NULL, 10);
  *text += digits;
  return part;
}

bool config_init(AllocatorConfig *config, const char *release, char *fault) {
  const char *rest = release + (*release == 'v');
  int major = read_release_part(&rest);
  int minor = major >= 0 && *rest++ == '.' ? read_release_part(&rest) : -1;
  if (minor < 0 || (*rest && *rest != '.' && *rest != '+'))
    return REFUSE(fault, "'%.40s' is not a PyTorch version, such as 2.10 or 1.7.1", release);
  *config = (AllocatorConfig){.release_number = RELEASE(major, minor),
                              .release = release_numbered(RELEASE(major, minor)),
                              .large_segment = LARGE_SEGMENT,
                              .max_split_size = NO_SPLIT_LIMIT,
                              .max_non_split_rounding = LARGE_SEGMENT};
  return config->release_number >= FIRST_RELEASE ||
         REFUSE(fault, "PyTorch %.40s is too old: 1.6 is the oldest that is modelled", release);
}

static bool require_release(const AllocatorConfig *config, const char *what, int since,
                            char *fault) {
  int chosen = config->release_number;
  return chosen >= since || REFUSE(fault, "PyTorch %d.%d has no %s (it came in %d.%d)",
                                   chosen / 100, chosen % 100, what, since / 100, since % 100);
}

bool config_set_fraction(AllocatorConfig *config, double fraction, char *fault) {
  if (!require_release(config, "memory fraction", RELEASE(1, 8), fault)) return false;
  if (!(fraction > 0 && fraction <= 1))
    return REFUSE(fault, "the memory fraction must be above 0 and at most 1, not %g", fraction);
  config->memory_fraction = fraction < 1 || config->release.whole_fraction_limits ? fraction : 0;
  return true;
}

int64_t config_allowed(const AllocatorConfig *config) {
  if (config->memory_fraction == 0) return INT64_MAX;
  return (int64_t)(config->memory_fraction * (double)config->capacity);
}

int64_t config_usable(const AllocatorConfig *config) {
  int64_t room = config->capacity - config->outside, allowed = config_allowed(config);
  return allowed < room ? allowed : room;
}

bool config_collects_garbage(const AllocatorConfig *config) {
  return config->garbage_collection_threshold > 0 && config->memory_fraction > 0;
}

bool config_rejects_early(const AllocatorConfig *config, int64_t reserved_with_segment) {
  return config->throws_early && config->memory_fraction == 0 &&
         reserved_with_segment > config->capacity;
}

/* PYTORCH_CUDA_ALLOC_CONF: words, and the marks , : [ ] as tokens of their own. */

typedef struct {
  AllocatorConfig *config;
  const char *rest, *key;
  char token[64];
  char *fault;
} Parser;

static const char *next_token(Parser *parser) {
  size_t length = 0;
  for (; *parser->rest; parser->rest++) {
    char c = *parser->rest;
    bool mark = strchr(",:[]", c) != NULL;
    if (length && (mark || strchr(",:[]", parser->token[0]))) break;
    if (!isspace((unsigned char)c) && length + 1 < sizeof parser->token)
      parser->token[length++] = c;
  }
  parser->token[length] = '\0';
  return parser->token;
}

static bool token_is(const Parser *parser, const char *text) {
  return strcmp(parser->token, text) == 0;
}

static bool wanted(Parser *parser, const char *what) {
  return REFUSE(parser->fault, "%s needs %s, not '%s'", parser->key, what, parser->token);
}

static bool expect(Parser *parser, const char *mark, const char *what) {
  next_token(parser);
  return token_is(parser, mark) || wanted(parser, what);
}

/* The current token as a whole number, or -1. */
static int64_t token_number(const Parser *parser) {
  size_t digits = strspn(parser->token, "0123456789");
  return digits && digits <= 12 && !parser->token[digits] ? strtoll(parser->token, NULL, 10) : -1;
}

static bool is_power_of_two(int64_t number) { return number > 0 && !(number & (number - 1)); }

static bool read_megabytes(Parser *parser, int64_t least, int64_t *bytes) {
  int64_t number = token_number(parser);
  if (number < least)
    return REFUSE(parser->fault, "%s needs a whole number of at least %d, not '%s'", parser->key,
                  (int)least, parser->token);
  *bytes = number * (1 << 20);
  return true;
}

static bool read_share(Parser *parser, double *share) {
  char *end;
  *share = strtod(parser->token, &end);
  return (end != parser->token && !*end) || wanted(parser, "a number");
}

static bool read_max_split(Parser *parser) {
  AllocatorConfig *config = parser->config;
  int64_t least = (config->large_segment >> 20) + config->release.split_limit_is_strict;
  return read_megabytes(parser, least, &config->max_split_size);
}

static bool read_non_split_rounding(Parser *parser) {
  AllocatorConfig *config = parser->config;
  return read_megabytes(parser, config->large_segment >> 20, &config->max_non_split_rounding);
}

static bool read_large_segment(Parser *parser) {
  enum { MOST_MEGABYTES = 1 << 20 };
  AllocatorConfig *config = parser->config;
  if (token_number(parser) > MOST_MEGABYTES) return wanted(parser, "at most 1048576");
  if (!read_megabytes(parser, (OWN_SEGMENT_FROM >> 20) + 1, &config->large_segment)) return false;
  config->max_non_split_rounding = config->large_segment;
  return true;
}

static bool read_threshold(Parser *parser) {
  double *threshold = &parser->config->garbage_collection_threshold;
  if (!read_share(parser, threshold)) return false;
  return (*threshold > 0 && *threshold < 1) || wanted(parser, "a number between 0 and 1");
}

static bool read_fraction(Parser *parser) {
  double fraction;
  return read_share(parser, &fraction) &&
         config_set_fraction(parser->config, fraction, parser->fault);
}

static bool read_boolean(Parser *parser) {
  return token_is(parser, "True") || token_is(parser, "False") || wanted(parser, "True or False");
}

static bool read_expandable(Parser *parser) {
  parser->config->expandable_segments = token_is(parser, "True");
  return read_boolean(parser);
}

static bool read_early_throw(Parser *parser) {
  parser->config->throws_early = token_is(parser, "True");
  return read_boolean(parser);
}

static bool read_backend(Parser *parser) {
  return token_is(parser, "native") ||
         REFUSE(parser->fault, "backend:%s is not modelled, only backend:native", parser->token);
}

static void fill_divisions(Parser *parser, int first, int end, int64_t divisions) {
  for (int i = first; i < end; i++) parser->config->roundup_divisions[i] = divisions;
}

/* As in PyTorch, the first entry also covers all smaller sizes, a later one only its own power of
 * two, and '>' what lies above the entry before it. */
static bool read_division_ranges(Parser *parser) {
  if (!require_release(parser->config, "list form of roundup_power2_divisions", RELEASE(2, 0),
                       parser->fault))
    return false;
  int last = -1;
  do {
    if (*next_token(parser) == ']') break;
    bool above = token_is(parser, ">");
    int64_t megabytes = token_number(parser);
    if (!above && !is_power_of_two(megabytes)) return wanted(parser, "a power of two or '>'");
    if (!expect(parser, ":", "':' after a size")) return false;
    next_token(parser);
    int64_t divisions = token_number(parser);
    if (divisions != 0 && !is_power_of_two(divisions)) return wanted(parser, "a power of two or 0");
    if (above) {
      int first = (last < 0 ? 0 : last) + !parser->config->release.above_covers_last_size;
      fill_divisions(parser, first, ROUNDUP_RANGES, divisions);
    } else {
      int range = roundup_range(megabytes << 20);
      fill_divisions(parser, last < 0 ? 0 : range, range + 1, divisions);
      last = range;
    }
  } while (*next_token(parser) == ',');
  return token_is(parser, "]") || wanted(parser, "',' or ']'");
}

static bool read_divisions(Parser *parser) {
  if (token_is(parser, "[")) return read_division_ranges(parser);
  fill_divisions(parser, 0, ROUNDUP_RANGES, token_number(parser));
  return is_power_of_two(token_number(parser)) || wanted(parser, "a power of two");
}

static bool read_count(Parser *parser) {
  return token_number(parser) >= 0 || wanted(parser, "a whole number");
}

typedef struct {
  const char *key;
  int since;
  bool (*read)(Parser *parser); /* NULL for the one that is read ahead of the others */
} Setting;

static const char LARGE_SEGMENT_KEY[] = "large_segment_size_mb";

static const Setting SETTINGS[] = {
    {"max_split_size_mb", RELEASE(1, 10), read_max_split},
    {"roundup_power2_divisions", RELEASE(1, 12), read_divisions},
    {"garbage_collection_threshold", RELEASE(1, 12), read_threshold},
    {"backend", RELEASE(2, 0), read_backend},
    {"expandable_segments", RELEASE(2, 1), read_expandable},
    {"max_non_split_rounding_mb", RELEASE(2, 6), read_non_split_rounding},
    {"per_process_memory_fraction", RELEASE(2, 10), read_fraction},
    {LARGE_SEGMENT_KEY, RELEASE(2, 11), NULL},
    {"throw_on_cudamalloc_oom", RELEASE(2, 12), read_early_throw},
};

/* These concern the host's pinned memory, a lock, or the capture of CUDA graphs, so they move no
 * block. The release that brought each makes no difference to a result. */
enum { ANY_RELEASE = 0 };
static const Setting WITHOUT_EFFECT[] = {
    {"pinned_use_cuda_host_register", ANY_RELEASE, read_boolean},
    {"pinned_num_register_threads", ANY_RELEASE, read_count},
    {"pinned_use_background_threads", ANY_RELEASE, read_boolean},
    {"pinned_reserve_segment_size_mb", ANY_RELEASE, read_count},
    {"pinned_max_round_threshold_mb", ANY_RELEASE, read_count},
    {"pinned_max_cached_size_mb", ANY_RELEASE, read_count},
    {"pinned_free_catch_all", ANY_RELEASE, read_boolean},
    {"release_lock_on_cudamalloc", ANY_RELEASE, read_boolean},
    {"graph_capture_record_stream_reuse", ANY_RELEASE, read_boolean},
};

static const Setting *find_setting(const Parser *parser) {
  for (size_t i = 0; i < sizeof SETTINGS / sizeof *SETTINGS; i++)
    if (token_is(parser, SETTINGS[i].key)) return &SETTINGS[i];
  for (size_t i = 0; i < sizeof WITHOUT_EFFECT / sizeof *WITHOUT_EFFECT; i++)
    if (token_is(parser, WITHOUT_EFFECT[i].key)) return &WITHOUT_EFFECT[i];
  return NULL;
}

static bool refuse_setting(Parser *parser) {
  if (strchr(parser->token, '='))
    return REFUSE(parser->fault, "'%s': write a setting as name:value", parser->token);
  int used = snprintf(parser->fault, CONFIG_FAULT_SIZE,
                      "'%.40s' is not modelled; the modelled settings are:", parser->token);
  for (size_t i = 0; i < sizeof SETTINGS / sizeof *SETTINGS; i++)
    used += snprintf(parser->fault + used, (size_t)(CONFIG_FAULT_SIZE - used), "%s %s",
                     i ? "," : "", SETTINGS[i].key);
  return false;
}

static bool read_setting(Parser *parser) {
  const Setting *setting = find_setting(parser);
  if (!setting) return refuse_setting(parser);
  parser->key = setting->key;
  if (!require_release(parser->config, setting->key, setting->since, parser->fault) ||
      !expect(parser, ":", "':' and a value"))
    return false;
  next_token(parser);
  return !setting->read || setting->read(parser);
}

/* PyTorch reads this setting before the others, as their least values follow it. */
static bool read_large_segment_first(Parser parser) {
  parser.key = LARGE_SEGMENT_KEY;
  while (*next_token(&parser)) {
    if (!token_is(&parser, parser.key)) continue;
    if (!expect(&parser, ":", "':' and a value")) return false;
    next_token(&parser);
    if (!read_large_segment(&parser)) return false;
  }
  return true;
}

/* PyTorch takes these settings, and the job then fails on a GPU. */
static bool check_alignment(const AllocatorConfig *config, char *fault) {
  for (int i = 0; config->release.one_division_is_raw && i < ROUNDUP_RANGES; i++)
    if (config->roundup_divisions[i] == 1)
      return REFUSE(fault, "before PyTorch 2.4, one division in roundup_power2_divisions turns "
                           "all rounding off and misaligns tensors, which is not modelled");
  return !config->expandable_segments || config->large_segment % DEVICE_PAGE == 0 ||
         REFUSE(fault,
                "with expandable segments %s has to be even, as the driver maps pages of "
                "2 MiB",
                LARGE_SEGMENT_KEY);
}

bool config_parse(AllocatorConfig *config, const char *settings, char *fault) {
  if (config->release.space_ends_setting && (strstr(settings, ": ") || strstr(settings, " :")))
    return REFUSE(fault, "PyTorch %d.%d ignores a setting that has a space beside its ':'",
                  config->release_number / 100, config->release_number % 100);
  Parser parser = {.config = config, .rest = settings, .fault = fault};
  if (!read_large_segment_first(parser)) return false;
  while (*next_token(&parser)) {
    if (!read_setting(&parser)) return false;
    if (*next_token(&parser) && !token_is(&parser, ",")) return wanted(&parser, "',' after it");
  }
  return check_alignment(config, fault);
}
