#include "dialects/NN/NNOps.h"
#include "passes/global/Dialects.h"
#include "passes/global/Passes.h"
#include "passes/shapes/ShapeAnalysis.h"
#include "passes/structure/Programs.h"

#include <set>

using namespace mlir;

namespace ingot::global {

#define GEN_PASS_DEF_CHECKSHAPESPASS
#include "passes/global/Passes.h.inc"

namespace {

struct Range {
  Polynomial lowest, highest;
};

/// Bounds on an index over a loop nest that is not empty.
Range getRange(AffineExpr expr, ArrayRef<Polynomial> extents) {
  if (auto loop = dyn_cast<AffineDimExpr>(expr))
    return {0, extents[loop.getPosition()] - 1};
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return {constant.getValue(), constant.getValue()};
  auto binary = cast<AffineBinaryOpExpr>(expr);
  auto [low, high] = getRange(binary.getLHS(), extents);
  Range right = getRange(binary.getRHS(), extents);
  // Except in a sum, the right side is a constant.
  const Polynomial &factor = right.lowest;
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return {low + right.lowest, high + right.highest};
  case AffineExprKind::Mul:
    return isNonNegative(factor) ? Range{low * factor, high * factor}
                                 : Range{high * factor, low * factor};
  case AffineExprKind::FloorDiv:
    return {floorDiv(low, factor), floorDiv(high, factor)};
  case AffineExprKind::CeilDiv:
    return {ceilDiv(low, factor), ceilDiv(high, factor)};
  default:
    Polynomial wraps = min(floorDiv(high, factor) - floorDiv(low, factor), 1);
    return {mod(low, factor) * (1 - wraps), max(mod(high, factor), wraps * (factor - 1))};
  }
}

class Checker {
public:
  explicit Checker(Operation *program) : shapes(program), builder(program->getContext()) {}

  void check(Operation *op) {
    current = op;
    builder.setInsertionPoint(op);
    llvm::TypeSwitch<Operation *>(op)
        .Case<linalg::GenericOp, nn::ReshapeOp, tensor::EmptyOp, tensor::PadOp, tensor::ConcatOp,
              tensor::ExtractSliceOp, tensor::InsertSliceOp, tensor::ExtractOp, nn::SortOp,
              nn::ScatterOp, flow::TensorCollectOp>([&](auto typed) { checkOp(typed); });
  }

private:
  /// Fails the call if `slack` is negative. The message shows `a` and `b`.
  void require(const Polynomial &slack, const Twine &message, const Polynomial &a,
               const Polynomial &b) {
    if (isNonNegative(slack) || !checked[current->getBlock()].insert(slack).second)
      return;
    Location loc = current->getLoc();
    auto get = [&](const Polynomial &value) { return shapes.materialize(builder, loc, value); };
    Value value = get(slack);
    Value holds = arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::sge, value, get(0));
    util::CheckOp::create(builder, loc, holds, (describe(loc) + " " + message).str(),
                          ValueRange{get(a), get(b)});
  }

  void requireEqual(const Polynomial &a, const Polynomial &b,
                    StringRef message = "joins extents {0} and {1}, which must be equal") {
    require(min(a - b, b - a), message, a, b);
  }

  void requireShape(ArrayRef<Polynomial> a, ArrayRef<Polynomial> b) {
    for (auto [left, right] : llvm::zip_equal(a, b))
      requireEqual(left, right);
  }

  void requireExtents(ArrayRef<Polynomial> extents, StringRef what = "an extent") {
    for (const Polynomial &extent : extents)
      require(extent, "has " + what + " of {0}, below {1}", extent, 0);
  }

  /// Nothing is accessed, so nothing can be out of bounds, when `count` is 0.
  void requireInside(const Polynomial &index, const Polynomial &extent, const Polynomial &count) {
    for (const Polynomial &slack : {index, extent - 1 - index})
      if (!isNonNegative(slack))
        require(max(slack, -count), "reaches index {0} of a dimension of extent {1}", index,
                extent);
  }

  void checkOp(linalg::GenericOp op) {
    Shape extents = shapes.getLoopExtents(op);
    for (OpOperand &operand : op->getOpOperands()) {
      for (auto [expr, extent] : llvm::zip_equal(op.getMatchingIndexingMap(&operand).getResults(),
                                                 shapes.getShape(operand.get()))) {
        if (auto loop = dyn_cast<AffineDimExpr>(expr)) {
          requireEqual(extents[loop.getPosition()], extent);
          continue;
        }
        Range range = getRange(expr, extents);
        requireInside(range.lowest, extent, product(extents));
        requireInside(range.highest, extent, product(extents));
      }
    }
  }

