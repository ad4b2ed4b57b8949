#include "passes/codegen/common/Products.h"

#include "mlir/IR/Matchers.h"
#include "passes/structure/Positions.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot::codegen {

static flow::PackedAttr getEncoding(Value tensor) {
  return dyn_cast_or_null<flow::PackedAttr>(cast<RankedTensorType>(tensor.getType()).getEncoding());
}

bool isPacked(Value tensor) { return getEncoding(tensor) != nullptr; }

Value applyCast(KernelBuilder &builder, Operation *cast, Value element) {
  if (!cast)
    return element;
  if (auto byte = cast->getOperand(0).getDefiningOp<arith::BitcastOp>())
    element = builder.apply(byte, {element})[0];
  return builder.apply(cast, {element})[0];
}

Value evaluateFactor(Draft &draft, OpOperand *operand, Operation *cast, const Index &loops) {
  return applyCast(draft.builder, cast, draft.evaluator.evaluateOperand(operand, loops));
}

Stores finishSum(Draft &draft, const Contraction &contraction, const Index &loops, Value sum) {
  Evaluator &evaluator = draft.evaluator;
  GenericOp root = contraction.op;
  Value init = evaluator.evaluateOperand(root.getDpsInitOperand(0), loops);
  if (!matchPattern(init, m_AnyZeroFloat()) && !matchPattern(init, m_Zero()))
    sum = draft.builder.apply(getCombiner(root), {init, sum})[0];
  evaluator.pin(root.getResult(0), sum);

  Positions positions(draft.shapes, root, select(loops, getResultLoops(root)), std::nullopt);
  for (Operation *op = root->getNextNode(); op; op = op->getNextNode())
    positions.follow(op);
  Stores stores;
  for (auto [number, result] : llvm::enumerate(draft.kernel.getReturned()))
    stores.emplace_back(evaluator.getResultAddress(number, positions.get(result)),
                        evaluator.evaluate(result, positions.get(result)));
  return stores;
}

void storeSum(Draft &draft, const Contraction &contraction, const Index &loops, Value sum) {
  for (const auto &[address, value] : finishSum(draft, contraction, loops, sum))
    draft.builder.store(address, value);
}

Weight::Weight(GenericOp copy, ShapeAnalysis &shapes)
    : source(copy.getDpsInputs().front()), shape(shapes.getShape(source)),
      encoding(getEncoding(copy.getResult(0))), batch(product(select(shape, encoding.getBatch()))),
      depth(product(select(shape, encoding.getDepth()))),
      columns(product(select(shape, encoding.getColumns()))) {}

Index Weight::getIndex(const Polynomial &batchIndex, const Polynomial &k,
                       const Polynomial &column) const {
  Index index(shape.size());
  auto spread = [&](ArrayRef<int64_t> group, const Polynomial &flat) {
    for (auto [dim, position] : llvm::zip_equal(group, delinearize(flat, select(shape, group))))
      index[dim] = position;
  };
  spread(encoding.getBatch(), batchIndex);
  spread(encoding.getDepth(), k);
  spread(encoding.getColumns(), column);
  return index;
}

} // namespace ingot::codegen
