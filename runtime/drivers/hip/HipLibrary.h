#pragma once

#include "runtime/base/Status.h"
#include "runtime/drivers/gpu/VendorLibrary.h"
#include "runtime/drivers/hip/HipApi.h"

namespace ingot::runtime {

// clang-format off
#define INGOT_HIP_FUNCTIONS(EACH) \
  EACH(hipGetErrorName) \
  EACH(hipGetErrorString) \
  EACH(hipInit) \
  EACH(hipRuntimeGetVersion) \
  EACH(hipGetDeviceCount) \
  EACH(hipGetDevice) \
  EACH(hipSetDevice) \
  EACH(hipMalloc) \
  EACH(hipFree) \
  EACH(hipHostMalloc) \
  EACH(hipHostGetDevicePointer) \
  EACH(hipHostFree) \
  EACH(hipMemcpyAsync) \
  EACH(hipMemcpyPeerAsync) \
  EACH(hipMemsetD8Async) \
  EACH(hipMemsetD16Async) \
  EACH(hipMemsetD32Async) \
  EACH(hipStreamCreateWithFlags) \
  EACH(hipStreamDestroy) \
  EACH(hipStreamSynchronize) \
  EACH(hipEventCreateWithFlags) \
  EACH(hipEventDestroy) \
  EACH(hipEventRecord) \
  EACH(hipEventSynchronize) \
  EACH(hipEventElapsedTime) \
  EACH(hipModuleLoadData) \
  EACH(hipModuleUnload) \
  EACH(hipModuleGetFunction) \
  EACH(hipModuleLaunchKernel) \
  EACH(hipStreamWaitEvent) \
  EACH(hipStreamAddCallback) \
  EACH(hipStreamBeginCapture) \
  EACH(hipStreamEndCapture) \
  EACH(hipGraphInstantiate) \
  EACH(hipGraphDestroy) \
  EACH(hipGraphLaunch) \
  EACH(hipGraphExecDestroy)
// clang-format on

/// The functions of libamdhip64.
struct HipLibrary {
  /// Opens the library on the first call. A failure's words can follow "but".
  static StatusOr<const HipLibrary *> get();

  /// Puts the result of the function `name` into words.
  Status check(hipError_t result, const char *name) const;

  INGOT_HIP_FUNCTIONS(INGOT_DECLARE_FUNCTION)
  // Only the newer of these two that the library has is set.
  INGOT_DECLARE_FUNCTION(hipGetDeviceProperties)
  INGOT_DECLARE_FUNCTION(hipGetDevicePropertiesR0600)
};

} // namespace ingot::runtime
