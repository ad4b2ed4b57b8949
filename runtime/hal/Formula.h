#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace ingot::runtime {

/// The value of a formula as Module.fbs defines them, or 0 if it is empty or malformed.
double evaluateFormula(std::string_view formula, std::span<const int64_t> scalars);

} // namespace ingot::runtime
