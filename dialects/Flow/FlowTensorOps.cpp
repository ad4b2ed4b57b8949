#include "dialects/Flow/FlowOps.h"
#include "dialects/Util/ShapedSyntax.h"
#include "dialects/Util/Storage.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace ingot::flow {

std::optional<ValueRange> findDynamicDims(Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (type.hasStaticShape())
    return ValueRange();
  while (isa_and_present<TensorTransferOp, TensorCollectOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  auto result = dyn_cast<OpResult>(tensor);
  if (!result)
    return std::nullopt;
  return llvm::TypeSwitch<Operation *, std::optional<ValueRange>>(result.getOwner())
      .Case<DispatchOp, RegionOp, TensorEmptyOp, TensorReshapeOp>([&](auto op) {
        size_t first = 0;
        for (Value earlier : op->getResults().take_front(result.getResultNumber()))
          first += cast<RankedTensorType>(earlier.getType()).getNumDynamicDims();
        return ValueRange(op.getResultDims().slice(first, type.getNumDynamicDims()));
      })
      .Default([](Operation *) { return std::nullopt; });
}

int64_t getStaticStorageBytes(RankedTensorType type) {
  auto packed = dyn_cast_or_null<PackedAttr>(type.getEncoding());
  int64_t bytes = util::getElementBytes(type.getElementType());
  int64_t depth = 1;
  for (auto [dim, extent] : llvm::enumerate(type.getShape())) {
    if (packed && llvm::is_contained(packed.getDepth().asArrayRef(), int64_t(dim)))
      depth *= extent;
    else if (ShapedType::isStatic(extent) &&
             !(packed && llvm::is_contained(packed.getColumns().asArrayRef(), int64_t(dim))))
      bytes *= extent;
  }
  if (!packed)
    return bytes;
  int64_t group = std::max<int64_t>(packed.getDepthGroup(), 1);
  return bytes * llvm::divideCeilSigned(depth, group) * group * packed.getPaddedColumns();
}

Value buildStorageBytes(OpBuilder &builder, Location loc, RankedTensorType type,
                        ValueRange dynamicDims) {
  Value bytes = arith::ConstantIndexOp::create(builder, loc, getStaticStorageBytes(type));
  for (Value dim : dynamicDims)
    bytes = builder.createOrFold<arith::MulIOp>(loc, bytes, dim);
  return bytes;
}

LogicalResult TensorConstantOp::verify() {
  auto parameter = dyn_cast<ParameterAttr>(getValue());
  if (!parameter && !util::hasStorage(getValue()))
    return emitOpError() << "has no data, or not as much as its type needs";
  int64_t bytes = parameter ? parameter.getStorageBytes() : util::getStorageBytes(getValue());
  if (bytes != getStaticStorageBytes(getType()))
    return emitOpError() << "holds " << bytes << " bytes, but " << getType() << " takes "
                         << getStaticStorageBytes(getType());
  return success();
}

LogicalResult TensorEmptyOp::verify() { return util::verifyResultDims(*this, getResultDims()); }

LogicalResult TensorReshapeOp::verify() { return util::verifyResultDims(*this, getResultDims()); }

/// `%source : type{%dims} preposition @target`. IREE states the dimensions, which add nothing.
static ParseResult parseTransfer(OpAsmParser &parser, OperationState &state,
                                 StringRef preposition) {
  OpAsmParser::UnresolvedOperand source;
  SmallVector<OpAsmParser::UnresolvedOperand> dims;
  RankedTensorType type;
  FlatSymbolRefAttr target;
  if (parser.parseOperand(source) || parser.parseColonType(type) ||
      parser.parseOperandList(dims, OpAsmParser::Delimiter::OptionalBraces) ||
      parser.parseKeyword(preposition) || parser.parseAttribute(target) ||
      parser.parseOptionalAttrDict(state.attributes))
    return failure();
  state.name = OperationName(TensorTransferOp::getOperationName(), parser.getContext());
  state.getOrAddProperties<TensorTransferOp::Properties>().target = target;
  state.addTypes(type);
  return parser.resolveOperand(source, type, state.operands);
}

ParseResult TensorTransferOp::parse(OpAsmParser &parser, OperationState &state) {
  return parseTransfer(parser, state, "to");
}

void TensorTransferOp::print(OpAsmPrinter &printer) {
  printer << ' ' << getSource() << " : " << getType() << " to " << getTargetAttr();
  printer.printOptionalAttrDict((*this)->getAttrs(), {getTargetAttrName()});
}

std::optional<Dialect::ParseOpHook> FlowDialect::getParseOperationHook(StringRef name) const {
  // The parser does not own the hook.
  static constexpr auto kParseBarrier = [](OpAsmParser &parser, OperationState &state) {
    return parseTransfer(parser, state, "on");
  };
  return name == "flow.tensor.barrier" ? std::optional<ParseOpHook>(kParseBarrier) : std::nullopt;
}

LogicalResult TensorLoadOp::verify() {
  int64_t rank = getSource().getType().getRank();
  if (std::cmp_not_equal(getIndices().size(), rank))
    return emitOpError() << "has " << getIndices().size() << " indices for a tensor of rank "
                         << rank;
  return success();
}

} // namespace ingot::flow
