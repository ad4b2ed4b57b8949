#pragma once

#include "test/standin/api/Api.h"

#include "llvm/Support/Error.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::standin::amd {

struct CodeObject {
  /// A chip and the features that the code needs, as in "gfx942:xnack-".
  std::string target;
  std::vector<api::KernelDescriptor> kernels;
  unsigned version = 5;
};

/// Reads an HSACO of version 5, or 6 for a generic target. Like HIP, it learns the image's size
/// from the ELF header.
llvm::Expected<CodeObject> readCodeObject(const void *image);

/// Whether code for `target` runs on `device`. A feature that the code leaves out may be on or off.
bool runsOn(std::string_view target, std::string_view device);

// The stand-in keeps its own facts about chips, since it is there to check the compiler's.
unsigned getWaveSize(std::string_view device);
uint64_t getLdsBytes(std::string_view device);

} // namespace ingot::standin::amd
