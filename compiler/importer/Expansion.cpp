#include "compiler/importer/Expansion.h"

#include "llvm/ADT/Sequence.h"

#include <utility>

namespace ingot::importer {

bool expandsTooFar(llvm::ArrayRef<FunctionSize> functions) {
  llvm::SmallVector<int64_t> totals(functions.size());
  llvm::SmallVector<bool> isSeen(functions.size());
  // A function, and how many of its calls have been followed.
  llvm::SmallVector<std::pair<unsigned, size_t>> open;
  auto enter = [&](unsigned index) {
    if (!std::exchange(isSeen[index], true))
      open.emplace_back(index, 0);
  };
  for (unsigned root : llvm::seq<unsigned>(functions.size())) {
    for (enter(root); !open.empty();) {
      auto &[index, followed] = open.back();
      const FunctionSize &function = functions[index];
      if (followed < function.callees.size()) {
        enter(function.callees[followed++]);
        continue;
      }
      int64_t total = function.operations;
      for (unsigned callee : function.callees)
        total += totals[callee];
      if (total > kMostOperations)
        return true;
      totals[index] = total;
      open.pop_back();
    }
  }
  return false;
}

} // namespace ingot::importer
