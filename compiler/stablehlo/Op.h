// One op of the program, as its handler sees it.
#pragma once

#include "compiler/stablehlo/Attributes.h"

#include "llvm/ADT/SmallBitVector.h"

namespace ingot::stablehlo {

class Translator;

using Scalars = llvm::SmallVector<Scalar>;

class Op : public Attributes {
public:
  /// An op in the body of a reduction or the like has no tensors for `operands`.
  Op(mlir::Operation &operation, llvm::ArrayRef<Tensor> operands, Translator &translator)
      : Attributes(operation), translator(translator), operation(operation), operands(operands),
        unreadOperands(operands.size(), true) {}

  Builder &getBuilder() const;
  mlir::Operation &getOperation() const { return operation; }
  /// "stablehlo.add", or "@Sharding" for a custom call.
  std::string getName() const;

  /// Whether the op takes as operands the sizes that its static form has as attributes.
  bool isDynamicForm() const;

  size_t getOperandCount() const { return operands.size(); }
  /// Records every operand as read.
  llvm::ArrayRef<Tensor> getOperands() const;
  const Tensor &operator[](size_t index) const;
  /// An operand that must have this shape, and this element type if one is given.
  Tensor getOperand(size_t index, llvm::ArrayRef<Dim> shape, mlir::Type type = {}) const;
  /// The values of an operand that lists `count` integers.
  Shape readList(size_t index, int64_t count) const;
  /// The same for extents, which must not be negative.
  Shape readExtents(size_t index, int64_t count) const;

  /// Throws an `ImportError` that names the first operand that the handler has not read, if any.
  void rejectUnreadOperands() const;

  /// What the op declares of a result.
  mlir::Type getElementType(unsigned result = 0) const;
  int64_t getRank(unsigned result = 0) const;
  /// It must be static.
  Shape getShape(unsigned result = 0) const;

  /// The block of a region, or of a function that a custom call names.
  mlir::Block &getBody(unsigned index = 0) const;
  /// Imports a body where the host is building, and gives what it returns.
  Results inlineRegion(unsigned index, llvm::ArrayRef<Tensor> arguments) const;
  Results call(llvm::StringRef function, llvm::ArrayRef<Tensor> arguments) const;
  /// The function that a `func.call` or a `stablehlo.composite` is replaced by.
  llvm::StringRef getCallee() const;
  /// Applies a body to single elements.
  Scalars evaluate(unsigned index, Point &point, llvm::ArrayRef<Scalar> arguments) const;
  /// The same for a body that takes two of each type, and gives one.
  Scalars combine(Point &point, llvm::ArrayRef<Scalar> a, llvm::ArrayRef<Scalar> b,
                  unsigned index = 0) const;
  /// The same for a body that gives a boolean.
  Scalar test(Point &point, llvm::ArrayRef<Scalar> arguments) const;

  Translator &translator;

private:
  mlir::RankedTensorType getResultType(unsigned result) const;

  mlir::Operation &operation;
  llvm::ArrayRef<Tensor> operands;
  mutable llvm::SmallBitVector unreadOperands;
};

/// Refuses any type but a ranked tensor of supported elements.
mlir::RankedTensorType checkType(mlir::Type type);
/// `tensor`, which must have this shape, and this element type if one is given.
Tensor requireLike(Builder &b, const Tensor &tensor, llvm::ArrayRef<Dim> shape,
                   mlir::Type type = {});
/// Each of `tensors`, read with the first loops.
std::vector<Access> readAll(Builder &b, llvm::ArrayRef<Tensor> tensors);
/// The first `count` elements that a nest reads.
Scalars getElements(const Point &point, size_t count);

} // namespace ingot::stablehlo
