// The windows of convolution and pooling, as a node's attributes describe them.
#pragma once

#include "compiler/importer/Windows.h"
#include "compiler/onnx/Node.h"

namespace ingot::onnx {

/// A list attribute whose values are at least `least`, which is also their default.
Node::Ints getBoundedInts(const Node &node, llvm::StringRef name, size_t count, int64_t least);

/// The window as the node's attributes give it, with no output extents yet.
Window readWindow(const Node &node, llvm::ArrayRef<Dim> input, llvm::ArrayRef<Dim> kernel);
/// The whole window, over a tensor of the shape `input`. `roundsUp` is a pool's `ceil_mode`.
Window resolveWindow(const Node &node, Builder &b, llvm::ArrayRef<Dim> input,
                     llvm::ArrayRef<Dim> kernel, bool roundsUp = false);
/// The spatial extents of the weights `w`, checked against the optional `kernel_shape`.
llvm::ArrayRef<Dim> getKernel(const Node &node, Builder &b, const Tensor &w);
Shape getKernelShape(const Node &node, size_t count);
/// One of NOTSET, VALID, SAME_UPPER and SAME_LOWER.
llvm::StringRef getAutoPad(const Node &node);

/// The sums of the convolution that the node's attributes describe, in the compute type.
Tensor convolve(const Node &node, Builder &b, const Tensor &x, const Tensor &w);
/// Adds the node's optional input `index` to each channel of `sums`, and converts to `type`.
Tensor addBias(const Node &node, Builder &b, const Tensor &sums, size_t index, mlir::Type type);

} // namespace ingot::onnx
