#include "target/bytecode/Registers.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/STLExtras.h"

#include <algorithm>
#include <cstring>
#include <limits>

using namespace mlir;

namespace ingot::vm {
namespace {

/// The positions, among the function's ops in order, from the first to the last at which a value's
/// place is written or needed.
struct Interval {
  unsigned first = std::numeric_limits<unsigned>::max();
  unsigned last = 0;
};

llvm::MapVector<Value, Interval> findIntervals(FuncOp function, const Liveness &liveness) {
  llvm::MapVector<Value, Interval> intervals;
  unsigned position = 0;
  auto cover = [&](ValueRange values) {
    for (Value value : values) {
      Interval &interval = intervals[value];
      interval = {std::min(interval.first, position), position};
    }
  };
  for (Block &block : function.getBody()) {
    ++position;
    cover(block.getArguments());
    // This includes the references that die on the edge, and are released here.
    if (!block.hasNoPredecessors())
      cover(liveness.getLiveOut(*block.pred_begin()));
    for (Operation &op : block) {
      ++position;
      cover(op.getOperands());
      cover(op.getResults());
      if (auto jump = dyn_cast<JumpOp>(op))
        cover(jump.getDest()->getArguments());
    }
    cover(liveness.getLiveOut(&block));
  }
  return intervals;
}

} // namespace

Registers::Registers(FuncOp function, const Liveness &liveness) {
  for (ConstantOp constant : function.getBody().getOps<ConstantOp>())
    addConstant(constant);
  for (Value parameter : function.getArguments())
    places[parameter] = add(parameter.getType());
  scan(function, liveness);
}

uint32_t Registers::add(Type type) {
  char letter = getLetter(type);
  if (format::isRef(letter)) {
    refTypes.push_back(static_cast<format::RefType>(format::refLetters.find(letter)));
    return refTypes.size() - 1;
  }
  uint32_t bytes = std::max(getLanes(type), 1U) * format::getLaneBytes(letter);
  return std::exchange(frameSlots, frameSlots + llvm::divideCeil(bytes, format::slotBytes)) *
         format::slotBytes;
}

void Registers::addConstant(ConstantOp op) {
  uint32_t place = places[op] = add(op.getType());
  constants.resize(frameSlots);
  char *next = reinterpret_cast<char *>(constants.data()) + place;
  auto append = [&](Attribute lane) {
    auto real = dyn_cast<FloatAttr>(lane);
    APInt bits = real ? real.getValue().bitcastToAPInt() : cast<IntegerAttr>(lane).getValue();
    std::memcpy(next, bits.getRawData(), bits.getBitWidth() / 8);
    next += bits.getBitWidth() / 8;
  };
  if (auto dense = dyn_cast<DenseElementsAttr>(op.getValue()))
    llvm::for_each(dense.getValues<Attribute>(), append);
  else
    append(op.getValue());
}

/// Linear scan. A place only ever holds one type, so there is nothing to pack or to spill.
void Registers::scan(FuncOp function, const Liveness &liveness) {
  auto byStart = findIntervals(function, liveness).takeVector();
  llvm::erase_if(byStart, [&](const auto &entry) { return places.contains(entry.first); });
  SmallVector<std::pair<unsigned, size_t>> ends;
  for (auto [index, entry] : llvm::enumerate(byStart))
    ends.emplace_back(entry.second.last, index);
  llvm::sort(ends);

  DenseMap<Type, SmallVector<uint32_t>> available;
  auto *end = ends.begin();
  for (auto [value, interval] : byStart) {
    for (; end->first < interval.first; ++end) {
      Value ended = byStart[end->second].first;
      available[ended.getType()].push_back(lookup(ended));
    }
    SmallVector<uint32_t> &candidates = available[value.getType()];
    places[value] = candidates.empty() ? add(value.getType()) : candidates.pop_back_val();
  }
}

} // namespace ingot::vm
