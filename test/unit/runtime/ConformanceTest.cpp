// What every driver must do, run on every device of the machine.
#include "test/unit/runtime/Conformance.h"
#include "runtime/drivers/local/LocalDriver.h"
#include "runtime/hal/CallScope.h"
#include "runtime/hal/Tensor.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>
#include <cstring>
#include <numeric>
#include <optional>
#include <thread>
#include <vector>

namespace ingot::runtime::test {
namespace {

using namespace std::chrono_literals;

TEST_P(Conformance, AllocatesAlignedMemoryOfAnySize) {
  for (uint64_t size : {0, 1, 65, 4096, 3 << 20}) {
    Ref<Buffer> buffer = must(device->allocate(size));
    EXPECT_EQ(buffer->size(), size);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer->address()) % 64, 0U);
  }
}

TEST_P(Conformance, ReportsAnAllocationFailureAndCarriesOn) {
  for (uint64_t size : {uint64_t{1} << 60, UINT64_MAX})
    EXPECT_TRUE(failsWith(device->allocate(size).status(), StatusCode::OutOfMemory, concat(size)));
  EXPECT_EQ(download(upload({1, 2})), Values({1, 2}));
}

TEST_P(Conformance, RunsEachWorkgroupOnce) {
  for (int count : {1, 2, 3, 63, 64, 65, 100003}) {
    Values steps(count);
    std::iota(steps.begin(), steps.end(), 1);
    Ref<Buffer> total = upload(Values(count, 0));
    run(accumulate(total, upload(steps), 1));
    EXPECT_EQ(download(total), steps) << count;
  }
}

TEST_P(Conformance, GivesEachWorkerItsOwnScratchOrRefuses) {
  if (!device->isHost()) {
    Ref<Buffer> buffer = upload({1});
    EXPECT_TRUE(failsWith(tryRun(accumulate(buffer, buffer, 1, /*scratchBytes=*/8)),
                          StatusCode::InvalidArgument, "only host devices"));
    return;
  }
  Ref<Buffer> verdicts = upload(Values(2000, 0));
  auto commands = makeRef<CommandBuffer>();
  must(commands->dispatch(*kernels, ProbeScratch, {2000, 1, 1}, 8000, std::array{all(verdicts)},
                          std::array<int64_t, 1>{1000}));
  run(commands);
  EXPECT_EQ(download(verdicts), Values(2000, 1));
}

TEST_P(Conformance, OrdersCommandsAcrossBarriers) {
  Ref<Buffer> source = upload({0, 0, 0, 0});
  Ref<Buffer> target = upload({1, 1, 1, 1});
  auto commands = makeRef<CommandBuffer>();
  must(commands->fill({source.get(), 4, 12}, 0x0102, 2));
  commands->barrier();
  must(commands->copy({source.get(), 0, 8}, {target.get(), 8, 8}));
  commands->barrier();
  must(commands->dispatch(*kernels, AddScaled, {2, 1, 1}, 0,
                          std::array<BufferRange, 3>{
                              {{target.get(), 0, 8}, {target.get(), 8, 8}, {target.get(), 0, 8}}},
                          std::array<int64_t, 1>{2}));
  run(commands);
  EXPECT_EQ(download(target), Values({1, 1 + 2 * 0x01020102, 0, 0x01020102}));
}

TEST_P(Conformance, FillsAndCopiesLargeRanges) {
  constexpr size_t count = 1000003;
  Ref<Buffer> source = upload(Values(count, 0));
  Ref<Buffer> target = upload(Values(count, 0));
  auto commands = makeRef<CommandBuffer>();
  must(commands->fill(all(source), 77, 4));
  commands->barrier();
  must(commands->copy(all(source), all(target)));
  run(commands);
  EXPECT_TRUE(download(target) == Values(count, 77));
}

