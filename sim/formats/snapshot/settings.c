/* The allocator's settings, as a value of PYTORCH_CUDA_ALLOC_CONF.
 *
 * A recent snapshot stores the values in force for some, and the text that was parsed last,
 * which is all there is for the others. Whether segments expand shows in the segments themselves.
 */
#include <inttypes.h>
#include <string.h>

#include "allocator/sizes.h"
#include "base/size.h"
#include "formats/snapshot/dump.h"

/* A snapshot doesn't name its release, but a setting that 2.10 lacks shows a later one. */
static const char *release_for(const char *settings) {
  bool is_later = strstr(settings, "large_segment_size_mb") || strstr(settings, "throw_on_");
  return is_later ? "2.16" : "2.10";
}

static void note_unmodelled(Dump *dump, const char *setting) {
  Text note = {0};
  text_printf(&note, "The snapshot's allocator setting %.80s isn't modelled.", setting);
  recording_note(dump->recording, note.data);
  text_free(&note);
}

static void apply(Dump *dump, const char *setting) {
  char fault[CONFIG_FAULT_SIZE];
  AllocatorConfig config = dump->config;
  if (!config_parse(&config, setting, fault)) {
    note_unmodelled(dump, setting);
    return;
  }
  dump->config = config;
  text_printf(&dump->settings, "%s%s", dump->settings.size ? "," : "", setting);
}

static void add_divisions(Text *setting, const Pickle *pickle, PickleValue by_megabytes) {
  int64_t divisions[ROUNDUP_RANGES], most = 0, least = INT64_MAX;
  for (int i = 0; i < ROUNDUP_RANGES; i++) {
    char key[16];
    snprintf(key, sizeof key, "%d", 1 << i);
    PickleValue value = pickle_member(pickle, by_megabytes, key);
    divisions[i] = value.kind == PICKLE_INTEGER ? value.integer : 0;
    most = GREATER(most, divisions[i]);
    least = LESSER(least, divisions[i]);
  }
  if (most <= 1) return;
  text_add(setting, "roundup_power2_divisions:");
  if (least == most) text_printf(setting, "%" PRId64, most);
  for (int i = 0; least != most && i < ROUNDUP_RANGES; i++)
    text_printf(setting, "%s%d:%" PRId64 "%s", i ? "," : "[", 1 << i, divisions[i],
                i + 1 < ROUNDUP_RANGES ? "" : "]");
}

/* Writes the setting if its stored value isn't the default. */
static void add_stored(Text *setting, const Pickle *pickle, PickleValue stored, const char *key) {
  PickleValue value = pickle_member(pickle, stored, key);
  if (value.kind == PICKLE_INTEGER && value.integer > 0 && value.integer < LARGEST_SIZE)
    text_printf(setting, "%s_mb:%" PRId64, key, value.integer / MIB);
  if (value.kind == PICKLE_FLOAT && value.real > 0) text_printf(setting, "%s:%g", key, value.real);
  if (value.kind == PICKLE_DICT) add_divisions(setting, pickle, value);
}

static const char *const STORED_KEYS[] = {"max_split_size", "garbage_collection_threshold",
                                          "roundup_power2_divisions"};

/* These have no bearing on blocks, or are found out in another way. */
static const char *const IGNORED[] = {
    "pinned_", "release_lock_",       "graph_capture_",
    "backend", "expandable_segments", "per_process_memory_fraction"};

static bool is_covered(const Pickle *pickle, PickleValue stored, const char *setting) {
  for (size_t i = 0; i < COUNT_OF(IGNORED); i++)
    if (starts_with(setting, IGNORED[i])) return true;
  for (size_t i = 0; i < COUNT_OF(STORED_KEYS); i++)
    if (starts_with(setting, STORED_KEYS[i]))
      return pickle_member(pickle, stored, STORED_KEYS[i]).kind != PICKLE_MISSING;
  return false;
}

static void apply_text(Dump *dump, const Pickle *pickle, PickleValue stored, const char *text) {
  Text setting = {0};
  bool in_list = false;
  do {
    if (*text == '[' || *text == ']') in_list = *text == '[';
    if (*text && (*text != ',' || in_list)) {
      if (*text != ' ') text_append(&setting, text, 1);
      continue;
    }
    if (setting.size && !is_covered(pickle, stored, setting.data)) apply(dump, setting.data);
    text_free(&setting);
  } while (*text++);
}

/* Each back end has its own variable, as PYTORCH_HIP_ALLOC_CONF. */
static const char *stored_text(const Pickle *pickle, PickleValue stored) {
  for (size_t i = 0; stored.kind == PICKLE_DICT && i < stored.count; i += 2) {
    const char *key = pickle_string(pickle, *pickle_item(pickle, stored, i));
    const char *text = pickle_string(pickle, *pickle_item(pickle, stored, i + 1));
    if (key && text && *text && ends_with(key, "ALLOC_CONF")) return text;
  }
  return "";
}

/* A program can switch expandable segments on or off while it runs, so what the trace shows (mapped
 * pages or new segments) overrides the stored setting. */
static bool is_expandable(Dump *dump, PickleValue stored) {
  bool grew[2] = {false, false}, has[2] = {false, false};
  for (size_t i = 0; i < dump->devices.count; i++) {
    const Device *device = &dump->devices.items[i];
    for (size_t j = 0; j < device->entries.count; j++)
      if (entry_reserves(&device->entries.items[j]))
        grew[entry_has_pages(&device->entries.items[j])] = true;
    for (size_t j = 0; j < device->segments.count; j++)
      has[device->segments.items[j].expandable] = true;
  }
  if (grew[false] && grew[true])
    recording_note(dump->recording, "The trace has both plain and expandable segments; "
                                    "the replay makes only expandable ones.");
  if (grew[false] || grew[true]) return grew[true];
  return stored.kind == PICKLE_BOOLEAN && has[false] == has[true] ? stored.integer != 0 : has[true];
}

void settings_read(Dump *dump, const Pickle *pickle, PickleValue stored) {
  char fault[CONFIG_FAULT_SIZE];
  const char *release = release_for(stored_text(pickle, stored));
  config_init(&dump->config, release, fault);
  dump->has_settings = stored.kind == PICKLE_DICT;
  for (size_t i = 0; i < COUNT_OF(STORED_KEYS); i++) {
    Text setting = {0};
    add_stored(&setting, pickle, stored, STORED_KEYS[i]);
    if (setting.size) apply(dump, setting.data);
    text_free(&setting);
  }
  apply_text(dump, pickle, stored, stored_text(pickle, stored));
  if (is_expandable(dump, pickle_member(pickle, stored, "expandable_segments")))
    apply(dump, "expandable_segments:True");
  named_scalars_add(&dump->recording->options, "torch", scalar_string(release));
  named_scalars_add(&dump->recording->options, "alloc-conf",
                    scalar_string(text_string(&dump->settings)));
}
