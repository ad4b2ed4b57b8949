#pragma once

#include <string_view>

namespace ingot::format {

/// In the `__metadata__` of an exported .safetensors file, this prefix and a weight's name are the
/// key of the weight's `checksum`, as a decimal string.
inline constexpr std::string_view parameterChecksumPrefix = "ingot.xxh3:";

} // namespace ingot::format
