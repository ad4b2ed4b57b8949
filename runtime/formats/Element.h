// Single elements as numbers and as text. The pointers need no alignment.
#pragma once

#include "runtime/base/ElementType.h"
#include "runtime/base/Status.h"

#include <cstddef>
#include <string>
#include <string_view>

namespace ingot::runtime {

bool isFloat(ElementType type);

/// Exact for every floating-point type.
double toDouble(ElementType type, const std::byte *element);

/// Floats round to the nearest value, and may be "inf" or "nan". Integers must be in range.
Status parseElement(ElementType type, std::string_view text, std::byte *element);

/// The fewest digits that parse back to the same value.
std::string printElement(ElementType type, const std::byte *element);

} // namespace ingot::runtime
