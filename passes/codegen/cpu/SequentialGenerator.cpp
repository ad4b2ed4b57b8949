#include "passes/codegen/common/SequentialWriter.h"
#include "passes/codegen/cpu/Generators.h"

using namespace mlir;

namespace ingot::codegen {

Export &generateSequential(Drafts &drafts, const CpuTraits &cpu, Operation *root) {
  Export &code = drafts.start();
  SequentialWriter writer(code.builder, code.evaluator, code.shapes, root);
  const Shape &rows = writer.getRows();
  if (!writer.suitsLanes() || needsScalarCode(code.kernel)) {
    code.forEachItem(product(rows), writer.getRowLength(),
                     [&](const Polynomial &item, const Polynomial &) {
                       writer.writeRow(delinearize(item, rows));
                     });
    return code;
  }

  // An item is one vector of neighbouring rows.
  int64_t width = cpu.getWidth(2);
  Shape vectors = rows;
  vectors.back() = ceilDiv(rows.back(), width);
  auto writeItem = [&](const Polynomial &item, const Polynomial &) {
    Index index = delinearize(item, vectors);
    Polynomial start = index.back() * width;
    code.forEachVector(min(rows.back() - start, width), width, [&](const Polynomial &offset) {
      index.back() = start + offset;
      writer.writeRow(index);
    });
  };
  code.forEachItem(product(vectors), writer.getRowLength() * width, writeItem);
  return code;
}

} // namespace ingot::codegen
