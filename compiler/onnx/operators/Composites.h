// The step that ONNX Runtime's fused integer operators share.
#pragma once

#include "compiler/onnx/Node.h"

namespace ingot::onnx {

/// An operand of an integer product. It stands for `(codes - zero) * scale`.
struct Quantized {
  Tensor codes, scale;
  std::optional<Tensor> zero;
};

/// The product of the real numbers that `x` and `y` stand for, plus `bias`.
Tensor multiplyQuantized(const Node &node, const Quantized &x, const Quantized &y,
                         const std::optional<Tensor> &bias);

} // namespace ingot::onnx
