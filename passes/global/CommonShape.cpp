#include "passes/global/CommonShape.h"

using namespace mlir;

namespace ingot::global {

std::optional<CommonShape> CommonShape::find(ArrayRef<Polynomial> from, ArrayRef<Polynomial> to) {
  CommonShape common{{}, Parts(from.size()), Parts(to.size())};
  // What is left of each shape. Matched parts are divided out of its front.
  Shape left(from);
  Shape right(to);
  size_t i = 0;
  size_t j = 0;
  while (true) {
    while (i < left.size() && left[i] == 1)
      ++i;
    while (j < right.size() && right[j] == 1)
      ++j;
    if (i == left.size() || j == right.size())
      return i == left.size() && j == right.size() ? std::optional(common) : std::nullopt;

    Polynomial part = divideExactly(left[i], right[j]) ? right[j] : left[i];
    std::optional<Polynomial> leftRest = divideExactly(left[i], part);
    std::optional<Polynomial> rightRest = divideExactly(right[j], part);
    if (!leftRest || !rightRest || *leftRest == 0 || *rightRest == 0)
      return std::nullopt;
    common.fromParts[i].push_back(std::ssize(common.extents));
    common.toParts[j].push_back(std::ssize(common.extents));
    common.extents.push_back(part);
    left[i] = *leftRest;
    right[j] = *rightRest;
  }
}

} // namespace ingot::global
