#pragma once

#include "test/standin/engine/Intrinsic.h"
#include "test/standin/engine/Launch.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace ingot::standin {

/// The functions that a module of bitcode defines.
llvm::Expected<std::vector<std::string>> listFunctions(llvm::StringRef bitcode);

/// Compiles one kernel of a module, or finds it in memory or on disk. The code stays loaded for the
/// life of the process.
llvm::Expected<HostCode> compileForHost(llvm::StringRef bitcode, llvm::StringRef kernel,
                                        Intrinsics intrinsics, Tier tier);

} // namespace ingot::standin
