#pragma once

#include "tools/client/Invocation.h"

namespace ingot::client {

/// Fails if a file of `--output` or `--trace` cannot be written, or if writing it would lose
/// another, so that the mistake shows before a long run. An output may replace an input.
Status checkDestinations(const InvocationFlags &flags, const std::string &traceFile);

} // namespace ingot::client