  void checkOp(nn::ReshapeOp op) {
    requireExtents(shapes.getShape(op));
    requireEqual(product(shapes.getShape(op.getSource())), product(shapes.getShape(op)),
                 "reshapes {0} elements into {1}");
  }

  void checkOp(nn::SortOp op) {
    Shape keys = shapes.getShape(op.getKeys());
    Shape order = shapes.getShape(op);
    requireExtents(order);
    Polynomial count = std::exchange(order[op.getAxis()], keys[op.getAxis()]);
    require(keys[op.getAxis()] - count, "takes the first {0} of only {1} elements", count,
            keys[op.getAxis()]);
    requireShape(order, keys);
  }

  void checkOp(nn::ScatterOp op) {
    Shape updates = shapes.getShape(op.getUpdates());
    requireShape(shapes.getShape(op.getIndices()), updates);
    for (auto [dim, extent] : llvm::enumerate(shapes.getShape(op)))
      if (dim != op.getAxis())
        require(extent - updates[dim], "scatters {0} updates across a dimension of extent {1}",
                updates[dim], extent);
  }

  void checkOp(flow::TensorCollectOp op) {
    for (Value source : op.getSources().drop_front())
      requireShape(shapes.getShape(op.getSources().front()), shapes.getShape(source));
  }

  void checkOp(tensor::EmptyOp op) { requireExtents(shapes.getShape(op)); }

  void checkOp(tensor::PadOp op) {
    requireExtents(shapes.getValues(op.getMixedLowPad()), "a padding");
    requireExtents(shapes.getValues(op.getMixedHighPad()), "a padding");
    for (auto [extent, low, high, stated] :
         llvm::zip_equal(shapes.getShape(op.getSource()), op.getMixedLowPad(), op.getMixedHighPad(),
                         shapes.getShape(op)))
      requireEqual(extent + shapes.getValue(low) + shapes.getValue(high), stated,
                   "pads to extent {0}, but its type says {1}");
  }

  void checkOp(tensor::ConcatOp op) {
    Shape joined = shapes.getShape(op);
    Polynomial total;
    for (Value input : op.getInputs()) {
      Shape shape = shapes.getShape(input);
      total += std::exchange(shape[op.getDim()], joined[op.getDim()]);
      requireShape(shape, joined);
    }
    requireEqual(total, joined[op.getDim()]);
  }

  void checkSlice(OffsetSizeAndStrideOpInterface op, Value whole) {
    Shape sizes = shapes.getValues(op.getMixedSizes());
    requireExtents(sizes);
    for (auto [offset, size, stride, extent] :
         llvm::zip_equal(shapes.getValues(op.getMixedOffsets()), sizes,
                         shapes.getValues(op.getMixedStrides()), shapes.getShape(whole))) {
      if (stride == 1 && isNonNegative(offset) && isAtMost(offset + size, extent))
        continue;
      requireInside(offset, extent, product(sizes));
      requireInside(offset + (size - 1) * stride, extent, product(sizes));
    }
  }

  void checkOp(tensor::ExtractSliceOp op) { checkSlice(op, op.getSource()); }

  void checkOp(tensor::InsertSliceOp op) {
    checkSlice(op, op.getDest());
    requireShape(shapes.getShape(op.getSource()), shapes.getValues(op.getMixedSizes()));
  }

  void checkOp(tensor::ExtractOp op) {
    for (auto [index, extent] : llvm::zip_equal(op.getIndices(), shapes.getShape(op.getTensor())))
      requireInside(shapes.getValue(index), extent, 1);
  }

  ShapeAnalysis shapes;
  OpBuilder builder;
  Operation *current = nullptr;
  DenseMap<Block *, std::set<Polynomial, Polynomial::KeyOrder>> checked;
};

struct CheckShapesPass : impl::CheckShapesPassBase<CheckShapesPass> {
  void runOnOperation() override {
    for (Operation *program : getPrograms(getOperation())) {
      Checker checker(program);
      for (Operation *op : getHostOps(program))
        checker.check(op);
    }
  }
};

} // namespace
} // namespace ingot::global
