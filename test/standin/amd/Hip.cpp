// The functions of libamdhip64.
#include "test/standin/amd/CodeObject.h"
#include "test/standin/api/Api.h"

#pragma GCC visibility push(default)
#include "runtime/drivers/hip/HipApi.h"
#pragma GCC visibility pop

#include <string_view>

using namespace ingot::standin;
using api::Call;

namespace {

thread_local int currentDevice = 0;

template <typename Action, typename... Arguments>
hipError_t serve(const char *name, Action action, Arguments... arguments) {
  Call call(api::Vendor::Amd, name, currentDevice);
  return static_cast<hipError_t>(action(call, arguments...));
}

/// The chip with its features, as in "gfx942:sramecc+:xnack-".
std::string getTargetId(const Gpu &gpu) {
  bool lacksFeatures = gpu.name.starts_with("gfx9") && gpu.name.find(':') == std::string::npos;
  return lacksFeatures ? gpu.name + ":sramecc+:xnack-" : gpu.name;
}

template <typename Properties>
api::Result describe(Call &call, Properties *properties, int device) {
  Gpu *gpu = call.findGpu(device);
  if (!gpu)
    return call.error;
  *properties = {};
  std::string_view("Stand-in").copy(properties->name.data(), properties->name.size() - 1);
  getTargetId(*gpu).copy(properties->gcnArchName.data(), properties->gcnArchName.size() - 1);
  properties->totalGlobalMem = call.machine.configuration.memoryBytes;
  properties->sharedMemPerBlock = amd::getLdsBytes(gpu->name);
  return api::Success;
}

int getRocmVersion() { return Machine::get().configuration.rocmVersion; }

api::BranchDefect getBranchDefect() {
  int version = getRocmVersion();
  if (version == 507 || version == 600)
    return api::BranchDefect::FailsCapture;
  return version == 601 || version == 602 ? api::BranchDefect::LosesEdge : api::BranchDefect::None;
}

/// The lowest figures that any supported release of ROCm allows.
api::LaunchRules getRules(const Gpu &gpu) {
  return {.waveSize = amd::getWaveSize(gpu.name),
          .ldsBytes = amd::getLdsBytes(gpu.name),
          .argumentBytes = 1024,
          .threadsAlongX = UINT32_MAX,
          .keys = {hipLaunchParamBufferPointer, hipLaunchParamBufferSize, hipLaunchParamEnd},
          .badShape = static_cast<api::Result>(hipErrorInvalidConfiguration),
          .isCaptured = getRocmVersion() >= 503};
}

} // namespace

#define INGOT_SERVE(...) return serve(__func__, __VA_ARGS__)

const char *hipGetErrorName(hipError_t error) {
#define INGOT_NAME(code)                                                                           \
  case code:                                                                                       \
    return #code
  switch (error) {
    INGOT_NAME(hipSuccess);
    INGOT_NAME(hipErrorInvalidValue);
    INGOT_NAME(hipErrorOutOfMemory);
    INGOT_NAME(hipErrorInvalidConfiguration);
    INGOT_NAME(hipErrorNoDevice);
    INGOT_NAME(hipErrorInvalidDevice);
    INGOT_NAME(hipErrorInvalidImage);
    INGOT_NAME(hipErrorNoBinaryForGpu);
    INGOT_NAME(hipErrorInvalidHandle);
    INGOT_NAME(hipErrorNotFound);
    INGOT_NAME(hipErrorNotReady);
    INGOT_NAME(hipErrorIllegalAddress);
    INGOT_NAME(hipErrorLaunchOutOfResources);
    INGOT_NAME(hipErrorLaunchFailure);
  default:
    return "hipErrorUnknown";
  }
#undef INGOT_NAME
}

// No more helpful than the real one, so that a driver's messages have to stand on their own.
const char *hipGetErrorString(hipError_t error) { return hipGetErrorName(error); }

hipError_t hipInit(unsigned flags) {
  INGOT_SERVE([&](Call &call) {
    return flags == 0 ? api::Success : call.refuse(api::InvalidValue, "the flags must be 0");
  });
}

hipError_t hipRuntimeGetVersion(int *version) {
  constexpr int patch = 21153;
  *version = (getRocmVersion() * 100'000) + patch;
  return hipSuccess;
}

hipError_t hipGetDeviceCount(int *count) {
  INGOT_SERVE([&](Call &call) {
    *count = call.countGpus();
    return *count > 0 ? api::Success : api::NoDevice;
  });
}

hipError_t hipGetDeviceProperties(hipDeviceProp_tR0000 *properties, int device) {
  INGOT_SERVE(describe<hipDeviceProp_tR0000>, properties, device);
}
hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_tR0600 *properties, int device) {
  INGOT_SERVE(describe<hipDeviceProp_tR0600>, properties, device);
}

hipError_t hipGetDevice(int *device) {
  *device = currentDevice;
  return hipSuccess;
}

hipError_t hipSetDevice(int device) {
  INGOT_SERVE([&](Call &call) {
    if (call.findGpu(device))
      currentDevice = device;
    return call.error;
  });
}

hipError_t hipMalloc(void **address, size_t size) { INGOT_SERVE(api::allocate, address, size); }
hipError_t hipFree(void *address) { INGOT_SERVE(api::free, address); }

