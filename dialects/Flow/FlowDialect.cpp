#include "dialects/Flow/FlowDialect.h"

#include "dialects/Flow/FlowOps.h"
#include "dialects/Util/Inlining.h"
#include "dialects/Util/ShapedSyntax.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace ingot::util;

/// `(types)`, which unlike the declarative form may be empty.
static ParseResult parseTypeList(OpAsmParser &parser, SmallVectorImpl<Type> &types) {
  return parser.parseCommaSeparatedList(OpAsmParser::Delimiter::Paren,
                                        [&] { return parser.parseType(types.emplace_back()); });
}

static void printTypeList(OpAsmPrinter &printer, Operation *, TypeRange types) {
  printer << '(' << types << ')';
}

/// The one type of all `values`.
static ParseResult parseCommonType(OpAsmParser &parser,
                                   ArrayRef<OpAsmParser::UnresolvedOperand> values,
                                   SmallVectorImpl<Type> &types) {
  Type type;
  if (parser.parseType(type))
    return failure();
  types.assign(values.size(), type);
  return success();
}

static void printCommonType(OpAsmPrinter &printer, Operation *, ValueRange, TypeRange types) {
  printer << types.front();
}

#include "dialects/Flow/FlowDialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/Flow/FlowAttrs.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/Flow/FlowOps.cpp.inc"

void ingot::flow::FlowDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/Flow/FlowAttrs.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "dialects/Flow/FlowOps.cpp.inc"
      >();
  addInterfaces<AlwaysInlinable>();
}
