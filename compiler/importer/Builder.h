// The vocabulary that operators are written in. Each word works out its result's shape, checks
// what it assumes, and gives a known tensor when its operands are known and small.
#pragma once

#include "compiler/importer/Scalar.h"
#include "compiler/importer/Symbols.h"
#include "compiler/importer/Tensor.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/SmallBitVector.h"

#include <optional>
#include <utility>
#include <vector>

namespace ingot::importer {

class Builder;

/// One iteration of a loop nest, as its body sees it.
class Point {
public:
  /// The element of the nest's `input`-th access.
  Scalar operator[](size_t input) const { return elements[input]; }
  Scalar index(int64_t loop);
  llvm::SmallVector<Scalar> indices(int64_t begin, int64_t end);
  /// The row-major position of `indices` in a tensor of this shape.
  Scalar flatten(llvm::ArrayRef<Scalar> indices, llvm::ArrayRef<Dim> shape);
  /// A value of the host's, as an index.
  Scalar get(const Dim &value);
  Scalar get(const Dim &value, mlir::Type type) { return convert(get(value), type); }
  Scalar constant(Operand number, mlir::Type type) { return number.build(builder, type); }
  /// An element of a known tensor.
  Scalar decode(const Dim &element, mlir::Type type);
  Scalar extract(const Tensor &tensor, llvm::ArrayRef<Scalar> indices);
  /// Gives the integer `value` as an index, and fails the call unless it is in `[low, high]`. The
  /// message calls it `noun`, and ends in `suffix`.
  Scalar checkRange(Scalar value, const Dim &low, const Dim &high, const llvm::Twine &noun,
                    const llvm::Twine &suffix = "");

private:
  friend class Builder;
  friend class Evaluator;

  Point(Builder &owner, llvm::ArrayRef<Access> inputs);

  Builder &owner;
  /// The body, which stays detached until it is known not to be evaluated away.
  std::unique_ptr<mlir::Block> block;
  mlir::ImplicitLocOpBuilder builder;
  llvm::SmallVector<Scalar> elements;
  /// What the block's arguments read.
  std::vector<Access> arguments;
  /// The values from outside that the body uses.
  llvm::DenseMap<mlir::Value, Dim> capturedDims;
  llvm::DenseMap<mlir::Value, Tensor> capturedTensors;
};

using Axes = llvm::SmallBitVector;

/// How a reduction starts and takes in each element.
struct Combiner {
  Operand (*getIdentity)(mlir::Type);
  Scalar (*combine)(Operand accumulator, Operand element);

  static const Combiner sum, product, min, max;
};

class Builder : public Symbols {
public:
  using Body = llvm::function_ref<Scalar(Point &)>;
  /// Gives the next value of each accumulator.
  using Update = llvm::function_ref<llvm::SmallVector<Scalar>(Point &, llvm::ArrayRef<Scalar>)>;

  /// `host` builds at the end of the function.
  explicit Builder(mlir::ImplicitLocOpBuilder &host) : Symbols(host), host(host) {}

  mlir::ImplicitLocOpBuilder &host;

  // Between tensors, the IR and the host: Builder.cpp.

  Tensor getKnown(mlir::Type elementType, llvm::ArrayRef<Dim> shape, Tensor::Elements elements);
  /// A small constant is a known tensor, unless it is `opaque`.
  Tensor getConstant(mlir::Type elementType, llvm::ArrayRef<int64_t> shape,
                     mlir::AsmResourceBlob bytes, llvm::StringRef name, bool opaque = false);
  /// `value` has the storage type.
  Tensor getConstant(mlir::Type elementType, mlir::DenseElementsAttr value);
  /// A tensor of rank 0.
  Tensor getNumber(Operand number, mlir::Type elementType) { return fill({}, number, elementType); }
  /// Brings the shape and elements up to date with the checks made so far.
  Tensor refine(Tensor tensor);
  mlir::RankedTensorType getType(llvm::ArrayRef<Dim> shape, mlir::Type elementType);
  mlir::Value getValue(const Tensor &tensor);
  /// The elements of a small tensor as host values, read back if they are not known.
  llvm::SmallVector<Scalar> readScalars(const Tensor &tensor);
  llvm::SmallVector<Dim> readIntegers(const Tensor &tensor);
  /// The same, for a tensor with an entry for each dimension of another.
  Shape readShape(const Tensor &tensor);
  Scalar toScalar(const Dim &value);
  Dim toDim(Scalar value);

