#pragma once

#include "target/rocm/Chip.h"

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <memory>
#include <string>

namespace llvm {
class Module;
} // namespace llvm

namespace ingot::rocm {

/// ocml.bc, which holds the math functions of AMD GPUs. Thread-safe.
class DeviceLibrary {
public:
  /// Reads the one in `folder`. An empty name stands for the one that is built into the compiler.
  static llvm::Expected<DeviceLibrary> open(llvm::StringRef folder);

  /// Defines the functions that `module` calls, in their exact forms for `chip`.
  llvm::Error linkInto(llvm::Module &module, const Chip &chip) const;

private:
  explicit DeviceLibrary(std::unique_ptr<llvm::MemoryBuffer> bitcode)
      : bitcode(std::move(bitcode)) {}

  std::unique_ptr<llvm::MemoryBuffer> bitcode;
};

} // namespace ingot::rocm
