// The vocabulary in which each vendor's back end lowers the `simt` dialect.
#pragma once

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include <functional>
#include <utility>

namespace ingot::target {

using Values = llvm::SmallVector<mlir::Value>;

/// Builds the replacement of one op. It takes the op's own operands, and finds what they became.
class SimtBuilder : public mlir::ImplicitLocOpBuilder {
public:
  SimtBuilder(mlir::Operation *op, mlir::ConversionPatternRewriter &rewriter,
              const mlir::LLVMTypeConverter &converter)
      : ImplicitLocOpBuilder(op->getLoc(), rewriter), rewriter(rewriter), converter(converter) {}

  mlir::Value get(mlir::Value operand) { return rewriter.getRemappedValue(operand); }
  mlir::Value getPointer(mlir::Value buffer, mlir::Value offset);
  mlir::Value getConstant(int64_t value, unsigned bits = 32);
  /// An index in 32 bits.
  mlir::Value getWord(mlir::Value index);

  /// The bits of a fragment as values of the type `piece`.
  Values split(mlir::Value fragment, mlir::Type piece);
  /// The reverse, for scalar pieces and the fragment's type before conversion.
  mlir::Value join(mlir::ValueRange pieces, mlir::Type fragment);

  /// Calls an LLVM intrinsic. Several results are the fields of a struct.
  Values call(const llvm::Twine &intrinsic, mlir::ValueRange operands = {},
              mlir::TypeRange results = {});
  /// The same for assembly with side effects.
  Values assemble(const llvm::Twine &text, llvm::StringRef constraints = "",
                  mlir::ValueRange operands = {}, mlir::TypeRange results = {});

private:
  mlir::Type pack(mlir::TypeRange types);
  Values unpack(mlir::Operation *op);

  mlir::ConversionPatternRewriter &rewriter;
  const mlir::LLVMTypeConverter &converter;
};

/// A set of patterns, each of which is a function from an op to its results.
class SimtPatterns {
public:
  SimtPatterns(const mlir::LLVMTypeConverter &converter, mlir::RewritePatternSet &patterns)
      : converter(converter), patterns(patterns) {}

  template <typename Op>
  void add(std::function<Values(SimtBuilder &, Op)> lower) {
    addPattern(Op::getOperationName(),
               [lower = std::move(lower)](SimtBuilder &b, mlir::Operation *op) {
                 return lower(b, llvm::cast<Op>(op));
               });
  }
  /// `simt.count`, given LLVM's name for the scope of a whole GPU.
  void addCount(llvm::StringRef scope);

private:
  void addPattern(llvm::StringRef name,
                  std::function<Values(SimtBuilder &, mlir::Operation *)> lower);

  const mlir::LLVMTypeConverter &converter;
  mlir::RewritePatternSet &patterns;
};

} // namespace ingot::target
