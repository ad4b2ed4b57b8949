// Arrays as they are written on a command line:
//
//   @file.npy          @file.npz:name       @file.pb
//   2x2xf32=1,2,3,4    2x2xf32=7 (filled)   2x2xf32 (zeros)
//   4xf32=@raw.bin     f32=1.5 (rank 0)     1.5 (rank 0, of the type that is expected)
#pragma once

#include "runtime/base/ElementType.h"
#include "runtime/base/Status.h"
#include "runtime/formats/Array.h"
#include "runtime/formats/ArrayFile.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace ingot::runtime {

/// Commas, white space and brackets all separate elements. `scalarType` is that of a bare number.
StatusOr<Array> parseValue(std::string_view text, ElementType scalarType,
                           const Recipient &recipient = {});

/// As in "4xf32=0 55 144 273", which parses back unless `maxElements` cuts it short.
std::string printValue(const Array &array, size_t maxElements = SIZE_MAX);

} // namespace ingot::runtime
