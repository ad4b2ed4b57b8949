// Finds the bytes of a model's tensors, in the model or in files beside it.
#pragma once

#include "compiler/onnx/Proto.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/MemoryBuffer.h"

#include <memory>
#include <string>

namespace ingot::onnx {

/// Maps a file, or refuses with the system's reason.
std::unique_ptr<llvm::MemoryBuffer> mapFile(llvm::StringRef path);

class Weights {
public:
  using File = std::shared_ptr<llvm::MemoryBuffer>;

  /// `model` holds every TensorProto that will be passed in. An empty `folder` refuses external
  /// data.
  Weights(File model, llvm::StringRef folder) : model(std::move(model)), folder(folder) {}

  /// The tensor's elements, little-endian and of at least a byte each, a boolean being 0 or 1. The
  /// blob points into the file and keeps it mapped, unless the file has them in some other form.
  mlir::AsmResourceBlob load(const TensorProto &tensor, mlir::Type elementType);

  /// Applies `ImportOptions::keepsWeightsWhole` to the initializers of `graph`.
  void keepWhole(const GraphProto &graph);
  bool isKeptWhole(llvm::StringRef name) const { return keptWhole.contains(name); }

  /// The paths of the external files that tensors were loaded from.
  llvm::SmallVector<llvm::StringRef> getExternalPaths() const;

private:
  mlir::AsmResourceBlob loadExternal(const TensorProto::ExternalData &external, uint64_t size);
  const File &openExternal(llvm::StringRef location);

  File model;
  std::string folder;
  llvm::StringMap<File> externalFiles;
  llvm::StringSet<> keptWhole;
};

} // namespace ingot::onnx
