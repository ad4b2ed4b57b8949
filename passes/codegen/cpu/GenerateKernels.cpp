#include "dialects/Util/UtilDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "passes/codegen/common/Products.h"
#include "passes/codegen/cpu/Generators.h"
#include "passes/codegen/cpu/Passes.h"
#include "passes/codegen/cpu/TileLibrary.h"
#include "passes/structure/KernelKind.h"
#include "passes/structure/Programs.h"
#include "passes/structure/Winograd.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot::codegen {

#define GEN_PASS_DEF_GENERATECPUKERNELSPASS
#include "passes/codegen/cpu/Passes.h.inc"

namespace {

int64_t getWinogradTile(const Contraction &contraction, const CpuTraits &cpu) {
  if (cpu.interpreted || cpu.target.getInteger("winograd", 1) == 0 ||
      !isPacked(contraction.rhs->get()))
    return 0;
  return chooseWinogradTile(contraction, chooseDot(cpu.target, contraction), cpu.lanes);
}

void generate(flow::KernelOp kernel, const CpuTraits &cpu, TileLibrary &tiles) {
  ShapeAnalysis shapes(kernel);
  Drafts drafts(kernel, shapes);
  OpBuilder builder(kernel);
  KernelRoot root = findRoot(kernel, shapes);
  if (root.kind == KernelKind::Sequential) {
    generateSequential(drafts, cpu, root.op).commit(builder, kernel.getName());
    return;
  }
  if (root.kind == KernelKind::Attention) {
    Attention attention = *Attention::match(root.op, shapes);
    std::optional<int64_t> few = attention.getFewRows();
    if (few)
      generateDirectAttention(drafts, cpu, attention, *few)
          .commit(builder, (kernel.getName() + "_few_rows").str());
    if (!few || attention.rows != *few)
      generateAttention(drafts, cpu, attention, tiles).commit(builder, kernel.getName());
    return;
  }
  auto op = dyn_cast_or_null<GenericOp>(root.op);
  if (root.kind == KernelKind::Packing) {
    generatePacking(drafts, cpu, op).commit(builder, kernel.getName());
    return;
  }

  // Returns whether another export must follow this one.
  auto commitGuarded = [&](Export &code, StringRef suffix) {
    bool always = code.alwaysApplies();
    code.commit(builder, (kernel.getName() + (always ? "" : suffix)).str());
    return !always;
  };
  std::optional<Contraction> contraction = Contraction::match(op, shapes);
  if (!contraction) {
    Export *window = root.kind == KernelKind::Reduction ? generateWindow(drafts, cpu, op) : nullptr;
    if (window && !commitGuarded(*window, "_wide"))
      return;
    generateLoops(drafts, cpu, root.kind == KernelKind::Reduction ? op : nullptr)
        .commit(builder, kernel.getName());
    return;
  }

  if (int64_t edge = getWinogradTile(*contraction, cpu)) {
    generateWinograd(drafts, cpu, *contraction, tiles, edge).commit(builder, kernel.getName());
    return;
  }

  // With one row, copying the right operand into panels would cost more than the product.
  Polynomial spareRows = 1 - contraction->getSize(contraction->rows);
  if (!isPacked(contraction->rhs->get()) && !isLess(spareRows, 0)) {
    Export *codes = generateRowTimesCodes(drafts, cpu, *contraction);
    Export &matvec = codes ? *codes : generateLoops(drafts, cpu, op);
    matvec.guard(spareRows);
    if (!commitGuarded(matvec, "_one_row"))
      return;
  }
  generateContraction(drafts, cpu, *contraction, tiles).commit(builder, kernel.getName());
}

struct GenerateCpuKernelsPass : impl::GenerateCpuKernelsPassBase<GenerateCpuKernelsPass> {
  void runOnOperation() override {
    hal::VariantOp variant = getOperation();
    CpuTraits cpu(variant.getTarget());
    TileLibrary tiles(variant, cpu);
    for (flow::KernelOp kernel : llvm::to_vector(variant.getOps<flow::KernelOp>())) {
      generate(kernel, cpu, tiles);
      kernel.erase();
    }
    for (func::FuncOp function : variant.getOps<func::FuncOp>())
      eraseDeadOps(function);
  }
};

} // namespace
} // namespace ingot::codegen
