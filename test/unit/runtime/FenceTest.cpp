#include "runtime/hal/Fence.h"

#include "runtime/hal/CallScope.h"
#include "test/unit/runtime/Support.h"

#include <array>

namespace ingot::runtime::test {
namespace {

TEST(Fence, KeepsItsFirstOutcome) {
  Fence fence;
  fence.signal(error(StatusCode::DeviceError, "first"));
  fence.signal();
  fence.signal(error(StatusCode::Aborted, "second"));
  EXPECT_TRUE(failsWith(fence.wait(), StatusCode::DeviceError, "first"));
}

TEST(Fence, JoinsNothingAndNullsAsSuccess) {
  EXPECT_TRUE(Fence::join({})->hasSucceeded());
  EXPECT_TRUE(Fence::join(std::array<Fence *, 2>{})->hasSucceeded());
}

TEST(Fence, PassesAFailureDownALongChainWithoutRecursing) {
  auto first = makeRef<Fence>();
  Ref<Fence> last = first;
  for (int link = 0; link < 200000; ++link) {
    auto next = makeRef<Fence>();
    next->signalAfter(last.get());
    last = next;
  }
  first->signal(error(StatusCode::DeviceError, "lost"));
  EXPECT_TRUE(failsWith(last->wait(soon()), StatusCode::DeviceError, "lost"));
}

TEST(Fence, WaitsNoLongerThanTheCallMay) {
  Fence fence;
  CallScope scope(after(std::chrono::milliseconds(1)), nullptr);
  EXPECT_EQ(fence.wait().code(), StatusCode::Timeout);
  EXPECT_FALSE(fence.isDone());
}

} // namespace
} // namespace ingot::runtime::test
