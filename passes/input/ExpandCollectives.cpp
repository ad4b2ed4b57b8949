#include "dialects/Flow/FlowOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "passes/input/Dialects.h"
#include "passes/input/Passes.h"
#include "passes/structure/Affinity.h"
#include "passes/structure/Generics.h"
#include "passes/structure/Programs.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace ingot::input {

#define GEN_PASS_DEF_EXPANDCOLLECTIVESPASS
#include "passes/input/Passes.h.inc"

namespace {

/// An all-reduce of fewer elements is bound by latency, and takes one round in which everyone
/// receives everything. A larger one takes two, which move 2/N as much.
constexpr int64_t kFewestElementsForTwoRounds = int64_t(64) << 10;
constexpr int64_t kTypicalExtent = 64;

using Sizes = SmallVector<OpFoldResult>;

/// A tensor for each member of a group, and the shape that they all have.
struct Shards {
  SmallVector<Value> tensors;
  Sizes sizes;
};

/// The steps of which collectives are made. Each is taken by every member.
class Group {
public:
  Group(Operation *op, ArrayAttr devices)
      : op(op), loc(op->getLoc()), builder(op), devices(devices.getAsRange<Device>()),
        count(static_cast<int64_t>(devices.size())),
        element(getElementTypeOrSelf(op->getOperand(0))) {}

  Shards takeOperands();
  Shards allReduce(arith::AtomicRMWKind kind, const Shards &shards);

  /// Each member gets the stack of all tensors, or of its own part of each.
  Shards collectWholes(const Shards &shards) { return collect(shards, /*takesParts=*/false); }
  Shards collectParts(const Shards &shards) { return collect(shards, /*takesParts=*/true); }
  /// Makes a stack of the blocks along `axis`.
  Shards split(const Shards &shards, int64_t axis);
  /// The inverse of `split`.
  Shards concatenate(const Shards &stacks, int64_t axis);
  Shards reduce(arith::AtomicRMWKind kind, const Shards &stacks);

private:
  Shards collect(const Shards &shards, bool takesParts);
  Shards reshape(const Shards &shards, Sizes sizes);
  Shards moveAxis(const Shards &shards, int64_t from, int64_t to);
  Value combine(OpBuilder &body, arith::AtomicRMWKind kind, ValueRange elements) const;
  void requireEqual(OpFoldResult a, OpFoldResult b, const Twine &message);

  Value toValue(OpFoldResult size) { return getValueOrCreateConstantIndexOp(builder, loc, size); }
  template <typename Op>
  OpFoldResult apply(OpFoldResult a, OpFoldResult b) {
    // A constant stays a value if it comes from one, so that types are those that the op inferred.
    Value result = builder.createOrFold<Op>(loc, toValue(a), toValue(b));
    return isa<Attribute>(a) && isa<Attribute>(b) ? getAsOpFoldResult(result) : result;
  }
  OpFoldResult members() { return builder.getIndexAttr(count); }

  Operation *op;
  Location loc;
  OpBuilder builder;
  SmallVector<Device> devices;
  int64_t count;
  Type element;
};

Sizes getSizes(OpBuilder &builder, Location loc, Value tensor) {
  Sizes sizes;
  for (auto [axis, extent] : llvm::enumerate(cast<RankedTensorType>(tensor.getType()).getShape())) {
    if (ShapedType::isDynamic(extent))
      sizes.push_back(tensor::DimOp::create(builder, loc, tensor, int64_t(axis)).getResult());
    else
      sizes.push_back(builder.getIndexAttr(extent));
  }
  return sizes;
}

void Group::requireEqual(OpFoldResult a, OpFoldResult b, const Twine &message) {
  if (a == b)
    return;
  SmallVector<Value> values = {toValue(a), toValue(b)};
  Value equal = arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::eq, values[0], values[1]);
  util::CheckOp::create(builder, loc, equal, (describe(loc) + " " + message).str(), values);
}

Shards Group::takeOperands() {
  Shards shards = {{}, getSizes(builder, loc, op->getOperand(0))};
  for (Value tensor : op->getOperands().drop_front())
    for (auto [first, own] : llvm::zip_equal(shards.sizes, getSizes(builder, loc, tensor)))
      requireEqual(first, own, "meets extent {0} on one device and {1} on another");
  for (auto [tensor, device] : llvm::zip_equal(op->getOperands(), devices))
    shards.tensors.push_back(flow::TensorTransferOp::create(builder, loc, tensor, device));
  return shards;
}

Shards Group::collect(const Shards &shards, bool takesParts) {
  Shards stacks = {{}, shards.sizes};
  if (!takesParts)
    stacks.sizes.insert(stacks.sizes.begin(), members());
  for (auto [member, device] : llvm::enumerate(devices)) {
    IntegerAttr part = takesParts ? builder.getI64IntegerAttr(int64_t(member)) : nullptr;
    stacks.tensors.push_back(
        flow::TensorCollectOp::create(builder, loc, shards.tensors, part, device));
  }
  return stacks;
}

Shards Group::reshape(const Shards &shards, Sizes sizes) {
  auto [shape, dims] = decomposeMixedValues(sizes);
  Shards reshaped = {{}, std::move(sizes)};
  for (Value tensor : shards.tensors)
    reshaped.tensors.push_back(
        nn::ReshapeOp::create(builder, loc, RankedTensorType::get(shape, element), tensor, dims));
  return reshaped;
}

