#include "runtime/drivers/gpu/GpuExecutable.h"

#include "runtime/drivers/gpu/Descriptors.h"
#include "runtime/format/GpuScratch.h"

#include <algorithm>
#include <array>
#include <utility>

namespace ingot::runtime {

static Status checkLimits(const Gpu &gpu, const ExportInfo &kernel) {
  const LaunchLimits &limits = gpu.info().limits;
  auto exceeds = [&](uint64_t limit, const auto &...need) {
    return invalidModule("kernel ", quote(kernel.name), " needs ", need..., ", but ", gpu.uri(),
                         " allows ", limit);
  };
  uint64_t threads = 1;
  for (uint32_t extent : kernel.workgroupSize)
    threads = std::min(threads * extent, limits.workgroupThreads + 1);
  if (threads == 0)
    return invalidModule("kernel ", quote(kernel.name), " has no threads in its workgroup");
  if (threads > limits.workgroupThreads)
    return exceeds(limits.workgroupThreads, join(kernel.workgroupSize, "x"),
                   " threads in a workgroup");
  if (kernel.workgroupMemoryBytes > limits.workgroupMemoryBytes)
    return exceeds(limits.workgroupMemoryBytes, kernel.workgroupMemoryBytes,
                   " bytes of workgroup memory");
  uint64_t argumentBytes = countArgumentBytes(kernel);
  if (argumentBytes > limits.argumentBytes)
    return exceeds(limits.argumentBytes, argumentBytes, " bytes of arguments");
  if (kernel.scratchBytes > format::kGpuScratchBytes)
    return exceeds(format::kGpuScratchBytes, kernel.scratchBytes, " bytes of scratch memory");
  return checkDescriptors(kernel);
}

static StatusOr<Gpu::Owned<Gpu::Memory>> createScratch(Gpu &gpu, uint64_t bytes) {
  INGOT_TRY_ASSIGN(auto memory, gpu.allocate(std::max<uint64_t>(bytes, format::kGpuCounters *
                                                                           sizeof(uint32_t))));
  INGOT_TRY_ASSIGN(auto stream, gpu.createStream());
  INGOT_TRY(gpu.fill(stream.get(), reinterpret_cast<std::byte *>(memory.get()), 0, sizeof(uint32_t),
                     format::kGpuCounters));
  INGOT_TRY(gpu.synchronize(stream.get()));
  return memory;
}

GpuExecutable::GpuExecutable(ExecutableSpec source)
    : Executable(std::move(source)), image(spec().binary.begin(), spec().binary.end()) {}

StatusOr<Ref<Executable>> GpuExecutable::load(Gpu &gpu, ExecutableSpec spec) {
  INGOT_TRY(gpu.checkSupport(spec));
  for (const ExportInfo &kernel : spec.exports)
    INGOT_TRY(checkLimits(gpu, kernel));

  auto self = Ref<GpuExecutable>::adopt(new GpuExecutable(std::move(spec)));
  INGOT_TRY_ASSIGN(self->code, gpu.load(self->image));
  for (const ExportInfo &kernel : self->exports()) {
    StatusOr<Gpu::Kernel> found = gpu.findKernel(self->code.get(), kernel);
    if (!found.ok())
      return invalidModule("cannot load kernel ", quote(kernel.name), ": ",
                           found.status().message());
    found->descriptors = kernel.descriptors.size();
    self->kernels.push_back(*found);
  }
  uint64_t scratchBytes = 0;
  for (const ExportInfo &kernel : self->exports())
    scratchBytes = std::max(scratchBytes, kernel.scratchBytes);
  if (scratchBytes != 0) {
    INGOT_TRY_ASSIGN(self->scratch, createScratch(gpu, scratchBytes));
  }
  return self;
}

StatusOr<GpuExecutable::Launch> GpuExecutable::prepare(Gpu &gpu, uint32_t ordinal,
                                                       WorkgroupCount count,
                                                       std::vector<uint64_t> &arguments) const {
  if (!isOn(gpu))
    return invalidArgument("it was loaded on ", code.get_deleter().gpu->uri(), ", not on ",
                           gpu.uri());

  const LaunchLimits &limits = gpu.info().limits;
  const std::array<uint32_t, 3> &size = exports()[ordinal].workgroupSize;
  std::array<uint32_t, 3> grid = {};
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    uint64_t most = std::min(limits.workgroupCount[axis], limits.axisThreads / size[axis]);
    if (std::cmp_greater(count[axis], most))
      return invalidArgument("it has ", count[axis], " workgroups along ", "xyz"[axis], ", but ",
                             gpu.uri(), " allows ", most, " of ", countOf(size[axis], "thread"));
    grid[axis] = static_cast<uint32_t>(count[axis]);
  }
  if (exports()[ordinal].scratchBytes != 0)
    arguments.push_back(reinterpret_cast<uintptr_t>(scratch.get()));
  INGOT_TRY(appendDescriptors(gpu, exports()[ordinal], arguments));
  return Launch{&kernels[ordinal], grid, size};
}

} // namespace ingot::runtime
