// Reading along one axis and writing along another, by squares that are transposed in registers.
#pragma once

#include "passes/codegen/cpu/Export.h"

namespace ingot::codegen {

/// Transposes as many vectors as each has lanes.
void transposeSquare(KernelBuilder &builder, Values &vectors);

using ReadElement =
    llvm::function_ref<mlir::Value(const Polynomial &row, const Polynomial &column)>;
using FindElement = llvm::function_ref<Address(const Polynomial &row, const Polynomial &column)>;

/// Whether reading with neighbouring rows in the lanes needs no gather, and with neighbouring
/// columns does.
bool readsDownColumns(Export &code, const CpuTraits &cpu, const Polynomial &rows,
                      const Polynomial &columns, ReadElement read);

/// Stores each element of a matrix that `readsDownColumns`, at places that run along its rows.
void copyTransposed(Export &code, const CpuTraits &cpu, mlir::Type type, const Polynomial &rows,
                    const Polynomial &columns, ReadElement read, FindElement place);

} // namespace ingot::codegen
