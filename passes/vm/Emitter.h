#pragma once

#include "runtime/format/Opcodes.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/DenseMap.h"

namespace ingot::vm {

/// The machine's type for a number or a 1-D vector of them, or null if it has none.
///
/// Every integer is an `i64`: `i1` as 0 or 1, the others sign-extended. `f16` and `bf16` are the
/// `f32` of the same value.
mlir::Type getRegisterType(mlir::Type type);

/// Builds the instructions of one function. In the methods that take one, `type` is the element
/// type that a value had before lowering.
class Emitter : public mlir::ImplicitLocOpBuilder {
public:
  using Opcode = format::Opcode;

  /// Constants go in `entry`, once each.
  Emitter(mlir::Location loc, mlir::Block *entry);

  mlir::Value constant(mlir::TypedAttr value);
  mlir::Value integer(int64_t value) { return constant(getI64IntegerAttr(value)); }
  mlir::Value real(mlir::Type type, double value);

  /// Scalar operands are broadcast when another is a strip.
  mlir::Value compute(Opcode opcode, mlir::ValueRange operands);
  mlir::Operation *exec(Opcode opcode, mlir::TypeRange results, mlir::ValueRange operands,
                        llvm::ArrayRef<mlir::Attribute> immediates = {});

  /// Returns `value` itself if it is a strip already or `lanes` is 0.
  mlir::Value splat(mlir::Value value, unsigned lanes);
  mlir::Value select(mlir::Value condition, mlir::Value ifTrue, mlir::Value ifFalse);

  /// Wraps an integer or rounds a float, so that it is one that `type` can hold.
  mlir::Value narrow(mlir::Value value, mlir::Type type);
  mlir::Value asSigned(mlir::Value value, mlir::Type type);
  mlir::Value asUnsigned(mlir::Value value, mlir::Type type);

  /// Converts to and from an `i64` whose low bits are the bit pattern. `fromBits` ignores the rest.
  mlir::Value toBits(mlir::Value value, mlir::Type type);
  mlir::Value fromBits(mlir::Value bits, mlir::Type type);

private:
  mlir::Block *entry;
  llvm::DenseMap<mlir::Attribute, mlir::Value> constants;
};

/// The width of an integer, index or float type.
unsigned getWidth(mlir::Type type);

/// Picks from two opcodes that the table lists together: `forF32`, and its twin for `f64`.
format::Opcode forFloat(format::Opcode forF32, mlir::Type type);

} // namespace ingot::vm
