#include "dialects/Flow/FlowOps.h"
#include "mlir/Transforms/RegionUtils.h"
#include "passes/flow/Passes.h"
#include "passes/structure/Checks.h"
#include "passes/structure/Contraction.h"
#include "passes/structure/Programs.h"
#include "passes/structure/Sequential.h"

using namespace mlir;

namespace ingot::flow {

#define GEN_PASS_DEF_OUTLINEKERNELSPASS
#include "passes/flow/Passes.h.inc"

namespace {

using linalg::GenericOp;

/// The messages go to the dispatch, so that kernels which differ only in their nodes are equal.
void assignErrorRecords(KernelOp kernel, DispatchOp dispatch) {
  Builder builder(kernel);
  SmallVector<Attribute> messages;
  kernel.walk([&](Operation *op) {
    if (std::optional<std::string> message = getCheckMessage(op)) {
      op->setAttr(kRecordAttr, builder.getI64IntegerAttr(std::ssize(messages)));
      messages.push_back(builder.getStringAttr(*message));
      kernel->setAttr(kHasChecksAttr, builder.getUnitAttr());
    }
  });
  setCheckMessages(dispatch, messages);
}

/// Builds the kernel for one region, and gathers what its dispatch must pass.
class Outliner {
public:
  Outliner(RegionOp region, ShapeAnalysis &shapes)
      : region(region), shapes(shapes), builder(region.getContext()) {
    llvm::SetVector<Value> captured;
    getUsedValuesDefinedAbove(region.getRegion(), captured);
    llvm::SetVector<const Atom *> leaves;
    for (Value value : captured) {
      if (isa<RankedTensorType>(value.getType())) {
        tensors.push_back(value);
        for (const Polynomial &extent : shapes.getShape(value))
          extent.collectLeaves(leaves);
      } else if (matchPattern(value, m_Constant())) {
        constants.push_back(value);
      } else if (value.getType().isIndex()) {
        indices.push_back(value);
        shapes.getValue(value).collectLeaves(leaves);
      } else {
        scalars.insert(value);
      }
    }
    for (const Atom *leaf : leaves)
      scalars.insert(leaf->value);
    // An updated tensor is passed apart from any reads of it, so that the planner sees both.
    updated = getUpdatedOperand(getReturned().front().getDefiningOp());
    if (updated && llvm::count_if(updated->get().getUsers(),
                                  [&](Operation *user) { return region->isAncestor(user); }) > 1)
      tensors.push_back(updated->get());
  }

  void outline(OpBuilder &moduleBuilder, StringRef name, SymbolTable &symbols) {
    SmallVector<int64_t> reuses = findReuses();
    KernelOp kernel = createKernel(moduleBuilder, name);
    symbols.insert(kernel);
    OpBuilder host(region, &shapes);
    auto dispatch = DispatchOp::create(
        host, region.getLoc(), region.getResultTypes(), kernel.getName(), tensors,
        scalars.getArrayRef(), region.getResultDims(), nullptr, nullptr, region.getAffinityAttr());
    assignErrorRecords(kernel, dispatch);
    if (updated)
      dispatch.setUpdates(ArrayRef(getUpdatedPosition()));
    else if (!reuses.empty())
      dispatch.setReuses(ArrayRef(reuses));
    region.replaceAllUsesWith(dispatch.getResults());
  }

private:
  Block &getBody() { return region.getRegion().front(); }
  OperandRange getReturned() { return getBody().getTerminator()->getOperands(); }

  int64_t getUpdatedPosition() {
    return tensors.rend() - llvm::find(llvm::reverse(tensors), updated->get()) - 1;
  }

