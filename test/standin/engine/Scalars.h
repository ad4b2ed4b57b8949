// Models of the instructions that every vendor has under some name.
#pragma once

#include "test/standin/engine/Workgroup.h"

#include <cmath>
#include <cstdint>
#include <limits>

namespace ingot::standin {

template <int Axis>
uint64_t getThreadId() {
  return Workgroup::getRunning().getLanePosition()[Axis];
}

template <int Axis>
uint64_t getWorkgroupId() {
  return Workgroup::getRunning().getPosition()[Axis];
}

inline double reciprocal(double x) { return 1 / x; }

/// In single precision, the transcendental instructions neither take nor give subnormals.
template <double (*Function)(double)>
double transcendental(uint64_t width, double x) {
  auto flush = [&](double value) {
    bool subnormal = width == 32 && std::abs(value) < std::numeric_limits<float>::min();
    return subnormal ? std::copysign(0.0, value) : value;
  };
  return flush(Function(flush(x)));
}

} // namespace ingot::standin
