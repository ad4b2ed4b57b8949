// Every call is inlined, so a small file of functions that each call the next twice is a huge
// model.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <cstdint>

namespace ingot::importer {

/// The most nodes or ops that a function may have, with its calls inlined.
constexpr int64_t kMostOperations = 2'000'000;

struct FunctionSize {
  int64_t operations = 0;
  /// A position among all functions, for each call.
  llvm::SmallVector<unsigned> callees;
};

/// Whether any function would pass `kMostOperations`. A recursive call counts for nothing.
bool expandsTooFar(llvm::ArrayRef<FunctionSize> functions);

} // namespace ingot::importer