  // Loop nests: Loops.cpp.

  mlir::AffineExpr loop(int64_t position);
  Indices loops(int64_t begin, int64_t end);
  /// Reads `tensor` with the first loops.
  Access identity(const Tensor &tensor) { return {tensor, loops(0, tensor.getRank())}; }
  /// Reads the result of a reduction over `axes` from the loops over its input.
  Access readReduced(const Tensor &reduced, const Axes &axes);
  /// The shape that two broadcast to.
  Shape broadcastShapes(llvm::ArrayRef<Dim> a, llvm::ArrayRef<Dim> b);
  /// Reads all but the `trailing` last dimensions of `tensor` as if broadcast to `shape`, whose
  /// loops are the first. The caller appends the other indices.
  Access broadcastTo(const Tensor &tensor, llvm::ArrayRef<Dim> shape, int64_t trailing = 0);

  /// Checks that a tensor of `shape` is empty if the axis that it is gathered from is, since no
  /// clamping brings an index into an empty axis.
  void requireReadable(const Dim &extent, llvm::ArrayRef<Dim> shape);

  /// The tensor whose element at each point of `shape` is what `body` gives.
  Tensor generate(llvm::ArrayRef<Dim> shape, llvm::ArrayRef<Access> inputs, Body body);
  /// Combines what `body` gives over the loops in `reduced`; the other loops index the result.
  Tensor reduce(llvm::ArrayRef<Dim> extents, const Axes &reduced, llvm::ArrayRef<Access> inputs,
                const Combiner &combiner, Body body);
  /// The same for any `update`, in order, of accumulators that start from `initial`, of rank 0.
  Results fold(llvm::ArrayRef<Dim> extents, const Axes &reduced, llvm::ArrayRef<Access> inputs,
               llvm::ArrayRef<Tensor> initial, Update update);
  /// Sums the products of `a` and `b` over the loops from `firstReduced` on, in the compute type.
  Tensor contract(llvm::ArrayRef<Dim> extents, int64_t firstReduced, const Access &a,
                  const Access &b);
  /// Applies `body` to the elements of `inputs`, broadcast together.
  Tensor mapAll(llvm::ArrayRef<Tensor> inputs, Body body);

  /// The same for a `formula` that takes one scalar for each input.
  template <size_t N, typename Formula>
  Tensor map(const Tensor (&inputs)[N], Formula formula) { // NOLINT(modernize-avoid-c-arrays)
    return mapAll(inputs, [&](Point &point) {
      return [&]<size_t... I>(std::index_sequence<I...>) {
        return formula(point[I]...);
      }(std::make_index_sequence<N>());
    });
  }

  Tensor cast(const Tensor &tensor, mlir::Type elementType);
  Tensor fill(llvm::ArrayRef<Dim> shape, Operand number, mlir::Type elementType);
  /// A tensor whose elements must never be read.
  Tensor getEmpty(llvm::ArrayRef<Dim> shape, mlir::Type elementType);
  /// Repeats `tensor` to fill `shape`, to which it must broadcast.
  Tensor expand(const Tensor &tensor, llvm::ArrayRef<Dim> shape);

  // Rearrangements, which cost nothing once fused: Views.cpp. The caller vouches for the extents.

