#pragma once

#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"
#include "runtime/drivers/gpu/EditedGraphs.h"
#include "runtime/drivers/gpu/Gpu.h"
#include "runtime/drivers/gpu/GraphCache.h"
#include "runtime/hal/CommandBuffer.h"
#include "runtime/hal/Executable.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace ingot::runtime {

/// Kernels loaded on one GPU. All are checked against its limits first, so that a mistake is told
/// in words and not by an error code.
class GpuExecutable final : public Executable {
public:
  static StatusOr<Ref<Executable>> load(Gpu &gpu, ExecutableSpec spec);

  KernelUsage usage(uint32_t ordinal) const override { return kernels[ordinal].usage; }

  bool isOn(const Gpu &gpu) const { return code.get_deleter().gpu->uri() == gpu.uri(); }

  struct Launch {
    const Gpu::Kernel *kernel;
    Gpu::Extents count, size;
  };
  /// `arguments` has a slot for each binding's address and then for each scalar. It gains the rest.
  StatusOr<Launch> prepare(Gpu &gpu, uint32_t ordinal, WorkgroupCount count,
                           std::vector<uint64_t> &arguments) const;

private:
  explicit GpuExecutable(ExecutableSpec spec);

  /// A copy of the binary. Libraries expect it aligned, and may read it while it is loaded.
  std::vector<std::byte> image;
  Gpu::Owned<Gpu::Code> code;
  Gpu::Owned<Gpu::Memory> scratch;
  std::vector<Gpu::Kernel> kernels;

public:
  /// Last, so that the graphs go before the code that they launch.
  GraphCache graphs;
  EditedGraphs editedGraphs;
};

} // namespace ingot::runtime
