// A value of a model, as an importer holds it.
#pragma once

#include "compiler/importer/Symbols.h"
#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/Value.h"

#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace ingot::importer {

struct Sequence;

/// Either a value in the IR, or a small tensor whose elements the host knows. The latter reaches
/// the IR only if a kernel needs it, which is how shape computations disappear.
struct Tensor {
  /// In row-major order. A float is its bit pattern, and an integer other than a boolean is
  /// sign-extended. Only i64, i32 and booleans are ever symbolic.
  using Elements = std::vector<Dim>;

  /// Enough for any shape, list of pads or list of split sizes.
  static constexpr int64_t maxKnownElements = 128;

  mlir::Type elementType;
  /// Every extent is provably not negative.
  Shape shape;
  mlir::Value value;
  std::shared_ptr<const Elements> elements;
  /// Set if the value is no tensor but a sequence, which only the operators on sequences are given.
  std::shared_ptr<const Sequence> sequence;

  int64_t getRank() const { return static_cast<int64_t>(shape.size()); }
  bool isKnown() const { return elements != nullptr; }
};

struct Sequence {
  Dim length;
  /// The caller vouches for the position.
  std::function<Tensor(const Dim &)> get;
};

using Results = llvm::SmallVector<Tensor, 1>;

using Indices = llvm::SmallVector<mlir::AffineExpr>;

/// A tensor as a loop nest reads it: one index for each dimension, in terms of the loops.
struct Access {
  Tensor tensor;
  Indices indices;
};

/// The extents, if they are all constants.
std::optional<llvm::SmallVector<int64_t>> getStaticShape(llvm::ArrayRef<Dim> shape);

/// Refuses a rank above the limit.
void checkRank(size_t rank);

/// Whether `shape` is static and has at most `Tensor::maxKnownElements` elements.
bool isSmall(llvm::ArrayRef<Dim> shape);

/// The extents of all `parts`, each of which is a list or one extent.
template <typename... Parts>
Shape join(const Parts &...parts) {
  Shape shape;
  (llvm::append_range(shape, llvm::ArrayRef<Dim>(parts)), ...);
  return shape;
}

/// Text such as "[2, ?, 3]".
std::string describe(llvm::ArrayRef<Dim> values);

/// Between a constant scalar and its form in `Tensor::Elements`.
int64_t encodeElement(const llvm::APInt &bits);
mlir::TypedAttr decodeElement(int64_t element, mlir::Type elementType);

} // namespace ingot::importer
