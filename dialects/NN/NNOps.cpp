#include "dialects/NN/NNOps.h"

#include "dialects/Util/Inlining.h"
#include "dialects/Util/ShapedSyntax.h"
#include "dialects/Util/Verifiers.h"

using namespace mlir;
using ingot::util::parseShapedType;
using ingot::util::printShapedType;

#include "dialects/NN/NNDialect.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/NN/NNOps.cpp.inc"

namespace ingot::nn {

void NNDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "dialects/NN/NNOps.cpp.inc"
      >();
  addInterfaces<util::AlwaysInlinable>();
}

LogicalResult ReshapeOp::verify() {
  RankedTensorType from = getSource().getType();
  RankedTensorType to = getType();
  if (from.hasStaticShape() && to.hasStaticShape() && from.getNumElements() != to.getNumElements())
    // Without the op's name, since the model spells it in another way.
    return mlir::emitError(getLoc()) << "a reshape turns " << from.getNumElements()
                                     << " elements into " << to.getNumElements();
  return util::verifyResultDims(*this, getResultDims());
}

OpFoldResult ReshapeOp::fold(FoldAdaptor) {
  if (getSource().getType() == getType() && getType().hasStaticShape())
    return getSource();
  if (auto producer = getSource().getDefiningOp<ReshapeOp>()) {
    getSourceMutable().assign(producer.getSource());
    return getResult();
  }
  return {};
}

OpFoldResult CheckRangeOp::fold(FoldAdaptor constants) {
  auto isAtMost = [](Attribute lhs, Attribute rhs) {
    return isa_and_present<IntegerAttr>(lhs) && isa_and_present<IntegerAttr>(rhs) &&
           cast<IntegerAttr>(lhs).getInt() <= cast<IntegerAttr>(rhs).getInt();
  };
  bool isInRange = isAtMost(constants.getLow(), constants.getValue()) &&
                   isAtMost(constants.getValue(), constants.getHigh());
  return isInRange ? getValue() : Value();
}

LogicalResult SoftmaxOp::verify() { return util::verifyAxis(*this, getAxisAttr(), getType()); }

LogicalResult ScanOp::verify() {
  return success(succeeded(util::verifyAxis(*this, getAxisAttr(), getType())) &&
                 succeeded(util::verifyKind(*this, getKind(), getType().getElementType())));
}

LogicalResult SortOp::verify() {
  int64_t rank = getKeys().getType().getRank();
  if (getType().getRank() != rank)
    return emitOpError() << "has a result of rank " << getType().getRank() << " for keys of rank "
                         << rank;
  return success(succeeded(util::verifyAxis(*this, getAxisAttr(), getType())) &&
                 succeeded(util::verifyResultDims(*this, getResultDims())));
}

LogicalResult ScatterOp::verify() {
  return success(succeeded(util::verifyAxis(*this, getAxisAttr(), getType())) &&
                 succeeded(util::verifyKind(*this, getKind(), getType().getElementType())));
}

} // namespace ingot::nn
