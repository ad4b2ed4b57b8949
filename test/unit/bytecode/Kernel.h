#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace ingot::test {

/// Parses the functions of a variant. The first is the kernel.
mlir::OwningOpRef<mlir::ModuleOp> parseVariant(const std::string &functions);

template <typename T>
std::span<std::byte> asBinding(std::vector<T> &values) {
  return std::as_writable_bytes(std::span(values));
}

/// Lowers, encodes, loads and runs the kernel, with 1024 bytes of scratch, on workgroups [0, 1).
/// Returns "ok" or the first error.
std::string runKernel(const std::string &functions,
                      const std::vector<std::span<std::byte>> &bindings,
                      const std::vector<int64_t> &scalars = {});

} // namespace ingot::test
