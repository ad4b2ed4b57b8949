#include "passes/codegen/gpu/TileCopy.h"

#include "dialects/SIMT/SIMTOps.h"
#include "dialects/Util/Storage.h"
#include "passes/codegen/gpu/Probes.h"

using namespace mlir;

namespace ingot::codegen {

int64_t TileWalk::countBytes() const {
  return positions * depth * util::getElementBytes(source.getElementType());
}

TileCopy::TileCopy(GpuExport &code, const MatrixUnit &unit, const TileWalk &walk, Value buffer)
    : walk(walk), code(code), builder(code.builder) {
  constexpr int64_t kTallestBox = 256;
  const TileSource &source = walk.source;
  bool staysTransposed =
      !source.alongDepth && source.width > 1 && unit.readsTransposed(source.getElementType());
  layout = {buffer, 0, walk.positions, walk.depth, staysTransposed};
  turns = !source.alongDepth && !staysTransposed;

  if (source.isInMemory && !turns && unit.has(MatrixUnit::CopiesAsync)) {
    means = Means::Chunks;
    if (unit.has(MatrixUnit::CopiesInBulk) && layout.getRows() <= kTallestBox) {
      if (auto found = source.findBulkView(code, layout.getStripWidth(), layout.getRows())) {
        view = std::move(*found);
        means = Means::Bulk;
        return;
      }
    }
  }
  dealShares();
}

void TileCopy::dealShares() {
  // Enough vectors side by side to store a word or two of each row.
  constexpr int64_t kTurnedWidth = 4;
  const TileSource &source = walk.source;
  shareHeight = turns ? source.width : 1;
  shareWidth = shareHeight > 1 ? kTurnedWidth : getAccessWidth(source.getElementType());
  int64_t down = layout.getRows() / shareHeight;
  int64_t across = layout.getColumns() / shareWidth;
  // Neighbours along a row store without conflicts, but scalars load together only down a column.
  bool downFirst = turns && source.width == 1;
  for (int64_t first = 0; first < down * across; first += code.gpu.workgroupSize) {
    Polynomial number = code.thread + first;
    Share share{builder.less(number, down * across),
                (downFirst ? mod(number, down) : floorDiv(number, across)) * shareHeight,
                (downFirst ? floorDiv(number, down) : mod(number, across)) * shareWidth};
    source.prepare(code, getIndex(0, share.row, share.column));
    shares.push_back(std::move(share));
  }
}

SharedTile TileCopy::getTile(const Polynomial &origin) const {
  SharedTile tile = layout;
  tile.origin = origin;
  return tile;
}

Index TileCopy::getIndex(const Polynomial &number, const Polynomial &row,
                         const Polynomial &column) const {
  Index index = walk.origin;
  Polynomial &position = index[walk.source.getPositionAxis()];
  Polynomial &k = index[walk.source.getDepthAxis()];
  position += layout.transposed ? column : row;
  k += layout.transposed ? row : column;
  if (walk.direction == TileWalk::AlongDepth)
    k += number * walk.depth;
  else
    position += number * walk.positions;
  return index;
}

Values TileCopy::fetch(const Polynomial &number) {
  const TileSource &source = walk.source;
  Type type = source.getElementType();
  Value zero = builder.getZero(source.width == 1 ? type : VectorType::get(source.width, type));
  int64_t step = turns ? 1 : source.width;
  Values fetched;
  for (const Share &share : shares)
    fetched.append(builder.when(share.exists, Values(shareWidth / step, zero), [&] {
      Values vectors;
      for (int64_t column = 0; column < shareWidth; column += step)
        vectors.push_back(source.read(code, getIndex(number, share.row, share.column + column)));
      return vectors;
    }));
  return fetched;
}

void TileCopy::deposit(ValueRange fetched, const SharedTile &tile) {
  size_t count = fetched.size() / shares.size();
  for (auto [number, share] : llvm::enumerate(shares)) {
    builder.when(share.exists, [&] {
      for (int64_t row = 0; row < shareHeight; ++row) {
        Values parts(fetched.slice(number * count, count));
        if (turns)
          for (Value &part : parts)
            part = code.getLane(part, row);
        code.storeVector({tile.buffer, tile.getOffset(code, share.row + row, share.column)},
                         code.join(parts));
      }
    });
  }
}

void TileCopy::start(const Polynomial &number, const SharedTile &tile) {
  for (const Share &share : shares) {
    builder.when(share.exists, [&] {
      auto [address, slacks] = walk.source.locate(code, getIndex(number, share.row, share.column));
      Value present = builder.getBool(true);
      for (const Polynomial &slack : slacks)
        present = builder.both(present, builder.less(-1, slack));
      Value from = builder.get(address.offset);
      Value to = builder.get(tile.getOffset(code, share.row, share.column));
      simt::CopyOp::create(builder, address.buffer, from, tile.buffer, to, present);
    });
  }
}

void TileCopy::startInBulk(const Polynomial &number, const SharedTile &tile,
                           const Address &signal) {
  for (int64_t column = 0; column < tile.getColumns(); column += tile.getStripWidth()) {
    Index index = getIndex(number, 0, column);
    Values corner;
    for (size_t axis : view.axes)
      corner.push_back(builder.get(index[axis]));
    Value to = builder.get(tile.getPlainOffset(0, column));
    simt::BulkCopyOp::create(builder, view.descriptor, corner, tile.buffer, to, signal.buffer,
                             builder.get(signal.offset));
  }
}

} // namespace ingot::codegen
