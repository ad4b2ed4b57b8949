// The functions of libcuda.
#include "test/standin/api/Api.h"
#include "test/standin/nvidia/Ptx.h"

#pragma GCC visibility push(default)
#include "runtime/drivers/cuda/CudaApi.h"
#pragma GCC visibility pop

#include <cstdio>

using namespace ingot::standin;
using api::Call;
using llvm::StringRef;

namespace {

/// A context is its GPU's ordinal plus one.
thread_local std::vector<int> contextStack;

template <typename Action, typename... Arguments>
CUresult serve(const char *name, Action action, Arguments... arguments) {
  Call call(api::Vendor::Nvidia, name, contextStack.empty() ? -1 : contextStack.back() - 1);
  return static_cast<CUresult>(action(call, arguments...));
}

template <typename Action>
CUresult describe(const char *name, CUdevice device, Action action) {
  return serve(name, [&](Call &call) {
    if (Gpu *gpu = call.findGpu(device))
      action(call, *gpu);
    return call.error;
  });
}

/// 90 for "sm_90" and for "sm_90a".
int getCapability(StringRef name) {
  int capability = 0;
  return name.drop_front(3).consumeInteger(10, capability) ? 0 : capability;
}

uint64_t getSharedMemoryKiB(int capability) {
  if (capability < 80)
    return capability == 75 ? 64 : 96;
  if (capability == 80 || capability == 87)
    return 163;
  return capability >= 90 && capability < 120 ? 227 : 99;
}

int getCudaVersion() { return Machine::get().configuration.cudaVersion; }

/// 84 for PTX 8.4. CUDA 12.6 added no version.
int getNewestPtxVersion() {
  int major = getCudaVersion() / 100, minor = getCudaVersion() % 100;
  return (10 * (major - 4)) + (major == 12 && minor >= 6 ? minor - 1 : minor);
}

api::LaunchRules getRules(const Gpu &gpu) {
  return {
      .waveSize = 32,
      .ldsBytes = getSharedMemoryKiB(getCapability(gpu.name)) << 10,
      .argumentBytes = 4096,
      .threadsAlongX = UINT64_MAX,
      .keys = {CU_LAUNCH_PARAM_BUFFER_POINTER, CU_LAUNCH_PARAM_BUFFER_SIZE, CU_LAUNCH_PARAM_END},
      .badShape = api::InvalidValue};
}

api::End findOwner(Call &call, const void *address) {
  auto allocation = call.machine.findAllocation(reinterpret_cast<uint64_t>(address), 0);
  return {address, allocation ? allocation->gpu : nullptr};
}

} // namespace

#define INGOT_SERVE(...) return serve(__func__, __VA_ARGS__)

