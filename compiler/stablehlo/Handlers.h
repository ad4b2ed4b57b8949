// The tables of supported ops. Each file in ops/ lists its own rows.
#pragma once

#include "compiler/stablehlo/Op.h"

namespace ingot::stablehlo {

struct Handler {
  /// As `Op::getName` gives it.
  llvm::StringRef name;
  Results (*import)(const Op &, Builder &);
};

/// An elementwise op, which serves for tensors and in the bodies of other ops alike.
struct Formula {
  /// The kinds of element that the last operand may have.
  enum Types : uint8_t {
    Floats = 1,
    Integers = 2,
    Booleans = 4,
    Numbers = Floats | Integers,
    Bits = Integers | Booleans,
    Any = Numbers | Booleans,
    /// The formula gets narrow elements as they are stored, and not decoded.
    Stored = Any | 8
  };

  llvm::StringRef name;
  unsigned arity;
  Types types;
  Scalar (*apply)(const Op &, llvm::ArrayRef<Scalar>);
};

/// Imports an op of either kind. Rejects an unknown op, and any attribute or operand that the op's
/// handler does not read.
Results importWithHandler(const Op &op, Builder &b);

/// Null unless the op is elementwise, or a composite that stands for an elementwise op.
const Formula *findFormula(const Op &op);
Scalar applyFormula(const Formula &formula, const Op &op, llvm::ArrayRef<Scalar> operands);

llvm::ArrayRef<Formula> getArithmeticFormulas();
llvm::ArrayRef<Formula> getConversionFormulas();

llvm::ArrayRef<Handler> getControlFlowHandlers();
llvm::ArrayRef<Handler> getConversionHandlers();
llvm::ArrayRef<Handler> getIndexingHandlers();
llvm::ArrayRef<Handler> getLinearAlgebraHandlers();
llvm::ArrayRef<Handler> getMovementHandlers();
llvm::ArrayRef<Handler> getProductHandlers();
llvm::ArrayRef<Handler> getRandomHandlers();
llvm::ArrayRef<Handler> getReductionHandlers();
llvm::ArrayRef<Handler> getSliceHandlers();
llvm::ArrayRef<Handler> getSortHandlers();
llvm::ArrayRef<Handler> getWindowHandlers();

} // namespace ingot::stablehlo
