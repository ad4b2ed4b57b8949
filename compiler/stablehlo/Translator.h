// Walks a function's ops, and inlines its calls.
#pragma once

#include "compiler/stablehlo/Op.h"
#include "mlir/IR/SymbolTable.h"

namespace ingot::stablehlo {

/// A refusal that has found its op. It is no `ImportError`, so that the ops around let it pass.
struct OpError : std::runtime_error {
  OpError(mlir::Location loc, const std::string &message) : std::runtime_error(message), loc(loc) {}
  mlir::Location loc;
};

class Translator {
public:
  Translator(mlir::SymbolTable &functions, Builder &builder)
      : builder(builder), functions(functions) {}

  /// Gives what the block returns.
  Results importBlock(mlir::Block &block, llvm::ArrayRef<Tensor> arguments);
  /// Gives the `wanted` values of a block that computes single elements.
  Scalars evaluate(mlir::Block &block, Point &point, llvm::ArrayRef<Scalar> arguments,
                   mlir::ValueRange wanted);
  mlir::Block &getFunctionBody(llvm::StringRef name) const;
  /// The tensor for a value that has been imported.
  Tensor lookup(mlir::Value value);

  /// The tensor of this `shape` that `source` reads. StableHLO spells out every broadcast, but
  /// fusion wants them in the indexing maps of their readers, which get those from `read`.
  Tensor broadcast(const Access &source, llvm::ArrayRef<Dim> shape);
  Access read(const Tensor &tensor);

  /// Marks the symbols in a loop's counter as the program's own numbers, and not extents.
  void noteCounter(const Dim &counter) { counter.collectLeaves(counters); }
  /// What is computed from such numbers may wrap, so it stays symbolic only if it provably does
  /// not.
  Tensor settle(const Tensor &result, llvm::ArrayRef<Tensor> operands);

  Builder &builder;

private:
  void importOp(mlir::Operation &operation);
  Scalars evaluateOp(const Op &op, Point &point, llvm::ArrayRef<Scalar> operands);
  /// Calls `action` for each op but the last, and blames it for any refusal.
  void walk(mlir::Block &block, size_t argumentCount,
            llvm::function_ref<void(mlir::Operation &)> action);
  Tensor conform(const Tensor &tensor, mlir::Type declared);

  mlir::SymbolTable &functions;
  llvm::DenseMap<mlir::Value, Tensor> tensors;
  llvm::DenseMap<mlir::Value, Access> broadcasts;
  llvm::SetVector<const Atom *> counters;
  int depth = 0;
  int64_t opCount = 0;
};

/// Refuses a region that is not one block, with a return at its end.
mlir::Block &getOnlyBlock(mlir::Region &region);

constexpr int kMaxDepth = 100;
/// Refuses to go on when regions and calls nest this deep, or have yielded this many ops.
void checkInlining(int depth, int64_t opCount);

/// JAX's locations hold a whole call stack. Its name and its innermost line are enough. An op in a
/// function that JAX has cached has no line, and gets that of the `outer` op.
mlir::Location abridge(mlir::Location loc, mlir::Location outer);

} // namespace ingot::stablehlo
