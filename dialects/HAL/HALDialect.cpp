#include "dialects/HAL/HALDialect.h"

#include "dialects/HAL/HALOps.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#include "dialects/HAL/HALDialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/HAL/HALAttrs.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/HAL/HALTypes.cpp.inc"

namespace ingot::hal {

void HALDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/HAL/HALAttrs.cpp.inc"
      >();
  addTypes<
#define GET_TYPEDEF_LIST
#include "dialects/HAL/HALTypes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "dialects/HAL/HALOps.cpp.inc"
      >();
}

Attribute PromiseAttr::parse(AsmParser &parser, Type) {
  StringAttr device;
  if (parser.parseLess() || parser.parseSymbolName(device) || parser.parseGreater())
    return {};
  return FlatSymbolRefAttr::get(device);
}

void PromiseAttr::print(AsmPrinter &) const {}

int64_t TargetAttr::getInteger(StringRef property, int64_t fallback) const {
  auto value = getProperties().getAs<IntegerAttr>(property);
  return value ? value.getInt() : fallback;
}

StringRef TargetAttr::getString(StringRef property) const {
  auto value = getProperties().getAs<StringAttr>(property);
  return value ? value.getValue() : StringRef();
}

} // namespace ingot::hal
