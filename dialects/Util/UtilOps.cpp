#include "dialects/Util/UtilOps.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace ingot::util {

static ParseResult parseVisibility(OpAsmParser &parser, StringAttr &visibility) {
  StringRef keyword;
  if (succeeded(parser.parseOptionalKeyword(&keyword, {"private", "public"})))
    visibility = parser.getBuilder().getStringAttr(keyword);
  return success();
}

static void printVisibility(OpAsmPrinter &printer, Operation *, StringAttr visibility) {
  printer << (visibility ? visibility.getValue() : "public");
}

/// `: type`, or `= value`, where a typed value implies the type.
static ParseResult parseTypeOrValue(OpAsmParser &parser, TypeAttr &typeAttr, Attribute &value) {
  Type type;
  if (succeeded(parser.parseOptionalEqual())) {
    if (parser.parseAttribute(value))
      return failure();
    if (auto typed = dyn_cast<TypedAttr>(value))
      type = typed.getType();
  }
  if (!type && parser.parseColonType(type))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("as")) && parser.parseType(type))
    return failure();
  typeAttr = TypeAttr::get(type);
  return success();
}

static void printTypeOrValue(OpAsmPrinter &printer, Operation *, TypeAttr type, Attribute value) {
  if (!value) {
    printer << ": " << type;
    return;
  }
  printer << "= " << value;
  auto typed = dyn_cast<TypedAttr>(value);
  if (!typed)
    printer << " : none as " << type;
  else if (typed.getType() != type.getValue())
    printer << " as " << type;
}

static FailureOr<GlobalOp> lookUpGlobal(Operation *user, FlatSymbolRefAttr name, Type type,
                                        SymbolTableCollection &symbols) {
  auto global = symbols.lookupNearestSymbolFrom<GlobalOp>(user, name);
  if (!global)
    return user->emitOpError() << "refers to " << name << ", which is not a global";
  if (global.getType() != type)
    return user->emitOpError() << "has type " << type << ", but " << name << " holds "
                               << global.getType();
  return global;
}

LogicalResult GlobalLoadOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return lookUpGlobal(*this, getGlobalAttr(), getType(), symbols);
}

LogicalResult GlobalStoreOp::verifySymbolUses(SymbolTableCollection &symbols) {
  FailureOr<GlobalOp> global = lookUpGlobal(*this, getGlobalAttr(), getValue().getType(), symbols);
  if (failed(global))
    return failure();
  if (!global->getIsMutable() && !(*this)->getParentOfType<InitializerOp>())
    return emitOpError() << "writes " << getGlobalAttr()
                         << " outside an initializer; declare the global mutable";
  return success();
}

LogicalResult CheckOp::canonicalize(CheckOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getCondition(), m_One()))
    return failure();
  rewriter.eraseOp(op);
  return success();
}

} // namespace ingot::util

#define GET_OP_CLASSES
#include "dialects/Util/UtilOps.cpp.inc"
