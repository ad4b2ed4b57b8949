#include "dialects/Stream/StreamDialect.h"

#include "dialects/Flow/FlowDialect.h"
#include "dialects/Stream/StreamOps.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "dialects/Stream/StreamDialect.cpp.inc"
#include "dialects/Stream/StreamEnums.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/Stream/StreamTypes.cpp.inc"

namespace ingot::stream {

void StreamDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "dialects/Stream/StreamTypes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "dialects/Stream/StreamOps.cpp.inc"
      >();
}

mlir::Attribute StreamDialect::parseAttribute(mlir::DialectAsmParser &parser,
                                              mlir::Type type) const {
  if (parser.parseKeyword(flow::ParameterAttr::getMnemonic()))
    return {};
  getContext()->loadDialect<flow::FlowDialect>();
  return flow::ParameterAttr::parse(parser, type);
}

} // namespace ingot::stream
