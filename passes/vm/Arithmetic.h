#pragma once

#include "passes/vm/Emitter.h"

#include "mlir/IR/Operation.h"
#include "llvm/ADT/SmallVector.h"

namespace ingot::vm {

/// Returns the results of an `arith` or `math` op on lowered `operands`, or nothing if the machine
/// cannot compute it.
llvm::SmallVector<mlir::Value, 2> lowerArithmetic(Emitter &b, mlir::Operation *op,
                                                  mlir::ValueRange operands);

/// Applies the op called `name` to lowered operands of element type `type`. Returns null unless it
/// is one that a single instruction computes, as all that combine a reduction are.
mlir::Value applyByName(Emitter &b, llvm::StringRef name, mlir::Type type,
                        mlir::ValueRange operands);

} // namespace ingot::vm
