// What is known of a GPU that is held still. These need the stand-in.
#include "test/unit/runtime/Conformance.h"

#include <thread>

namespace ingot::runtime::test {
namespace {

using namespace std::chrono_literals;

class HeldGpu : public testing::Test, Machine, protected Bench {
protected:
  HeldGpu() : Bench("hip://0") { standin::holdStreams(0, true); }
  ~HeldGpu() override { standin::holdStreams(0, false); }

  static bool waitForLaunches(int64_t count) {
    for (Deadline end = soon(); standin::countLaunches(0) < count && Clock::now() < end;)
      std::this_thread::sleep_for(1ms);
    return standin::countLaunches(0) == count;
  }

  Ref<Buffer> total = upload({1});
};

TEST_F(HeldGpu, IsGivenWorkThatWaitsForSeveralOfItsOwnSubmissions) {
  Ref<Fence> first = submit(accumulate(total, total, 1));
  Ref<Fence> second = submit(accumulate(total, total, 1), {first.get()});
  Ref<Fence> both = device->joinWaits(std::array{first.get(), second.get()});
  Ref<Fence> third = submit(accumulate(total, total, 1), {both.get()});
  EXPECT_TRUE(waitForLaunches(3));
  EXPECT_FALSE(both->isDone());

  auto outside = makeRef<Fence>();
  Ref<Fence> mixed = device->joinWaits(std::array{third.get(), outside.get()});
  Ref<Fence> fourth = submit(accumulate(total, total, 1), {mixed.get()});
  standin::holdStreams(0, false);
  must(third->wait(soon()));
  EXPECT_EQ(download(total), Values{8});
  outside->signal();
  must(fourth->wait(soon()));
  EXPECT_EQ(download(total), Values{16});
}

TEST_F(HeldGpu, IsNamedByATimeout) {
  device->track().label("left");
  Ref<CommandBuffer> commands = accumulate(total, total, 1);
  commands->barrier();
  must(commands->fill(all(total), 0, 4));
  must(commands->fill(all(total), 0, 4));
  Ref<Fence> done = submit(commands);
  ASSERT_TRUE(waitForLaunches(1));
  EXPECT_EQ(done->wait(after(100ms)).message(),
            "the work did not finish within the timeout; device left (hip://0) is in kernel "
            "'addScaled' or one of the 2 after it");
  standin::holdStreams(0, false);
  must(done->wait(soon()));
}

} // namespace
} // namespace ingot::runtime::test
