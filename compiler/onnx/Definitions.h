// What the nodes of a model mean: a row of the operator table, or a function of the model's own.
#pragma once

#include "compiler/onnx/Operators.h"
#include "compiler/onnx/Proto.h"

#include <map>
#include <optional>
#include <tuple>

namespace ingot::onnx {

/// At most one of `row` and `function` is set.
struct Definition {
  /// The version of the node's domain, if one is declared.
  std::optional<int64_t> opset;
  const Operator *row = nullptr;
  const FunctionProto *function = nullptr;
};

class Definitions {
public:
  explicit Definitions(const ModelProto &model);

  /// `holder` is the function that the node is in, if any.
  Definition find(const NodeProto &node, const FunctionProto *holder) const;

  /// Lists every unsupported operator at once, so that nobody finds them one compile at a time.
  void checkOperators(const GraphProto &graph) const;

private:
  const ModelProto &model;
  /// By domain, name and overload.
  std::map<std::tuple<llvm::StringRef, llvm::StringRef, llvm::StringRef>, const FunctionProto *>
      functions;
};

} // namespace ingot::onnx
