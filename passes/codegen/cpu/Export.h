#pragma once

#include "passes/codegen/common/Draft.h"

namespace ingot::codegen {

/// What the generators know of a CPU.
struct CpuTraits {
  explicit CpuTraits(hal::TargetAttr target);

  /// The lanes of `registers` vector registers, as far as the target can join them.
  int64_t getWidth(int64_t registers) const { return interpreted ? lanes : lanes * registers; }

  hal::TargetAttr target;
  int64_t lanes;
  int64_t vectorRegisters;
  int64_t l1Bytes;
  int64_t l2Bytes;
  /// VMVX pays for each instruction, not for each lane, and has its own matrix product.
  bool interpreted;
};

/// How the last, partial vector of a loop is emitted when its length is known.
enum class Tail : uint8_t { Narrow, Masked };

/// A function `(bindings..., scratch, scalars..., begin, end)` that runs a range of workgroups.
class Export : public Draft {
public:
  Export(flow::KernelOp kernel, ShapeAnalysis &shapes);

  /// Splits items of `cost` element operations each into workgroups, and loops over those of the
  /// function's range. `first` is the first item that this call does.
  void forEachItem(const Polynomial &count, const Polynomial &cost,
                   llvm::function_ref<void(const Polynomial &item, const Polynomial &first)> body);

  /// Covers `[0, extent)` with vectors, or with scalars if the kernel `needsScalarCode`.
  Values forEachVector(const Polynomial &extent, int64_t width, Tail tail, mlir::ValueRange carried,
                       KernelBuilder::LoopBody body);
  void forEachVector(const Polynomial &extent, int64_t width,
                     llvm::function_ref<void(const Polynomial &)> body);

  /// A loop nest whose innermost loops are unrolled, into at most `copies` copies of `body`.
  Values forEachUnrolled(llvm::ArrayRef<Polynomial> extents, int64_t copies,
                         mlir::ValueRange carried, KernelBuilder::NestBody body);

  /// Emits `body` for whole panels and for the last, partial one, so that each has a fixed count.
  void forEachPanelShape(
      const Polynomial &panel, int64_t width, const Polynomial &columns,
      llvm::function_ref<void(const Polynomial &firstColumn, const Polynomial &count)> body);

  /// Reserves scratch memory for `count` elements.
  mlir::Value allocateScratch(mlir::Type elementType, const Polynomial &count);

  /// The host takes this export only if `slack` is not negative.
  void guard(const Polynomial &slack) { guardSlack = slack; }
  bool alwaysApplies() const { return isNonNegative(guardSlack); }
  void commit(mlir::OpBuilder &variantBuilder, llvm::StringRef name);

private:
  Polynomial guardSlack;
  Polynomial workgroups;
  Polynomial scratchBytes;
};

} // namespace ingot::codegen
