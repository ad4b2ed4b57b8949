// Finds the nodes whose results reach a matrix product.
#pragma once

#include "compiler/onnx/Proto.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace ingot::onnx {

/// For each of the topologically sorted `nodes`, whether the node is a matrix product or one reads
/// its outputs, directly or not. A function call or a node with a subgraph counts as a product.
llvm::BitVector findProductSources(llvm::ArrayRef<const NodeProto *> nodes,
                                   llvm::function_ref<bool(const NodeProto &)> isFunctionCall);

} // namespace ingot::onnx
