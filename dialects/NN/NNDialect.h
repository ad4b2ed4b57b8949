#pragma once

#include "mlir/IR/Dialect.h"

#include "dialects/NN/NNDialect.h.inc"
