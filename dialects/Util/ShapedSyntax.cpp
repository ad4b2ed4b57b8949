#include "dialects/Util/ShapedSyntax.h"

#include "mlir/IR/BuiltinTypes.h"

using namespace mlir;

namespace ingot::util {

static size_t countDynamicDims(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.getNumDynamicDims() : 0;
}

ParseResult parseShapedType(OpAsmParser &parser, Type &type, UnresolvedOperands &dims) {
  if (parser.parseType(type))
    return failure();
  if (countDynamicDims(type) == 0)
    return success();
  SmallVector<OpAsmParser::UnresolvedOperand> own;
  if (parser.parseOperandList(own, static_cast<int>(countDynamicDims(type)),
                              OpAsmParser::Delimiter::Braces))
    return failure();
  dims.append(own);
  return success();
}

void printShapedType(OpAsmPrinter &printer, Operation *, Type type, ValueRange dims) {
  printer << type;
  if (!dims.empty())
    printer << '{' << dims << '}';
}

ParseResult parseShapedTypes(OpAsmParser &parser, SmallVectorImpl<Type> &types,
                             UnresolvedOperands &dims) {
  return parser.parseCommaSeparatedList(
      [&] { return parseShapedType(parser, types.emplace_back(), dims); });
}

void printShapedTypes(OpAsmPrinter &printer, Operation *op, TypeRange types, ValueRange dims) {
  llvm::interleaveComma(types, printer, [&](Type type) {
    printShapedType(printer, op, type, dims.take_front(countDynamicDims(type)));
    dims = dims.drop_front(countDynamicDims(type));
  });
}

LogicalResult verifyResultDims(Operation *op, ValueRange dims) {
  size_t expected = 0;
  for (Type type : op->getResultTypes())
    expected += countDynamicDims(type);
  if (dims.size() != expected)
    return op->emitOpError() << "has " << expected << " dynamic result dimensions, but gives "
                             << dims.size() << " values for them";
  return success();
}

} // namespace ingot::util
