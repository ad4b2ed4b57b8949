#include "mlir/IR/Matchers.h"
#include "passes/global/Dialects.h"
#include "passes/global/Passes.h"
#include "passes/global/Precision.h"
#include "passes/structure/Affinity.h"
#include "passes/structure/Checks.h"
#include "passes/structure/Generics.h"
#include "passes/structure/Programs.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot::global {

#define GEN_PASS_DEF_NARROWPRECISIONPASS
#include "passes/global/Passes.h.inc"

namespace {

/// Gives tensors narrow twins. A wide one that is then unused, or used only by its twin, is never
/// stored.
class Narrower {
public:
  Narrower(FloatType narrow, ShapeAnalysis &shapes)
      : narrow(narrow), shapes(shapes), builder(narrow.getContext(), &shapes) {}

  /// Makes a generic read the twin, and widen each element.
  void redirect(OpOperand *read) {
    Operation *reader = read->getOwner();
    auto generic = dyn_cast<GenericOp>(reader);
    read->set(getTwin(read->get(),
                      getAffinity(generic ? generic : reader->getParentOfType<GenericOp>())));
    Value element = generic ? Value(generic.getMatchingBlockArgument(read)) : reader->getResult(0);
    element.setType(narrow);
    builder.setInsertionPointAfterValue(element);
    auto wide = arith::ExtFOp::create(builder, reader->getLoc(), builder.getF32Type(), element);
    element.replaceAllUsesExcept(wide, wide);
  }

private:
  /// Rounding comes before any views, so that they stay free to read through.
  Value getTwin(Value tensor, Device device) {
    for (SmallVector<Value> pending = {tensor}; !pending.empty();) {
      Value next = pending.back();
      Operation *op = next.getDefiningOp();
      bool isPassing = op && passesElementsOn(op);
      size_t before = pending.size();
      if (isPassing)
        for (OpOperand *read : getReads(op))
          if (!twins.contains(read->get()))
            pending.push_back(read->get());
      if (pending.size() != before)
        continue;
      pending.pop_back();
      if (twins.contains(next))
        continue;
      builder.setInsertionPointAfterValue(next);
      twins[next] = isPassing ? copyView(op) : round(next, device);
    }
    return twins.at(tensor);
  }

  Value createEmptyLike(Value tensor) {
    return tensor::EmptyOp::create(builder, tensor.getLoc(), getNarrowType(tensor),
                                   shapes.materializeDynamicDims(builder, tensor));
  }

  RankedTensorType getNarrowType(Value tensor) {
    return cast<RankedTensorType>(tensor.getType()).clone(narrow);
  }

  Value copyView(Operation *view) {
    Value result = view->getResult(0);
    auto generic = dyn_cast<GenericOp>(view);
    Value empty = generic ? createEmptyLike(result) : Value();
    Operation *copy = view->clone();
    for (OpOperand *read : getReads(copy))
      read->set(twins.at(read->get()));
    copy->getResult(0).setType(getNarrowType(result));
    if (auto copier = dyn_cast<GenericOp>(copy)) {
      copier.getDpsInitOperand(0)->set(empty);
      for (OpOperand &operand : copier->getOpOperands())
        copier.getMatchingBlockArgument(&operand).setType(getElementTypeOrSelf(operand.get()));
    } else if (auto pad = dyn_cast<tensor::PadOp>(copy)) {
      FloatAttr padding;
      matchPattern(pad.getConstantPaddingValue(), m_Constant(&padding));
      Value rounded = arith::ConstantOp::create(
          builder, pad.getLoc(), builder.getFloatAttr(narrow, padding.getValueAsDouble()));
      pad.getBody()->getTerminator()->setOperand(0, rounded);
    }
    return builder.insert(copy)->getResult(0);
  }

  Value round(Value tensor, Device device) {
    Location loc = tensor.getLoc();
    Value twin;
    if (ElementsAttr value; matchPattern(tensor, m_Constant(&value)))
      twin = arith::ConstantOp::create(
          builder, loc, util::RoundedAttr::get(builder.getContext(), getNarrowType(tensor), value));
    else
      twin = createElementwise(builder, loc, tensor, createEmptyLike(tensor),
                               [&](OpBuilder &inner, ValueRange x) -> Value {
                                 auto rounded = arith::TruncFOp::create(inner, loc, narrow, x[0]);
                                 if (narrow.isF16())
                                   rounded->setAttr(kChecksOverflowAttr, inner.getUnitAttr());
                                 return rounded;
                               });
    setAffinity(twin.getDefiningOp(), device);
    return twin;
  }

  FloatType narrow;
  ShapeAnalysis &shapes;
  OpBuilder builder;
  DenseMap<Value, Value> twins;
};

struct NarrowPrecisionPass : impl::NarrowPrecisionPassBase<NarrowPrecisionPass> {
  void runOnOperation() override {
    Attribute wanted = getOperation()->removeAttr(kPrecisionAttr);
    if (!wanted)
      return;
    Type narrow = isa<TypeAttr>(wanted) ? cast<TypeAttr>(wanted).getValue() : Type();
    if (!isa_and_present<Float16Type, BFloat16Type>(narrow)) {
      emitError(getOperation().getLoc()) << "'" << kPrecisionAttr << "' must be f16 or bf16";
      return signalPassFailure();
    }
    SymbolTable symbols(getOperation());
    DeviceTargets devices(getOperation());
    for (Operation *program : getPrograms(getOperation())) {
      ShapeAnalysis shapes(program);
      Narrower narrower(cast<FloatType>(narrow), shapes);
      for (OpOperand *read :
           findNarrowReads(program, cast<FloatType>(narrow), shapes, symbols, devices))
        narrower.redirect(read);
    }
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace ingot::global