hipError_t hipHostMalloc(void **address, size_t size, unsigned) {
  INGOT_SERVE(api::allocateMapped, address, size);
}
hipError_t hipHostGetDevicePointer(void **deviceAddress, void *address, unsigned) {
  INGOT_SERVE(api::getDeviceAddress, deviceAddress, address);
}
hipError_t hipHostFree(void *address) { INGOT_SERVE(api::freeMapped, address); }

hipError_t hipMemcpyAsync(void *target, const void *source, size_t size, hipMemcpyKind kind,
                          hipStream_t stream) {
  INGOT_SERVE([&](Call &call) {
    const Gpu *gpu = call.getCurrentGpu();
    if (!gpu)
      return call.error;
    bool toDevice = kind == hipMemcpyHostToDevice || kind == hipMemcpyDeviceToDevice;
    bool fromDevice = kind == hipMemcpyDeviceToHost || kind == hipMemcpyDeviceToDevice;
    return api::copy(call, {target, toDevice ? gpu : nullptr}, {source, fromDevice ? gpu : nullptr},
                     size, stream);
  });
}

hipError_t hipMemcpyPeerAsync(void *target, int targetDevice, const void *source, int sourceDevice,
                              size_t size, hipStream_t stream) {
  INGOT_SERVE([&](Call &call) {
    Gpu *to = call.findGpu(targetDevice);
    Gpu *from = call.findGpu(sourceDevice);
    return to && from ? api::copy(call, {target, to}, {source, from}, size, stream) : call.error;
  });
}

hipError_t hipMemsetD8Async(void *target, unsigned char value, size_t count, hipStream_t stream) {
  INGOT_SERVE(api::fill, target, value, sizeof value, count, stream);
}
hipError_t hipMemsetD16Async(void *target, unsigned short value, size_t count, hipStream_t stream) {
  INGOT_SERVE(api::fill, target, value, sizeof value, count, stream);
}
hipError_t hipMemsetD32Async(void *target, int value, size_t count, hipStream_t stream) {
  INGOT_SERVE(api::fill, target, value, sizeof value, count, stream);
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
  INGOT_SERVE(api::createStream, stream, flags);
}
hipError_t hipStreamDestroy(hipStream_t stream) { INGOT_SERVE(api::destroyStream, stream); }
hipError_t hipStreamSynchronize(hipStream_t stream) { INGOT_SERVE(api::synchronizeStream, stream); }
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned) {
  INGOT_SERVE(api::awaitEvent, stream, event);
}
hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void *data,
                                unsigned) {
  INGOT_SERVE(api::addCallback, stream, [=] { callback(stream, hipSuccess, data); });
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
  INGOT_SERVE(api::createEvent, event, flags);
}
hipError_t hipEventDestroy(hipEvent_t event) { INGOT_SERVE(api::destroyEvent, event); }
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  INGOT_SERVE(api::recordEvent, event, stream);
}
hipError_t hipEventSynchronize(hipEvent_t event) { INGOT_SERVE(api::synchronizeEvent, event); }
hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop) {
  INGOT_SERVE(api::measure, milliseconds, start, stop);
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
  INGOT_SERVE([&](Call &call) {
    Gpu *gpu = call.getCurrentGpu();
    if (!gpu)
      return call.error;
    llvm::Expected<amd::CodeObject> code = amd::readCodeObject(image);
    if (!code)
      return call.refuse(api::InvalidImage, "bad code object: " + toString(code.takeError()));
    if (code->version == 6 && getRocmVersion() < 604)
      return call.refuse(api::InvalidImage, "code object version 6 needs ROCm 6.4");
    if (!amd::runsOn(code->target, getTargetId(*gpu)))
      return call.refuse(api::NoBinaryForGpu,
                         "the code is for " + code->target + ", not " + getTargetId(*gpu));
    call.machine.modules.add(
        module, std::make_shared<api::Code>(*gpu, code->target, std::move(code->kernels)));
    return api::Success;
  });
}

hipError_t hipModuleUnload(hipModule_t module) { INGOT_SERVE(api::unloadModule, module); }

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
  INGOT_SERVE(api::getFunction, function, module, name, /*dynamicLdsLimit=*/UINT64_MAX);
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned gridX, unsigned gridY,
                                 unsigned gridZ, unsigned blockX, unsigned blockY, unsigned blockZ,
                                 unsigned sharedBytes, hipStream_t stream, void **kernelParams,
                                 void **extra) {
  api::LaunchRequest request = {function,    {gridX, gridY, gridZ}, {blockX, blockY, blockZ},
                                sharedBytes, kernelParams,          extra};
  INGOT_SERVE(api::launch, request, getRules, stream);
}

hipError_t hipStreamBeginCapture(hipStream_t stream, int) {
  INGOT_SERVE(api::beginCapture, stream);
}
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t *graph) {
  INGOT_SERVE(api::endCapture, stream, graph, getBranchDefect());
}
hipError_t hipGraphInstantiate(hipGraphExec_t *instance, hipGraph_t graph, void **, char *,
                               size_t) {
  INGOT_SERVE(api::instantiateGraph, instance, graph);
}
hipError_t hipGraphDestroy(hipGraph_t graph) { INGOT_SERVE(api::destroyGraph, graph); }
hipError_t hipGraphLaunch(hipGraphExec_t instance, hipStream_t stream) {
  INGOT_SERVE(api::launchGraph, instance, stream);
}
hipError_t hipGraphExecDestroy(hipGraphExec_t instance) {
  INGOT_SERVE(api::destroyGraph, instance);
}
