// How tensors and constants are laid out in memory.
#pragma once

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "llvm/Support/raw_ostream.h"

namespace ingot::util {

/// The bytes that one element takes. An i1 takes a byte, and an index eight.
int64_t getElementBytes(mlir::Type elementType);

/// Whether `value` is a constant whose bytes are at hand: dense elements, a resource with data of
/// the right size, or a rounding or panels of either.
bool hasStorage(mlir::Attribute value);

/// The size of a constant that `hasStorage`.
int64_t getStorageBytes(mlir::Attribute value);

/// Whether an f32 scalar or tensor has no finite element that overflows when it is rounded.
bool staysFinite(mlir::Attribute value, mlir::FloatType narrow);
/// Whether many elements of an f32 tensor lose most of their digits when they are rounded.
bool underflows(mlir::Attribute value, mlir::FloatType narrow);

/// Writes the `getStorageBytes` bytes of a constant, little-endian, a bounded piece at a time.
void writeStorage(mlir::Attribute value, llvm::raw_ostream &os);

} // namespace ingot::util
