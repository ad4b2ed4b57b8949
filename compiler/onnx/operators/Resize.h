// The interpolation kernel that resizing and sampling share.
#pragma once

#include "compiler/onnx/Vocabulary.h"

namespace ingot::onnx {

/// The cubic convolution kernel with coefficient `a`, at a `distance` of at most 2.
Scalar getCubicWeight(Scalar distance, double a);

} // namespace ingot::onnx
