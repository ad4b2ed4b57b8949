#include "passes/shapes/Guesses.h"

namespace ingot {

int64_t guessExtent(const Polynomial &extent, int64_t each) {
  auto guess = [&](const Atom &atom) -> std::optional<Polynomial> {
    return atom.kind == Atom::Kind::Leaf ? std::optional<Polynomial>(each) : std::nullopt;
  };
  return extent.substitute(guess).getConstant().value_or(each);
}

int64_t getTypicalExtent(const Polynomial &extent) {
  constexpr int64_t kTypical = 64;
  return std::max<int64_t>(guessExtent(extent, kTypical), 1);
}

} // namespace ingot