CUresult cuGetErrorName(CUresult error, const char **name) {
#define INGOT_NAME(code)                                                                           \
  case code:                                                                                       \
    *name = #code;                                                                                 \
    return CUDA_SUCCESS
  switch (error) {
    INGOT_NAME(CUDA_ERROR_INVALID_VALUE);
    INGOT_NAME(CUDA_ERROR_OUT_OF_MEMORY);
    INGOT_NAME(CUDA_ERROR_NO_DEVICE);
    INGOT_NAME(CUDA_ERROR_INVALID_IMAGE);
    INGOT_NAME(CUDA_ERROR_NO_BINARY_FOR_GPU);
    INGOT_NAME(CUDA_ERROR_INVALID_HANDLE);
    INGOT_NAME(CUDA_ERROR_NOT_FOUND);
    INGOT_NAME(CUDA_ERROR_ILLEGAL_ADDRESS);
    INGOT_NAME(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    INGOT_NAME(CUDA_ERROR_LAUNCH_FAILED);
  default:
    return CUDA_ERROR_INVALID_VALUE;
  }
#undef INGOT_NAME
}

CUresult cuGetErrorString(CUresult error, const char **words) {
  return cuGetErrorName(error, words);
}

CUresult cuInit(unsigned flags) {
  INGOT_SERVE([&](Call &call) {
    if (flags != 0)
      return call.refuse(api::InvalidValue, "the flags must be 0");
    return call.countGpus() > 0 ? api::Success : api::NoDevice;
  });
}

CUresult cuDriverGetVersion(int *version) {
  *version = getCudaVersion() * 10;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
  INGOT_SERVE([&](Call &call) {
    *count = call.countGpus();
    return api::Success;
  });
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  return describe(__func__, ordinal, [&](Call &, Gpu &) { *device = ordinal; });
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
  return describe(__func__, device,
                  [&](Call &, Gpu &) { std::snprintf(name, length, "Stand-in"); });
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device) {
  return describe(__func__, device,
                  [&](Call &call, Gpu &) { *bytes = call.machine.configuration.memoryBytes; });
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  return describe(__func__, device, [&](Call &call, Gpu &gpu) {
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
      *value = getCapability(gpu.name) / 10;
    else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
      *value = getCapability(gpu.name) % 10;
    else if (attribute == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)
      *value = static_cast<int>(getRules(gpu).ldsBytes);
    else
      call.refuse(api::InvalidValue, "the attribute is not modelled");
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  return describe(__func__, device, [&](Call &, Gpu &) {
    *context = reinterpret_cast<CUcontext>(intptr_t{device} + 1);
  });
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  contextStack.push_back(static_cast<int>(reinterpret_cast<intptr_t>(context)));
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context) {
  if (contextStack.empty())
    return CUDA_ERROR_INVALID_CONTEXT;
  *context = reinterpret_cast<CUcontext>(intptr_t{contextStack.back()});
  contextStack.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
  INGOT_SERVE(api::allocate, address, size);
}
CUresult cuMemFree_v2(CUdeviceptr address) { INGOT_SERVE(api::free, address); }

CUresult cuMemHostAlloc(void **address, size_t size, unsigned) {
  INGOT_SERVE(api::allocateMapped, address, size);
}
CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *deviceAddress, void *address, unsigned) {
  INGOT_SERVE(api::getDeviceAddress, deviceAddress, address);
}
CUresult cuMemFreeHost(void *address) { INGOT_SERVE(api::freeMapped, address); }

CUresult cuMemcpyAsync(CUdeviceptr target, CUdeviceptr source, size_t size, CUstream stream) {
  INGOT_SERVE([&](Call &call) {
    return api::copy(call, findOwner(call, target), findOwner(call, source), size, stream);
  });
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t count, CUstream stream) {
  INGOT_SERVE(api::fill, target, value, sizeof value, count, stream);
}
CUresult cuMemsetD16Async(CUdeviceptr target, unsigned short value, size_t count, CUstream stream) {
  INGOT_SERVE(api::fill, target, value, sizeof value, count, stream);
}
CUresult cuMemsetD32Async(CUdeviceptr target, unsigned value, size_t count, CUstream stream) {
  INGOT_SERVE(api::fill, target, value, sizeof value, count, stream);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  INGOT_SERVE(api::createStream, stream, flags);
}
CUresult cuStreamDestroy_v2(CUstream stream) { INGOT_SERVE(api::destroyStream, stream); }
CUresult cuStreamSynchronize(CUstream stream) { INGOT_SERVE(api::synchronizeStream, stream); }
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  INGOT_SERVE(api::awaitEvent, stream, event);
}
CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void *data, unsigned) {
  INGOT_SERVE(api::addCallback, stream, [=] { callback(stream, CUDA_SUCCESS, data); });
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  INGOT_SERVE(api::createEvent, event, flags);
}
CUresult cuEventDestroy_v2(CUevent event) { INGOT_SERVE(api::destroyEvent, event); }
CUresult cuEventRecord(CUevent event, CUstream stream) {
  INGOT_SERVE(api::recordEvent, event, stream);
}
CUresult cuEventSynchronize(CUevent event) { INGOT_SERVE(api::synchronizeEvent, event); }
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent stop) {
  INGOT_SERVE(api::measure, milliseconds, start, stop);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned optionCount,
                            CUjit_option *options, void **) {
  INGOT_SERVE([&](Call &call) {
    Gpu *gpu = call.getCurrentGpu();
    if (!gpu)
      return call.error;
    if (getCudaVersion() < 1300 &&
        llvm::is_contained(llvm::ArrayRef(options, optionCount), CU_JIT_SPLIT_COMPILE))
      return call.refuse(api::InvalidValue, "an option is newer than this driver");
    llvm::Expected<nvidia::Ptx> ptx = nvidia::readPtx(static_cast<const char *>(image));
    if (!ptx)
      return call.refuse(api::InvalidImage, "bad PTX: " + toString(ptx.takeError()));
    if (ptx->version > getNewestPtxVersion())
      return call.refuse(static_cast<api::Result>(CUDA_ERROR_UNSUPPORTED_PTX_VERSION),
                         "the PTX version is newer than this driver");
    int needed = getCapability(ptx->target), present = getCapability(gpu->name);
    if (needed > present || (ptx->target.ends_with('a') && needed != present))
      return call.refuse(api::NoBinaryForGpu,
                         "the code is for " + ptx->target + ", not " + gpu->name);
    call.machine.modules.add(
        module, std::make_shared<api::Code>(*gpu, ptx->target, std::move(ptx->kernels)));
    return api::Success;
  });
}