Shards Group::moveAxis(const Shards &shards, int64_t from, int64_t to) {
  SmallVector<int64_t> order = computePermutationVector(std::ssize(shards.sizes), from, to);
  Shards moved = {{}, applyPermutation(shards.sizes, order)};
  auto passed = ArrayRef(shards.sizes).slice(std::min(from, to) + (from < to), std::abs(from - to));
  if (llvm::all_of(passed, isOneInteger))
    return from == to ? shards : reshape(shards, moved.sizes);
  Value empty = tensor::EmptyOp::create(builder, loc, moved.sizes, element);
  for (Value tensor : shards.tensors)
    moved.tensors.push_back(createTranspose(builder, loc, tensor, empty, order));
  return moved;
}

Shards Group::split(const Shards &shards, int64_t axis) {
  Sizes sizes = shards.sizes;
  sizes[axis] = apply<arith::DivUIOp>(sizes[axis], members());
  requireEqual(shards.sizes[axis], apply<arith::MulIOp>(sizes[axis], members()),
               "cannot split extent {0} evenly among " + Twine(count) + " devices");
  sizes.insert(sizes.begin() + axis, members());
  return moveAxis(reshape(shards, sizes), axis, 0);
}

Shards Group::concatenate(const Shards &stacks, int64_t axis) {
  Sizes sizes(llvm::drop_begin(stacks.sizes));
  sizes[axis] = apply<arith::MulIOp>(sizes[axis], members());
  return reshape(moveAxis(stacks, 0, axis), sizes);
}

Value Group::combine(OpBuilder &body, arith::AtomicRMWKind kind, ValueRange elements) const {
  bool isNarrow = isa<FloatType>(element) && element.getIntOrFloatBitWidth() < 32;
  Value total;
  for (Value next : elements) {
    if (isNarrow)
      next = arith::ExtFOp::create(body, loc, body.getF32Type(), next);
    total = total ? arith::getReductionOp(kind, body, loc, total, next) : next;
  }
  return isNarrow ? arith::TruncFOp::create(body, loc, element, total) : total;
}

/// An elementwise op and no reduction, whose order a target would be free to choose. It also joins
/// the kernel that reads it.
Shards Group::reduce(arith::AtomicRMWKind kind, const Shards &stacks) {
  Shards totals = {{}, Sizes(llvm::drop_begin(stacks.sizes))};
  AffineMap identity = builder.getMultiDimIdentityMap(totals.sizes.size());
  SmallVector<AffineMap> maps;
  for (int64_t member : llvm::seq(count))
    maps.push_back(identity.insertResult(builder.getAffineConstantExpr(member), 0));
  maps.push_back(identity);
  Value empty = tensor::EmptyOp::create(builder, loc, totals.sizes, element);
  for (Value stack : stacks.tensors)
    totals.tensors.push_back(createGeneric(builder, loc, SmallVector<Value>(count, stack), empty,
                                           maps, [&](OpBuilder &body, ValueRange elements) {
                                             return combine(body, kind, elements.take_front(count));
                                           }));
  return totals;
}

Shards Group::allReduce(arith::AtomicRMWKind kind, const Shards &shards) {
  uint64_t fixed = 1;
  uint64_t typical = 1;
  for (int64_t extent : decomposeMixedValues(shards.sizes).first) {
    bool isDynamic = ShapedType::isDynamic(extent);
    fixed = llvm::SaturatingMultiply<uint64_t>(fixed, isDynamic ? 1 : extent);
    typical = llvm::SaturatingMultiply<uint64_t>(typical, isDynamic ? kTypicalExtent : extent);
  }
  if (count <= 2 || typical < kFewestElementsForTwoRounds || fixed % count != 0)
    return reduce(kind, collectWholes(shards));

  OpFoldResult length = builder.getIndexAttr(static_cast<int64_t>(fixed / count));
  for (OpFoldResult size : llvm::make_filter_range(shards.sizes, llvm::IsaPred<Value>))
    length = apply<arith::MulIOp>(length, size);
  Shards blocks = reduce(kind, collectParts(reshape(shards, {members(), length})));
  return reshape(collectWholes(blocks), shards.sizes);
}

Shards expand(flow::AllReduceOp op, Group &group, const Shards &inputs) {
  return group.allReduce(op.getKind(), inputs);
}

Shards expand(flow::AllGatherOp op, Group &group, const Shards &inputs) {
  return group.concatenate(group.collectWholes(inputs), op.getAxisAttr().getInt());
}

Shards expand(flow::ReduceScatterOp op, Group &group, const Shards &inputs) {
  Shards blocks = group.collectParts(group.split(inputs, op.getAxisAttr().getInt()));
  return group.reduce(op.getKind(), blocks);
}

Shards expand(flow::AllToAllOp op, Group &group, const Shards &inputs) {
  Shards blocks = group.collectParts(group.split(inputs, op.getSplitAxisAttr().getInt()));
  return group.concatenate(blocks, op.getConcatAxisAttr().getInt());
}

struct ExpandCollectivesPass : impl::ExpandCollectivesPassBase<ExpandCollectivesPass> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      TypeSwitch<Operation *>(op)
          .Case<flow::AllReduceOp, flow::AllGatherOp, flow::ReduceScatterOp, flow::AllToAllOp>(
              [](auto collective) {
                Group group(collective, collective.getDevices());
                Shards shards = group.takeOperands();
                if (shards.tensors.size() > 1)
                  shards = expand(collective, group, shards);
                collective.replaceAllUsesWith(shards.tensors);
                collective.erase();
              });
    });
  }
};

} // namespace
} // namespace ingot::input
