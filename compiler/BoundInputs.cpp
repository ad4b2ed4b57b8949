#include "compiler/BoundInputs.h"

#include "runtime/formats/ArrayFile.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Diagnostics.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;

namespace ingot {

DenseElementsAttr readBoundInput(const std::string &path, MLIRContext *context) {
  runtime::StatusOr<runtime::Array> array = runtime::readArrayFile(path, {});
  if (!array.ok()) {
    emitError(UnknownLoc::get(context)) << "--bind: " << array.status().message();
    return nullptr;
  }
  auto type = RankedTensorType::get(array->shape, parseType(runtime::nameOf(array->type), context));
  ArrayRef bytes(reinterpret_cast<const char *>(array->data.data()), array->data.size());
  // MLIR packs booleans into bits.
  if (array->type == runtime::ElementType::Bool)
    return DenseElementsAttr::get(type, llvm::map_to_vector(bytes, [](char x) { return x != 0; }));
  return DenseElementsAttr::getFromRawBuffer(type, bytes);
}

} // namespace ingot
