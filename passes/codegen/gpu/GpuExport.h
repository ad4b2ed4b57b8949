#pragma once

#include "passes/codegen/common/Draft.h"

#include <string>

namespace ingot::codegen {

/// What the generators know of a GPU. The first two sizes are powers of two.
struct GpuTraits {
  explicit GpuTraits(hal::TargetAttr target);

  hal::TargetAttr target;
  int64_t subgroupSize;
  int64_t workgroupSize;
  int64_t workgroupMemoryBytes;
  /// No launch has more workgroups. Each then takes several items.
  int64_t mostWorkgroups;

  /// The same GPU, for a schedule that needs workgroups of this size.
  GpuTraits withWorkgroupSize(int64_t size) const;
};

/// A function `(bindings..., scalars...)` that each thread of a one-dimensional grid runs.
class GpuExport : public Draft {
public:
  /// `schedule` ends the export's name.
  GpuExport(flow::KernelOp kernel, ShapeAnalysis &shapes, const GpuTraits &gpu,
            std::string schedule);

  using ItemBody = llvm::function_ref<void(const Polynomial &item)>;
  /// Deals `count` items to the workgroups, and so decides the launch. All threads of a workgroup
  /// run `body` together.
  void forEachWorkgroup(const Polynomial &count, ItemBody body);
  /// Deals `count` items to the threads, neighbours to neighbours, and so decides the launch.
  void forEachThread(const Polynomial &count, ItemBody body);
  /// Loops over every `stride`-th of `count` items, from `first`, which is less than `stride`.
  Values forEveryNth(const Polynomial &count, const Polynomial &first, int64_t stride,
                     mlir::ValueRange carried, KernelBuilder::LoopBody body);
  /// Emits `body` with a vector's `width` positions in the lanes.
  Values inVector(const Polynomial &vector, int64_t width,
                  llvm::function_ref<Values(const Polynomial &position)> body);

  /// Computes `value`, which the caller knows to be in `[0, extent)`, and returns a leaf that says
  /// so. This also keeps the indices that are built on it small.
  Polynomial bound(const Polynomial &value, const Polynomial &extent);

  /// The index at a row-major `offset`, with each part bounded.
  Index split(const Polynomial &offset, const Shape &shape);
  /// Like `bound`, for a value that all lanes of a subgroup have, and says that too.
  Polynomial share(const Polynomial &value, const Polynomial &extent);
  /// Makes the host take this export only if `slack` is not negative.
  void require(const Polynomial &slack);

  mlir::Value allocateWorkgroupMemory(mlir::Type elementType, int64_t count,
                                      int64_t alignment = 16);
  /// The global memory that runtime/format/GpuScratch.h describes, of which this needs `bytes`.
  mlir::Value getScratch(const Polynomial &bytes);
  /// Whether this is the last of `count` workgroups to reach one of the scratch memory's counters.
  /// If so, it sees what the others wrote before they did.
  mlir::Value arrivesLast(mlir::Value scratch, const Polynomial &counter, int64_t count);
  /// A buffer of bytes as one of `elementType`.
  mlir::Value view(mlir::Value bytes, mlir::Type elementType);
  /// Accesses to a vector whose offset is a multiple of its width.
  mlir::Value loadVector(const Address &address, int64_t width);
  void storeVector(const Address &address, mlir::Value vector);
  void barrier();
  /// The scalar `value` of the thread whose number differs from this one's in the bit `distance`.
  /// The whole subgroup must take part.
  mlir::Value exchange(mlir::Value value, int64_t distance);
  /// One lane of a vector, or the value itself if it is a scalar.
  mlir::Value getLane(mlir::Value value, int64_t lane);
  /// One vector of all the `parts`, which are scalars or vectors of one type.
  mlir::Value join(mlir::ValueRange parts);
  mlir::Value slice(mlir::Value vector, int64_t first, int64_t count);

  /// Whether each vector access is one instruction. A GPU does the others lane by lane, so that
  /// scalars would serve better.
  bool hasWholeVectors();
  bool fitsWorkgroupMemory() const { return workgroupMemoryBytes <= gpu.workgroupMemoryBytes; }

  /// Adds a copy of the function to the variant, with 64-bit indices.
  void commit(mlir::OpBuilder &variantBuilder);
  /// The same with 32-bit indices, for the host to take if none of the `slacks` is negative.
  void commitNarrow(mlir::OpBuilder &variantBuilder, llvm::ArrayRef<Polynomial> slacks);

  const GpuTraits gpu;
  std::string schedule;
  /// This thread's number in its workgroup.
  Polynomial thread;
  /// How many neighbouring workgroups form a cluster.
  int64_t clusterSize = 1;

private:
  mlir::func::FuncOp commitAs(mlir::OpBuilder &variantBuilder, llvm::StringRef suffix,
                              llvm::ArrayRef<Polynomial> slacks);

  Polynomial workgroups;
  int64_t scratchBytes = 0;
  llvm::SmallVector<Polynomial> required;
  int64_t workgroupMemoryBytes = 0;
};

/// The drafts of one kernel for one GPU.
class GpuDrafts : public DraftsOf<GpuExport> {
public:
  GpuDrafts(flow::KernelOp kernel, ShapeAnalysis &shapes, const GpuTraits &gpu)
      : DraftsOf(kernel, shapes), gpu(gpu) {}

  GpuExport &write(const llvm::Twine &schedule = "") { return start(gpu, schedule.str()); }
  GpuExport &write(const llvm::Twine &schedule, int64_t workgroupSize) {
    return start(gpu.withWorkgroupSize(workgroupSize), schedule.str());
  }

  const GpuTraits &gpu;
};

} // namespace ingot::codegen
