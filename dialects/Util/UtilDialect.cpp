#include "dialects/Util/UtilDialect.h"

#include "dialects/Util/Inlining.h"
#include "dialects/Util/UtilOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#include "dialects/Util/UtilDialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/Util/UtilAttrs.cpp.inc"

namespace ingot::util {

void UtilDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/Util/UtilAttrs.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "dialects/Util/UtilOps.cpp.inc"
      >();
  addInterfaces<AlwaysInlinable>();
}

LogicalResult RoundedAttr::verify(function_ref<InFlightDiagnostic()> emitError, ShapedType type,
                                  ElementsAttr source) {
  if (!type || !isa<Float16Type, BFloat16Type>(type.getElementType()) ||
      source.getType() != type.clone(Float32Type::get(type.getContext())))
    return emitError() << "only f32 elements can be rounded, to f16 or bf16 of the same shape";
  return success();
}

LogicalResult PanelsAttr::verify(function_ref<InFlightDiagnostic()> emitError, Attribute source,
                                 DenseI64ArrayAttr batch, DenseI64ArrayAttr depth,
                                 DenseI64ArrayAttr columns, int64_t width, int64_t group) {
  auto elements = dyn_cast<ElementsAttr>(source);
  if (!elements)
    return emitError() << "the source of panels must be constant elements";
  if (width <= 0)
    return emitError() << "panel width " << width << " is not positive";
  if (group <= 0)
    return emitError() << "depth group " << group << " is not positive";
  auto dims = llvm::to_vector(
      llvm::concat<const int64_t>(batch.asArrayRef(), depth.asArrayRef(), columns.asArrayRef()));
  llvm::sort(dims);
  if (!llvm::equal(dims, llvm::seq<int64_t>(elements.getShapedType().getRank())))
    return emitError() << "each dimension of the source must be in exactly one group";
  return success();
}

} // namespace ingot::util
