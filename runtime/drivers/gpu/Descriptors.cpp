#include "runtime/drivers/gpu/Descriptors.h"

#include "runtime/hal/Formula.h"

#include <algorithm>
#include <bit>

namespace ingot::runtime {

Status checkDescriptors(const ExportInfo &kernel) {
  for (const DescriptorInfo &view : kernel.descriptors) {
    size_t rank = view.extents.size();
    if (view.binding >= kernel.bindingCount || rank > BoxView::highestRank ||
        view.strides.size() + 1 != rank || view.box.size() != rank ||
        (view.elementBytes != 1 && view.elementBytes != 2))
      return invalidModule("kernel ", quote(kernel.name), " has a malformed descriptor");
  }
  return {};
}

uint64_t countArgumentBytes(const ExportInfo &kernel) {
  uint64_t slots =
      uint64_t{kernel.bindingCount} + kernel.scalarCount + (kernel.scratchBytes != 0 ? 1 : 0);
  return slots * sizeof(uint64_t) + kernel.descriptors.size() * sizeof(Gpu::Descriptor);
}

Status appendDescriptors(Gpu &gpu, const ExportInfo &kernel, std::vector<uint64_t> &arguments) {
  for (const DescriptorInfo &info : kernel.descriptors) {
    auto evaluate = [&](std::string_view formula) {
      const auto *scalars = reinterpret_cast<int64_t *>(&arguments[kernel.bindingCount]);
      double value = evaluateFormula(formula, {scalars, kernel.scalarCount});
      return value > 0 ? static_cast<uint64_t>(std::min(value, 0x1p53)) : 0;
    };
    uint64_t address = arguments[info.binding] + evaluate(info.offset) * info.elementBytes;
    BoxView view{std::bit_cast<void *>(address),
                 info.elementBytes,
                 static_cast<uint32_t>(info.extents.size()),
                 {},
                 {},
                 {}};
    bool isEmpty = false;
    for (size_t dim = 0; dim < view.rank; ++dim) {
      view.extents[dim] = evaluate(info.extents[dim]);
      view.box[dim] = info.box[dim];
      if (dim > 0)
        view.strides[dim - 1] = evaluate(info.strides[dim - 1]) * info.elementBytes;
      isEmpty |= view.extents[dim] == 0;
    }
    // An empty view has no encoding, and nothing is copied from it.
    Gpu::Descriptor descriptor{};
    if (!isEmpty)
      INGOT_TRY(gpu.describe(view, descriptor));
    arguments.insert(arguments.end(), descriptor.words.begin(), descriptor.words.end());
  }
  return {};
}

} // namespace ingot::runtime
