#include "runtime/drivers/Drivers.h"
#include "runtime/drivers/local/CpuFeatures.h"
#include "runtime/drivers/local/HostMemory.h"
#include "runtime/drivers/local/ThreadPool.h"
#include "runtime/drivers/local/UsableCores.h"
#include "runtime/hal/CallScope.h"
#include "runtime/hal/LocalExecutable.h"
#include "test/unit/runtime/Support.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace ingot::runtime::test {
namespace {

class LambdaKernel final : public LocalExecutable {
public:
  explicit LambdaKernel(std::function<Status()> body)
      : LocalExecutable({.exports = {{"lambda"}}}), body(std::move(body)) {}

  Status run(const LocalDispatch &, std::span<std::byte>, int64_t, int64_t) const override {
    return body();
  }

private:
  std::function<Status()> body;
};

Ref<Fence> submit(Device &device, std::function<Status()> body, int64_t workgroups = 1) {
  auto commands = makeRef<CommandBuffer>();
  must(commands->dispatch(*makeRef<LambdaKernel>(std::move(body)), 0, {workgroups, 1, 1}, 0, {},
                          {}));
  auto signal = makeRef<Fence>();
  device.submit(commands, {}, signal);
  return signal;
}

bool runsOnTheCaller(std::string_view uri) {
  std::thread::id runner;
  must(submit(*must(openDevice(uri)), [&] {
         runner = std::this_thread::get_id();
         return Status();
       })->wait(soon()));
  return runner == std::this_thread::get_id();
}

/// Returns whether `count` threads came.
bool meet(std::atomic<int> &arrived, int count) {
  ++arrived;
  for (Deadline end = soon(); arrived < count && Clock::now() < end;)
    std::this_thread::yield();
  return arrived >= count;
}

TEST(LocalQueue, HandsOffOnlyWhenTheCallerWillNotWait) {
  EXPECT_TRUE(runsOnTheCaller("local-sync"));
  EXPECT_FALSE(runsOnTheCaller("local-task"));
  CallScope blocking;
  EXPECT_TRUE(runsOnTheCaller("local-task"));
}

TEST(LocalQueue, OverlapsIndependentWorkOfABlockingCall) {
  std::atomic<int> arrived = 0;
  auto body = [&] { return meet(arrived, 2) ? Status() : error(StatusCode::Timeout, "alone"); };
  CallScope blocking;
  Ref<Fence> first = submit(*must(openDevice("local-task")), body);
  Ref<Fence> second = submit(*must(openDevice("local-task://1")), body);
  EXPECT_TRUE(first->wait().ok());
  EXPECT_TRUE(second->wait().ok());
}

TEST(LocalQueue, TurnsAnExceptionOnAWorkerIntoAFailure) {
  Ref<Fence> done = submit(
      *must(openDevice("local-task", {.threads = 4})), []() -> Status { throw std::bad_alloc(); },
      100);
  EXPECT_TRUE(failsWith(done->wait(soon()), StatusCode::OutOfMemory, "kernel 'lambda'"));
}

TEST(Drivers, ExplainABadUri) {
  EXPECT_TRUE(failsWith(openDevice("vulkan").status(), StatusCode::NotFound, "local-task"));
  EXPECT_TRUE(failsWith(openDevice("local-task://x").status(), StatusCode::InvalidArgument,
                        "must end in a number"));
  EXPECT_TRUE(failsWith(openDevice("local-task", {.threads = 5000}).status(),
                        StatusCode::InvalidArgument, "the most is 1024"));
}

TEST(ThreadPool, CoversARangeWithFewPieces) {
  for (int64_t count : {int64_t{1}, int64_t{5}, int64_t{1000}, INT64_MAX}) {
    for (unsigned threads : {1, 2, 7}) {
      std::mutex mutex;
      std::multimap<int64_t, int64_t> pieces;
      parallelFor(count, threads, [&](int64_t begin, int64_t end) {
        std::lock_guard lock(mutex);
        pieces.emplace(begin, end);
      });
      int64_t covered = 0;
      for (auto [begin, end] : pieces)
        EXPECT_EQ(begin, std::exchange(covered, end));
      EXPECT_EQ(covered, count);
      EXPECT_LE(pieces.size(), threads == 1 ? 1 : 5 * threads);
    }
  }
}

TEST(ThreadPool, GivesEachThreadTheSameShareEveryTime) {
  auto owners = [] {
    std::vector<std::thread::id> ids(3);
    std::atomic<int> arrived = 0;
    parallelFor(3, 3, [&](int64_t begin, int64_t) {
      ids[begin] = std::this_thread::get_id();
      EXPECT_TRUE(meet(arrived, 3));
    });
    return ids;
  };
  std::vector<std::thread::id> first = owners();
  EXPECT_EQ(first.front(), std::this_thread::get_id());
  // Long enough for the workers to fall asleep.
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  EXPECT_EQ(owners(), first);
}

TEST(ThreadPool, DoesNotSerialiseCallers) {
  std::atomic<int> arrived = 0;
  auto loop = [&] {
    parallelFor(2, 2, [&](int64_t begin, int64_t) { EXPECT_TRUE(begin != 0 || meet(arrived, 2)); });
  };
  std::jthread other(loop);
  loop();
}

class CountingSource final : public CachingAllocator::Source {
public:
  std::byte *acquire(uint64_t size) override {
    if (held + size > limit)
      return nullptr;
    held += size;
    ++requests;
    return hostMemory().acquire(size);
  }
  void release(std::byte *address, uint64_t size) override {
    held -= size;
    hostMemory().release(address, size);
  }

