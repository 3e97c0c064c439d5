/* NVML, as far as PyTorch and monitoring code use it. A device's handle is its number plus one.
 *
 * Plain nvmlInit is left out. PyTorch then counts devices through the runtime, whatever a script
 * puts in CUDA_VISIBLE_DEVICES. */
#include "card.h"

int nvmlDeviceGetHandleByIndex_v2(unsigned index, uint64_t *out) {
  *out = (uint64_t)index + 1;
  return 0;
}

int nvmlDeviceGetIndex(uint64_t handle, unsigned *out) {
  *out = (unsigned)handle - 1;
  return 0;
}

int nvmlDeviceGetName(void *handle, char *out, unsigned size) {
  snprintf(out, size, "%s", card()->name);
  return 0;
}

int nvmlDeviceGetUUID(uint64_t handle, char *out, unsigned size) {
  snprintf(out, size, "GPU-00000000-0000-0000-0000-%012lx", handle);
  return 0;
}

int nvmlSystemGetDriverVersion(char *out, unsigned size) {
  snprintf(out, size, DRIVER_RELEASE);
  return 0;
}

int nvmlDeviceGetCudaComputeCapability(void *handle, int *major, int *minor) {
  *major = card()->capability / 10;
  *minor = card()->capability % 10;
  return 0;
}

int nvmlDeviceGetMemoryInfo(void *handle, size_t *out) {
  enum { TOTAL, FREE, USED };
  cudaMemGetInfo(&out[FREE], &out[TOTAL]);
  out[USED] = out[TOTAL] - out[FREE];
  return 0;
}

int nvmlDeviceGetMemoryInfo_v2(void *handle, size_t *out) {
  enum { TOTAL = 1, RESERVED, FREE, USED }; /* after the struct's version */
  cudaMemGetInfo(&out[FREE], &out[TOTAL]);
  out[RESERVED] = 0;
  out[USED] = out[TOTAL] - out[FREE];
  return 0;
}

int nvmlDeviceGetClockInfo(void *handle, int clock, int *megahertz) {
  enum { MEMORY_CLOCK = 2 };
  *megahertz = (clock == MEMORY_CLOCK ? card()->memory_clock_khz : card()->clock_khz) / 1000;
  return 0;
}

int nvmlDeviceGetTemperature(void *handle, int sensor, unsigned *out) {
  *out = 0;
  return 0;
}

const char *nvmlErrorString(void) { return "oomsim record doesn't simulate this call of NVML"; }

ALIAS(nvmlDeviceGetMaxClockInfo, nvmlDeviceGetClockInfo)
YIELDS(nvmlDeviceGetCount_v2, int, device_count())
YIELDS(nvmlSystemGetCudaDriverVersion, int, DRIVER_VERSION)
YIELDS(nvmlSystemGetCudaDriverVersion_v2, int, DRIVER_VERSION)
ANSWERS(nvmlDeviceGetHandleByPciBusId_v2, uint64_t, 1)
ANSWERS(nvmlDeviceGetHandleByUUID, uint64_t, 1)
ANSWERS(nvmlDeviceGetComputeRunningProcesses, unsigned, 0)
ANSWERS(nvmlDeviceGetComputeRunningProcesses_v2, unsigned, 0)
ANSWERS(nvmlDeviceGetComputeRunningProcesses_v3, unsigned, 0)
ANSWERS(nvmlDeviceGetUtilizationRates, uint64_t, 0)
ANSWERS(nvmlDeviceGetPowerUsage, unsigned, 0)
SUCCEEDS(nvmlInit_v2)
SUCCEEDS(nvmlInitWithFlags)
SUCCEEDS(nvmlShutdown)
SUCCEEDS(nvmlDeviceGetGpuFabricInfoV)
SUCCEEDS(nvmlDeviceGetNvLinkRemoteDeviceType)
SUCCEEDS(nvmlDeviceGetNvLinkRemotePciInfo_v2)
