// The functions of the engine that generated code calls, whatever the vendor.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

namespace ingot::standin {

namespace hook {
/// `ptr(i64 address, i64 bytes, i64 alignment, i64 flags)`: checks and translates an address.
inline constexpr std::string_view access = "standin.access";
/// `ptr(i64 isLds)`: the table of regions.
inline constexpr std::string_view regions = "standin.regions";
/// `void(i64 isLds)`: reports a failed in-line bounds check.
inline constexpr std::string_view outOfBounds = "standin.out_of_bounds";
/// `void()`: a release fence that covers the workgroup.
inline constexpr std::string_view release = "standin.release";
/// `void()`: a trap, or an `unreachable` that was reached.
inline constexpr std::string_view trap = "standin.trap";
} // namespace hook

/// The hooks by name, and the routines that LLVM expects but older system libraries lack.
std::vector<std::pair<std::string_view, void *>> getHooks();

} // namespace ingot::standin