  uint64_t limit = UINT64_MAX;
  uint64_t held = 0;
  int requests = 0;
};

TEST(CachingAllocator, ReusesBlocksOfSimilarSize) {
  CountingSource source;
  {
    CachingAllocator allocator(source);
    for (uint64_t size : {1000, 1024, 900, 600})
      allocator.recycle(allocator.allocate(size));
    EXPECT_EQ(source.requests, 1);
  }
  EXPECT_EQ(source.held, 0U);
}

TEST(CachingAllocator, StaysBoundedWhileSizesGrow) {
  CountingSource source;
  CachingAllocator allocator(source);
  for (uint64_t size = 1000; size <= 1000000; size += 1000) {
    allocator.recycle(allocator.allocate(size));
    ASSERT_LE(source.held, 4 * size);
  }
}

TEST(CachingAllocator, GivesUpSpareBlocksBeforeFailing) {
  CountingSource source;
  source.limit = 4096;
  CachingAllocator allocator(source);
  allocator.recycle(allocator.allocate(1024));
  CachingAllocator::Block block = allocator.allocate(4096);
  ASSERT_NE(block.address, nullptr);
  EXPECT_EQ(allocator.allocate(1).address, nullptr);
  allocator.recycle(block);
}

TEST(UsableCores, TakesTheTightestQuotaOfEitherVersion) {
  TemporaryFolder root;
  std::filesystem::create_directories(root / "a/b");
  EXPECT_EQ(cgroupQuota(root.path, "/a/b"), std::nullopt);
  must(writeFile(root / "a/b/cpu.max", {bytesOf("max 100000\n")}));
  must(writeFile(root / "a/cpu.max", {bytesOf("250000 100000\n")}));
  EXPECT_EQ(cgroupQuota(root.path, "/a/b"), 3U);
  must(writeFile(root / "cpu.cfs_quota_us", {bytesOf("50000\n")}));
  must(writeFile(root / "cpu.cfs_period_us", {bytesOf("100000\n")}));
  EXPECT_EQ(cgroupQuota(root.path, "/a/b"), 1U);
}

TEST(CpuFeatures, AgreeWithTheCompilersOwnDetection) {
#define EXPECT_SAME(name) EXPECT_EQ(hasCpuFeature(name), __builtin_cpu_supports(name) != 0) << name
  EXPECT_SAME("sse4.2");
  EXPECT_SAME("popcnt");
  EXPECT_SAME("avx");
  EXPECT_SAME("avx2");
  EXPECT_SAME("fma");
  EXPECT_SAME("fma4");
  EXPECT_SAME("bmi2");
  EXPECT_SAME("avx512f");
  EXPECT_SAME("avx512bw");
  EXPECT_SAME("avx512vl");
  EXPECT_SAME("avx512vnni");
#undef EXPECT_SAME
  EXPECT_FALSE(hasCpuFeature("not-invented-yet"));
}

} // namespace
} // namespace ingot::runtime::test
