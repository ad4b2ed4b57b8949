#pragma once

#include "passes/structure/Contraction.h"

namespace ingot::global {

/// A zero point or a scale: a constant, or a tensor that a contraction's loops index.
struct Parameter {
  mlir::TypedAttr constant;
  mlir::Value tensor;
  mlir::AffineMap map;

  explicit operator bool() const { return constant || tensor; }
};

/// An operand of a contraction that is `(code - zero) * scale`, where the codes are bytes and
/// neither parameter changes along the depth.
struct Quantized {
  static std::optional<Quantized> match(const Contraction &contraction, mlir::OpOperand *operand);

  /// The generic that computes the numbers, and its input of codes. There is none if the
  /// contraction reads the codes itself.
  mlir::linalg::GenericOp decoder;
  mlir::OpOperand *codes = nullptr;
  bool isUnsigned = false;
  /// Set if the codes are floats, which have no zero point.
  mlir::FloatType format;
  /// The zero point has the type of the codes. Either is absent if it would change nothing.
  Parameter zero, scale;
  /// How the decoder reads the tensor of zero points.
  mlir::AffineMap zeroMapInDecoder;
  /// The reshapes, copies and zero paddings between the decoder and the contraction, in order.
  llvm::SmallVector<mlir::Operation *> views;
};

/// The bytes of a constant tensor whose data is at hand.
std::optional<std::string> findConstantBytes(mlir::Value tensor);

} // namespace ingot::global
