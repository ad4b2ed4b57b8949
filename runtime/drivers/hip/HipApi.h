// The part of HIP's C interface that the driver uses, so that building needs no ROCm. It is the
// same from ROCm 5 to 7, but for the device properties. The runtime looks these functions up and
// never links to them; the stand-in in test/standin defines them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming, performance-enum-size)
extern "C" {

enum hipError_t : int {
  hipSuccess = 0,
  hipErrorInvalidValue = 1,
  hipErrorOutOfMemory = 2,
  hipErrorNotInitialized = 3,
  hipErrorInvalidConfiguration = 9,
  hipErrorInvalidDevicePointer = 17,
  hipErrorNoDevice = 100,
  hipErrorInvalidDevice = 101,
  hipErrorInvalidImage = 200,
  hipErrorNoBinaryForGpu = 209,
  hipErrorInvalidHandle = 400,
  hipErrorNotFound = 500,
  hipErrorNotReady = 600,
  hipErrorIllegalAddress = 700,
  hipErrorLaunchOutOfResources = 701,
  hipErrorLaunchFailure = 719,
  hipErrorUnknown = 999,
};

enum hipMemcpyKind : int {
  hipMemcpyHostToHost = 0,
  hipMemcpyHostToDevice = 1,
  hipMemcpyDeviceToHost = 2,
  hipMemcpyDeviceToDevice = 3,
};

using hipStream_t = struct ihipStream_t *;
using hipEvent_t = struct ihipEvent_t *;
using hipModule_t = struct ihipModule_t *;
using hipFunction_t = struct ihipModuleSymbol_t *;
using hipGraph_t = struct ihipGraph *;
using hipGraphExec_t = struct hipGraphExec *;
using hipStreamCallback_t = void (*)(hipStream_t stream, hipError_t status, void *data);

constexpr unsigned hipStreamNonBlocking = 1;
constexpr unsigned hipEventBlockingSync = 1;
constexpr unsigned hipEventDisableTiming = 2;
constexpr int hipStreamCaptureModeRelaxed = 2;

/// The keys of a launch's `extra`, which is {pointer key, arguments, size key, &size_t, end}.
constexpr uintptr_t hipLaunchParamBufferPointer = 1;
constexpr uintptr_t hipLaunchParamBufferSize = 2;
constexpr uintptr_t hipLaunchParamEnd = 3;

/// The layout of ROCm 5.
struct hipDeviceProp_tR0000 {
  std::array<char, 256> name;
  size_t totalGlobalMem;
  size_t sharedMemPerBlock;
  std::array<std::byte, 124> unusedBefore;
  /// "gfx90a:sramecc+:xnack-"
  std::array<char, 256> gcnArchName;
  std::array<std::byte, 140> unusedAfter;
};
static_assert(offsetof(hipDeviceProp_tR0000, gcnArchName) == 396);
static_assert(sizeof(hipDeviceProp_tR0000) == 792);

/// The layout since ROCm 6.
struct hipDeviceProp_tR0600 {
  std::array<char, 256> name;
  std::array<std::byte, 32> identifiers;
  size_t totalGlobalMem;
  size_t sharedMemPerBlock;
  std::array<std::byte, 856> unusedBefore;
  std::array<char, 256> gcnArchName;
  std::array<std::byte, 56> unusedAfter;
};
static_assert(offsetof(hipDeviceProp_tR0600, gcnArchName) == 1160);
static_assert(sizeof(hipDeviceProp_tR0600) == 1472);

const char *hipGetErrorName(hipError_t error);
const char *hipGetErrorString(hipError_t error);

hipError_t hipInit(unsigned flags);
/// 60241134 stands for 6.2.41134.
hipError_t hipRuntimeGetVersion(int *version);
hipError_t hipGetDeviceCount(int *count);
hipError_t hipGetDeviceProperties(hipDeviceProp_tR0000 *properties, int device);
/// Absent before ROCm 6.
hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_tR0600 *properties, int device);
/// The current device belongs to the calling thread, and is 0 at first.
hipError_t hipGetDevice(int *device);
hipError_t hipSetDevice(int device);

hipError_t hipMalloc(void **address, size_t size);
/// Waits for all work on the device.
hipError_t hipFree(void *address);
inline constexpr unsigned hipHostMallocMapped = 2, hipHostMallocCoherent = 0x40000000;
hipError_t hipHostMalloc(void **address, size_t size, unsigned flags);
hipError_t hipHostGetDevicePointer(void **deviceAddress, void *address, unsigned flags);
hipError_t hipHostFree(void *address);
/// With pageable host memory, this may block until the stream has made the copy.
hipError_t hipMemcpyAsync(void *target, const void *source, size_t size, hipMemcpyKind kind,
                          hipStream_t stream);
hipError_t hipMemcpyPeerAsync(void *target, int targetDevice, const void *source, int sourceDevice,
                              size_t size, hipStream_t stream);
hipError_t hipMemsetD8Async(void *target, unsigned char value, size_t count, hipStream_t stream);
hipError_t hipMemsetD16Async(void *target, unsigned short value, size_t count, hipStream_t stream);
hipError_t hipMemsetD32Async(void *target, int value, size_t count, hipStream_t stream);

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags);
hipError_t hipStreamDestroy(hipStream_t stream);
hipError_t hipStreamSynchronize(hipStream_t stream);
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags);
hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void *data,
                                unsigned flags);

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags);
hipError_t hipEventDestroy(hipEvent_t event);
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream);
hipError_t hipEventSynchronize(hipEvent_t event);
hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop);

hipError_t hipModuleLoadData(hipModule_t *module, const void *image);
hipError_t hipModuleUnload(hipModule_t module);
hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name);
/// The driver passes the arguments in `extra`, which the call copies.
hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned gridX, unsigned gridY,
                                 unsigned gridZ, unsigned blockX, unsigned blockY, unsigned blockZ,
                                 unsigned sharedBytes, hipStream_t stream, void **kernelParams,
                                 void **extra);

hipError_t hipStreamBeginCapture(hipStream_t stream, int mode);
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t *graph);
hipError_t hipGraphInstantiate(hipGraphExec_t *instance, hipGraph_t graph, void **errorNode,
                               char *log, size_t logSize);
hipError_t hipGraphDestroy(hipGraph_t graph);
hipError_t hipGraphLaunch(hipGraphExec_t instance, hipStream_t stream);
hipError_t hipGraphExecDestroy(hipGraphExec_t instance);

} // extern "C"
// NOLINTEND(readability-identifier-naming, performance-enum-size)
