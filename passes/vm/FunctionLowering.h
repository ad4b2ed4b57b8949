#pragma once

#include "dialects/VM/VMOps.h"
#include "passes/vm/Emitter.h"

#include "mlir/IR/IRMapping.h"

#include <memory>

namespace ingot::vm {

/// Translates the body of one function to a `vm.func`, in a single walk. This class knows `func`,
/// `scf`, `arith` and `math`; host programs and kernels each add their own ops and types.
///
/// Upstream's lowering of `scf` is not used: it splits the enclosing block at each op, which takes
/// quadratic time on the long functions that models give.
class FunctionLowering {
public:
  virtual ~FunctionLowering() = default;

  /// Replaces `source`, whose only region is a function's body, by a `vm.func` called `name`.
  mlir::FailureOr<FuncOp> replace(mlir::Operation *source, llvm::StringRef name);

protected:
  using Values = llvm::SmallVector<mlir::Value, 2>;

  /// Returns null for a type that the machine cannot hold.
  virtual mlir::Type convertType(mlir::Type type) { return getRegisterType(type); }

  /// Returns the lowered value of a parameter that arrives as `argument`, setting its type.
  virtual mlir::Value receive(mlir::BlockArgument argument, mlir::Type sourceType) {
    return argument;
  }

  /// Returns the results of an op of another dialect, or fails if it cannot be lowered.
  virtual mlir::FailureOr<Values> lowerOp(Emitter &b, mlir::Operation *op,
                                          mlir::ValueRange operands) = 0;

  Emitter &getEmitter() { return *emitter; }
  mlir::Value lookup(mlir::Value source) const { return mapping.lookup(source); }
  llvm::SmallVector<mlir::Type> convertTypes(mlir::TypeRange types);

  /// Returns the values that `ifTrue` or else `ifFalse` builds, and runs only that one.
  using Arm = llvm::function_ref<mlir::FailureOr<Values>()>;
  mlir::FailureOr<Values> choose(mlir::Value condition, Arm ifTrue, Arm ifFalse);

private:
  /// Lowers all but the terminator of `region`'s block, and returns the terminator's operands.
  mlir::FailureOr<Values> lowerRegion(mlir::Region &region, mlir::ValueRange arguments);
  mlir::FailureOr<Values> lowerAny(mlir::Operation *op, mlir::ValueRange operands);
  mlir::FailureOr<Values> lowerFor(mlir::Operation *op, mlir::ValueRange operands);
  mlir::FailureOr<Values> lowerWhile(mlir::Operation *op, mlir::ValueRange operands);
  mlir::FailureOr<Values> lowerSwitch(mlir::Operation *op, mlir::Value selector,
                                      unsigned firstCase);
  mlir::LogicalResult checkTypes(mlir::Operation *op, mlir::TypeRange types);

  /// Appends a block whose arguments have the types of `like`, and continues there.
  mlir::Block *startBlock(mlir::ValueRange like = {});
  /// Jumps to a new block that takes `values`, and continues there.
  mlir::Block *jumpToNewBlock(mlir::ValueRange values);
  /// Ends `test` with a branch to `body`, or else to a new block, and continues in that.
  void startAlternative(mlir::Block *test, mlir::Value condition, mlir::Block *body);

  FuncOp function;
  std::unique_ptr<Emitter> emitter;
  mlir::IRMapping mapping;
};

} // namespace ingot::vm
