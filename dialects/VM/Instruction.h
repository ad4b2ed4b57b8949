#pragma once

#include "runtime/format/Opcodes.h"

#include "mlir/IR/Operation.h"
#include "llvm/ADT/SmallVector.h"

namespace ingot::vm {

/// A `vm.compute` or `vm.exec`, laid out as its signature says.
struct Instruction {
  /// What one word of the encoding stands for: a value, an immediate, or the length of a list.
  struct Operand {
    char letter;
    mlir::Value value;
    mlir::Attribute immediate;
    uint32_t listLength = 0;
  };

  /// Reports an error if `op` does not fit the signature of its mnemonic.
  static mlir::FailureOr<Instruction> match(mlir::Operation *op);

  format::Opcode opcode;
  unsigned lanes = 0;
  llvm::SmallVector<Operand> operands;
};

} // namespace ingot::vm
