#include "runtime/drivers/gpu/ForkedChild.h"

#include "runtime/base/Fork.h"

#include <atomic>

namespace ingot::runtime {

/// The fork generation that first used a GPU library, or -1.
static std::atomic<int64_t> owningGeneration = -1;

void recordGpuLibraryUse() {
  int64_t unowned = -1;
  owningGeneration.compare_exchange_strong(unowned, getForkGeneration());
}

Status checkGpuUsableAfterFork() {
  int64_t owner = owningGeneration.load(std::memory_order_relaxed);
  if (owner < 0 || owner == int64_t{getForkGeneration()})
    return {};
  return error(StatusCode::Unavailable,
               "this process was forked after its parent initialized a GPU library, so it cannot "
               "use a GPU; fork earlier, or start the process with exec (Python's 'spawn' method)");
}

} // namespace ingot::runtime
