#include "dialects/SIMT/SIMTOps.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#include "dialects/SIMT/SIMTDialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/SIMT/SIMTAttrs.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/SIMT/SIMTOps.cpp.inc"

void ingot::simt::SIMTDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/SIMT/SIMTAttrs.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "dialects/SIMT/SIMTOps.cpp.inc"
      >();
}
