#include "runtime/drivers/hip/HipDriver.h"

#include "runtime/drivers/gpu/GpuDriver.h"
#include "runtime/drivers/hip/HipLibrary.h"
#include "runtime/drivers/hip/TargetId.h"
#include "runtime/format/GpuTargets.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <elf.h>
#include <string>
#include <utility>

namespace ingot::runtime {
namespace {

constexpr std::string_view hipFormat = "hsaco";

/// HIP takes a code object without its size, so it would read past the end of one that is cut off.
Status checkCodeObject(Bytes binary) {
  Elf64_Ehdr header = {};
  if (binary.size() >= sizeof(header))
    std::memcpy(&header, binary.data(), sizeof(header));
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_machine != EM_AMDGPU)
    return invalidModule("it is not an AMD GPU code object");
  if (header.e_shoff > binary.size() ||
      uint64_t{header.e_shnum} * header.e_shentsize > binary.size() - header.e_shoff)
    return invalidModule("the code object is truncated");
  return {};
}

/// Makes a GPU the thread's current one, and then gives the application its own choice back.
class CurrentDevice {
public:
  CurrentDevice(const HipLibrary &hip, int ordinal) : hip(hip) {
    if (hip.hipGetDevice(&previous) != hipSuccess || previous == ordinal)
      previous = -1;
    selected = INGOT_CALL(hip, hipSetDevice, ordinal);
  }
  CurrentDevice(const CurrentDevice &) = delete;
  CurrentDevice &operator=(const CurrentDevice &) = delete;
  ~CurrentDevice() {
    if (previous >= 0)
      hip.hipSetDevice(previous);
  }

  const Status &status() const { return selected; }

private:
  const HipLibrary &hip;
  int previous = -1;
  Status selected;
};

/// The only way in which HipGpu reaches the library, so that no call can miss its device.
#define INGOT_ON_GPU(name, ...) onGpu([&] { return INGOT_CALL(hip, name, __VA_ARGS__); })

hipStream_t unwrap(Gpu::Stream *stream) { return reinterpret_cast<hipStream_t>(stream); }
hipEvent_t unwrap(Gpu::Event *event) { return reinterpret_cast<hipEvent_t>(event); }
hipModule_t unwrap(Gpu::Code *code) { return reinterpret_cast<hipModule_t>(code); }
hipGraphExec_t unwrap(Gpu::Graph *graph) { return reinterpret_cast<hipGraphExec_t>(graph); }

class HipGpu final : public Gpu {
public:
  HipGpu(const HipLibrary &hip, int ordinal, std::string chip, GpuInfo info)
      : Gpu(std::move(info)), hip(hip), ordinal(ordinal), chip(std::move(chip)) {}

  Status checkSupport(const ExecutableSpec &spec) const override {
    INGOT_TRY(checkFormat(spec, hipFormat));
    if (runsOn(spec.target, chip))
      return checkRuntimeVersion(processorOf(spec.target), "ROCm");
    bool differsInFeatures = runsOn(processorOf(spec.target), chip);
    return error(StatusCode::Unavailable, uri(), " is ",
                 differsInFeatures ? chip : processorOf(chip));
  }

  StatusOr<Owned<Code>> load(Bytes binary) override {
    INGOT_TRY(checkCodeObject(binary));
    hipModule_t module = nullptr;
    INGOT_TRY(INGOT_ON_GPU(hipModuleLoadData, &module, binary.data()).within(uri()));
    return own<Code>(module);
  }

  StatusOr<Kernel> findKernel(Code *code, const ExportInfo &info) override {
    hipFunction_t function = nullptr;
    INGOT_TRY(INGOT_ON_GPU(hipModuleGetFunction, &function, unwrap(code),
                           std::string(info.name).c_str()));
    return Kernel{.handle = function, .usage = info.usage};
  }

  StatusOr<Owned<Memory>> allocate(uint64_t size) override {
    void *address = nullptr;
    INGOT_TRY(INGOT_ON_GPU(hipMalloc, &address, size));
    return own<Memory>(address);
  }

  StatusOr<Owned<HostMemory>> allocateMapped(uint64_t size, void *&deviceAddress) override {
    void *address = nullptr;
    INGOT_TRY(
        INGOT_ON_GPU(hipHostMalloc, &address, size, hipHostMallocMapped | hipHostMallocCoherent));
    Owned<HostMemory> memory = own<HostMemory>(address);
    INGOT_TRY(INGOT_ON_GPU(hipHostGetDevicePointer, &deviceAddress, address, 0));
    return memory;
  }

