#pragma once

#include "runtime/base/Status.h"
#include "runtime/drivers/cuda/CudaApi.h"
#include "runtime/drivers/gpu/VendorLibrary.h"

namespace ingot::runtime {

// clang-format off
#define INGOT_CUDA_FUNCTIONS(EACH) \
  EACH(cuGetErrorName) \
  EACH(cuGetErrorString) \
  EACH(cuInit) \
  EACH(cuDriverGetVersion) \
  EACH(cuDeviceGetCount) \
  EACH(cuDeviceGet) \
  EACH(cuDeviceGetName) \
  EACH(cuDeviceTotalMem_v2) \
  EACH(cuDeviceGetAttribute) \
  EACH(cuDevicePrimaryCtxRetain) \
  EACH(cuCtxPushCurrent_v2) \
  EACH(cuCtxPopCurrent_v2) \
  EACH(cuMemAlloc_v2) \
  EACH(cuMemFree_v2) \
  EACH(cuMemHostAlloc) \
  EACH(cuMemHostGetDevicePointer_v2) \
  EACH(cuMemFreeHost) \
  EACH(cuMemcpyAsync) \
  EACH(cuMemsetD8Async) \
  EACH(cuMemsetD16Async) \
  EACH(cuMemsetD32Async) \
  EACH(cuStreamCreate) \
  EACH(cuStreamDestroy_v2) \
  EACH(cuStreamSynchronize) \
  EACH(cuStreamWaitEvent) \
  EACH(cuStreamAddCallback) \
  EACH(cuEventCreate) \
  EACH(cuEventDestroy_v2) \
  EACH(cuEventRecord) \
  EACH(cuEventSynchronize) \
  EACH(cuEventElapsedTime) \
  EACH(cuModuleLoadDataEx) \
  EACH(cuModuleUnload) \
  EACH(cuModuleGetFunction) \
  EACH(cuFuncGetAttribute) \
  EACH(cuFuncSetAttribute) \
  EACH(cuOccupancyMaxActiveBlocksPerMultiprocessor) \
  EACH(cuTensorMapEncodeTiled) \
  EACH(cuLaunchKernelEx) \
  EACH(cuStreamBeginCapture_v2) \
  EACH(cuStreamEndCapture) \
  EACH(cuGraphInstantiateWithFlags) \
  EACH(cuGraphDestroy) \
  EACH(cuStreamGetCaptureInfo_v2) \
  EACH(cuGraphExecKernelNodeSetParams_v2) \
  EACH(cuGraphLaunch) \
  EACH(cuGraphExecDestroy)
// clang-format on

/// The functions of libcuda.
struct CudaLibrary {
  /// Opens the library on the first call. A failure's words can follow "but".
  static StatusOr<const CudaLibrary *> get();

  /// Puts the result of the function `name` into words.
  Status check(CUresult result, const char *name) const;

  INGOT_CUDA_FUNCTIONS(INGOT_DECLARE_FUNCTION) // NOLINT(readability-identifier-naming)
};

} // namespace ingot::runtime
