#include "passes/codegen/gpu/Probes.h"

#include "dialects/Util/Storage.h"

#include <limits>

using namespace mlir;

namespace ingot::codegen {

int64_t getAccessWidth(Type elementType) { return 16 / util::getElementBytes(elementType); }

int64_t getWidestVector(flow::KernelOp kernel) {
  int64_t fewest = std::numeric_limits<int64_t>::max();
  int64_t most = 1;
  for (Type type : llvm::concat<const Type>(kernel.getArgumentTypes(), kernel.getResultTypes()))
    if (auto tensor = dyn_cast<RankedTensorType>(type)) {
      // Integers of 64 bits are mostly indices, which all lanes share.
      int64_t width = getAccessWidth(tensor.getElementType());
      fewest = tensor.getElementType().isInteger(64) ? fewest : std::min(fewest, width);
      most = std::max(most, width);
    }
  return std::min(most / 2, fewest) * 2;
}

int64_t findVectorWidth(GpuDrafts &drafts, int64_t most, const Polynomial &length,
                        function_ref<void(GpuExport &, int64_t)> write) {
  if (length == 0 || needsScalarCode(drafts.kernel))
    return 1;
  for (int64_t width = most; width > 1; width /= 2) {
    if (mod(length, width) != 0)
      continue;
    GpuExport &trial = drafts.write();
    write(trial, width);
    if (trial.hasWholeVectors())
      return width;
  }
  return 1;
}

int countStridedLoads(GpuDrafts &drafts, ArrayRef<OpOperand *> inputs, ArrayRef<int64_t> loops) {
  if (inputs.empty() || needsScalarCode(drafts.kernel))
    return 0;
  Shape extents = drafts.shapes.getLoopExtents(cast<linalg::GenericOp>(inputs[0]->getOwner()));
  auto inwards = llvm::reverse(loops);
  auto along = llvm::find_if(inwards, [&](int64_t loop) { return extents[loop] != 1; });
  if (along == inwards.end())
    return std::numeric_limits<int>::max();

  return countStridedLoads(drafts, extents, *along, [&](GpuExport &trial, const Index &index) {
    for (OpOperand *input : inputs)
      trial.evaluator.evaluateOperand(input, index);
  });
}

int countStridedLoads(GpuDrafts &drafts, Shape extents, int64_t along,
                      function_ref<void(GpuExport &, const Index &)> read) {
  // Two lanes stand for two neighbouring threads.
  GpuExport &trial = drafts.write();
  extents[along] = ceilDiv(extents[along], 2);
  Index index = llvm::map_to_vector<4>(
      extents, [&](const Polynomial &extent) { return trial.bound(trial.thread, extent); });
  trial.inVector(Polynomial(index[along]), 2, [&](const Polynomial &position) {
    index[along] = position;
    read(trial, index);
    return Values();
  });
  return trial.builder.getScatteredAccesses();
}

} // namespace ingot::codegen
