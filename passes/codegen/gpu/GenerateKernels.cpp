#include "dialects/SIMT/SIMTDialect.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "passes/codegen/gpu/AlignedProduct.h"
#include "passes/codegen/gpu/Generators.h"
#include "passes/codegen/gpu/GpuAttention.h"
#include "passes/codegen/gpu/NarrowIndices.h"
#include "passes/codegen/gpu/Passes.h"
#include "passes/structure/KernelKind.h"
#include "passes/structure/Programs.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot::codegen {

#define GEN_PASS_DEF_GENERATEGPUKERNELSPASS
#include "passes/codegen/gpu/Passes.h.inc"

namespace {

GpuSchedules generate(GpuDrafts &drafts) {
  KernelRoot root = findRoot(drafts.kernel, drafts.shapes);
  if (root.kind == KernelKind::Sequential)
    return generateGpuSequential(drafts, root.op);
  if (root.kind == KernelKind::Attention)
    return generateGpuAttention(drafts, *Attention::match(root.op, drafts.shapes));
  auto op = dyn_cast_or_null<GenericOp>(root.op);
  if (root.kind == KernelKind::Packing)
    return generateGpuPacking(drafts, op);
  if (std::optional<Contraction> contraction = Contraction::match(op, drafts.shapes))
    return generateGpuContraction(drafts, *contraction);
  return generateGpuRows(drafts, root.kind == KernelKind::Reduction ? op : nullptr);
}

SmallVector<GpuExport *, 2> listPreferred(const GpuSchedules &schedules) {
  SmallVector<GpuExport *, 2> preferred = schedules.special;
  preferred.push_back(schedules.fast);
  return preferred;
}

void commitPreferred(const GpuSchedules &schedules, OpBuilder &builder) {
  for (GpuExport *code : listPreferred(schedules)) {
    if (!code->fitsWorkgroupMemory())
      continue;
    if (std::optional<SmallVector<Polynomial>> slacks = findNarrowIndexSlacks(*code))
      code->commitNarrow(builder, *slacks);
    else if (code != schedules.modest)
      code->commit(builder);
  }
}

void commitAligned(const AlignedProduct &aligned, const GpuTraits &gpu, OpBuilder &builder) {
  ShapeAnalysis shapes(*aligned.kernel);
  GpuDrafts drafts(*aligned.kernel, shapes, gpu);
  GpuSchedules schedules = generate(drafts);
  for (GpuExport *code : listPreferred(schedules))
    aligned.guard(*code);
  commitPreferred(schedules, builder);
}

void commit(const GpuSchedules &schedules, OpBuilder &builder) {
  auto [fast, modest, plain, special] = schedules;
  commitPreferred(schedules, builder);
  if (modest != plain && modest->fitsWorkgroupMemory())
    modest->commit(builder);
  plain->commit(builder);
}

struct GenerateGpuKernelsPass : impl::GenerateGpuKernelsPassBase<GenerateGpuKernelsPass> {
  void runOnOperation() override {
    hal::VariantOp variant = getOperation();
    GpuTraits gpu(variant.getTarget());
    for (flow::KernelOp kernel : llvm::to_vector(variant.getOps<flow::KernelOp>())) {
      {
        ShapeAnalysis shapes(kernel);
        GpuDrafts drafts(kernel, shapes, gpu);
        OpBuilder builder(kernel);
        GpuSchedules schedules = generate(drafts);
        if (std::optional<AlignedProduct> aligned = AlignedProduct::create(drafts)) {
          commitAligned(*aligned, gpu, builder);
          // The other shapes are rare, and not worth more exports.
          schedules = {schedules.modest, schedules.modest, schedules.plain};
        }
        commit(schedules, builder);
      }
      kernel.erase();
    }
    for (func::FuncOp function : variant.getOps<func::FuncOp>())
      eraseDeadOps(function);
  }
};

} // namespace
} // namespace ingot::codegen
