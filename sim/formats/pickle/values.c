/* Looking at what a pickle held. */
#include <string.h>

#include "formats/pickle.h"

const char *pickle_string(const Pickle *pickle, PickleValue value) {
  return value.kind == PICKLE_STRING ? names_get(&pickle->strings, (uint32_t)value.index) : NULL;
}

/* As in Python, the last of equal keys counts. */
PickleValue pickle_member(const Pickle *pickle, PickleValue dict, const char *key) {
  for (size_t i = dict.kind == PICKLE_DICT ? dict.count : 0; i > 0; i -= 2) {
    const char *name = pickle_string(pickle, *pickle_item(pickle, dict, i - 2));
    if (name && strcmp(name, key) == 0) return *pickle_item(pickle, dict, i - 1);
  }
  return (PickleValue){0};
}

void pickle_free(Pickle *pickle) {
  names_free(&pickle->strings);
  free(pickle->items.items);
}
