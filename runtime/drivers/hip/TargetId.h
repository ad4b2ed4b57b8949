// AMD's names for chips: a processor and the modes that it is in, as in "gfx942:sramecc+:xnack-".
#pragma once

#include <string_view>

namespace ingot::runtime {

/// "gfx942"
std::string_view processorOf(std::string_view targetId);

/// Whether code for `target` runs on `chip`. The processors must be equal, or `target` must be the
/// chip's generic target. A feature that the code leaves out may be on or off, and one that it
/// names must be the same on the chip.
bool runsOn(std::string_view target, std::string_view chip);

} // namespace ingot::runtime
