#include "dialects/NN/NNOps.h"
#include "passes/global/Dialects.h"
#include "passes/global/Passes.h"
#include "passes/shapes/ShapeAnalysis.h"
#include "passes/structure/Programs.h"

using namespace mlir;

namespace ingot::global {

#define GEN_PASS_DEF_CHECKOVERFLOWPASS
#include "passes/global/Passes.h.inc"

namespace {

/// Leaves room to multiply by an element's bytes and to add up a whole arena.
constexpr double kLargestTerm = 0x1p56;

class OverflowChecker {
public:
  explicit OverflowChecker(Operation *program) : shapes(program), builder(program->getContext()) {}

  void check(Operation *op) {
    builder.setInsertionPoint(op);
    if (isa<tensor::EmptyOp, tensor::PadOp, tensor::ConcatOp, nn::ReshapeOp>(op))
      requireSmall(op, product(shapes.getShape(op->getResult(0))));
    if (auto slice = dyn_cast<OffsetSizeAndStrideOpInterface>(op))
      for (auto [size, stride] : llvm::zip_equal(slice.getMixedSizes(), slice.getMixedStrides()))
        requireSmall(op, (shapes.getValue(size) - 1) * shapes.getValue(stride));
  }

private:
  /// Each term is multiplied out in floating point, where it cannot wrap.
  void requireSmall(Operation *op, const Polynomial &value) {
    Location loc = op->getLoc();
    for (const Polynomial::Term &term : value.getTerms()) {
      // Rounding up lets one check serve the many sizes that differ only in their coefficient.
      constexpr double kSharedCoefficient = 0x1p10;
      double coefficient = std::max(std::abs(double(term.coefficient)), kSharedCoefficient);
      double &covered = checked[op->getBlock()][Polynomial(Polynomial::Term{term.factors, 1})];
      if (term.factors.empty() || coefficient <= covered)
        continue;
      covered = coefficient;

      auto constant = [&](double number) -> Value {
        return arith::ConstantOp::create(builder, loc, builder.getF64FloatAttr(number));
      };
      Value size = constant(coefficient);
      for (const Atom *factor : term.factors) {
        Value index = shapes.materialize(builder, loc, Polynomial(*factor));
        Value integer = arith::IndexCastOp::create(builder, loc, builder.getI64Type(), index);
        Value real = arith::SIToFPOp::create(builder, loc, builder.getF64Type(), integer);
        size = arith::MulFOp::create(builder, loc, size, real);
      }
      Value magnitude = math::AbsFOp::create(builder, loc, size);
      Value fits = arith::CmpFOp::create(builder, loc, arith::CmpFPredicate::OLE, magnitude,
                                         constant(kLargestTerm));
      util::CheckOp::create(builder, loc, fits,
                            describe(loc) + " needs a tensor larger than any memory", ValueRange());
    }
  }

  ShapeAnalysis shapes;
  OpBuilder builder;
  DenseMap<Block *, std::map<Polynomial, double, Polynomial::KeyOrder>> checked;
};

struct CheckOverflowPass : impl::CheckOverflowPassBase<CheckOverflowPass> {
  void runOnOperation() override {
    for (Operation *program : getPrograms(getOperation())) {
      OverflowChecker checker(program);
      for (Operation *op : getHostOps(program))
        checker.check(op);
    }
  }
};

} // namespace
} // namespace ingot::global
