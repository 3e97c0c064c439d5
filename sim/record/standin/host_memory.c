/* Pinned and managed memory, which the host can read, and what kind of memory a pointer is to.
 * Both are real, but a page takes no room until it is written. */
#include "card.h"
#include "ranges.h"

#include <sys/mman.h>

static Ranges pinned, managed;

static void *map_pages(Ranges *ranges, size_t size) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (memory == MAP_FAILED) return NULL;
  pthread_mutex_lock(&lock);
  ranges_add(ranges, (uint64_t)memory, size);
  pthread_mutex_unlock(&lock);
  return memory;
}

static uint64_t forget(Ranges *ranges, uint64_t address) {
  pthread_mutex_lock(&lock);
  uint64_t size = ranges_remove(ranges, address);
  pthread_mutex_unlock(&lock);
  return size;
}

static void unmap_pages(Ranges *ranges, uint64_t address) {
  uint64_t size = forget(ranges, address);
  if (size) munmap((void *)address, size);
}

int cudaHostAlloc(void **out, size_t size) {
  *out = map_pages(&pinned, size);
  return *out || !size ? 0 : runtime_error(NO_MEMORY);
}

int cudaFreeHost(uint64_t address) {
  unmap_pages(&pinned, address);
  return 0;
}

int cudaHostRegister(uint64_t address, size_t size) {
  pthread_mutex_lock(&lock);
  ranges_add(&pinned, address, size);
  pthread_mutex_unlock(&lock);
  return 0;
}

int cudaHostUnregister(uint64_t address) {
  forget(&pinned, address);
  return 0;
}

int cudaHostGetDevicePointer(void **out, void *memory) {
  *out = memory;
  return 0;
}

ALIAS(cudaMallocHost, cudaHostAlloc)

int cudaMallocManaged(void **out, size_t size) {
  *out = map_pages(&managed, size);
  note_size(
      "Up to %lu MiB is managed memory, such as a paged optimizer's state. It isn't counted here, "
      "as the driver moves it to the CPU when PyTorch needs the room.",
      managed.peak_bytes);
  return *out || !size ? 0 : runtime_error(NO_MEMORY);
}

void free_managed(uint64_t address) { unmap_pages(&managed, address); }

SUCCEEDS(cudaMemAdvise)
SUCCEEDS(cudaMemAdvise_v2)
SUCCEEDS(cudaMemPrefetchAsync)
SUCCEEDS(cudaMemPrefetchAsync_v2)

typedef enum { UNREGISTERED, HOST, DEVICE, MANAGED } Kind;

static Kind kind_of(void *pointer) {
  if (on_device(pointer)) return DEVICE;
  pthread_mutex_lock(&lock);
  bool is_pinned = ranges_hold(&pinned, (uint64_t)pointer);
  bool is_managed = ranges_hold(&managed, (uint64_t)pointer);
  pthread_mutex_unlock(&lock);
  return is_pinned ? HOST : is_managed ? MANAGED : UNREGISTERED;
}

typedef struct {
  Kind kind;
  int device;
  void *on_device, *on_host;
} PointerAttributes;

int cudaPointerGetAttributes(PointerAttributes *out, void *pointer) {
  Kind kind = kind_of(pointer);
  out->kind = kind;
  out->device = current_device();
  if (cuda_major() < 11) return 0; /* its struct goes on differently */
  out->on_device = kind == UNREGISTERED ? NULL : pointer;
  out->on_host = kind == DEVICE ? NULL : pointer;
  return 0;
}

/* Triton asks this of every tensor that it is given, and rejects those on the CPU. */
int cuPointerGetAttribute(void *out, int attribute, void *pointer) {
  enum { CONTEXT = 1, MEMORY_TYPE, DEVICE_POINTER, HOST_POINTER, IS_MANAGED = 8, ORDINAL };
  Kind kind = kind_of(pointer);
  if (kind == UNREGISTERED) return INVALID_VALUE;
  switch (attribute) {
  case CONTEXT: *(uint64_t *)out = (uint64_t)current_device() + 1; return 0;
  case MEMORY_TYPE: *(int *)out = kind == HOST ? HOST : DEVICE; return 0;
  case DEVICE_POINTER:
  case HOST_POINTER: *(void **)out = pointer; return 0;
  case IS_MANAGED: *(bool *)out = kind == MANAGED; return 0;
  case ORDINAL: *(int *)out = current_device(); return 0;
  default: return refuse("this attribute of cuPointerGetAttribute");
  }
}

int cuPointerGetAttributes(unsigned count, const int *attributes, void **out, void *pointer) {
  int status = 0;
  for (unsigned i = 0; i < count && status == 0; i++)
    status = cuPointerGetAttribute(out[i], attributes[i], pointer);
  return status;
}
