// The few of XLA's protocol buffers that cross PJRT's boundary.
#pragma once

#include "tools/ingot-pjrt/Table.h"

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::pjrt {

/// The id of each partition's device, from a CompileOptionsProto.
StatusOr<std::vector<int64_t>> readDeviceIds(std::string_view options);

/// A DeviceAssignmentProto of one replica.
std::string writeAssignment(std::span<const int64_t> ids);

/// The OpSharding of an input or an output, from the name that the module gives its piece on each
/// device. A name ends in the block that the piece is along each dimension, as in "[1/4,0/1]".
std::string writeSharding(std::span<const std::string_view> names);

} // namespace ingot::pjrt
