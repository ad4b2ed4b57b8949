#pragma once

#include "passes/codegen/gpu/GpuExport.h"

namespace ingot::codegen {

/// A slab of one operand in workgroup memory: `stride` elements for each step along the depth.
struct Slab {
  mlir::Value buffer;
  int64_t stride;
};

/// A workgroup's tile of sums, and the one place that knows which thread holds which of them.
/// Here each thread holds a few rows of `kPieceWidth` columns, and multiplies with scalar
/// instructions.
class RegisterTile {
public:
  static constexpr int64_t kPieceWidth = 4;

  /// The rows of a tile of this many columns.
  static int64_t getRows(const GpuTraits &gpu, int64_t columns, int64_t rowsPerThread) {
    return gpu.workgroupSize / (columns / kPieceWidth) * rowsPerThread;
  }

  RegisterTile(GpuExport &code, mlir::Type type, int64_t columns, int64_t rowsPerThread);

  Values getZeros();
  /// Adds the product of two slabs of `depth` steps to `sums`.
  Values multiply(const Slab &lhs, const Slab &rhs, int64_t depth, mlir::ValueRange sums);
  /// Visits this thread's sums, as vectors that start at a multiple of their width.
  void forEachPiece(
      mlir::ValueRange sums,
      llvm::function_ref<void(const Polynomial &row, const Polynomial &piece, mlir::Value)> body);

private:
  mlir::Value load(const Slab &slab, const Polynomial &k, const Polynomial &vector, int64_t width);

  GpuExport &code;
  KernelBuilder &builder;
  mlir::VectorType pieceType;
  int64_t rowsPerThread;
  /// Where this thread's rows and columns are, in units of their counts.
  Polynomial down, across;
};

mlir::Value add(KernelBuilder &builder, mlir::Value a, mlir::Value b);
/// `a * b + sum`, for scalars or for vectors.
mlir::Value multiplyAdd(KernelBuilder &builder, mlir::Value a, mlir::Value b, mlir::Value sum);

} // namespace ingot::codegen
