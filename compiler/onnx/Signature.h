// The function that a graph becomes: its arguments, results and their attributes.
#pragma once

#include "compiler/onnx/Importer.h"
#include "compiler/onnx/Proto.h"
#include "compiler/onnx/Vocabulary.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

namespace ingot::onnx {

/// Whether `tensor` is an input that `--carry` names.
bool isCarried(const Tensor &tensor);

class Signature {
public:
  /// `builder` builds in `function`, which has no arguments yet.
  Signature(mlir::func::FuncOp function, Builder &builder) : function(function), builder(builder) {}

  /// Gives a tensor for each input that the caller supplies or the options bind.
  llvm::StringMap<Tensor> addInputs(const GraphProto &graph, const ImportOptions &options);

  /// Returns `outputs`, which are the graph's, and completes the function's type.
  void finish(const GraphProto &graph, llvm::ArrayRef<Tensor> outputs);

private:
  void fixExtents(ValueInfoProto &input, llvm::ArrayRef<int64_t> extents);
  Tensor bind(const ValueInfoProto &input, mlir::DenseElementsAttr value);
  Tensor addArgument(const ValueInfoProto &input);
  /// `first` may be null.
  void markCarried(const Tensor &argument, mlir::DenseElementsAttr first);
  /// States what the nodes turned out to require of its dimensions, so that it starts with those.
  void refineCarried(const Tensor &argument);
  mlir::DictionaryAttr getAttributes(llvm::StringRef name, const Tensor &tensor,
                                     llvm::ArrayRef<llvm::StringRef> dimNames);

  mlir::func::FuncOp function;
  Builder &builder;
  std::vector<Tensor> carriedArguments;
  /// The names of the dimensions of the other arguments.
  llvm::StringSet<> suppliedNames;
  /// Only the inputs' dimension names are trusted; exporters get the others wrong.
  llvm::MapVector<llvm::StringRef, Dim> namedExtents;
};

} // namespace ingot::onnx
