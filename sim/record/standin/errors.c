/* Statuses, their wording, and what the user is told about a call that the stand-in lacks. */
#include "standin.h"

#include <fnmatch.h>

static __thread int last_error;

/* PyTorch puts a library's wording of a status in its exception, so the traceback has this too. */
static __thread char refusal[640];

static const struct {
  const char *pattern, *way_out;
} WAYS_OUT[] = {
    {"*Graph*", "CUDA graphs keep memory pools of their own, which oomsim doesn't model. Record "
                "without them: for torch.compile, use mode=\"default\" or "
                "\"max-autotune-no-cudagraphs\"."},
    {"*Async", "oomsim models PyTorch's own caching allocator. Take backend:cudaMallocAsync out of "
               "PYTORCH_CUDA_ALLOC_CONF."},
    {"*Ipc*",
     "CUDA tensors can't be shared between processes in a recording. Send them as CPU tensors."},
    {"*linked into*", "Record without that extension, or build it with --cudart shared."},
    {"*", "Switch off the feature that makes the call (the traceback shows it), and record again."},
};

static const char *way_out(const char *call) {
  const char *subject = strstr(call, "Capture") ? "Graph" : call;
  if (strstr(call, "MemPool")) subject = "Async";
  if (strstr(call, "Memcpy") || strstr(call, "Memset")) subject = "";
  size_t i = 0;
  while (fnmatch(WAYS_OUT[i].pattern, subject, 0) != 0) i++;
  return WAYS_OUT[i].way_out;
}

static int not_supported(const char *call) {
  static const struct {
    const char *library;
    int status;
  } STATUSES[] = {{"cublas", 15},  {"cudnn", 3000},  {"cufft", 16},
                  {"cusolver", 9}, {"cusparse", 10}, {"nccl", 5}};
  for (size_t i = 0; i < COUNT(STATUSES); i++)
    if (starts_with(call, STATUSES[i].library)) return STATUSES[i].status;
  return starts_with(call, "cuda") ? runtime_error(NOT_SUPPORTED) : NOT_SUPPORTED;
}

int refuse(const char *call) {
  char message[sizeof refusal];
  snprintf(message, sizeof message, "oomsim record can't simulate %s. %s", call, way_out(call));
  if (strcmp(message, refusal) != 0) fprintf(stderr, "%s\n", message);
  memcpy(refusal, message, sizeof refusal);
  note("The script called %s, which oomsim can't simulate, so the call failed. On a GPU the "
       "script may take another path from there.",
       call);
  return not_supported(call);
}

int runtime_error(int status) { return last_error = status; }

int cudaGetLastError(void) {
  int error = last_error;
  last_error = 0;
  return error;
}

int cudaPeekAtLastError(void) { return last_error; }

static const char *last_refusal(void) { return *refusal ? refusal : "operation not supported"; }

const char *cudaGetErrorString(int status) {
  switch (status) {
  case 0: return "no error";
  case INVALID_VALUE: return "invalid argument";
  case NO_MEMORY: return "out of memory";
  case NO_SUCH_DEVICE: return "invalid device ordinal (--world gives oomsim record more devices)";
  case NOT_READY: return "device not ready";
  default: return last_refusal();
  }
}

const char *cudaGetErrorName(int status) {
  switch (status) {
  case 0: return "cudaSuccess";
  case INVALID_VALUE: return "cudaErrorInvalidValue";
  case NO_MEMORY: return "cudaErrorMemoryAllocation";
  case NO_SUCH_DEVICE: return "cudaErrorInvalidDevice";
  case NOT_READY: return "cudaErrorNotReady";
  default: return "cudaErrorNotSupported";
  }
}

int cuGetErrorString(int status, const char **out) {
  *out = cudaGetErrorString(status);
  return 0;
}

int cuGetErrorName(int status, const char **out) {
  *out = cudaGetErrorName(status);
  return 0;
}

const char *cudnnGetErrorString(int status) { return status ? last_refusal() : "no error"; }

void cudnnGetLastErrorString(char *out, size_t size) { snprintf(out, size, "%s", refusal); }

const char *ncclGetLastError(void) { return refusal; }
