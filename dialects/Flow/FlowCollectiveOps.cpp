#include "dialects/Flow/FlowOps.h"
#include "dialects/Util/Verifiers.h"

using namespace mlir;

namespace ingot::flow {

/// Null unless there are tensors, all of one type. Types are inferred before an op is verified.
static RankedTensorType getCommonType(ValueRange tensors) {
  if (tensors.empty() || !llvm::all_equal(tensors.getTypes()))
    return {};
  return dyn_cast<RankedTensorType>(tensors.front().getType());
}

/// Each member's tensor, divided among the members along `split` and joined along `concat`. An axis
/// that is null or out of range changes nothing; the verifier refuses the latter.
static LogicalResult inferExchange(std::optional<Location> loc, ValueRange inputs,
                                   IntegerAttr split, IntegerAttr concat,
                                   SmallVectorImpl<Type> &results) {
  RankedTensorType type = getCommonType(inputs);
  if (!type)
    return emitOptionalError(loc, "a collective takes one or more tensors of the same type");
  auto members = static_cast<int64_t>(inputs.size());
  SmallVector<int64_t> shape(type.getShape());
  for (auto [axis, extent] : llvm::enumerate(shape)) {
    if (ShapedType::isDynamic(extent))
      continue;
    if (split && std::cmp_equal(split.getInt(), axis))
      extent /= members;
    if (concat && std::cmp_equal(concat.getInt(), axis) &&
        llvm::MulOverflow(extent, members, extent))
      return emitOptionalError(loc, "a collective joins more elements than 64 bits can count");
  }
  results.assign(members, type.clone(shape));
  return success();
}

static LogicalResult verifyExchange(Operation *op, ArrayAttr devices, IntegerAttr split,
                                    IntegerAttr concat) {
  RankedTensorType type = getCommonType(op->getOperands());
  if (!type)
    return op->emitOpError("takes one or more tensors of the same type");
  int64_t members = op->getNumOperands();
  if (std::cmp_not_equal(devices.size(), members))
    return op->emitOpError() << "has " << members << " tensors for " << devices.size()
                             << " devices";
  llvm::SmallDenseSet<Attribute> seen;
  for (Attribute device : devices)
    if (!seen.insert(device).second)
      return op->emitOpError() << "names " << device << " twice";
  for (IntegerAttr axis : {split, concat})
    if (axis && failed(util::verifyAxis(op, axis, type)))
      return failure();
  if (int64_t extent = split ? type.getDimSize(split.getInt()) : 0;
      ShapedType::isStatic(extent) && extent % members != 0)
    return op->emitOpError() << "cannot split extent " << extent << " evenly among " << members
                             << " devices";
  return success();
}

static LogicalResult verifyReduction(Operation *op, arith::AtomicRMWKind kind, ArrayAttr devices,
                                     IntegerAttr split) {
  if (failed(verifyExchange(op, devices, split, {})))
    return failure();
  if (kind == arith::AtomicRMWKind::assign)
    return op->emitOpError("cannot combine elements with assign; use flow.tensor.transfer");
  return util::verifyKind(op, kind, getCommonType(op->getOperands()).getElementType());
}

LogicalResult AllReduceOp::inferReturnTypes(MLIRContext *, std::optional<Location> loc, Adaptor op,
                                            SmallVectorImpl<Type> &results) {
  return inferExchange(loc, op.getInputs(), {}, {}, results);
}

LogicalResult AllReduceOp::verify() { return verifyReduction(*this, getKind(), getDevices(), {}); }

LogicalResult AllGatherOp::inferReturnTypes(MLIRContext *, std::optional<Location> loc, Adaptor op,
                                            SmallVectorImpl<Type> &results) {
  return inferExchange(loc, op.getInputs(), {}, op.getAxisAttr(), results);
}

LogicalResult AllGatherOp::verify() {
  return verifyExchange(*this, getDevices(), {}, getAxisAttr());
}

LogicalResult ReduceScatterOp::inferReturnTypes(MLIRContext *, std::optional<Location> loc,
                                                Adaptor op, SmallVectorImpl<Type> &results) {
  return inferExchange(loc, op.getInputs(), op.getAxisAttr(), {}, results);
}

LogicalResult ReduceScatterOp::verify() {
  return verifyReduction(*this, getKind(), getDevices(), getAxisAttr());
}

LogicalResult AllToAllOp::inferReturnTypes(MLIRContext *, std::optional<Location> loc, Adaptor op,
                                           SmallVectorImpl<Type> &results) {
  return inferExchange(loc, op.getInputs(), op.getSplitAxisAttr(), op.getConcatAxisAttr(), results);
}

LogicalResult AllToAllOp::verify() {
  return verifyExchange(*this, getDevices(), getSplitAxisAttr(), getConcatAxisAttr());
}

LogicalResult TensorCollectOp::inferReturnTypes(MLIRContext *, std::optional<Location> loc,
                                                Adaptor op, SmallVectorImpl<Type> &results) {
  RankedTensorType type = getCommonType(op.getSources());
  if (!type)
    return emitOptionalError(loc, "flow.tensor.collect takes one or more tensors of the same type");
  SmallVector<int64_t> shape(type.getShape());
  if (!op.getPartAttr())
    shape.insert(shape.begin(), static_cast<int64_t>(op.getSources().size()));
  results.push_back(type.clone(shape));
  return success();
}

LogicalResult TensorCollectOp::verify() {
  if (!getPart())
    return success();
  size_t count = getSources().size();
  if (getType().getRank() == 0 || std::cmp_not_equal(getType().getDimSize(0), count))
    return emitOpError() << "takes parts of " << count << " tensors, so their first extent must be "
                         << count << " too";
  if (*getPart() >= count)
    return emitOpError() << "takes part " << getPartAttr().getInt() << " of " << count;
  return success();
}

} // namespace ingot::flow
