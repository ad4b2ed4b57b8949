#include "runtime/drivers/cuda/CudaDriver.h"

#include "runtime/base/ParseNumber.h"
#include "runtime/drivers/cuda/CudaLibrary.h"
#include "runtime/drivers/gpu/GpuDriver.h"
#include "runtime/format/GpuTargets.h"

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace ingot::runtime {
namespace {

constexpr std::string_view ptxFormat = "ptx";

/// PTX runs on its own architecture and on all later ones. With a suffix, as in "sm_90a", it runs
/// only on its own.
bool runsOn(std::string_view target, int capability) {
  int needed = 0;
  return target == concat("sm_", capability, 'a') ||
         (target.starts_with("sm_") && parseNumber(target.substr(3), needed) == std::errc() &&
          needed <= capability);
}

/// The most preferred target whose every module loads on the GPU, or empty if there is none.
std::string_view chooseTarget(int capability, int workgroupMemoryBytes, int runtimeVersion) {
  std::string_view chosen;
  for (const format::GpuTarget &target : format::kNvidiaTargets)
    if (runsOn(target.name, capability) && target.minRuntimeVersion <= runtimeVersion &&
        (target.workgroupMemoryKiB << 10) <= workgroupMemoryBytes)
      chosen = target.name;
  return chosen;
}

/// The only way in which CudaGpu reaches the library, so that no call can miss its context.
#define INGOT_ON_GPU(name, ...) inContext([&] { return INGOT_CALL(cuda, name, __VA_ARGS__); })

CUstream unwrap(Gpu::Stream *stream) { return reinterpret_cast<CUstream>(stream); }
CUevent unwrap(Gpu::Event *event) { return reinterpret_cast<CUevent>(event); }
CUmodule unwrap(Gpu::Code *code) { return reinterpret_cast<CUmodule>(code); }

struct CudaGraph {
  CUgraphExec instance = nullptr;
  /// What owns the nodes. Null unless they are to be edited.
  CUgraph source = nullptr;
};
CudaGraph *unwrap(Gpu::Graph *graph) { return reinterpret_cast<CudaGraph *>(graph); }

/// Calls `use` with the `kernelParams` and the `extra` of a launch.
template <typename Use>
Status withArguments(const Gpu::Kernel &kernel, std::span<uint64_t> arguments, Use use) {
  // Only the driver knows how descriptors are aligned among the arguments.
  if (kernel.descriptors != 0) {
    constexpr size_t words = sizeof(Gpu::Descriptor) / sizeof(uint64_t);
    size_t slots = arguments.size() - kernel.descriptors * words;
    std::vector<void *> pointers;
    for (size_t word = 0; word < arguments.size(); word += word < slots ? 1 : words)
      pointers.push_back(&arguments[word]);
    return use(pointers.data(), nullptr);
  }
  size_t argumentBytes = arguments.size_bytes();
  std::array<void *, 5> extra = {asPointer(CU_LAUNCH_PARAM_BUFFER_POINTER), arguments.data(),
                                 asPointer(CU_LAUNCH_PARAM_BUFFER_SIZE), &argumentBytes,
                                 asPointer(CU_LAUNCH_PARAM_END)};
  return use(nullptr, extra.data());
}

class CudaGpu final : public Gpu {
public:
  CudaGpu(const CudaLibrary &cuda, CUdevice device, int capability, GpuInfo info)
      : Gpu(std::move(info)), cuda(cuda), device(device), capability(capability) {}

  Status checkSupport(const ExecutableSpec &spec) const override {
    INGOT_TRY(checkFormat(spec, ptxFormat));
    if (runsOn(spec.target, capability))
      return checkRuntimeVersion(spec.target, "CUDA");
    return error(StatusCode::Unavailable, uri(), " is sm_", capability);
  }

  StatusOr<Owned<Code>> load(Bytes binary) override {
    std::string text(reinterpret_cast<const char *>(binary.data()), binary.size());
    // The driver would also take machine code, and read it without knowing where it ends.
    if (!text.starts_with("//") || text.find('\0') != std::string::npos)
      return invalidModule("it is not PTX");
    if (size_t end = text.rfind("\n}"); end == std::string::npos || text.rfind("\n{") > end)
      return invalidModule("the PTX is truncated");
    std::array<char, 512> log = {};
    std::array options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                          CU_JIT_SPLIT_COMPILE};
    std::array<void *, 3> values = {log.data(), asPointer(log.size() - 1), asPointer(0)};
    CUmodule module = nullptr;
    Status loaded =
        INGOT_ON_GPU(cuModuleLoadDataEx, &module, text.c_str(),
                     info().runtimeVersion >= 1300 ? 3 : 2, options.data(), values.data());
    if (loaded.ok())
      return own<Code>(module);
    std::string_view complaint = log.data();
    return error(loaded.code(), uri(), ": ", loaded.message(), complaint.empty() ? "" : ": ",
                 complaint.substr(0, complaint.find('\n')));
  }

  StatusOr<Kernel> findKernel(Code *code, const ExportInfo &info) override {
    CUfunction function = nullptr;
    INGOT_TRY(
        INGOT_ON_GPU(cuModuleGetFunction, &function, unwrap(code), std::string(info.name).c_str()));
    auto get = [&](CUfunction_attribute attribute, int &value) {
      return INGOT_ON_GPU(cuFuncGetAttribute, &value, attribute, function);
    };
    int mostThreads = 0, architecture = 0, registers = 0, stackBytes = 0, workgroups = 0;
    INGOT_TRY(get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, mostThreads));
    INGOT_TRY(get(CU_FUNC_ATTRIBUTE_PTX_VERSION, architecture));
    INGOT_TRY(get(CU_FUNC_ATTRIBUTE_NUM_REGS, registers));
    INGOT_TRY(get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, stackBytes));

    // Only now that the driver has assembled the kernel is it known whether it fits.
    auto [x, y, z] = info.workgroupSize;
    auto threads = static_cast<int>(x * y * z);
    auto memoryBytes = static_cast<int>(info.workgroupMemoryBytes);
    INGOT_TRY(INGOT_ON_GPU(cuFuncSetAttribute, function,
                           CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, memoryBytes));
    if (threads <= mostThreads)
      INGOT_TRY(INGOT_ON_GPU(cuOccupancyMaxActiveBlocksPerMultiprocessor, &workgroups, function,
                             threads, memoryBytes));
    if (workgroups == 0)
      return invalidModule(uri(), " has no room for ", countOf(threads, "thread"), " with ",
                           registers, " registers each");
    return Kernel{
        .handle = function,
        .dynamicMemoryBytes = static_cast<uint32_t>(memoryBytes),
        .startsEarly = architecture >= 90,
        .usage = {.registers = static_cast<uint32_t>(registers),
                  .stackBytes = static_cast<uint32_t>(stackBytes),
                  // A multiprocessor has four execution units, each for warps of 32.
                  .occupancy = static_cast<uint32_t>(((workgroups * threads) + 127) / 128)}};
  }

  StatusOr<Owned<Memory>> allocate(uint64_t size) override {
    CUdeviceptr address = nullptr;
    INGOT_TRY(INGOT_ON_GPU(cuMemAlloc_v2, &address, size));
    return own<Memory>(address);
  }

  StatusOr<Owned<HostMemory>> allocateMapped(uint64_t size, void *&deviceAddress) override {
    void *address = nullptr;
    INGOT_TRY(INGOT_ON_GPU(cuMemHostAlloc, &address, size, CU_MEMHOSTALLOC_DEVICEMAP));
    Owned<HostMemory> memory = own<HostMemory>(address);
    INGOT_TRY(INGOT_ON_GPU(cuMemHostGetDevicePointer_v2, &deviceAddress, address, 0));
    return memory;
  }

  StatusOr<Owned<Stream>> createStream() override {
    CUstream stream = nullptr;
    INGOT_TRY(INGOT_ON_GPU(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    return own<Stream>(stream);
  }

  StatusOr<Owned<Event>> createEvent(EventKind kind) override {
    CUevent event = nullptr;
    INGOT_TRY(INGOT_ON_GPU(cuEventCreate, &event,
                           getFlags(kind, CU_EVENT_DISABLE_TIMING, CU_EVENT_BLOCKING_SYNC)));
    return own<Event>(event);
  }

  Status describe(const BoxView &view, Descriptor &descriptor) override {
    constexpr std::array<uint32_t, BoxView::highestRank> steps = {1, 1, 1, 1, 1};
    uint32_t rowBytes = view.box[0] * view.elementBytes;
    int type =
        view.elementBytes == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8 : CU_TENSOR_MAP_DATA_TYPE_UINT16;
    int swizzle = rowBytes == 32   ? CU_TENSOR_MAP_SWIZZLE_32B
                  : rowBytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                                   : CU_TENSOR_MAP_SWIZZLE_128B;
    return INGOT_ON_GPU(cuTensorMapEncodeTiled, &descriptor, type, view.rank, view.address,
                        view.extents.data(), view.strides.data(), view.box.data(), steps.data(),
                        CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  }

  Status launch(Stream *stream, const Kernel &kernel, Extents count, Extents size,
                std::span<uint64_t> arguments) override {
    CUlaunchAttribute early = {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, {1}};
    CUlaunchConfig config = {count,          size,   kernel.dynamicMemoryBytes,
                             unwrap(stream), &early, kernel.startsEarly ? 1U : 0U};
    return withArguments(kernel, arguments, [&](void **pointers, void **extra) {
      return INGOT_ON_GPU(cuLaunchKernelEx, &config, static_cast<CUfunction>(kernel.handle),
                          pointers, extra);
    });
  }

  Status copy(Stream *stream, Place source, Place target, uint64_t length) override {
    return INGOT_ON_GPU(cuMemcpyAsync, target.address, source.address, length, unwrap(stream));
  }

  Status fill(Stream *stream, std::byte *target, uint32_t pattern, uint32_t patternBytes,
              uint64_t count) override {
    if (patternBytes == 1)
      return INGOT_ON_GPU(cuMemsetD8Async, target, pattern, count, unwrap(stream));
    if (patternBytes == 2)
      return INGOT_ON_GPU(cuMemsetD16Async, target, pattern, count, unwrap(stream));
    return INGOT_ON_GPU(cuMemsetD32Async, target, pattern, count, unwrap(stream));
  }

  Status record(Stream *stream, Event *event) override {
    return INGOT_ON_GPU(cuEventRecord, unwrap(event), unwrap(stream));
  }

  Status await(Stream *stream, Event *event) override {
    return INGOT_ON_GPU(cuStreamWaitEvent, unwrap(stream), unwrap(event), /*flags=*/0);
  }

  Status callBack(Stream *stream, std::function<void()> action) override {
    return lend(std::move(action), [&](auto function, void *data) {
      return INGOT_ON_GPU(cuStreamAddCallback, unwrap(stream), function, data, /*flags=*/0);
    });
  }

  Status beginCapture(Stream *stream) override {
    return INGOT_ON_GPU(cuStreamBeginCapture_v2, unwrap(stream), CU_STREAM_CAPTURE_MODE_RELAXED);
  }

  StatusOr<Owned<Graph>> endCapture(Stream *stream, bool isEditable) override {
    Owned<Graph> owned = own<Graph>(new CudaGraph);
    CudaGraph &graph = *unwrap(owned.get());
    INGOT_TRY(INGOT_ON_GPU(cuStreamEndCapture, unwrap(stream), &graph.source));
    INGOT_TRY(
        INGOT_ON_GPU(cuGraphInstantiateWithFlags, &graph.instance, graph.source, /*flags=*/0));
    if (!isEditable)
      (void)INGOT_ON_GPU(cuGraphDestroy, std::exchange(graph.source, nullptr));
    return owned;
  }

  Status replay(Stream *stream, Graph *graph) override {
    return INGOT_ON_GPU(cuGraphLaunch, unwrap(graph)->instance, unwrap(stream));
  }

  bool editsGraphs() const override { return true; }

  StatusOr<Node *> findLastNode(Stream *stream) override {
    int status = 0;
    const CUgraphNode *nodes = nullptr;
    size_t count = 0;
    INGOT_TRY(INGOT_ON_GPU(cuStreamGetCaptureInfo_v2, unwrap(stream), &status, /*id=*/nullptr,
                           /*graph=*/nullptr, &nodes, &count));
    if (count != 1)
      return error(StatusCode::DeviceError, "a launch left ", count, " nodes to follow");
    return reinterpret_cast<Node *>(*nodes);
  }

  Status edit(Graph *graph, Node *node, const Kernel &kernel, Extents count, Extents size,
              std::span<uint64_t> arguments) override {
    return withArguments(kernel, arguments, [&](void **pointers, void **extra) {
      CUDA_KERNEL_NODE_PARAMS_v2 launch = {static_cast<CUfunction>(kernel.handle),
                                           count,
                                           size,
                                           kernel.dynamicMemoryBytes,
                                           pointers,
                                           extra};
      return INGOT_ON_GPU(cuGraphExecKernelNodeSetParams_v2, unwrap(graph)->instance,
                          reinterpret_cast<CUgraphNode>(node), &launch);
    });
  }

  Status synchronize(Stream *stream) override {
    return INGOT_ON_GPU(cuStreamSynchronize, unwrap(stream));
  }

  Status synchronize(Event *event) override {
    return INGOT_ON_GPU(cuEventSynchronize, unwrap(event));
  }

  Status measure(float &milliseconds, Event *start, Event *stop) override {
    return INGOT_ON_GPU(cuEventElapsedTime, &milliseconds, unwrap(start), unwrap(stop));
  }

  // Nothing can be done about a failure of these.
  void destroy(Memory *memory) override { (void)INGOT_ON_GPU(cuMemFree_v2, memory); }
  void destroy(HostMemory *memory) override { (void)INGOT_ON_GPU(cuMemFreeHost, memory); }
  void destroy(Stream *stream) override { (void)INGOT_ON_GPU(cuStreamDestroy_v2, unwrap(stream)); }
  void destroy(Event *event) override { (void)INGOT_ON_GPU(cuEventDestroy_v2, unwrap(event)); }
  void destroy(Code *code) override { (void)INGOT_ON_GPU(cuModuleUnload, unwrap(code)); }
  void destroy(Graph *graph) override {
    std::unique_ptr<CudaGraph> parts(unwrap(graph));
    if (parts->instance)
      (void)INGOT_ON_GPU(cuGraphExecDestroy, parts->instance);
    if (parts->source)
      (void)INGOT_ON_GPU(cuGraphDestroy, parts->source);
  }

private:
  template <typename Call>
  Status inContext(Call call) {
    // The context is kept until the process ends, since making it takes most of a second.
    std::call_once(contextMade, [&] {
      contextOutcome = INGOT_CALL(cuda, cuDevicePrimaryCtxRetain, &context, device);
    });
    INGOT_TRY(contextOutcome);
    INGOT_TRY(INGOT_CALL(cuda, cuCtxPushCurrent_v2, context));
    Status outcome = call();
    CUcontext popped = nullptr;
    cuda.cuCtxPopCurrent_v2(&popped);
    return outcome;
  }

  const CudaLibrary &cuda;
  CUdevice device;
  int capability;
  std::once_flag contextMade;
  Status contextOutcome;
  CUcontext context = nullptr;
};

class CudaDriver final : public GpuDriver {
public:
  CudaDriver() : GpuDriver({"cuda", ptxFormat, "CUDA", "NVIDIA GPU"}) {}

private:
  Status openLibrary() const override { return CudaLibrary::get().status(); }

  StatusOr<int> countGpus() const override {
    const CudaLibrary &cuda = **CudaLibrary::get();
    int count = 0;
    INGOT_TRY(INGOT_CALL(cuda, cuInit, 0));
    INGOT_TRY(INGOT_CALL(cuda, cuDeviceGetCount, &count));
    return count;
  }

  StatusOr<Ref<Gpu>> findGpu(int ordinal) const override {
    const CudaLibrary &cuda = **CudaLibrary::get();
    CUdevice device = 0;
    std::array<char, 256> name = {};
    size_t memoryBytes = 0;
    int major = 0, minor = 0, workgroupMemoryBytes = 0;
    auto get = [&](CUdevice_attribute attribute, int &value) {
      return INGOT_CALL(cuda, cuDeviceGetAttribute, &value, attribute, device);
    };
    INGOT_TRY(INGOT_CALL(cuda, cuDeviceGet, &device, ordinal));
    INGOT_TRY(INGOT_CALL(cuda, cuDeviceGetName, name.data(), name.size() - 1, device));
    INGOT_TRY(INGOT_CALL(cuda, cuDeviceTotalMem_v2, &memoryBytes, device));
    INGOT_TRY(get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, major));
    INGOT_TRY(get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, minor));
    INGOT_TRY(get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, workgroupMemoryBytes));

    int driverVersion = 0;
    INGOT_TRY(INGOT_CALL(cuda, cuDriverGetVersion, &driverVersion));

    int capability = (major * 10) + minor, runtimeVersion = driverVersion / 10;
    DeviceInfo info = {concat("cuda://", ordinal),
                       concat(name.data(), " (sm_", capability, "), ", memoryBytes >> 20, " MiB"),
                       std::string(chooseTarget(capability, workgroupMemoryBytes, runtimeVersion))};
    LaunchLimits limits = {.workgroupThreads = 1024,
                           .workgroupMemoryBytes = static_cast<uint64_t>(workgroupMemoryBytes),
                           .workgroupCount = {INT32_MAX, UINT16_MAX, UINT16_MAX},
                           .axisThreads = UINT64_MAX,
                           .argumentBytes = 4096};
    return makeRef<CudaGpu>(
        cuda, device, capability,
        GpuInfo{std::move(info), memoryBytes, limits, GraphSupport::Branched, runtimeVersion});
  }
};

} // namespace

const Driver &cudaDriver() {
  static const auto *driver = new CudaDriver;
  return *driver;
}

} // namespace ingot::runtime
