// The ONNX importer, from bytes to verified IR.

#include "compiler/onnx/Importer.h"
#include "mlir/IR/Diagnostics.h"
#include "test/fuzz/SampleFolder.h"

#include <optional>

using namespace mlir;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  // A context takes longer to make than a model to import, but keeps every attribute.
  constexpr unsigned runsForEachContext = 200;
  static unsigned runs = 0;
  static std::optional<MLIRContext> context;
  if (runs++ % runsForEachContext == 0)
    context.emplace(MLIRContext::Threading::DISABLED);

  static const ingot::fuzz::SampleFolder samples;
  bool isExplained = false;
  ScopedDiagnosticHandler handler(&*context, [&](Diagnostic &diagnostic) {
    isExplained |= diagnostic.getSeverity() == DiagnosticSeverity::Error;
  });
  auto model = llvm::MemoryBuffer::getMemBuffer({reinterpret_cast<const char *>(data), size},
                                                "model", /*RequiresNullTerminator=*/false);
  bool isImported = !!ingot::onnx::importBuffer(std::move(model), samples.path, &*context);
  ingot::fuzz::require(isImported != isExplained, "a model is imported, or an error says why not");
  return 0;
}