TEST_P(Conformance, FillsWithEveryPatternAtEveryAlignment) {
  constexpr uint64_t varied = 0x0807060504030201, repeating = 0x0403020104030201;
  for (uint64_t pattern : {varied, repeating})
    for (uint32_t width : {1, 2, 4, 8})
      for (uint64_t offset : {0, 1, 2, 4}) {
        Values expected(16, 0);
        Ref<Buffer> buffer = upload(expected);
        auto commands = makeRef<CommandBuffer>();
        must(commands->fill({buffer.get(), offset, uint64_t{7} * width}, pattern, width));
        run(commands);
        for (uint64_t copy = 0; copy < 7; ++copy)
          std::memcpy(reinterpret_cast<char *>(expected.data()) + offset + copy * width, &pattern,
                      width);
        EXPECT_EQ(download(buffer), expected) << width << " bytes at " << offset;
      }
}

TEST_P(Conformance, SkipsADispatchOfNoWorkgroups) {
  Ref<Buffer> empty = upload({});
  Ref<CommandBuffer> commands = accumulate(empty, empty, 1);
  EXPECT_TRUE(commands->commands().empty());
  run(commands);
}

TEST_P(Conformance, RefusesBadCommands) {
  Ref<Buffer> buffer = upload({1, 2});
  CommandBuffer commands;
  auto add = [&](uint32_t ordinal, int64_t count, const std::vector<BufferRange> &rest) {
    std::vector<BufferRange> bindings = {all(buffer), all(buffer)};
    bindings.insert(bindings.end(), rest.begin(), rest.end());
    return commands.dispatch(*kernels, ordinal, {count, 1, 1}, 0, bindings,
                             std::array<int64_t, 1>{1});
  };
  constexpr StatusCode invalid = StatusCode::InvalidArgument;
  EXPECT_TRUE(failsWith(add(3, 1, {all(buffer)}), invalid, "no export 3"));
  EXPECT_TRUE(failsWith(add(AddScaled, 1, {}), invalid, "takes 3 bindings and 1 scalar"));
  EXPECT_TRUE(failsWith(add(AddScaled, -1, {all(buffer)}), invalid, "negative"));
  EXPECT_TRUE(failsWith(add(AddScaled, 1, {{buffer.get(), 4, 8}}), invalid, "do not fit"));
  EXPECT_TRUE(failsWith(add(AddScaled, 1, {{buffer.get(), UINT64_MAX, 2}}), invalid, "do not fit"));
  EXPECT_TRUE(failsWith(commands.copy(all(buffer), {buffer.get(), 0, 4}), invalid, "cannot copy"));
  EXPECT_TRUE(failsWith(commands.fill({buffer.get(), 0, 6}, 0, 4), invalid, "cannot fill"));
  EXPECT_TRUE(commands.commands().empty());
}

TEST_P(Conformance, WaitsForAllFencesWithoutHoldingUpOtherWork) {
  Ref<Buffer> total = upload({0});
  Ref<Buffer> one = upload({1});
  auto first = makeRef<Fence>();
  auto second = makeRef<Fence>();
  Ref<Fence> gated = submit(accumulate(total, one, 10), {first.get(), nullptr, second.get()});
  first->signal();
  EXPECT_EQ(gated->wait(after(5ms)).code(), StatusCode::Timeout);

  run(accumulate(total, one, 1));
  EXPECT_EQ(download(total), Values{1});
  second->signal();
  must(gated->wait(soon()));
  EXPECT_EQ(download(total), Values{11});
}

TEST_P(Conformance, RunsALongChainInOrder) {
  Ref<Buffer> total = upload({0});
  Ref<CommandBuffer> increment = accumulate(total, upload({1}), 1);
  auto gate = makeRef<Fence>();
  Ref<Fence> last = gate;
  for (int link = 0; link < 20000; ++link)
    last = submit(increment, {last.get()});
  gate->signal();
  must(last->wait(soon()));
  EXPECT_EQ(download(total), Values{20000});
}