  KernelOp createKernel(OpBuilder &moduleBuilder, StringRef name) {
    Location loc = region.getLoc();
    auto operands = llvm::to_vector(llvm::concat<const Value>(tensors, scalars.getArrayRef()));
    FunctionType type =
        builder.getFunctionType(ValueRange(operands).getTypes(), region.getResultTypes());
    auto kernel = KernelOp::create(moduleBuilder, loc, name, type, nullptr, nullptr, nullptr);
    if (SmallVector<StringAttr> names = getNodeNames(loc); !names.empty())
      kernel.setSourcesAttr(builder.getArrayAttr(llvm::to_vector_of<Attribute>(names)));
    builder.setInsertionPointToStart(kernel.addEntryBlock());

    IRMapping mapping;
    Materializer materializer;
    for (auto [scalar, argument] : llvm::zip_equal(scalars, kernel.getScalarArguments())) {
      mapping.map(scalar, argument);
      if (!scalar.getType().isIndex())
        continue;
      materializer.remember(shapes.getValue(scalar), argument);
      if (isNonNegative(shapes.getValue(scalar)))
        kernel.setArgAttr(argument.getArgNumber(), kNonNegativeAttr, builder.getUnitAttr());
    }
    for (Value constant : constants)
      builder.clone(*constant.getDefiningOp(), mapping);
    for (Value index : indices)
      mapping.map(index, materializer.getValue(builder, loc, shapes.getValue(index)));

    SmallVector<Value> shaped;
    for (auto [tensor, argument] : llvm::zip_equal(tensors, kernel.getTensorArguments())) {
      SmallVector<Value> dims;
      for (auto [dim, extent] : llvm::enumerate(shapes.getShape(tensor)))
        if (cast<RankedTensorType>(tensor.getType()).isDynamicDim(dim))
          dims.push_back(materializer.getValue(builder, loc, extent));
      shaped.push_back(
          dims.empty() ? Value(argument)
                       : TensorReshapeOp::create(builder, loc, tensor.getType(), argument, dims));
      if (!mapping.contains(tensor))
        mapping.map(tensor, shaped.back());
    }
    for (Operation &op : getBody())
      if (Operation *copy = builder.clone(op, mapping); updated && &op == updated->getOwner())
        getUpdatedOperand(copy)->set(shaped[getUpdatedPosition()]);
    return kernel;
  }

  /// Finds a tensor that is read only at the index where the one result is then written.
  SmallVector<int64_t> findReuses() {
    if (getReturned().size() != 1)
      return {};
    Value result = getReturned().front();
    DenseSet<Value> aligned = {result};
    DenseSet<Value> misaligned;
    for (Operation &op : llvm::reverse(getBody().without_terminator())) {
      auto generic = dyn_cast<GenericOp>(op);
      // A row kernel keeps intermediate values in its result.
      if (generic && isReduction(generic) && !Contraction::match(&op, shapes))
        return {};
      bool passes = generic && !isReduction(generic) && aligned.contains(op.getResult(0)) &&
                    !misaligned.contains(op.getResult(0));
      for (OpOperand *read : getReads(&op)) {
        bool same = passes && read->getOwner() == &op &&
                    generic.getMatchingIndexingMap(read) == getResultMap(generic);
        (same ? aligned : misaligned).insert(read->get());
      }
    }
    for (auto [position, tensor] : llvm::enumerate(tensors))
      if (aligned.contains(tensor) && !misaligned.contains(tensor) &&
          tensor.getType() == result.getType() &&
          shapes.getShape(tensor) == shapes.getShape(result))
        return {static_cast<int64_t>(position)};
    return {};
  }

  RegionOp region;
  ShapeAnalysis &shapes;
  OpBuilder builder;
  OpOperand *updated = nullptr;
  SmallVector<Value> tensors;
  llvm::SetVector<Value> scalars;
  /// Captured values that the kernel computes for itself.
  SmallVector<Value> constants;
  SmallVector<Value> indices;
};

struct OutlineKernelsPass : impl::OutlineKernelsPassBase<OutlineKernelsPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    int count = 0;
    for (Operation *program : getPrograms(getOperation())) {
      ShapeAnalysis shapes(program);
      OpBuilder builder(program);
      for (Operation *op : getHostOps(program))
        if (auto region = dyn_cast<RegionOp>(op))
          Outliner(region, shapes).outline(builder, "kernel_" + std::to_string(count++), symbols);
    }
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace ingot::flow
