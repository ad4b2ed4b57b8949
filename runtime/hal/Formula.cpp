#include "runtime/hal/Formula.h"

#include "runtime/base/ParseNumber.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

namespace ingot::runtime {

static std::optional<double> apply(std::string_view word, double a, double b) {
  if (word == "+")
    return a + b;
  if (word == "*")
    return a * b;
  if (word == "/")
    return b == 0 ? 0 : std::floor(a / b);
  if (word == "min")
    return std::min(a, b);
  if (word == "max")
    return std::max(a, b);
  return std::nullopt;
}

static std::optional<int64_t> findOperand(std::string_view word, std::span<const int64_t> scalars) {
  if (int64_t number = 0; parseNumber(word, number) == std::errc())
    return number;
  if (size_t position = 0; word.starts_with('s') &&
                           parseNumber(word.substr(1), position) == std::errc() &&
                           position < scalars.size())
    return scalars[position];
  return std::nullopt;
}

double evaluateFormula(std::string_view formula, std::span<const int64_t> scalars) {
  std::vector<double> stack;
  while (!formula.empty()) {
    std::string_view word = formula.substr(0, formula.find(' '));
    formula.remove_prefix(std::min(word.size() + 1, formula.size()));
    if (std::optional<int64_t> operand = findOperand(word, scalars)) {
      stack.push_back(static_cast<double>(*operand));
      continue;
    }
    std::optional<double> result =
        stack.size() < 2 ? std::nullopt : apply(word, stack[stack.size() - 2], stack.back());
    if (!result)
      return 0;
    stack.pop_back();
    stack.back() = *result;
  }
  return stack.size() == 1 ? stack.front() : 0;
}

} // namespace ingot::runtime
