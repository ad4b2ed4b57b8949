#include "passes/codegen/common/SequentialWriter.h"
#include "passes/codegen/gpu/Generators.h"

using namespace mlir;

namespace ingot::codegen {

GpuSchedules generateGpuSequential(GpuDrafts &drafts, Operation *root) {
  GpuExport &code = drafts.write("plain");
  SequentialWriter writer(code.builder, code.evaluator, drafts.shapes, root);
  code.forEachThread(product(writer.getRows()), [&](const Polynomial &item) {
    writer.writeRow(delinearize(item, writer.getRows()));
  });
  return {&code, &code, &code};
}

} // namespace ingot::codegen
