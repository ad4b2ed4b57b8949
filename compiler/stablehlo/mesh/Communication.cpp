// What moves data between devices: collectives, and changes of tiling.
#include "compiler/stablehlo/Bodies.h"
#include "compiler/stablehlo/mesh/Unroller.h"
#include "dialects/Flow/FlowOps.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringSwitch.h"

#include <array>

using namespace mlir;
using Kind = arith::AtomicRMWKind;

namespace ingot::stablehlo {

bool isCollective(Operation *op) {
  return llvm::is_contained<StringRef>({"stablehlo.all_gather", "stablehlo.all_reduce",
                                        "stablehlo.all_to_all", "stablehlo.collective_permute",
                                        "stablehlo.reduce_scatter"},
                                       op->getName().getStringRef());
}

static Kind readReduction(Operation *op, Type element) {
  // For floats, booleans, unsigned integers and signed ones. `assign` stands for none.
  using Kinds = std::array<Kind, 4>;
  constexpr Kind none = Kind::assign;
  std::string text = spell(getBody(op));
  StringRef step = text;
  bool isPlain = step.consume_back("(0,1)") || step.consume_back("(1,0)");
  Kinds kinds = llvm::StringSwitch<Kinds>(isPlain ? step : "")
                    .Case("add", {Kind::addf, Kind::ori, Kind::addi, Kind::addi})
                    .Case("multiply", {Kind::mulf, Kind::andi, Kind::muli, Kind::muli})
                    .Case("maximum", {Kind::maximumf, Kind::ori, Kind::maxu, Kind::maxs})
                    .Case("minimum", {Kind::minimumf, Kind::andi, Kind::minu, Kind::mins})
                    .Case("and", {none, Kind::andi, Kind::andi, Kind::andi})
                    .Case("or", {none, Kind::ori, Kind::ori, Kind::ori})
                    .Case("xor", {none, Kind::xori, Kind::xori, Kind::xori})
                    .Default({none, none, none, none});

  if (!llvm::all_of_zip(op->getOperandTypes(), op->getResultTypes(), [](Type operand, Type result) {
        return getElementTypeOrSelf(operand) == getElementTypeOrSelf(result);
      }))
    refuse("'{0}' cannot accumulate {1} in another type; convert the operand first", op->getName(),
           element);
  if (isNarrow(element))
    refuse("'{0}' of {1} is not supported; convert to a wider type first", op->getName(), element);
  Kind kind = kinds[element.isFloat()             ? 0
                    : isBool(element)             ? 1
                    : element.isUnsignedInteger() ? 2
                                                  : 3];
  if (kind == none)
    refuse("'{0}' must combine by one add, multiply, maximum, minimum, and, or or xor",
           op->getName());
  return kind;
}

/// Its extent must be a multiple of `parts`.
static uint64_t readDimension(Operation *op, const Attributes &attributes, StringRef name,
                              RankedTensorType type, int64_t parts) {
  int64_t index = attributes.getAxis(name, type.getRank());
  if (type.getDimSize(index) % parts != 0)
    refuse("'{0}' cannot split dimension {1} of {2} in {3}", op->getName(), index, type, parts);
  return index;
}

SmallVector<Group> Unroller::readGroups(Operation *op, const Attributes &attributes,
                                        StringRef name) const {
  if (name == "replica_groups" && isa_and_nonnull<OpaqueAttr>(attributes.find(name)))
    return shardings.readReplicaGroups(attributes.find(name));
  auto rows = dyn_cast_or_null<DenseIntElementsAttr>(attributes.find(name));
  if (!rows || rows.getType().getRank() != 2 || !rows.getElementType().isInteger(64) ||
      rows.getNumElements() > 2 * std::ssize(devices))
    refuse("the {0} of '{1}' must be rows of devices", name, op->getName());
  SmallVector<Group> groups;
  for (auto [index, device] : llvm::enumerate(rows.getValues<APInt>())) {
    if (device.uge(devices.size()))
      refuse("'{0}' names device {1}, but the program has {2}", op->getName(),
             device.getSExtValue(), devices.size());
    if (index % rows.getType().getDimSize(1) == 0)
      groups.emplace_back();
    groups.back().push_back(device.getSExtValue());
  }
  return groups;
}

SmallVector<Group> Unroller::readProcessGroups(Operation *op, const Attributes &attributes,
                                               StringRef name) const {
  int64_t channelId = 0;
  if (attributes.find("channel_handle")) {
    Attributes channel = attributes.getStruct("channel_handle");
    channelId = channel.getInt("handle");
    // The type distinguishes transfers with the host, which a collective never makes.
    channel.find("type");
  }
  StringRef opName = op->getName().stripDialect();
  bool hasPartitionIds = opName == "all_to_all" || opName == "collective_permute" ||
                         attributes.find("use_global_device_ids");
  SmallVector<Group> rows = readGroups(op, attributes, name);
  if (channelId > 0 && hasPartitionIds)
    return rows;

  // The rows should hold replica ids, and the program has one replica. Hand-written programs often
  // list partition ids regardless, which is unambiguous if the op communicates at all.
  if (rows.size() > 1 || (rows.size() == 1 && *llvm::max_element(rows.front()) != 0)) {
    if (attributes.find("channel_handle") || opName == "collective_permute")
      return rows;
    refuse("the {0} of '{1}' name several replicas, but the program has one", name, op->getName());
  }
  // With a channel the group spans all partitions; otherwise each partition is alone.
  if (channelId > 0)
    return {active};
  size_t rowLength = opName == "collective_permute" ? 2 : 1;
  if (rowLength == 2 && rows.empty())
    return {};
  return llvm::map_to_vector(active, [&](int64_t device) { return Group(rowLength, device); });
}

template <typename Create>
Spread Unroller::forEachGroup(const Spread &value, ArrayRef<Group> groups, Create create) {
  Spread result = value;
  for (const Group &group : groups) {
    if (group.size() == 1)
      continue;
    SmallVector<Value> pieces;
    SmallVector<Attribute> members;
    for (int64_t device : group) {
      pieces.push_back(value.pieces[device]);
      members.push_back(devices[device]);
    }
    Operation *collective = create(pieces, builder.getArrayAttr(members));
    for (auto [device, piece] : llvm::zip_equal(group, collective->getResults()))
      result.pieces[device] = piece;
  }
  return result;
}

Value Unroller::transfer(Value value, int64_t device) {
  if (devices.size() == 1)
    return value;
  return flow::TensorTransferOp::create(builder, location, value.getType(), value, devices[device]);
}

Spread Unroller::unrollPermute(ArrayRef<Group> pairs, const Spread &operand) {
  auto type = cast<RankedTensorType>(operand.pieces.front().getType());
  Spread result = makeSpread(createConstant(cast<DenseElementsAttr>(builder.getZeroAttr(type))));
  for (const Group &pair : pairs)
    result.pieces[pair.back()] = transfer(operand.pieces[pair.front()], pair.back());
  return result;
}

Spread Unroller::unrollCollective(Operation *op, const Attributes &attributes,
                                  const Spread &operand) {
  Spread whole = reshard(operand, {});
  auto type = dyn_cast<RankedTensorType>(whole.pieces.front().getType());
  if (!type || !type.hasStaticShape() || !type.getElementType().isIntOrFloat())
    refuse("'{0}' needs real tensors of static shapes", op->getName());
  StringRef name = op->getName().stripDialect();
  if (name == "collective_permute")
    return unrollPermute(readProcessGroups(op, attributes, "source_target_pairs"), whole);

  SmallVector<Group> groups = readProcessGroups(op, attributes, "replica_groups");
  Group members;
  for (const Group &group : groups)
    llvm::append_range(members, group);
  if (!std::ranges::is_permutation(members, active))
    refuse("the replica_groups of '{0}' must have each device once", op->getName());

  int64_t size = std::ssize(groups.front());
  auto readAxis = [&](StringRef key, int64_t parts) {
    return readDimension(op, attributes, key, type, parts);
  };
  // Attributes are read outside the callbacks, which a group of one device never reaches.
  if (name == "all_gather") {
    uint64_t axis = readAxis("all_gather_dim", 1);
    return forEachGroup(whole, groups, [&](ValueRange pieces, ArrayAttr on) {
      return flow::AllGatherOp::create(builder, location, pieces, axis, on);
    });
  }
  if (name == "all_to_all") {
    uint64_t splitAxis = readAxis("split_dimension", size),
             concatAxis = readAxis("concat_dimension", 1);
    if (int64_t splitCount = attributes.getInt("split_count", size); splitCount != size)
      refuse("'{0}' has a split_count of {1}, but groups of {2} devices", op->getName(), splitCount,
             size);
    return forEachGroup(whole, groups, [&](ValueRange pieces, ArrayAttr on) {
      return flow::AllToAllOp::create(builder, location, pieces, splitAxis, concatAxis, on);
    });
  }
  uint64_t axis = name == "reduce_scatter" ? readAxis("scatter_dimension", size) : 0;
  return forEachGroup(whole, groups, [&](ValueRange pieces, ArrayAttr on) -> Operation * {
    Kind kind = readReduction(op, type.getElementType());
    if (name == "all_reduce")
      return flow::AllReduceOp::create(builder, location, kind, pieces, on);
    return flow::ReduceScatterOp::create(builder, location, kind, pieces, axis, on);
  });
}

/// Gathers along the axes that `tiling` does not start with, then slices along those it adds.
Spread Unroller::reshard(Spread value, const Tiling &tiling) {
  Tiling added = tiling;
  for (size_t dimension = 0; dimension < value.tiling.dimensions.size(); ++dimension) {
    SmallVector<MeshAxis> axes(value.tiling.getAxes(dimension));
    ArrayRef<MeshAxis> wanted = tiling.getAxes(dimension);
    for (; ArrayRef(axes) != wanted.take_front(axes.size()); axes.pop_back())
      value = forEachGroup(value, axes.back().lines, [&](ValueRange pieces, ArrayAttr on) {
        return flow::AllGatherOp::create(builder, location, pieces, dimension, on);
      });
    if (!axes.empty())
      added.dimensions[dimension].assign(wanted.drop_front(axes.size()));
  }
  value.tiling = tiling;
  if (added.isWhole())
    return value;

  for (int64_t device : active) {
    Value &piece = value.pieces[device];
    auto type = cast<RankedTensorType>(added.getPieceType(piece.getType()));
    SmallVector<int64_t> starts, limits, strides(type.getRank(), 1);
    for (auto [dimension, extent] : llvm::enumerate(type.getShape())) {
      starts.push_back(getPart(added.getAxes(dimension), device).index * extent);
      limits.push_back(starts.back() + extent);
    }
    piece = create("stablehlo.slice", piece, type,
                   {{"start_indices", builder.getDenseI64ArrayAttr(starts)},
                    {"limit_indices", builder.getDenseI64ArrayAttr(limits)},
                    {"strides", builder.getDenseI64ArrayAttr(strides)}})
                ->getResult(0);
  }
  return value;
}

} // namespace ingot::stablehlo
