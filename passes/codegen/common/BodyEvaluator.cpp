// The scalar ops in the body of a generic, applied to lanes.
#include "dialects/NN/NNOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "passes/codegen/common/Evaluator.h"
#include "passes/structure/Checks.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot::codegen {

/// Indices stay symbolic for as long as possible, so that a `tensor.extract` at a function of the
/// loop indices is as cheap as an indexing map.
class Evaluator::Body {
public:
  Body(Evaluator &evaluator, GenericOp op, const Index &loops)
      : evaluator(evaluator), builder(evaluator.builder), op(op), loops(loops) {}

  Values run(ValueRange accumulators) {
    for (OpOperand *input : op.getDpsInputOperands())
      if (op.payloadUsesValueFromOperand(input))
        values[op.getMatchingBlockArgument(input)] = evaluator.evaluateOperand(input, loops);
    bind(op.getRegionOutputArgs().take_front(accumulators.size()), accumulators);
    return runBlock(*op.getBody());
  }

private:
  void bind(ValueRange originals, ValueRange emitted) {
    for (auto [original, value] : llvm::zip_equal(originals, emitted))
      values[original] = value;
  }

  Value getValue(Value original) {
    if (Value value = values.lookup(original))
      return value;
    if (auto found = indices.find(original); found != indices.end())
      return builder.get(found->second);
    return evaluator.scalars.lookup(original);
  }

  Values getValues(ValueRange originals) {
    return llvm::map_to_vector<2>(originals, [&](Value original) { return getValue(original); });
  }

  Polynomial getIndex(Value original) {
    if (auto found = indices.find(original); found != indices.end())
      return found->second;
    if (Value value = values.lookup(original))
      return builder.getLeaf(value);
    return evaluator.shapes.getValue(original);
  }

  /// Returns the operands of the terminator.
  Values runBlock(Block &block) {
    for (Operation &step : block.without_terminator())
      runOp(&step);
    return getValues(block.getTerminator()->getOperands());
  }

  std::optional<Polynomial> findSymbolic(Operation *step) {
    if (auto index = dyn_cast<linalg::IndexOp>(step))
      return loops[index.getDim()];
    if (step->getNumOperands() != 2 || step->getNumResults() != 1 ||
        !isa<arith::ArithDialect>(step->getDialect()) || !step->getResult(0).getType().isIndex())
      return std::nullopt;
    Polynomial lhs = getIndex(step->getOperand(0));
    return evaluateIndexOp(step, lhs, getIndex(step->getOperand(1)));
  }

  void runOp(Operation *step) {
    if (Value known =
            step->getNumResults() == 1 ? evaluator.pinned.lookup(step->getResult(0)) : Value()) {
      values[step->getResult(0)] = known;
    } else if (std::optional<Polynomial> index = findSymbolic(step)) {
      indices[step->getResult(0)] = *index;
    } else if (auto extract = dyn_cast<tensor::ExtractOp>(step)) {
      Index index;
      for (Value position : extract.getIndices())
        index.push_back(getIndex(position));
      Value element = evaluator.gather(extract.getTensor(), index);
      values[extract] = element;
    } else if (auto check = dyn_cast<nn::CheckRangeOp>(step)) {
      Polynomial value = getIndex(check.getValue());
      evaluator.checkRange(check, value, getIndex(check.getLow()), getIndex(check.getHigh()));
      indices[check] = value;
    } else if (step->getNumRegions() != 0) {
      runControlFlow(step);
    } else {
      if (step->hasAttr(kChecksOverflowAttr))
        evaluator.checkOverflow(step, getValue(step->getOperand(0)));
      bind(step->getResults(), builder.apply(step, getValues(step->getOperands())));
    }
  }

  /// There is one lane here: see `needsScalarCode`.
  void runControlFlow(Operation *step) {
    Values operands = getValues(step->getOperands());
    Operation *copy = builder.insert(step->cloneWithoutRegions());
    copy->setOperands(operands);
    OpBuilder::InsertionGuard guard(builder);
    for (auto [original, region] : llvm::zip_equal(step->getRegions(), copy->getRegions())) {
      for (Block &block : original) {
        SmallVector<Location> locs(block.getNumArguments(), step->getLoc());
        Block *emitted = builder.createBlock(&region, {}, block.getArgumentTypes(), locs);
        bind(block.getArguments(), emitted->getArguments());
        Values yielded = runBlock(block);
        builder.clone(*block.getTerminator())->setOperands(yielded);
      }
    }
    bind(step->getResults(), copy->getResults());
  }

  Evaluator &evaluator;
  KernelBuilder &builder;
  GenericOp op;
  const Index &loops;
  DenseMap<Value, Value> values;
  DenseMap<Value, Polynomial> indices;
};

Values Evaluator::evaluateBody(GenericOp op, const Index &loops, ValueRange accumulators) {
  return Body(*this, op, loops).run(accumulators);
}

bool needsScalarCode(flow::KernelOp kernel) {
  return kernel
      .walk([](Operation *op) {
        return isa<scf::SCFDialect>(op->getDialect()) ? WalkResult::interrupt()
                                                      : WalkResult::advance();
      })
      .wasInterrupted();
}

} // namespace ingot::codegen
