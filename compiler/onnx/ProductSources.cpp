#include "compiler/onnx/ProductSources.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLExtras.h"

#include <array>

using llvm::StringRef;

namespace ingot::onnx {

static bool mayBeProduct(const NodeProto &node) {
  constexpr auto families =
      std::to_array<StringRef>({"MatMul", "Gemm", "Einsum", "Conv", "Attention"});
  return llvm::any_of(families, [&](StringRef family) { return node.opType.contains(family); }) ||
         llvm::any_of(node.attributes, [](const AttributeProto &x) { return x.graph.has_value(); });
}

llvm::BitVector findProductSources(llvm::ArrayRef<const NodeProto *> nodes,
                                   llvm::function_ref<bool(const NodeProto &)> isFunctionCall) {
  llvm::BitVector isSource(nodes.size());
  llvm::DenseSet<StringRef> sourceValues;
  auto isSourceValue = [&](StringRef name) { return !name.empty() && sourceValues.contains(name); };
  for (size_t index = nodes.size(); index-- > 0;) {
    const NodeProto &node = *nodes[index];
    if (llvm::any_of(node.outputs, isSourceValue) || mayBeProduct(node) || isFunctionCall(node)) {
      isSource.set(index);
      sourceValues.insert_range(node.inputs);
    }
  }
  return isSource;
}

} // namespace ingot::onnx