TEST_P(Conformance, KeepsResourcesExactlyAsLongAsWorkNeedsThem) {
  Values values = {3, 4};
  std::atomic<bool> released = false;
  Bytes bytes = std::as_bytes(std::span(values));
  Ref<Buffer> total = upload({0, 0});
  Ref<Buffer> imported =
      must(device->import(bytes, makeRef<Blob>(bytes, [&] { released = true; })));
  auto gate = makeRef<Fence>();
  Ref<Fence> done = submit(accumulate(total, imported, 1), {gate.get()});
  imported = nullptr;
  kernels = nullptr;
  device = nullptr;

  gate->signal();
  must(done->wait(soon()));
  EXPECT_TRUE(released);
  EXPECT_EQ(download(total), values);
}

TEST_P(Conformance, TransfersTensorsBothWays) {
  Ref<Tensor> there =
      must(Tensor::view(upload({5, 6, 7}), 4, ElementType::I32, std::array<int64_t, 1>{2}));
  auto gate = makeRef<Fence>();
  Ref<Tensor> home = must(there->transferTo(hostDevice(), gate.get()));
  Ref<Tensor> back = must(home->transferTo(*device));
  EXPECT_FALSE(back->ready()->isDone());
  gate->signal();
  must(back->ready()->wait(soon()));
  EXPECT_EQ(download(Ref(&back->buffer())), Values({6, 7}));
}

TEST_P(Conformance, BoundsTheWorkInFlightOfOneCall) {
  // Enough that the device is slower than the loop.
  Ref<Buffer> buffer = upload(Values(device->isHost() ? 20000 : 200, 0));
  Ref<CommandBuffer> increment = accumulate(buffer, buffer, 1);
  CallScope scope(soon(), nullptr);
  std::vector<Ref<Fence>> fences = {nullptr};
  for (size_t step = 1; step <= 1000; ++step) {
    fences.push_back(submit(increment, {fences.back().get()}));
    ASSERT_TRUE(step <= 200 || fences[step - 200]->isDone());
  }
  must(fences.back()->wait());
}

TEST_P(Conformance, ServesManyThreadsAtOnce) {
  std::vector<std::jthread> threads;
  for (int scale = 1; scale <= 4; ++scale) {
    threads.emplace_back([&, scale] {
      Ref<Buffer> total = upload(Values(1000, 0));
      for (int step = 0; step < 200; ++step) {
        std::optional<CallScope> blocking;
        if (step % 2 == 0)
          blocking.emplace();
        run(accumulate(total, upload(Values(1000, 1)), scale));
      }
      EXPECT_EQ(download(total), Values(1000, 200 * scale));
    });
  }
}

TEST_P(Conformance, ProfilesKernelsOnlyOnRequest) {
  Ref<CommandBuffer> commands = accumulate(upload({0}), upload({1}), 1);
  run(commands);
  EXPECT_EQ(kernels->profile(AddScaled).calls, 0U);
  kernels->setProfiling(true);
  run(commands);
  run(commands);
  EXPECT_EQ(kernels->profile(AddScaled).calls, 2U);
  EXPECT_GT(kernels->profile(AddScaled).nanoseconds, 0U);
  EXPECT_EQ(kernels->profile(AddScaled + 1).calls, 0U);
}

TEST_P(Conformance, RefusesExecutablesThatItCannotRun) {
  ExecutableSpec spec = kernelsFor(*device);
  for (size_t size : {0, 40, 200}) {
    ExecutableSpec cut = spec;
    cut.binary = spec.binary.first(size);
    EXPECT_EQ(device->load(cut).status().code(), StatusCode::InvalidModule) << size;
  }
  spec.exports.push_back({"absent"});
  EXPECT_TRUE(failsWith(device->load(spec).status(), StatusCode::InvalidModule, "'absent'"));
  spec.format = "punched-tape";
  EXPECT_TRUE(failsWith(device->load(spec).status(), StatusCode::Unavailable, "'punched-tape'"));
}

std::string toTestName(const testing::TestParamInfo<std::string> &uri) {
  std::string name = uri.param;
  std::ranges::replace_if(name, [](char letter) { return !std::isalnum(letter); }, '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Devices, Conformance, testing::ValuesIn(Conformance::uris), toTestName);

} // namespace
} // namespace ingot::runtime::test
