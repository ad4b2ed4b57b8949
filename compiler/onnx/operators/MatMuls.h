// The matrix product that other operators are made of.
#pragma once

#include "compiler/onnx/Vocabulary.h"

namespace ingot::onnx {

/// The product as NumPy defines it, in the compute type.
Tensor multiplyMatrices(Builder &b, const Tensor &x, const Tensor &y);

} // namespace ingot::onnx
