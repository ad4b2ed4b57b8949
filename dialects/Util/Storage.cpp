#include "dialects/Util/Storage.h"

#include "dialects/Util/Rounding.h"
#include "dialects/Util/UtilDialect.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/DialectResourceBlobManager.h"

#include <cstring>
#include <vector>

using namespace mlir;

namespace ingot::util {
namespace {

/// The row-major bytes of dense, resource or rounded elements. A splat holds one element.
class ElementBytes {
public:
  explicit ElementBytes(Attribute value) {
    if (auto rounded = dyn_cast<RoundedAttr>(value)) {
      ElementBytes source(rounded.getSource());
      splat = source.splat;
      bytes = unpacked =
          roundFloats(source.bytes, cast<FloatType>(rounded.getType().getElementType()));
      return;
    }
    if (auto resource = dyn_cast<DenseResourceElementsAttr>(value)) {
      bytes = resource.getData();
      return;
    }
    auto dense = cast<DenseElementsAttr>(value);
    splat = dense.isSplat();
    bytes = dense.getRawData();
    if (!dense.getElementType().isInteger(1))
      return;
    // MLIR keeps eight booleans in a byte.
    if (splat)
      unpacked.push_back(static_cast<char>(dense.getSplatValue<bool>()));
    else
      llvm::append_range(unpacked, dense.getValues<bool>());
    bytes = unpacked;
  }

  ArrayRef<char> bytes;
  bool splat = false;

private:
  std::vector<char> unpacked;
};

/// The source offset, in elements, of each flattened position in a group of dimensions.
std::vector<int64_t> getGroupOffsets(ShapedType type, ArrayRef<int64_t> group) {
  SmallVector<int64_t> strides = computeSuffixProduct(type.getShape());
  std::vector<int64_t> offsets = {0};
  for (int64_t dim : group) {
    std::vector<int64_t> refined;
    refined.reserve(offsets.size() * type.getDimSize(dim));
    for (int64_t outer : offsets)
      for (int64_t index : llvm::seq(type.getDimSize(dim)))
        refined.push_back(outer + (index * strides[dim]));
    offsets = std::move(refined);
  }
  return offsets;
}

int64_t getGroupSize(ShapedType type, ArrayRef<int64_t> group) {
  int64_t size = 1;
  for (int64_t dim : group)
    size *= type.getDimSize(dim);
  return size;
}

void writePanels(PanelsAttr panels, raw_ostream &os) {
  ShapedType type = cast<ElementsAttr>(panels.getSource()).getShapedType();
  ElementBytes source(panels.getSource());
  size_t size = getElementBytes(type.getElementType());
  size_t step = source.splat ? 0 : size;
  size_t width = panels.getWidth();
  size_t group = panels.getGroup();
  std::vector<int64_t> depth = getGroupOffsets(type, panels.getDepth());
  std::vector<int64_t> columns = getGroupOffsets(type, panels.getColumns());
  std::vector<char> panel;
  for (int64_t batch : getGroupOffsets(type, panels.getBatch())) {
    for (size_t first = 0; first < columns.size(); first += width) {
      panel.assign(llvm::alignTo(depth.size(), group) * width * size, 0);
      size_t count = std::min(width, columns.size() - first);
      for (auto [k, row] : llvm::enumerate(depth)) {
        size_t start = (k / group * group * width) + (k % group);
        for (size_t lane = 0; lane < count; ++lane)
          std::memcpy(&panel[(start + (lane * group)) * size],
                      &source.bytes[(batch + row + columns[first + lane]) * step], size);
      }
      os.write(panel.data(), panel.size());
    }
  }
}

} // namespace

int64_t getElementBytes(Type elementType) {
  if (elementType.isIndex())
    return 8;
  return static_cast<int64_t>(
      llvm::PowerOf2Ceil(llvm::divideCeil(elementType.getIntOrFloatBitWidth(), 8U)));
}

bool hasStorage(Attribute value) {
  if (auto panels = dyn_cast<PanelsAttr>(value))
    return hasStorage(panels.getSource());
  if (auto rounded = dyn_cast<RoundedAttr>(value))
    return hasStorage(rounded.getSource());
  if (auto dense = dyn_cast<DenseIntOrFPElementsAttr>(value))
    return dense.getElementType().isIntOrIndexOrFloat();
  auto resource = dyn_cast<DenseResourceElementsAttr>(value);
  return resource && resource.getElementType().isIntOrIndexOrFloat() &&
         std::cmp_equal(resource.getData().size(), getStorageBytes(value));
}

int64_t getStorageBytes(Attribute value) {
  auto panels = dyn_cast<PanelsAttr>(value);
  ShapedType type = cast<ElementsAttr>(panels ? panels.getSource() : value).getShapedType();
  int64_t count = type.getNumElements();
  if (panels) {
    auto roundUp = [&](ArrayRef<int64_t> dims, int64_t step) {
      return llvm::divideCeilSigned(getGroupSize(type, dims), step) * step;
    };
    count = getGroupSize(type, panels.getBatch()) * roundUp(panels.getDepth(), panels.getGroup()) *
            roundUp(panels.getColumns(), panels.getWidth());
  }
  return count * getElementBytes(type.getElementType());
}

bool staysFinite(Attribute value, FloatType narrow) {
  if (auto scalar = dyn_cast<FloatAttr>(value))
    value = DenseElementsAttr::get(RankedTensorType::get({}, scalar.getType()), value);
  return staysFinite(ElementBytes(value).bytes, narrow);
}

bool underflows(Attribute value, FloatType narrow) {
  return underflows(ElementBytes(value).bytes, narrow);
}

void writeStorage(Attribute value, raw_ostream &os) {
  if (auto panels = dyn_cast<PanelsAttr>(value)) {
    writePanels(panels, os);
    return;
  }
  ElementBytes source(value);
  int64_t copies = source.splat ? cast<ElementsAttr>(value).getNumElements() : 1;
  for (int64_t copy = 0; copy < copies; ++copy)
    os.write(source.bytes.data(), source.bytes.size());
}

} // namespace ingot::util
