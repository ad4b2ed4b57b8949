#pragma once

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Dialect.h"

#include "dialects/Flow/FlowDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/Flow/FlowAttrs.h.inc"
