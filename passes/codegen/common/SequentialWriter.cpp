#include "passes/codegen/common/SequentialWriter.h"

#include "llvm/ADT/TypeSwitch.h"

#include <bit>

using namespace mlir;
using arith::AtomicRMWKind;

namespace ingot::codegen {

SequentialWriter::SequentialWriter(KernelBuilder &builder, Evaluator &evaluator,
                                   ShapeAnalysis &shapes, Operation *op)
    : builder(builder), evaluator(evaluator), shapes(shapes), op(op),
      axis(op->getAttrOfType<IntegerAttr>("axis").getInt()),
      rows(shapes.getShape(op->getOperand(0))), length(rows[axis]) {
  rows.erase(rows.begin() + axis);
}

bool SequentialWriter::suitsLanes() const {
  return !isa<nn::SortOp>(op) && std::cmp_less(axis, rows.size()) && rows.back() != 1;
}

void SequentialWriter::writeRow(const Index &index) {
  row = index;
  llvm::TypeSwitch<Operation *>(op).Case<nn::ScanOp, nn::ScatterOp, nn::SortOp>(
      [&](auto typed) { write(typed); });
}

Index SequentialWriter::at(const Polynomial &position) const {
  Index index = row;
  index.insert(index.begin() + axis, position);
  return index;
}

Value SequentialWriter::combine(AtomicRMWKind kind, Value before, Value element) {
  if (kind == AtomicRMWKind::assign)
    return element;
  return arith::getReductionOp(kind, builder, builder.getLoc(), before, element);
}

void SequentialWriter::write(nn::ScanOp scan) {
  Type type = scan.getType().getElementType();
  bool widens = type.isF16() || type.isBF16();
  auto read = [&](const Polynomial &position) -> Value {
    Value element = builder.spread(evaluator.evaluate(scan.getInput(), at(position)));
    if (!widens)
      return element;
    return arith::ExtFOp::create(builder, builder.getLaneType(builder.getF32Type()), element);
  };
  auto keep = [&](const Polynomial &position, Value total) -> Values {
    builder.store(getAddress(position),
                  widens ? arith::TruncFOp::create(builder, builder.getLaneType(type), total)
                         : total);
    return {total};
  };
  builder.when(builder.less(0, length), [&] {
    builder.loop(1, length, keep(0, read(0)), [&](const Polynomial &position, ValueRange before) {
      return keep(position, combine(scan.getKind(), before[0], read(position)));
    });
  });
}

void SequentialWriter::write(nn::ScatterOp scatter) {
  builder.loop(0, length, [&](const Polynomial &position) {
    Value index = evaluator.evaluate(scatter.getIndices(), at(position));
    bool varies = isa<VectorType>(index.getType());
    auto convert = [&](Value value, Type type) -> Value {
      return arith::IndexCastOp::create(builder, varies ? builder.getLaneType(type) : type, value);
    };
    Polynomial place = builder.getLeaf(convert(index, builder.getIndexType()));
    // The test is in 64 bits, since a target's indices may be narrower. It is unsigned, so that
    // negative indices are too large as well.
    Value extent = builder.get(shapes.getShape(scatter)[axis]);
    extent = convert(varies ? builder.spread(extent) : extent, builder.getI64Type());
    if (index.getType() != extent.getType())
      index = arith::ExtSIOp::create(builder, extent.getType(), index);
    Value inside = arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, index, extent);
    auto update = [&] {
      Value element = builder.spread(evaluator.evaluate(scatter.getUpdates(), at(position)));
      Value before = builder.load(getAddress(place), getElementTypeOrSelf(element));
      builder.store(getAddress(place), combine(scatter.getKind(), builder.spread(before), element));
      return Value();
    };
    if (varies)
      builder.withMask(inside, update);
    else
      builder.when(inside, update);
  });
}

/// A heapsort in the result. The heap holds the earliest entries seen so far, with the latest of
/// them on top, so taking k of n costs O(n log k).
void SequentialWriter::write(nn::SortOp sort) {
  Polynomial count = shapes.getShape(sort)[axis];
  builder.when(builder.less(0, count), [&] {
    Polynomial levels = countLevels(count);
    builder.loop(0, count, [&](const Polynomial &step) {
      Polynomial slot = count - 1 - step;
      siftDown(sort, getEntry(sort, slot), slot, count, levels);
    });
    builder.loop(count, length, [&](const Polynomial &position) {
      Entry entry = getEntry(sort, position);
      builder.when(precedes(sort, entry, loadEntry(sort, 0)),
                   [&] { siftDown(sort, entry, 0, count, levels); });
    });
    builder.loop(1, count, [&](const Polynomial &step) {
      Polynomial last = count - step;
      Entry displaced = loadEntry(sort, last);
      storeEntry(last, loadEntry(sort, 0));
      siftDown(sort, displaced, 0, last, levels);
    });
  });
}

