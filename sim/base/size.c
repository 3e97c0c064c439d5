#include "base/size.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

static const struct {
  const char *name;
  double bytes;
} UNITS[] = {{"", 1},         {"B", 1},        {"bytes", 1},    {"KiB", 0x1p10},
             {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}, {"KB", 1e3},
             {"MB", 1e6},     {"GB", 1e9},     {"TB", 1e12}};

bool size_parse(const char *string, int64_t *bytes, Error *error) {
  if (*string == '-') return FAIL(error, "the size '%s' is negative", string);
  char *end;
  double number = strtod(string, &end);
  bool decimal = end > string && end == string + strspn(string, "0123456789.");
  const char *unit = end + strspn(end, " ");
  for (size_t i = 0; decimal && i < COUNT_OF(UNITS); i++) {
    if (strcasecmp(unit, UNITS[i].name) != 0) continue;
    if (UNITS[i].bytes == 1 && number != floor(number))
      return FAIL(error, "the size '%s' needs a unit, such as GiB", string);
    if (number * UNITS[i].bytes > (double)LARGEST_SIZE)
      return FAIL(error, "the size '%s' is too large (the limit is 1 PiB)", string);
    *bytes = llround(number * UNITS[i].bytes);
    return true;
  }
  return FAIL(error, "'%s' is not a size: give bytes, or a number with KiB, MiB or GiB", string);
}

SizeText size_text(int64_t bytes) {
  SizeText size;
  int64_t magnitude = bytes < 0 ? -bytes : bytes;
  int64_t unit = magnitude >= GIB ? GIB : magnitude >= MIB ? MIB : KIB;
  const char *name = unit == GIB ? "GiB" : unit == MIB ? "MiB" : "KiB";
  if (magnitude < KIB)
    snprintf(size.text, sizeof size.text, "%" PRId64 " bytes", bytes);
  else
    snprintf(size.text, sizeof size.text, "%.2f %s", (double)bytes / (double)unit, name);
  return size;
}