CUresult cuModuleUnload(CUmodule module) { INGOT_SERVE(api::unloadModule, module); }

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  INGOT_SERVE(api::getFunction, function, module, name, /*dynamicLdsLimit=*/48 << 10);
}

/// Registers are not modelled, so a kernel has none, and one workgroup of it always fits.
CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction handle) {
  INGOT_SERVE([&](Call &call) {
    std::shared_ptr<api::Function> function = api::findFunction(call, handle);
    if (!function)
      return call.error;
    auto &code = static_cast<api::Code &>(*call.machine.modules.find(function->module));
    *value = attribute == CU_FUNC_ATTRIBUTE_PTX_VERSION ? getCapability(code.target) : 0;
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
      *value = static_cast<int>(
          getVolume(function->descriptor->requiredWorkgroupSize.value_or(Extents{1024, 1, 1})));
    return api::Success;
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *count, CUfunction, int, size_t) {
  *count = 1;
  return CUDA_SUCCESS;
}

/// Bulk copies are not modelled.
CUresult cuTensorMapEncodeTiled(void *, int, uint32_t, void *, const uint64_t *, const uint64_t *,
                                const uint32_t *, const uint32_t *, int, int, int, int) {
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  INGOT_SERVE([&](Call &call) {
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
      return call.refuse(api::InvalidValue, "the attribute is not modelled");
    if (std::shared_ptr<api::Function> function = api::findFunction(call, handle))
      function->dynamicLdsLimit = value;
    return call.error;
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction handle, void **kernelParams,
                          void **extra) {
  INGOT_SERVE([&](Call &call) {
    std::shared_ptr<api::Function> function = api::findFunction(call, handle);
    if (!function)
      return call.error;
    for (const CUlaunchAttribute &attribute : llvm::ArrayRef(config->attrs, config->numAttrs))
      if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
          !function->descriptor->waitsForPredecessor)
        return call.refuse(api::InvalidValue, "the kernel may start early, but does not wait");
    return api::launch(
        call,
        {handle, config->gridDim, config->blockDim, config->sharedMemBytes, kernelParams, extra},
        getRules, config->hStream);
  });
}

CUresult cuStreamBeginCapture_v2(CUstream stream, int) { INGOT_SERVE(api::beginCapture, stream); }
CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  INGOT_SERVE(api::endCapture, stream, graph, api::BranchDefect::None);
}
CUresult cuGraphInstantiateWithFlags(CUgraphExec *instance, CUgraph graph, uint64_t) {
  INGOT_SERVE(api::instantiateGraph, instance, graph);
}
CUresult cuStreamGetCaptureInfo_v2(CUstream stream, int *status, uint64_t *, CUgraph *,
                                   const CUgraphNode **dependencies, size_t *count) {
  INGOT_SERVE([&](Call &call) {
    thread_local std::vector<api::Handle> nodes;
    nodes.clear();
    api::Result result = api::listLastNodes(call, stream, nodes);
    *status = nodes.empty() ? 0 : 1;
    *dependencies = reinterpret_cast<const CUgraphNode *>(nodes.data());
    *count = nodes.size();
    return result;
  });
}
CUresult cuGraphExecKernelNodeSetParams_v2(CUgraphExec instance, CUgraphNode node,
                                           const CUDA_KERNEL_NODE_PARAMS_v2 *launch) {
  INGOT_SERVE([&](Call &call) {
    Gpu *gpu = call.getCurrentGpu();
    if (!gpu)
      return call.error;
    api::LaunchRequest request = {launch->func,           launch->gridDim,      launch->blockDim,
                                  launch->sharedMemBytes, launch->kernelParams, launch->extra};
    api::Operation operation;
    if (api::Result error = api::prepareLaunch(call, request, getRules(*gpu), *gpu, operation))
      return error;
    return api::replaceNode(call, instance, node, std::move(operation));
  });
}
CUresult cuGraphDestroy(CUgraph graph) { INGOT_SERVE(api::destroyGraph, graph); }
CUresult cuGraphLaunch(CUgraphExec instance, CUstream stream) {
  INGOT_SERVE(api::launchGraph, instance, stream);
}
CUresult cuGraphExecDestroy(CUgraphExec instance) { INGOT_SERVE(api::destroyGraph, instance); }
