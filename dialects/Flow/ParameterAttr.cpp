#include "dialects/Flow/FlowOps.h"
#include "mlir/IR/DialectImplementation.h"

using namespace mlir;

namespace ingot::flow {

RankedTensorType ParameterAttr::getTensorType() const { return cast<RankedTensorType>(getType()); }

int64_t ParameterAttr::getStorageBytes() const { return getStaticStorageBytes(getTensorType()); }

Attribute ParameterAttr::parse(AsmParser &parser, Type type) {
  SMLoc loc = parser.getCurrentLocation();
  std::string scope;
  std::string name;
  if (parser.parseLess() || parser.parseString(&name))
    return {};
  if (succeeded(parser.parseOptionalColon())) {
    std::swap(scope, name);
    if (parser.parseColon() || parser.parseString(&name))
      return {};
  }
  if (parser.parseGreater())
    return {};
  Builder &builder = parser.getBuilder();
  return parser.getChecked<ParameterAttr>(
      loc, builder.getContext(), type, builder.getStringAttr(scope), builder.getStringAttr(name));
}

void ParameterAttr::print(AsmPrinter &printer) const {
  printer << '<';
  if (!getScope().empty())
    printer << getScope() << "::";
  printer << getName() << '>';
}

LogicalResult ParameterAttr::verify(function_ref<InFlightDiagnostic()> emitError, Type type,
                                    StringAttr, StringAttr name) {
  auto tensor = dyn_cast_or_null<RankedTensorType>(type);
  if (!tensor || !tensor.hasStaticShape() || !tensor.getElementType().isIntOrIndexOrFloat())
    return emitError() << "parameter '" << name.getValue()
                       << "' needs a tensor type of static shape, as in ': tensor<4xf32>'";
  return success();
}

} // namespace ingot::flow
