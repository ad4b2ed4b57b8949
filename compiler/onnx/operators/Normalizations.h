// The normalizations that other operators are made of.
#pragma once

#include "compiler/onnx/Vocabulary.h"

namespace ingot::onnx {

Tensor softmax(Builder &b, const Tensor &x, int64_t axis);
Tensor logSoftmax(Builder &b, const Tensor &x, int64_t axis);

} // namespace ingot::onnx
