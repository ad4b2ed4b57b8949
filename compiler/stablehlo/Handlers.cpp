#include "compiler/stablehlo/Handlers.h"

#include "compiler/stablehlo/Translator.h"
#include "compiler/stablehlo/ops/Accuracy.h"
#include "compiler/stablehlo/ops/Conversions.h"
#include "dialects/Flow/FlowDialect.h"

using namespace mlir;

namespace ingot::stablehlo {

template <typename Row>
static llvm::StringMap<const Row *> indexRows(std::initializer_list<ArrayRef<Row>> families) {
  llvm::StringMap<const Row *> rows;
  for (ArrayRef<Row> family : families)
    for (const Row &row : family)
      rows[row.name] = &row;
  return rows;
}

/// A composite is imported as the op of CHLO that it stands for, if that is in the table. Later
/// versions of the op may have other semantics, so they use their decomposition.
template <typename Row>
static const Row *findRow(const llvm::StringMap<const Row *> &rows, const Op &op) {
  std::string name = op.getName();
  if (name == "stablehlo.composite" && op.getString("name").starts_with("chlo.") &&
      op.getInt("version", 0) <= 1) {
    if (const Row *row = rows.lookup(op.getString("name"))) {
      op.find("decomposition");
      return row;
    }
  }
  return rows.lookup(name);
}

const Formula *findFormula(const Op &op) {
  static const auto rows = indexRows({getArithmeticFormulas(), getConversionFormulas()});
  return findRow(rows, op);
}

static const Handler *findHandler(const Op &op) {
  static const auto rows = indexRows({
      getControlFlowHandlers(),
      getConversionHandlers(),
      getIndexingHandlers(),
      getLinearAlgebraHandlers(),
      getMovementHandlers(),
      getProductHandlers(),
      getRandomHandlers(),
      getReductionHandlers(),
      getSliceHandlers(),
      getSortHandlers(),
      getWindowHandlers(),
  });
  return findRow(rows, op);
}

static Formula::Types getKind(Type type) {
  if (type.isFloat())
    return Formula::Floats;
  return isBool(type) ? Formula::Booleans : Formula::Integers;
}

Scalar applyFormula(const Formula &formula, const Op &op, ArrayRef<Scalar> operands) {
  if (operands.size() != formula.arity)
    refuse("it has {0} operands, but needs {1}", operands.size(), formula.arity);
  Type type = operands.back().type;
  if (!(formula.types & getKind(type)))
    refuse("it is not defined for elements of type {0}", type);
  for (Scalar operand : operands.drop_front(formula.name == "stablehlo.select"))
    if (operand.type != type)
      refuse("its operands have the element types {0} and {1}", operand.type, type);
  if (formula.types == Formula::Floats && formula.arity == 1 && needsDoublePrecision(op, type)) {
    Scalar wide = convertExactly(operands.front(), operands.front().builder->getF64Type());
    return convertExactly(formula.apply(op, wide), op.getElementType());
  }
  if (formula.types == Formula::Stored || !isNarrow(type))
    return formula.apply(op, operands);
  return convertExactly(formula.apply(op, llvm::map_to_vector(operands, decodeIfNarrow)),
                        op.getElementType());
}

/// Operands of rank 0 stand for every element, as `select` and `clamp` allow.
static Tensor importElementwise(const Formula &formula, const Op &op, Builder &b) {
  Shape shape = op[0].shape;
  for (const Tensor &operand : op.getOperands())
    if (operand.getRank() != 0)
      shape = shape.empty() ? operand.shape : requireLike(b, operand, shape).shape;
  std::vector<Access> reads;
  for (const Tensor &operand : op.getOperands())
    reads.push_back(op.translator.read(b.refine(operand)));

  std::optional<Tensor> unchanged;
  Tensor result = b.generate(shape, reads, [&](Point &point) {
    Scalar element = applyFormula(formula, op, getElements(point, reads.size()));
    for (auto [index, operand] : llvm::enumerate(op.getOperands())) {
      if (element.value == point[index].value && operand.shape.size() == shape.size()) {
        unchanged = operand;
        unchanged->elementType = element.type;
      }
    }
    return element;
  });
  return unchanged ? *unchanged : op.translator.settle(result, op.getOperands());
}

/// Ingot's own ops, such as transfers and collectives, only get their types converted.
static Results copyOwnOp(const Op &op, Builder &b) {
  Operation &original = op.getOperation();
  auto operands =
      llvm::map_to_vector(op.getOperands(), [&](const Tensor &x) { return b.getValue(x); });
  for (StringAttr name : original.getName().getAttributeNames())
    op.find(name);
  Operation *copy = b.host.clone(original);
  copy->setOperands(operands);
  Results results;
  for (auto [index, result] : llvm::enumerate(copy->getResults())) {
    results.push_back({op.getElementType(index), op.getShape(index), result});
    result.setType(b.getType(results.back().shape, results.back().elementType));
  }
  return results;
}

static Results dispatchToHandler(const Op &op, Builder &b) {
  const Handler *handler = findHandler(op);
  const Formula *formula = findFormula(op);
  // A bitcast is elementwise only between types of one width.
  if (formula && (!handler || (handler->name != formula->name) || op[0].getRank() == op.getRank()))
    return {importElementwise(*formula, op, b)};
  if (handler)
    return handler->import(op, b);
  if (isa_and_nonnull<flow::FlowDialect>(op.getOperation().getDialect()))
    return copyOwnOp(op, b);

  std::string name = op.getName();
  if (name.front() == '@')
    refuse("the custom call '{0}' is not supported; write what it does with jax.numpy or jax.lax",
           name.substr(1));
  if (StringRef(name).starts_with("chlo."))
    refuse("the op is not supported; jax.export decomposes it into ones that are");
  llvm::for_each(op.getOperation().getResultTypes(), checkType);
  refuse("the op is not supported");
}

Results importWithHandler(const Op &op, Builder &b) {
  Results results = dispatchToHandler(op, b);
  op.rejectUnreadOperands();
  op.rejectUnreadAttributes();
  return results;
}

} // namespace ingot::stablehlo
