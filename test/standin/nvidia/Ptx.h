#pragma once

#include "test/standin/api/Api.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace ingot::standin::nvidia {

struct Ptx {
  /// As in "sm_90a".
  std::string target;
  /// 84 for PTX 8.4.
  int version = 0;
  std::vector<api::KernelDescriptor> kernels;
};

/// Reads the kernels' signatures from PTX as LLVM prints it, and their code from the comments that
/// hold their bitcode.
llvm::Expected<Ptx> readPtx(llvm::StringRef text);

} // namespace ingot::standin::nvidia
