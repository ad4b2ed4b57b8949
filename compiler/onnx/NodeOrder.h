// ONNX wants a graph's nodes in order, but tools that insert casts append them.
#pragma once

#include "compiler/onnx/Proto.h"
#include "llvm/ADT/ArrayRef.h"

#include <vector>

namespace ingot::onnx {

/// Each node after those whose outputs it reads, and otherwise in its place. A cycle is broken.
std::vector<const NodeProto *> sortNodes(llvm::ArrayRef<NodeProto> nodes);

} // namespace ingot::onnx
