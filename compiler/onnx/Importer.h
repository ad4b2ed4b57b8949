// Reads an ONNX model into the IR that the input phase takes.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/MemoryBuffer.h"

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace ingot::onnx {

struct ImportOptions {
  /// Extents to fix, by input name. `mlir::ShapedType::kDynamic` keeps what the model declares.
  /// Fixing a named dimension fixes it on every input that has it.
  std::map<std::string, std::vector<int64_t>> shapes;

  /// Inputs to turn into constants, by name. They leave the function's signature.
  std::map<std::string, mlir::DenseElementsAttr> boundInputs;

  /// Makes a resource of each float initializer, however small, and folds none into other values.
  /// Scalars, and operands that decide a shape, are left as they are.
  bool keepsWeightsWhole = false;

  /// Names that do not make the inputs' dimensions equal.
  std::vector<std::string> untiedDimensions;

  /// Is told of each file that holds external data.
  std::function<void(llvm::StringRef)> onDataFile;

  /// Each gives the input that an output is going to be carried to, if any. Such an input stays an
  /// argument even if it is bound, and is marked with `util::kCarriedAttr`.
  std::vector<std::function<std::optional<std::string>(llvm::StringRef output)>> carries = {};
};

/// Returns a module whose function `main` computes the model, or null after reporting through the
/// context's diagnostics. Loads the dialects that it needs. Weights are not copied: the module's
/// resources point into the mapped files and keep them alive.
mlir::OwningOpRef<mlir::ModuleOp> importFile(llvm::StringRef path, mlir::MLIRContext *context,
                                             const ImportOptions &options = {});

/// The same for a model in memory, which messages call by the buffer's identifier. External data
/// is looked up in `dataFolder`, and refused when that is empty.
mlir::OwningOpRef<mlir::ModuleOp> importBuffer(std::unique_ptr<llvm::MemoryBuffer> model,
                                               llvm::StringRef dataFolder,
                                               mlir::MLIRContext *context,
                                               const ImportOptions &options = {});

} // namespace ingot::onnx
