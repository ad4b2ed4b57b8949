#pragma once

#include <chrono>

namespace ingot::runtime {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;
constexpr Deadline noDeadline = Deadline::max();

} // namespace ingot::runtime
