#include "passes/codegen/gpu/SumTile.h"

#include "dialects/SIMT/SIMTOps.h"
#include "dialects/Util/Storage.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "passes/codegen/gpu/Probes.h"

using namespace mlir;

namespace ingot::codegen {

using enum MatrixUnit::Feature;

SumTile::SumTile(GpuExport &code, const MatrixUnit &unit, Type element, int64_t rows,
                 int64_t columns, int64_t subgroupsAcross)
    : unit(unit), rows(rows), columns(columns), code(code), builder(code.builder), element(element),
      subgroupsDown(code.gpu.workgroupSize / code.gpu.subgroupSize / subgroupsAcross),
      subgroupsAcross(subgroupsAcross), lane(mod(code.thread, code.gpu.subgroupSize)) {
  Polynomial subgroup = floorDiv(code.thread, code.gpu.subgroupSize);
  // Handles belong in the registers that a subgroup shares, which takes a value known to be shared.
  if (unit.has(MultipliesInTeams) && subgroupsDown * subgroupsAcross > unit.getTeamSize())
    subgroup = code.share(subgroup, subgroupsDown * subgroupsAcross);
  down = mod(subgroup, subgroupsDown);
  across = floorDiv(subgroup, subgroupsDown);
}

Polynomial SumTile::getFirstRow(int64_t blockDown) const {
  return (down + blockDown * subgroupsDown) * kBlockEdge;
}

Polynomial SumTile::getFirstColumn(int64_t blockAcross) const {
  return (across * countBlocksAcross() + blockAcross) * kBlockEdge;
}

Polynomial SumTile::getRow(int64_t block, int64_t element) const {
  return getFirstRow(block / countBlocksAcross()) + unit.sums.getRow(lane, element);
}

Polynomial SumTile::getColumn(int64_t block, int64_t element) const {
  return getFirstColumn(block % countBlocksAcross()) + unit.sums.getColumn(lane, element);
}

Values SumTile::getZeros() {
  auto type = VectorType::get(unit.sums.countElements(), getSumType(element));
  return Values(countBlocksDown() * countBlocksAcross(), builder.getZero(type));
}

Value SumTile::loadFragment(const SharedTile &tile, Operand operand, const Polynomial &position,
                            int64_t step) {
  int64_t depth = unit.getDepth(element);
  int64_t length = unit.fragmentBytes / util::getElementBytes(element);
  if (unit.has(LoadsFragments)) {
    // The four matrices of a left block go down it first, and those of a right block along it.
    Polynomial positionHalf = mod(floorDiv(lane, 8), 2);
    Polynomial depthHalf = floorDiv(lane, 16);
    if (operand != Operand::Left)
      std::swap(positionHalf, depthHalf);
    Polynomial row = position + positionHalf * 8;
    Polynomial column = depthHalf * (depth / 2) + step * depth;
    if (tile.transposed)
      std::swap(row, column);
    Value offset = builder.get(tile.getOffset(code, row + mod(lane, 8), column));
    return simt::LoadFragmentOp::create(builder, VectorType::get(length, tile.getElementType()),
                                        tile.buffer, offset, tile.transposed);
  }

  // Sums that stay in their lanes fix the order of the depth, which the right operand then follows.
  int64_t held = unit.sums.countElements();
  bool followsSums = operand == Operand::RightOfChain && length < depth;
  int64_t run = followsSums ? unit.sums.getRunLength() : getAccessWidth(element);
  Values runs;
  for (int64_t first = 0; first < length; first += run) {
    Polynomial k = followsSums ? unit.sums.getColumn(lane, first % held) + first / held * kBlockEdge
                               : mod(floorDiv(lane, kBlockEdge) * length, depth) + first;
    Polynomial offset = tile.getOffset(code, position + mod(lane, kBlockEdge), k + step * depth);
    runs.push_back(code.loadVector({tile.buffer, offset}, run));
  }
  return code.join(runs);
}

Values SumTile::load(const SharedTile &lhs) {
  Values fragments;
  for (int64_t block = 0; block < countBlocksDown(); ++block)
    for (int64_t step = 0; step < lhs.depth / unit.getDepth(element); ++step)
      fragments.push_back(loadFragment(lhs, Operand::Left, getFirstRow(block), step));
  return fragments;
}

Values SumTile::multiplyBySubgroups(const SharedTile *lhsTile, ValueRange fragments,
                                    const SharedTile &rhs, Operand right, ValueRange before) {
  Values sums = before.empty() ? getZeros() : Values(before);
  int64_t steps = rhs.depth / unit.getDepth(element);
  for (int64_t step = 0; step < steps; ++step) {
    Values lefts;
    for (int64_t row = 0; row < countBlocksDown(); ++row)
      lefts.push_back(lhsTile ? loadFragment(*lhsTile, Operand::Left, getFirstRow(row), step)
                              : fragments[row * steps + step]);
    for (int64_t column = 0; column < countBlocksAcross(); ++column) {
      Value fragment = loadFragment(rhs, right, getFirstColumn(column), step);
      for (int64_t row = 0; row < countBlocksDown(); ++row) {
        Value &sum = sums[row * countBlocksAcross() + column];
        sum = simt::MultiplyOp::create(builder, lefts[row], fragment, sum, element);
      }
    }
  }
  return sums;
}

Value SumTile::getHandle(const SharedTile &tile, const Polynomial &position, int64_t step) {
  auto getOffset = [&](int64_t k) {
    return tile.transposed ? tile.getPlainOffset(k, position) : tile.getPlainOffset(position, k);
  };
  int64_t bytes = util::getElementBytes(element);
  int64_t rowBytes = tile.getStripWidth() * bytes;
  Value first = simt::TileHandleOp::create(builder, tile.buffer, builder.get(getOffset(0)),
                                           rowBytes, rowBytes * tile.getRows());
  Polynomial distance = getOffset(step * unit.getDepth(element)) - getOffset(0);
  int64_t chunks = distance.getConstant().value_or(0) * bytes / kChunkBytes;
  return arith::AddIOp::create(builder, first, arith::ConstantIntOp::create(builder, chunks, 64));
}

Values SumTile::multiplyByTeams(const SharedTile *lhsTile, ValueRange fragments,
                                const SharedTile &rhs, ValueRange before) {
  Values inputs = before.empty() ? getZeros() : Values(before);
  llvm::append_range(inputs, fragments);
  ValueRange ready =
      simt::TeamBeginOp::create(builder, ValueRange(inputs).getTypes(), inputs).getResults();
  Values sums(ready.drop_back(fragments.size()));
  fragments = ready.take_back(fragments.size());

  int64_t steps = rhs.depth / unit.getDepth(element);
  Polynomial rowInTeam = mod(down, unit.getTeamSize()) * kBlockEdge;
  for (int64_t step = 0; step < steps; ++step) {
    Value right = getHandle(rhs, getFirstColumn(0), step);
    for (int64_t row = 0; row < countBlocksDown(); ++row) {
      Value left = lhsTile ? getHandle(*lhsTile, getFirstRow(row) - rowInTeam, step)
                           : fragments[row * steps + step];
      MutableArrayRef<Value> own =
          MutableArrayRef(sums).slice(row * countBlocksAcross(), countBlocksAcross());
      auto op = simt::TeamMultiplyOp::create(builder, ValueRange(own).getTypes(), left, right, own,
                                             element, lhsTile && lhsTile->transposed,
                                             rhs.transposed, before.empty() && step == 0);
      llvm::copy(op.getResults(), own.begin());
    }
  }
  simt::TeamCommitOp::create(builder);
  return sums;
}

Values SumTile::multiply(const SharedTile *lhsTile, ValueRange fragments, const SharedTile &rhs,
                         Operand right, ValueRange before) {
  return unit.has(MultipliesInTeams) ? multiplyByTeams(lhsTile, fragments, rhs, before)
                                     : multiplyBySubgroups(lhsTile, fragments, rhs, right, before);
}

Values SumTile::multiply(const SharedTile &lhs, const SharedTile &rhs, ValueRange sums) {
  return multiply(&lhs, {}, rhs, Operand::Right, sums);
}

Values SumTile::multiply(ValueRange lhs, const SharedTile &rhs, ValueRange sums) {
  return multiply(nullptr, lhs, rhs, Operand::Right, sums);
}

/// A whole row of a block, from the two lanes that hold its even and its odd columns.
static Value gatherRow(GpuExport &code, const Polynomial &lane, Value own) {
  KernelBuilder &builder = code.builder;
  auto wordsType = VectorType::get(4, builder.getI32Type());
  Value words = vector::BitCastOp::create(builder, wordsType, own);
  Values received;
  for (int64_t word = 0; word < wordsType.getNumElements(); ++word)
    received.push_back(code.exchange(code.getLane(words, word), kBlockEdge));
  Value other = vector::BitCastOp::create(builder, own.getType(), code.join(received));
  Value holdsEven = builder.less(lane, kBlockEdge);
  Value even = arith::SelectOp::create(builder, holdsEven, own, other);
  Value odd = arith::SelectOp::create(builder, holdsEven, other, own);
  return vector::InterleaveOp::create(builder, even, odd);
}

Values SumTile::multiplyChained(ValueRange lhs, const SharedTile &rhs, ValueRange sums) {
  int64_t blocksInStep = unit.getDepth(element) / kBlockEdge;
  Values fragments;
  for (; !lhs.empty(); lhs = lhs.drop_front(blocksInStep))
    fragments.push_back(unit.fragmentBytes == unit.depthBytes
                            ? gatherRow(code, lane, lhs.front())
                            : code.join(lhs.take_front(blocksInStep)));
  return multiply(nullptr, fragments, rhs, Operand::RightOfChain, sums);
}

Values SumTile::wait(ValueRange sums, int64_t pending) {
  if (!unit.has(MultipliesInTeams))
    return Values(sums);
  return Values(simt::TeamWaitOp::create(builder, sums.getTypes(), sums, pending).getResults());
}

} // namespace ingot::codegen
