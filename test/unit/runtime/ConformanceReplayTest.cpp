// Work that comes back gives the same results, however a driver saves itself the effort.
#include "runtime/hal/CallScope.h"
#include "test/unit/runtime/Conformance.h"

#include <array>
#include <vector>

namespace ingot::runtime::test {
namespace {

/// result = 10 * input + 3 * scale, through four buffers that are written side by side.
class Diamonds {
public:
  explicit Diamonds(const Bench &bench) : bench(bench) {}

  Ref<CommandBuffer> record(const Ref<Buffer> &input, const Ref<Buffer> &result,
                            int64_t scale = 1) const {
    auto commands = makeRef<CommandBuffer>();
    auto add = [&](const Ref<Buffer> &sum, const Ref<Buffer> &x, const Ref<Buffer> &y, int64_t by) {
      must(commands->dispatch(*bench.kernels, AddScaled, {1, 1, 1}, 0,
                              std::array{all(x), all(y), all(sum)}, std::array{by}));
    };
    add(a, input, input, 0);
    commands->barrier();
    add(b, a, a, 1);
    must(commands->copy(all(a), all(c)));
    must(commands->fill(all(d), 3, 4));
    commands->barrier();
    add(a, b, c, 3);
    commands->barrier();
    add(b, a, d, scale);
    commands->barrier();
    add(result, b, a, 1);
    return commands;
  }

  void check(const Ref<Buffer> &input, const Ref<Buffer> &result, int32_t value,
             int32_t scale = 1) const {
    must(bench.device->write(&value, all(input)));
    bench.run(record(input, result, scale));
    EXPECT_EQ(download(result), Values{(10 * value) + (3 * scale)});
  }

private:
  const Bench &bench;
  Ref<Buffer> a = bench.upload({0}), b = bench.upload({0}), c = bench.upload({0}),
              d = bench.upload({0});
};

TEST_P(Conformance, ReplaysWorkThatComesBack) {
  Diamonds work(*this);
  Ref<Buffer> input = upload({0}), result = upload({0});
  for (int32_t value = 0; value < 10; ++value)
    work.check(input, result, value);
  if (takesFaults(*device))
    EXPECT_EQ(countReplays(*device), 9);
}

TEST_P(Conformance, ReplaysWorkWhoseArgumentsKeepMoving) {
  Diamonds work(*this);
  std::vector<Ref<Buffer>> kept;
  for (int32_t value = 0; value < 10; ++value) {
    kept.insert(kept.end(), {upload({0}), upload({0})});
    work.check(kept[kept.size() - 2], kept.back(), value);
  }
  if (takesFaults(*device)) {
    EXPECT_EQ(countReplays(*device), 9);
    EXPECT_EQ(countGraphs(), 1);
  }
}

TEST_P(Conformance, CapturesOneGraphWhenBuffersOfOneSizeAreReallocated) {
  Diamonds work(*this);
  for (int32_t value = 0; value < 6; ++value) {
    Ref<Buffer> input = upload({0}), result = upload({0});
    work.check(input, result, value);
    // A last-in, first-out free list would swap the two addresses in the next call.
    input = nullptr;
  }
  if (takesFaults(*device)) {
    EXPECT_EQ(countReplays(*device), 5);
    EXPECT_EQ(countGraphs(), 1);
  }
}

TEST_P(Conformance, KeepsFewGraphsForManyShapes) {
  Diamonds work(*this);
  Ref<Buffer> input = upload({0}), result = upload({0});
  for (int32_t step = 0; step < 80; ++step)
    work.check(input, result, step, /*scale=*/step / 2);
  if (takesFaults(*device))
    EXPECT_EQ(countGraphs(), 32);
}

TEST_P(Conformance, ReplaysWorkWithAScalarThatNeverComesBack) {
  constexpr int32_t steps = 10, dispatches = 8;
  Ref<Buffer> total = upload({0}), one = upload({1});
  Ref<Fence> last;
  for (int64_t step = 0; step < steps; ++step) {
    auto commands = makeRef<CommandBuffer>();
    for (int index = 0; index < dispatches; ++index) {
      must(commands->dispatch(*kernels, AddScaled, {1, 1, 1}, 0,
                              std::array{all(total), all(one), all(total)},
                              std::array{index % 4 == 1 ? 100 * step : 1}));
      commands->barrier();
    }
    // Nothing is waited for, so an edit must leave the replays before it alone.
    last = submit(commands, {last.get()});
  }
  must(last->wait(soon()));
  EXPECT_EQ(download(total), Values{(6 * steps) + (100 * steps * (steps - 1))});
  if (takesFaults(*device))
    EXPECT_EQ(countReplays(*device), GetParam().starts_with("cuda") ? steps - 1 : 0);
}

TEST_P(Conformance, LetsAWaitingCallerRunAChain) {
  Diamonds work(*this);
  Ref<Buffer> value = upload({0});
  Ref<Fence> last;
  {
    CallScope scope;
    for (int step = 0; step < 4; ++step)
      last = submit(work.record(value, value), {last.get()});
  }
  EXPECT_TRUE(last->hasSucceeded());
  EXPECT_EQ(download(value), Values{3333});
}

} // namespace
} // namespace ingot::runtime::test