  StatusOr<Owned<Stream>> createStream() override {
    hipStream_t stream = nullptr;
    INGOT_TRY(INGOT_ON_GPU(hipStreamCreateWithFlags, &stream, hipStreamNonBlocking));
    return own<Stream>(stream);
  }

  StatusOr<Owned<Event>> createEvent(EventKind kind) override {
    hipEvent_t event = nullptr;
    unsigned flags = getFlags(kind, hipEventDisableTiming, hipEventBlockingSync);
    INGOT_TRY(INGOT_ON_GPU(hipEventCreateWithFlags, &event, flags));
    return own<Event>(event);
  }

  Status launch(Stream *stream, const Kernel &kernel, Extents count, Extents size,
                std::span<uint64_t> arguments) override {
    size_t argumentBytes = arguments.size_bytes();
    std::array<void *, 5> extra = {asPointer(hipLaunchParamBufferPointer), arguments.data(),
                                   asPointer(hipLaunchParamBufferSize), &argumentBytes,
                                   asPointer(hipLaunchParamEnd)};
    return INGOT_ON_GPU(hipModuleLaunchKernel, static_cast<hipFunction_t>(kernel.handle), count[0],
                        count[1], count[2], size[0], size[1], size[2], /*sharedBytes=*/0,
                        unwrap(stream),
                        /*kernelParams=*/nullptr, extra.data());
  }

  Status copy(Stream *stream, Place source, Place target, uint64_t length) override {
    const auto *from = static_cast<const HipGpu *>(source.gpu);
    const auto *to = static_cast<const HipGpu *>(target.gpu);
    if (from && to && from->ordinal != to->ordinal)
      return INGOT_ON_GPU(hipMemcpyPeerAsync, target.address, to->ordinal, source.address,
                          from->ordinal, length, unwrap(stream));
    hipMemcpyKind kind = from ? (to ? hipMemcpyDeviceToDevice : hipMemcpyDeviceToHost)
                              : (to ? hipMemcpyHostToDevice : hipMemcpyHostToHost);
    return INGOT_ON_GPU(hipMemcpyAsync, target.address, source.address, length, kind,
                        unwrap(stream));
  }

  Status fill(Stream *stream, std::byte *target, uint32_t pattern, uint32_t patternBytes,
              uint64_t count) override {
    if (patternBytes == 1)
      return INGOT_ON_GPU(hipMemsetD8Async, target, static_cast<uint8_t>(pattern), count,
                          unwrap(stream));
    if (patternBytes == 2)
      return INGOT_ON_GPU(hipMemsetD16Async, target, static_cast<uint16_t>(pattern), count,
                          unwrap(stream));
    return INGOT_ON_GPU(hipMemsetD32Async, target, static_cast<int>(pattern), count,
                        unwrap(stream));
  }

  Status record(Stream *stream, Event *event) override {
    return INGOT_ON_GPU(hipEventRecord, unwrap(event), unwrap(stream));
  }

  Status await(Stream *stream, Event *event) override {
    return INGOT_ON_GPU(hipStreamWaitEvent, unwrap(stream), unwrap(event), /*flags=*/0);
  }

  Status callBack(Stream *stream, std::function<void()> action) override {
    return lend(std::move(action), [&](auto function, void *data) {
      return INGOT_ON_GPU(hipStreamAddCallback, unwrap(stream), function, data, /*flags=*/0);
    });
  }

  Status beginCapture(Stream *stream) override {
    return INGOT_ON_GPU(hipStreamBeginCapture, unwrap(stream), hipStreamCaptureModeRelaxed);
  }

  StatusOr<Owned<Graph>> endCapture(Stream *stream, bool /*isEditable*/) override {
    hipGraph_t graph = nullptr;
    INGOT_TRY(INGOT_ON_GPU(hipStreamEndCapture, unwrap(stream), &graph));
    hipGraphExec_t instance = nullptr;
    Status built = INGOT_ON_GPU(hipGraphInstantiate, &instance, graph, nullptr, nullptr, 0);
    destroyWith(hip.hipGraphDestroy, graph);
    INGOT_TRY(built);
    return own<Graph>(instance);
  }

  Status replay(Stream *stream, Graph *graph) override {
    return INGOT_ON_GPU(hipGraphLaunch, unwrap(graph), unwrap(stream));
  }

  Status synchronize(Stream *stream) override {
    return INGOT_ON_GPU(hipStreamSynchronize, unwrap(stream));
  }

  Status synchronize(Event *event) override {
    return INGOT_ON_GPU(hipEventSynchronize, unwrap(event));
  }

