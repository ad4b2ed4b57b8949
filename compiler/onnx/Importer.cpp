#include "compiler/onnx/Importer.h"

#include "compiler/onnx/Graph.h"
#include "compiler/onnx/Vocabulary.h"
#include "mlir/IR/Verifier.h"
#include "llvm/Support/Path.h"

using namespace mlir;

namespace ingot::onnx {

OwningOpRef<ModuleOp> importFile(StringRef path, MLIRContext *context,
                                 const ImportOptions &options) {
  std::unique_ptr<llvm::MemoryBuffer> model;
  try {
    model = mapFile(path);
  } catch (const ImportError &error) {
    emitError(UnknownLoc::get(context), error.what());
    return nullptr;
  }
  StringRef folder = llvm::sys::path::parent_path(path);
  return importBuffer(std::move(model), folder.empty() ? "." : folder, context, options);
}

OwningOpRef<ModuleOp> importBuffer(std::unique_ptr<llvm::MemoryBuffer> model, StringRef dataFolder,
                                   MLIRContext *context, const ImportOptions &options) {
  loadBuiltDialects(context);
  Weights::File file = std::move(model);
  Weights weights(file, dataFolder);
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(context));
  try {
    if (file->getBuffer().empty())
      refuse("the file is empty; download or export the model again");
    ModelProto proto = readModel(file->getBuffer());
    if (options.keepsWeightsWhole && proto.graph)
      weights.keepWhole(*proto.graph);
    importGraph(proto, weights, options, *module);
  } catch (const ImportError &error) {
    emitError(module->getLoc()) << file->getBufferIdentifier() << ": " << error.what();
    return nullptr;
  }
  if (options.onDataFile)
    llvm::for_each(weights.getExternalPaths(), options.onDataFile);
  if (failed(verify(*module)))
    return nullptr;
  return module;
}

} // namespace ingot::onnx
