#pragma once

#include "tools/ingot-pjrt/Table.h"

#include <memory>
#include <vector>

namespace ingot::pjrt {

/// The end of some queued work. Null means that it has succeeded.
using Fence = std::shared_ptr<ingot_fence_t>;

struct Event {
  Fence fence;
  /// A failure that was known from the start.
  Status refusal;
};

/// Takes over the fence of work that has been queued. The process waits for it before it exits,
/// since a vendor's library must not be unloaded under the runtime's threads.
Fence trackWork(Handle<ingot_fence_t> fence);

/// The tracked work that has not ended.
std::vector<Fence> listWorkInFlight();

} // namespace ingot::pjrt