  Status measure(float &milliseconds, Event *start, Event *stop) override {
    return INGOT_ON_GPU(hipEventElapsedTime, &milliseconds, unwrap(start), unwrap(stop));
  }

  void destroy(Memory *memory) override { destroyWith(hip.hipFree, memory); }
  void destroy(HostMemory *memory) override { destroyWith(hip.hipHostFree, memory); }
  void destroy(Stream *stream) override { destroyWith(hip.hipStreamDestroy, unwrap(stream)); }
  void destroy(Event *event) override { destroyWith(hip.hipEventDestroy, unwrap(event)); }
  void destroy(Code *code) override { destroyWith(hip.hipModuleUnload, unwrap(code)); }
  void destroy(Graph *graph) override { destroyWith(hip.hipGraphExecDestroy, unwrap(graph)); }

private:
  template <typename Call>
  Status onGpu(Call call) const {
    CurrentDevice current(hip, ordinal);
    INGOT_TRY(current.status());
    return call();
  }

  /// This is worth trying even on a GPU that is lost, and nothing can be done about a failure.
  template <typename Function, typename Handle>
  void destroyWith(Function function, Handle handle) const {
    CurrentDevice current(hip, ordinal);
    function(handle);
  }

  const HipLibrary &hip;
  int ordinal;
  std::string chip;
};

std::string toString(const std::array<char, 256> &text) {
  return {text.begin(), std::ranges::find(text, '\0')};
}

/// Before ROCm 5.3, `hipModuleLaunchKernel` bypasses a capture, so a replay returns stale data.
/// Branches make a capture fail on 5.7 and 6.0, lose edges on 6.1 and 6.2, and disable prebuilt
/// launch packets up to 7.1; 7.2 still disables those for many short branches.
GraphSupport selectGraphSupport(int runtimeVersion) {
  return runtimeVersion < 503 ? GraphSupport::None : GraphSupport::SingleChain;
}

template <typename Properties>
StatusOr<Ref<Gpu>> describe(const HipLibrary &hip, int ordinal,
                            hipError_t (*getProperties)(Properties *, int)) {
  Properties properties = {};
  INGOT_TRY(hip.check(getProperties(&properties, ordinal), "hipGetDeviceProperties"));
  int hipVersion = 0;
  INGOT_TRY(INGOT_CALL(hip, hipRuntimeGetVersion, &hipVersion));
  int runtimeVersion = hipVersion / 100'000;
  std::string chip = toString(properties.gcnArchName);
  const format::GpuTarget *target = format::findGpuTarget(processorOf(chip));
  std::string name = toString(properties.name);
  constexpr uint64_t mebibyte = 1 << 20;
  DeviceInfo device = {concat("hip://", ordinal),
                       concat(name.empty() ? "AMD GPU" : name, " (", chip, "), ",
                              properties.totalGlobalMem / mebibyte, " MiB"),
                       std::string(target ? target->name : "")};
  // The counts that a GPU reports are more than HIP accepts.
  LaunchLimits limits = {.workgroupThreads = 1024,
                         .workgroupMemoryBytes = properties.sharedMemPerBlock,
                         .workgroupCount = {INT32_MAX, UINT16_MAX, UINT16_MAX},
                         .axisThreads = UINT32_MAX,
                         .argumentBytes = 1024};
  return makeRef<HipGpu>(hip, ordinal, std::move(chip),
                         GpuInfo{std::move(device), properties.totalGlobalMem, limits,
                                 selectGraphSupport(runtimeVersion), runtimeVersion});
}

class HipDriver final : public GpuDriver {
public:
  HipDriver() : GpuDriver({"hip", hipFormat, "HIP", "AMD GPU"}) {}

private:
  Status openLibrary() const override { return HipLibrary::get().status(); }

  StatusOr<int> countGpus() const override {
    const HipLibrary &hip = **HipLibrary::get();
    int count = 0;
    INGOT_TRY(INGOT_CALL(hip, hipInit, 0));
    INGOT_TRY(INGOT_CALL(hip, hipGetDeviceCount, &count));
    return count;
  }

  StatusOr<Ref<Gpu>> findGpu(int ordinal) const override {
    const HipLibrary &hip = **HipLibrary::get();
    if (hip.hipGetDevicePropertiesR0600)
      return describe(hip, ordinal, hip.hipGetDevicePropertiesR0600);
    return describe(hip, ordinal, hip.hipGetDeviceProperties);
  }
};

} // namespace

const Driver &hipDriver() {
  static const auto *driver = new HipDriver;
  return *driver;
}

} // namespace ingot::runtime
