#include "passes/codegen/common/Rows.h"

#include "passes/structure/Generics.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot::codegen {

Domain::Domain(flow::KernelOp kernel, ShapeAnalysis &shapes, GenericOp root) {
  if (!root) {
    Value result = kernel.getReturned().front();
    auto insert = result.getDefiningOp<tensor::InsertSliceOp>();
    source = insert ? insert.getSource() : result;
    rows = shapes.getShape(source);
    return;
  }
  Shape extents = shapes.getLoopExtents(root);
  rows = select(extents, getResultLoops(root));
  columns = select(extents, getReductionLoops(root));
  anyRow = getAnyIndex(shapes.getPool(), rows);
  anyColumn = getAnyIndex(shapes.getPool(), columns);
  positions.emplace(shapes, root, anyRow, anyColumn);
  for (Operation &op : llvm::make_range(root->getIterator(), kernel.front().end())) {
    auto generic = dyn_cast<GenericOp>(op);
    if ((generic == root || positions->follow(&op)) && generic)
      steps.push_back(generic);
  }
}

void RowWriter::enterRow(const Index &index) {
  row = index;
  for (GenericOp op : domain.steps)
    for (Value result : op.getResults())
      evaluator.pin(result, Value());
  for (GenericOp op : domain.steps) {
    Value first = op.getResult(0);
    if (isReduction(op)) {
      Values start;
      for (auto [init, result] : llvm::zip_equal(op.getDpsInits(), op.getResults()))
        start.push_back(
            builder.spread(evaluator.evaluate(init, place(domain.positions->get(result)))));
      for (auto [result, total] : llvm::zip_equal(op.getResults(), reduce(op, start)))
        evaluator.pin(result, total);
    } else if (!domain.positions->spansColumns(first)) {
      evaluator.pin(first, evaluator.evaluate(first, place(domain.positions->get(first))));
    }
  }
}

Index RowWriter::place(ArrayRef<Polynomial> index, ArrayRef<Polynomial> column) const {
  auto lookUp = [&](const Atom &atom) -> std::optional<Polynomial> {
    for (auto [any, actual] : llvm::zip(domain.anyRow, row))
      if (any.getAtom() == &atom)
        return actual;
    for (auto [any, actual] : llvm::zip(domain.anyColumn, column))
      if (any.getAtom() == &atom)
        return actual;
    return std::nullopt;
  };
  return llvm::map_to_vector<4>(index, [&](const Polynomial &i) { return i.substitute(lookUp); });
}

Values RowWriter::accumulate(GenericOp op, const Index &column, ValueRange before) {
  Values after = evaluator.evaluateBody(op, place(domain.positions->getLoops(op), column), before);
  for (Value &value : after)
    value = builder.spread(value);
  return after;
}

void RowWriter::storeRow() {
  if (domain.positions)
    storeResults(/*spanning=*/false, {});
  else
    builder.store(evaluator.getResultAddress(0, row), evaluator.evaluate(domain.source, row));
}

bool RowWriter::hasSpanningResults() const {
  return domain.positions && llvm::any_of(draft.kernel.getReturned(), [&](Value result) {
           return domain.positions->spansColumns(result);
         });
}

void RowWriter::storeResults(bool spanning, const Index &column) {
  for (auto [number, result] : llvm::enumerate(draft.kernel.getReturned())) {
    if (domain.positions->spansColumns(result) != spanning)
      continue;
    Index index = place(domain.positions->get(result), column);
    builder.store(evaluator.getResultAddress(number, index), evaluator.evaluate(result, index));
  }
}

} // namespace ingot::codegen
