#pragma once

#include "runtime/base/Status.h"

#include <span>
#include <string>
#include <vector>

namespace ingot::client {

/// Rewrites the flags of iree-run-module as those of ingot-run, and passes on all others.
runtime::StatusOr<std::vector<std::string>> translateIreeFlags(std::span<const std::string> words);

} // namespace ingot::client
