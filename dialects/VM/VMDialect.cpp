#include "dialects/VM/VMDialect.h"

#include "dialects/VM/VMOps.h"
#include "runtime/format/Opcodes.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#include "dialects/VM/VMDialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/VM/VMTypes.cpp.inc"

namespace ingot::vm {

void VMDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "dialects/VM/VMTypes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "dialects/VM/VMOps.cpp.inc"
      >();
}

static char getScalarLetter(Type type) {
  return type.isSignlessInteger(64) ? 'I' : type.isF32() ? 'F' : type.isF64() ? 'D' : '\0';
}

bool isStrip(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector && vector.getRank() == 1 && !vector.isScalable() &&
         vector.getNumElements() <= format::maxLanes && getScalarLetter(vector.getElementType());
}

unsigned getLanes(Type type) { return isStrip(type) ? cast<VectorType>(type).getNumElements() : 0; }

char getLetter(Type type) {
  if (isStrip(type))
    return llvm::toLower(getScalarLetter(cast<VectorType>(type).getElementType()));
  return TypeSwitch<Type, char>(type)
      .Case([](BufferType) { return 'b'; })
      .Case([](TensorType) { return 't'; })
      .Case([](CommandBufferType) { return 'c'; })
      .Case([](FenceType) { return 'e'; })
      .Default(getScalarLetter);
}

} // namespace ingot::vm
