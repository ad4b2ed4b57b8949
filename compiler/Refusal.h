#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/ADT/Twine.h"
#include "llvm/Support/Error.h"

#include <string>

namespace ingot {

llvm::Error refuse(const llvm::Twine &reason);

/// `error`, which may be success, with the flag that caused it in front.
llvm::Error blame(const llvm::Twine &flag, llvm::Error error);

/// "; did you mean ...?" if one of `candidates` is close to `name`, else nothing.
std::string suggest(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> candidates);

} // namespace ingot
