#pragma once

#include "runtime/trace/Timeline.h"

#include <string>

namespace ingot::runtime {

/// The timeline in Chrome's trace event format, as far as both Perfetto and Tracy read that. It
/// sorts the events.
std::string toTraceJson(Timeline &timeline);

} // namespace ingot::runtime
