#include "passes/codegen/gpu/SharedTile.h"

#include "passes/codegen/gpu/Probes.h"

#include <numeric>

using namespace mlir;

namespace ingot::codegen {

/// The chunks that span the banks once.
static constexpr int64_t kChunksInLine = 8;

Type SharedTile::getElementType() const { return getElementTypeOrSelf(buffer); }

int64_t SharedTile::getStripWidth() const {
  return std::gcd(getColumns(), kChunksInLine * getAccessWidth(getElementType()));
}

Polynomial SharedTile::getPlainOffset(const Polynomial &row, const Polynomial &column) const {
  int64_t width = getStripWidth();
  return origin + (floorDiv(column, width) * getRows() + row) * width + mod(column, width);
}

Polynomial SharedTile::getOffset(GpuExport &code, const Polynomial &row,
                                 const Polynomial &column) const {
  int64_t chunkWidth = getAccessWidth(getElementType());
  int64_t chunks = getStripWidth() / chunkWidth;
  Polynomial chunk = mod(floorDiv(column, chunkWidth), chunks);
  Value plain = code.builder.get(chunk);
  Value phase = code.builder.get(mod(floorDiv(row, kChunksInLine / chunks), chunks));
  Polynomial swizzled =
      code.shapes.getPool().getIndex(arith::XOrIOp::create(code.builder, plain, phase), chunks);
  return getPlainOffset(row, column) + (swizzled - chunk) * chunkWidth;
}

} // namespace ingot::codegen
