/* The kernels that are compiled into a library, and which of their builds the card would load.
 *
 * That needn't be the card's own: an RTX 4090 (8.9) runs PyTorch's builds for 8.6. CUB sizes its
 * scratch by the build, and rejects one that the library lacks. */
#include "card.h"

#include "base/map.h"

typedef struct {
  uint32_t magic;
  uint16_t version, header_bytes;
  uint64_t bytes;
} Fatbin;

/* One build of a source file. A fatbin is a row of them. */
typedef struct {
  uint16_t kind, version;
  uint32_t header_bytes;
  uint64_t bytes;
  uint32_t unused[3], capability;
} Build;

typedef struct {
  uint32_t magic, version;
  const Fatbin *fatbin;
} Registration;

static ARRAY(const Registration *) registrations;
static Map places; /* in that array, by the address of a kernel's function on the host */

/* A library calls this while it loads, before it can call anything else. */
const Registration *__cudaRegisterFatBinary(const Registration *registration) {
  redirect_imports();
  return registration;
}

void __cudaRegisterFunction(const Registration *registration, void *function) {
  pthread_mutex_lock(&lock);
  if (!registrations.count || registrations.items[registrations.count - 1] != registration)
    ARRAY_PUSH(registrations, registration);
  map_put(&places, (uint64_t)function, (uint32_t)registrations.count - 1);
  pthread_mutex_unlock(&lock);
}

int __cudaGetKernel(void **out, void *function) {
  *out = function;
  return 0;
}

/* Machine code runs on later cards of its generation. Failing that, the driver compiles PTX. If
 * the card is too old for both, the oldest build is the nearest to what it would need. */
static int best_build(const Fatbin *fatbin, int capability) {
  enum { PTX = 1, MACHINE_CODE = 2 };
  int best[] = {[PTX] = 0, [MACHINE_CODE] = 0}, oldest = 0;
  const char *next = (const char *)fatbin + fatbin->header_bytes, *end = next + fatbin->bytes;
  for (Build build; next + sizeof build <= end; next += build.header_bytes + build.bytes) {
    memcpy(&build, next, sizeof build);
    if (!build.header_bytes) break;
    int built = (int)build.capability;
    if (!oldest || built < oldest) oldest = built;
    bool runs = build.kind == PTX || (build.kind == MACHINE_CODE && built / 10 == capability / 10);
    if (runs && built <= capability && built > best[build.kind]) best[build.kind] = built;
  }
  if (best[MACHINE_CODE] || best[PTX]) return best[MACHINE_CODE] ? best[MACHINE_CODE] : best[PTX];
  note("This build of PyTorch, or of an extension, lacks kernels for this GPU. A real run needs "
       "another build.");
  return oldest;
}

int loaded_build(void *function) {
  static const uint32_t FATBIN_MAGIC = 0xba55ed50;
  uint32_t place;
  pthread_mutex_lock(&lock);
  bool is_known = map_get(&places, (uint64_t)function, &place);
  const Fatbin *fatbin = is_known ? registrations.items[place]->fatbin : NULL;
  pthread_mutex_unlock(&lock);
  int build = fatbin && fatbin->magic == FATBIN_MAGIC ? best_build(fatbin, card()->capability) : 0;
  return build ? build : card()->capability;
}

/* A variable on the device has a twin of its size on the host. */
int cudaGetSymbolAddress(void **out, void *twin) {
  *out = twin;
  return 0;
}

ALIAS(cudaGetKernel, __cudaGetKernel)
ALIAS(cudaGetFuncBySymbol, __cudaGetKernel)
SUCCEEDS(__cudaRegisterFatBinaryEnd)
SUCCEEDS(__cudaUnregisterFatBinary)
SUCCEEDS(__cudaInitModule)
SUCCEEDS(__cudaRegisterVar)
SUCCEEDS(__cudaRegisterManagedVar)
SUCCEEDS(__cudaRegisterTexture)
