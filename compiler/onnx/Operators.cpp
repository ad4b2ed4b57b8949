#include "compiler/onnx/Operators.h"

#include <algorithm>
#include <tuple>
#include <vector>

namespace ingot::onnx {

static Operator::Types classify(mlir::Type type) {
  if (isNarrow(type))
    return Operator::Narrow;
  if (type.isFloat())
    return Operator::Floats;
  return isBool(type) ? Operator::Booleans : Operator::Integers;
}

Results importWith(const Operator &row, const Node &node, Builder &builder) {
  for (size_t index = 0; index < node.getInputCount(); ++index) {
    if (!node.hasInput(index))
      continue;
    const Tensor &input = *node.peekInputs()[index];
    bool takesSequence = index == 0 && row.types == Operator::Sequences;
    if (takesSequence != (input.sequence != nullptr))
      refuse("input '{0}' must {1}be a sequence", node.getInputName(index),
             takesSequence ? "" : "not ");
    if (!takesSequence && (index == 0 || isNarrow(input.elementType)) &&
        !(row.types & classify(input.elementType)))
      refuse("input '{0}' has element type {1}, which the operator does not take; add a Cast",
             node.getInputName(index), input.elementType);
  }
  Results results = row.import(node, builder);
  node.requireAllRead();
  return results;
}

llvm::ArrayRef<Operator> getOperators() {
  static const std::vector<Operator> table = [] {
    std::vector<Operator> rows;
    for (llvm::ArrayRef<Operator> family :
         {getActivationOperators(),     getArithmeticOperators(),
          getAttentionOperators(),      getCompositeOperators(),
          getConstantOperators(),       getControlFlowOperators(),
          getConvolutionOperators(),    getEinsumOperators(),
          getFusedAttentionOperators(), getGatherOperators(),
          getListOperators(),           getLossOperators(),
          getMatMulOperators(),         getNGramOperators(),
          getNormalizationOperators(),  getPoolOperators(),
          getQuantizationOperators(),   getRandomOperators(),
          getRecurrentOperators(),      getReductionOperators(),
          getReshapeOperators(),        getResizeOperators(),
          getSamplingOperators(),       getScatterOperators(),
          getSelectionOperators(),      getSignalOperators(),
          getSliceOperators(),          getGroupQueryAttentionOperators()})
      llvm::append_range(rows, family);
    llvm::sort(rows, [](const Operator &a, const Operator &b) {
      return std::tie(a.name, a.firstOpset) < std::tie(b.name, b.firstOpset);
    });
    return rows;
  }();
  return table;
}

const Operator *findOperator(llvm::StringRef domain, llvm::StringRef name, int64_t opset) {
  llvm::ArrayRef<Operator> table = getOperators();
  for (const Operator &row : std::ranges::equal_range(table, name, std::less(), &Operator::name))
    if (row.domain == domain && row.firstOpset <= opset && opset <= row.lastOpset)
      return &row;
  return nullptr;
}

} // namespace ingot::onnx