SequentialWriter::Entry SequentialWriter::getEntry(nn::SortOp sort, const Polynomial &position) {
  Value key = evaluator.evaluate(sort.getKeys(), at(position));
  return {builder.get(position), key};
}

SequentialWriter::Entry SequentialWriter::loadEntry(nn::SortOp sort, const Polynomial &slot) {
  Value position = builder.load(getAddress(slot), builder.getIndexType());
  return getEntry(sort, shapes.getPool().getIndex(position, length));
}

void SequentialWriter::storeEntry(const Polynomial &slot, const Entry &entry) {
  builder.store(getAddress(slot), entry.position);
}

/// Positions break ties, which makes the order total and the heapsort stable.
Value SequentialWriter::precedes(nn::SortOp sort, const Entry &a, const Entry &b) {
  auto isBelow = [&](Value x, Value y) -> Value {
    if (isa<FloatType>(x.getType())) {
      Value isNumber = arith::CmpFOp::create(builder, arith::CmpFPredicate::ORD, x, x);
      return builder.both(isNumber,
                          arith::CmpFOp::create(builder, arith::CmpFPredicate::ULT, x, y));
    }
    bool isUnsigned = sort.getIsUnsigned() || x.getType().isInteger(1);
    return arith::CmpIOp::create(
        builder, isUnsigned ? arith::CmpIPredicate::ult : arith::CmpIPredicate::slt, x, y);
  };
  Value before = isBelow(a.key, b.key);
  Value after = isBelow(b.key, a.key);
  if (sort.getDescending())
    std::swap(before, after);
  Value notAfter = arith::XOrIOp::create(builder, after, builder.getBool(true));
  Value first = arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, a.position, b.position);
  return builder.choose(first, notAfter, before);
}

/// The most steps from the top of a heap to its bottom.
Polynomial SequentialWriter::countLevels(const Polynomial &size) {
  constexpr int64_t kMostLevels = 62;
  if (std::optional<int64_t> known = size.getConstant())
    return std::bit_width(static_cast<uint64_t>(*known / 2));
  auto halve = [&](const Polynomial &, ValueRange state) -> Values {
    Polynomial rest = floorDiv(shapes.getPool().getExtent(state[1]), 2);
    Value levels = builder.get(shapes.getPool().getExtent(state[0]) + min(rest, 1));
    return {levels, builder.get(rest)};
  };
  Values initial = {builder.get(0), builder.get(size)};
  Values counted = builder.loop(0, min(size, kMostLevels), initial, halve);
  return shapes.getPool().getExtent(counted[0]);
}

/// Puts `entry` in the vacant slot `start`, or below it, of the heap in the first `size` slots.
void SequentialWriter::siftDown(nn::SortOp sort, const Entry &entry, const Polynomial &start,
                                const Polynomial &size, const Polynomial &levels) {
  auto descend = [&](const Polynomial &, ValueRange state) {
    Polynomial vacant = shapes.getPool().getExtent(state[0]);
    Polynomial left = 2 * vacant + 1;
    Values settled = {state[0], builder.getBool(false)};
    return builder.when(builder.both(state[1], builder.less(left, size)), settled, [&]() -> Values {
      Polynomial right = min(left + 1, size - 1);
      Entry a = loadEntry(sort, left);
      Entry b = loadEntry(sort, right);
      Value takesRight = precedes(sort, a, b);
      Value leftSlot = builder.get(left);
      Value slot = builder.choose(takesRight, builder.get(right), leftSlot);
      Entry child{builder.choose(takesRight, b.position, a.position),
                  builder.choose(takesRight, b.key, a.key)};
      // If the entry stays here after all, it overwrites this.
      storeEntry(vacant, child);
      Value sinks = precedes(sort, entry, child);
      return {builder.choose(sinks, slot, state[0]), sinks};
    });
  };
  Values initial = {builder.get(start), builder.getBool(true)};
  Values state = builder.loop(0, levels, initial, descend);
  storeEntry(shapes.getPool().getExtent(state[0]), entry);
}

} // namespace ingot::codegen
