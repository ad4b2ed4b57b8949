#include "tools/client/Compare.h"

#include "runtime/formats/Element.h"

#include <cmath>
#include <cstring>
#include <vector>

namespace ingot::client {

using namespace runtime;

static bool matches(ElementType type, const std::byte *actual, const std::byte *expected,
                    Tolerance tolerance) {
  if (!isFloat(type))
    return std::memcmp(actual, expected, sizeOf(type)) == 0;
  double got = toDouble(type, actual);
  double wanted = toDouble(type, expected);
  if (!std::isfinite(wanted))
    return got == wanted || (std::isnan(got) && std::isnan(wanted));
  auto orDefault = [&](double given) {
    double usual = sizeOf(type) == 2 ? 1e-2 : 1e-4;
    return given < 0 ? usual : given;
  };
  return std::abs(got - wanted) <=
         orDefault(tolerance.absolute) + orDefault(tolerance.relative) * std::abs(wanted);
}

Status compare(const Array &actual, const Array &expected, Tolerance tolerance) {
  if (actual.type != expected.type || actual.shape != expected.shape)
    return invalidArgument("is ", spellType(actual.type, actual.shape), ", but ",
                           spellType(expected.type, expected.shape), " was expected");

  size_t wrong = 0;
  size_t first = 0;
  for (size_t index = 0; index < actual.elementCount(); ++index)
    if (!matches(actual.type, actual.element(index), expected.element(index), tolerance) &&
        wrong++ == 0)
      first = index;
  if (wrong == 0)
    return {};

  std::vector<size_t> position(actual.shape.size());
  for (size_t axis = position.size(), rest = first; axis-- > 0; rest /= actual.shape[axis])
    position[axis] = rest % actual.shape[axis];
  return invalidArgument("differs in ", wrong, " of ", countOf(actual.elementCount(), "element"),
                         "; the first, at [", join(position, ", "), "], is ",
                         printElement(actual.type, actual.element(first)), ", but ",
                         printElement(expected.type, expected.element(first)), " was expected");
}

} // namespace ingot::client
