#pragma once

#include "runtime/base/Status.h"
#include "runtime/formats/Array.h"

namespace ingot::client {

/// Floats match if |actual - expected| <= absolute + relative * |expected|. A negative field takes
/// the default for the element type.
struct Tolerance {
  double absolute = -1;
  double relative = -1;
};

/// Integers, NaNs and infinities must match exactly. A failure's message follows the array's name.
runtime::Status compare(const runtime::Array &actual, const runtime::Array &expected,
                        Tolerance tolerance);

} // namespace ingot::client
