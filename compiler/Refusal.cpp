#include "compiler/Refusal.h"

#include <algorithm>

using llvm::Error;
using llvm::StringRef;
using llvm::Twine;

namespace ingot {

Error refuse(const Twine &reason) { return llvm::createStringError(reason); }

Error blame(const Twine &flag, Error error) {
  if (!error)
    return error;
  return refuse(flag + ": " + llvm::toString(std::move(error)));
}

std::string suggest(StringRef name, llvm::ArrayRef<StringRef> candidates) {
  std::string suggestion;
  size_t nearest = name.ltrim('-').size() / 3 + 2;
  for (StringRef candidate : candidates) {
    size_t distance = name.edit_distance_insensitive(candidate);
    // Swapping two letters is one slip, not two.
    if (distance == 2 && std::ranges::is_permutation(name, candidate))
      distance = 1;
    if (distance < nearest) {
      nearest = distance;
      suggestion = ("; did you mean '" + candidate + "'?").str();
    }
  }
  return suggestion;
}

} // namespace ingot
