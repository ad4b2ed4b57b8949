#include "passes/structure/Panels.h"

#include "dialects/Util/Storage.h"

using namespace mlir;

namespace ingot {

// A GPU's tile keeps its number of threads, and grows taller as it gets narrower.
int64_t getTileWidth(const Polynomial &columns) {
  int64_t width = 64;
  while (width > 16 && isAtMost(columns, width / 2))
    width /= 2;
  return width;
}

int64_t getPanelWidth(hal::TargetAttr target, Type accumulatorType, const Polynomial &columns) {
  // Matrix units want each column's depth in one piece.
  if (!target.getString("matrix_family").empty() && util::getElementBytes(accumulatorType) <= 2)
    return 1;
  if (target.getInteger("subgroup_size") != 0)
    return getTileWidth(columns);

  int64_t lanes = target.getInteger("lanes", 4);
  if (target.getFamily() == "vmvx")
    return isAtMost(columns, lanes / 4) ? lanes / 4 : lanes;

  if (util::getElementBytes(accumulatorType) == 8)
    lanes /= 2;
  // Six rows of this many vectors fill three quarters of the registers.
  int64_t vectors = target.getInteger("vector_registers", 16) / 8;
  std::optional<int64_t> known = columns.getConstant();
  if (!known)
    return 2 * lanes;
  // A narrower tile loads more for each product, so it must save a tenth of the work.
  auto padded = [&](int64_t count) { return llvm::alignTo(*known, count * lanes); };
  while (vectors > 1 && padded(vectors / 2) * 10 <= padded(vectors) * (vectors == 2 ? 6 : 9))
    vectors /= 2;
  return vectors * lanes;
}

} // namespace ingot
