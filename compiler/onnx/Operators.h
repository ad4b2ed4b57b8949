// The table of supported operators.
#pragma once

#include "compiler/onnx/Node.h"

#include <cstdint>

namespace ingot::onnx {

/// The versions of the default domain whose changes the importers know. A later version may change
/// any operator, so no row matches it.
inline constexpr int64_t oldestOpset = 1, newestOpset = 29;

struct Operator {
  /// The kinds of element that the first input may have.
  enum Types : uint8_t {
    Floats = 1,
    Integers = 2,
    Booleans = 4,
    Numbers = Floats | Integers,
    Any = Numbers | Booleans,
    /// Only with this may any input have a narrow type.
    Narrow = 8,
    Stored = Any | Narrow,
    /// Not a kind of element: the first input is a sequence. No other may be.
    Sequences = 16
  };

  llvm::StringRef name;
  /// Gives a tensor for each output. One that is not supported is left out, or has no type.
  Results (*import)(const Node &, Builder &);
  Types types = Any;
  int64_t firstOpset = oldestOpset;
  int64_t lastOpset = newestOpset;
  llvm::StringRef domain;
};

/// The row for one of ONNX Runtime's own operators.
constexpr Operator inMicrosoftDomain(llvm::StringRef name, decltype(Operator::import) import,
                                     Operator::Types types = Operator::Floats) {
  return {name, import, types, 1, 1, "com.microsoft"};
}

/// Checks the element types of the node's inputs, imports it, and rejects what was not read.
Results importWith(const Operator &row, const Node &node, Builder &builder);

/// Every row, ordered by name.
llvm::ArrayRef<Operator> getOperators();

/// The row for the operator in this version of its domain, or null.
const Operator *findOperator(llvm::StringRef domain, llvm::StringRef name, int64_t opset);

/// Each file in operators/ lists its own rows, beside their importers.
llvm::ArrayRef<Operator> getActivationOperators();
llvm::ArrayRef<Operator> getArithmeticOperators();
llvm::ArrayRef<Operator> getAttentionOperators();
llvm::ArrayRef<Operator> getCompositeOperators();
llvm::ArrayRef<Operator> getConstantOperators();
llvm::ArrayRef<Operator> getControlFlowOperators();
llvm::ArrayRef<Operator> getConvolutionOperators();
llvm::ArrayRef<Operator> getEinsumOperators();
llvm::ArrayRef<Operator> getFusedAttentionOperators();
llvm::ArrayRef<Operator> getGatherOperators();
llvm::ArrayRef<Operator> getGroupQueryAttentionOperators();
llvm::ArrayRef<Operator> getListOperators();
llvm::ArrayRef<Operator> getLossOperators();
llvm::ArrayRef<Operator> getMatMulOperators();
llvm::ArrayRef<Operator> getNGramOperators();
llvm::ArrayRef<Operator> getNormalizationOperators();
llvm::ArrayRef<Operator> getPoolOperators();
llvm::ArrayRef<Operator> getQuantizationOperators();
llvm::ArrayRef<Operator> getRandomOperators();
llvm::ArrayRef<Operator> getRecurrentOperators();
llvm::ArrayRef<Operator> getReductionOperators();
llvm::ArrayRef<Operator> getReshapeOperators();
llvm::ArrayRef<Operator> getResizeOperators();
llvm::ArrayRef<Operator> getSamplingOperators();
llvm::ArrayRef<Operator> getScatterOperators();
llvm::ArrayRef<Operator> getSelectionOperators();
llvm::ArrayRef<Operator> getSignalOperators();
llvm::ArrayRef<Operator> getSliceOperators();

} // namespace ingot::onnx