  Tensor reshape(const Tensor &tensor, llvm::ArrayRef<Dim> shape);
  Tensor transpose(const Tensor &tensor, llvm::ArrayRef<int64_t> permutation);
  /// Steps may be negative.
  Tensor slice(const Tensor &tensor, llvm::ArrayRef<Dim> offsets, llvm::ArrayRef<Dim> sizes,
               llvm::ArrayRef<Dim> steps);
  Tensor sliceAxis(const Tensor &tensor, int64_t axis, const Dim &offset, const Dim &size);
  /// The slice at one `position` of `axis`, without that axis.
  Tensor pick(const Tensor &tensor, int64_t axis, const Dim &position);
  /// Adds an axis of extent 1.
  Tensor insertAxis(const Tensor &tensor, int64_t axis);
  Tensor moveAxis(const Tensor &tensor, int64_t from, int64_t to);
  Tensor reverse(const Tensor &tensor, int64_t axis);
  Tensor concat(llvm::ArrayRef<Tensor> parts, int64_t axis);
  /// `target` with `part` in place of the elements from `offsets` on.
  Tensor overwrite(const Tensor &target, const Tensor &part, llvm::ArrayRef<Dim> offsets);
  /// `filler` has one element.
  Tensor pad(const Tensor &tensor, llvm::ArrayRef<Dim> low, llvm::ArrayRef<Dim> high,
             const Tensor &filler);

  // Along one axis, in order: Sequences.cpp.

  /// The running totals, each of which includes its own element.
  Tensor accumulate(const Tensor &tensor, int64_t axis, const Combiner &combiner = Combiner::sum);
  /// The first `count` positions in the order of their keys, as i64. Equal keys keep their order.
  Tensor order(const Tensor &keys, int64_t axis, const Dim &count, bool descending = false);
  /// The elements of `tensor` at `positions` along `axis`, which are clamped to it.
  Tensor takeAlong(const Tensor &tensor, const Tensor &positions, int64_t axis);
  /// `target` with each update written, or combined, at its position along `axis`. An update whose
  /// position is out of range is dropped.
  Tensor scatter(const Tensor &target, const Tensor &positions, const Tensor &updates, int64_t axis,
                 const Combiner *combiner = nullptr);

  // Branches and loops: Regions.cpp.

  /// What one iteration of a loop gives.
  struct Step {
    Results carried;
    /// The loop's results have these from every iteration, along a new first axis.
    Results stacked = {};
    /// The condition for another iteration.
    Dim proceeds = 1;
  };
  /// It may be called more than once.
  using Iteration = llvm::function_ref<Step(const Dim &index, llvm::ArrayRef<Tensor> carried)>;

  /// What `buildBranch` gives for the value that `condition` has.
  Results branch(const Dim &condition, llvm::function_ref<Results(bool)> buildBranch);
  /// Iterates at most `count` times, and not at all unless `starts`. Gives the carried tensors,
  /// then the stacked ones.
  Results repeat(const std::optional<Dim> &count, const Dim &starts, llvm::ArrayRef<Tensor> initial,
                 Iteration iteration);
  /// Erases the ops that nothing uses. It must come last, since symbols may refer to their values.
  void finish();

private:
  Tensor buildNest(llvm::ArrayRef<Dim> extents, const Axes &reduced, llvm::ArrayRef<Access> inputs,
                   const Combiner *combiner, Body body);
  /// Makes the op whose body is `point`'s, which has an argument for each output.
  Results createGeneric(Point &point, llvm::ArrayRef<Dim> extents, const Axes &reduced,
                        Results outputs, llvm::ArrayRef<Scalar> yielded);

  /// Attempts at a loop's body that assumed too much, inner ones first.
  std::vector<mlir::Operation *> abandoned;
};

/// Loads the dialects that a builder emits.
void loadBuiltDialects(mlir::MLIRContext *context);

/// The extents of `shape` that are not among `axes`.
Shape dropAxes(llvm::ArrayRef<Dim> shape, const Axes &axes);
/// The axes `[begin, end)` out of `rank`.
Axes getAxisRange(int64_t rank, int64_t begin, int64_t end);

} // namespace ingot::importer
