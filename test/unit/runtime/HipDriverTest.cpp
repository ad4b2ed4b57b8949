// What the hip driver does beyond the conformance suite. These need the stand-in.
#include "runtime/drivers/hip/HipApi.h"
#include "runtime/drivers/hip/TargetId.h"
#include "runtime/module/Program.h"
#include "test/unit/runtime/Conformance.h"
#include "test/unit/runtime/TestModule.h"

#include <array>
#include <numeric>
#include <optional>
#include <thread>

namespace ingot::runtime::test {
namespace {

using namespace std::chrono_literals;

TEST(TargetId, ComparesFeaturesOnlyWhereTheCodeNamesThem) {
  std::string_view chip = "gfx90a:sramecc+:xnack-";
  for (const char *target :
       {"gfx90a", "gfx90a:xnack-", "gfx90a:sramecc+", "gfx90a:xnack-:sramecc+"})
    EXPECT_TRUE(runsOn(target, chip)) << target;
  for (const char *target : {"gfx90", "gfx908", "gfx90a:xnack+", "gfx90a:xnack", "",
                             "gfx90a:sramecc-:xnack-", "gfx90a:sramecc+:xnack+"})
    EXPECT_FALSE(runsOn(target, chip)) << target;
  EXPECT_FALSE(runsOn("gfx1100:xnack-", "gfx1100"));
}

TEST(TargetId, MatchesAGenericTargetWithItsFamilyOnly) {
  EXPECT_TRUE(runsOn("gfx11-generic", "gfx1152"));
  EXPECT_TRUE(runsOn("gfx9-4-generic:xnack-", "gfx950:sramecc+:xnack-"));
  EXPECT_FALSE(runsOn("gfx9-4-generic:xnack+", "gfx950:sramecc+:xnack-"));
  EXPECT_FALSE(runsOn("gfx9-4-generic", "gfx90a"));
  EXPECT_FALSE(runsOn("gfx12-generic", "gfx1250"));
}

/// The parameter is a ROCm version.
class HipGraphs : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Rocm, HipGraphs, testing::Values(502, 503, 507, 600, 601, 602, 701, 702));

TEST_P(HipGraphs, ReplaysParallelCommandsCorrectlyAsASingleChain) {
  Machine machine({.rocmVersion = GetParam()});
  Bench gpu("hip://0");
  constexpr size_t width = 4;
  Ref<Buffer> input = gpu.upload({0});
  std::array<Ref<Buffer>, width> products, sums;
  for (size_t index = 0; index < width; ++index) {
    products[index] = gpu.upload({0});
    sums[index] = gpu.upload({0});
  }

  constexpr int32_t callCount = 20;
  for (int32_t value = 1; value <= callCount; ++value) {
    must(gpu.device->write(&value, all(input)));
    auto commands = makeRef<CommandBuffer>();
    auto addScaled = [&](const Ref<Buffer> &result, const Ref<Buffer> &operand, int64_t scale) {
      must(commands->dispatch(*gpu.kernels, AddScaled, {1, 1, 1}, 0,
                              std::array{all(input), all(operand), all(result)},
                              std::array{scale}));
    };
    for (const Ref<Buffer> &product : products)
      addScaled(product, input, 1);
    commands->barrier();
    for (const Ref<Buffer> &sum : sums)
      addScaled(sum, products.back(), 5);
    gpu.run(commands);
    for (const Ref<Buffer> &sum : sums)
      ASSERT_EQ(download(sum), Values{11 * value});
  }
  EXPECT_EQ(standin::countReplays(0), GetParam() < 503 ? 0 : callCount - 1);
  EXPECT_EQ(standin::countBranchedReplays(0), 0);
}

class Hip : public testing::Test {
protected:
  /// The URI that serves a module with these variants, or why none does.
  static std::string choose(const std::vector<TestVariant> &variants, Device *device = nullptr) {
    Ref<Blob> file = must(copyToPages(bytesOf(assembleModule(variants))));
    auto program = Program::create(must(Module::load(file, "it")), std::array{device}, {});
    return program.ok() ? (*program)->devices()[0].device->info().uri : program.status().message();
  }

  static Ref<CommandBuffer> numberThreads(const Bench &bench, const Ref<Buffer> &result,
                                          WorkgroupCount count) {
    auto commands = makeRef<CommandBuffer>();
    must(commands->dispatch(*bench.kernels, NumberThreads, count, 0, std::array{all(result)},
                            std::array{count[0], count[1]}));
    return commands;
  }

  std::optional<Machine> machine{std::in_place};
};

TEST_F(Hip, ChoosesTheFirstVariantThatAGpuRuns) {
  TestVariant gfx942 = {"gfx942", "hsaco"}, gfx1100 = {"gfx1100", "hsaco"}, cpu;
  EXPECT_EQ(choose({gfx942, gfx1100, cpu}), "hip://0");
  EXPECT_EQ(choose({gfx1100, gfx942, cpu}), "hip://1");
  EXPECT_EQ(choose({{"gfx942:xnack+", "hsaco"}, cpu}), "local-task");
  EXPECT_EQ(choose({gfx942}, must(openDevice("hip://1")).get()),
            "device 'cpu' was compiled for gfx942, but hip://1 is gfx1100; compile with "
            "--target=cpu=gfx1100");

  machine.emplace(standin::Configuration{.gpus = {}});
  EXPECT_EQ(choose({gfx942, gfx1100, cpu}), "local-task");
  EXPECT_TRUE(choose({gfx942}).starts_with(
      "device 'cpu' was compiled for gfx942, but HIP finds no AMD GPU"));
}

TEST_F(Hip, LaunchesAlongThreeAxes) {
  Bench gpu("hip://1");
  Values numbers(size_t{2} * 3 * 5 * 64);
  Ref<Buffer> result = gpu.upload(numbers);
  gpu.run(numberThreads(gpu, result, {2, 3, 5}));
  std::iota(numbers.begin(), numbers.end(), 0);
  EXPECT_EQ(download(result), numbers);
}

TEST_F(Hip, LaunchesUpToTheLimitsAndNoFurther) {
  machine.emplace(standin::Configuration{.dryRun = true});
  Bench gpu("hip://0");
  Ref<Buffer> result = must(gpu.device->allocate(4));
  auto launch = [&](WorkgroupCount count) { return gpu.tryRun(numberThreads(gpu, result, count)); };
  constexpr int64_t mostX = (int64_t{1} << 26) - 1;
  must(launch({mostX, 65535, 65535}));
  must(launch({4, 0, 1}));
  EXPECT_EQ(launch({mostX + 1, 1, 1}).message(),
            "kernel 'numberThreads': it has 67108864 workgroups along x, but hip://0 allows "
            "67108863 of 64 threads");
  EXPECT_TRUE(failsWith(launch({1, 65536, 1}), StatusCode::InvalidArgument, "along y"));
  EXPECT_TRUE(
      failsWith(launch({1, 1, (int64_t{1} << 32) + 1}), StatusCode::InvalidArgument, "along z"));
  EXPECT_EQ(standin::countLaunches(0), 1);
}

TEST_F(Hip, RefusesKernelsThatCouldNeverLaunch) {
  Ref<Device> device = must(openDevice("hip://0"));
  auto refuses = [&](const ExportInfo &kernel, std::string_view words) {
    ExecutableSpec spec = gpuKernels("gfx942");
    spec.exports = {kernel};
    return failsWith(device->load(spec).status(), StatusCode::InvalidModule, words);
  };
  EXPECT_TRUE(refuses({"k", 1, 0, {64, 4, 5}},
                      "needs 64x4x5 threads in a workgroup, but hip://0 allows 1024"));
  EXPECT_TRUE(refuses({"k", 1, 0, {64, 0, 1}}, "has no threads"));
  EXPECT_TRUE(refuses({"k", 1, 0, {64, 1, 1}, 65537}, "65537 bytes of workgroup memory"));
  EXPECT_TRUE(refuses({"k", 100, 29}, "1032 bytes of arguments"));
}

TEST_F(Hip, RefusesWhatBelongsToAnotherDevice) {
  Bench first("hip://0"), again("hip://0"), second("hip://1"), host("local-sync");
  auto tryOnFirst = [&](const Bench &code, const Bench &memory) {
    Ref<Buffer> buffer = memory.upload({1});
    return first.tryRun(code.accumulate(buffer, buffer, 1)).message();
  };
  EXPECT_EQ(tryOnFirst(again, again), "");
  EXPECT_EQ(tryOnFirst(first, second),
            "kernel 'addScaled': hip://0 cannot use the memory of hip://1");
  EXPECT_EQ(tryOnFirst(first, host),
            "kernel 'addScaled': hip://0 cannot use the memory of local-sync");
  EXPECT_EQ(tryOnFirst(second, first),
            "kernel 'addScaled': it was loaded on hip://1, not on hip://0");
  EXPECT_EQ(tryOnFirst(host, first), "kernel 'addScaled': it was not loaded on hip://0");
}

TEST_F(Hip, LeavesTheApplicationsCurrentDeviceAlone) {
  std::jthread([] {
    ASSERT_EQ(hipSetDevice(1), hipSuccess);
    EXPECT_EQ(download(Bench("hip://0").upload({3})), Values{3});
    int current = -1;
    ASSERT_EQ(hipGetDevice(&current), hipSuccess);
    EXPECT_EQ(current, 1);
  }).join();
}

TEST_F(Hip, RunsOtherDevicesWhileOneIsBusy) {
  Bench busy("hip://0"), other("hip://1"), host("local-task");
  Ref<Buffer> total = busy.upload({1});
  Ref<Buffer> result = host.upload({0});
  auto readBack = makeRef<CommandBuffer>();
  must(readBack->copy(all(total), all(result)));

  standin::holdStreams(0, true);
  Ref<Fence> last = busy.submit(busy.accumulate(total, total, 1));
  last = busy.submit(busy.accumulate(total, total, 1), {last.get()});
  last = busy.submit(readBack, {last.get()});
  for (const Bench *bench : {&other, &host}) {
    Ref<Buffer> buffer = bench->upload({3});
    bench->run(bench->accumulate(buffer, buffer, 2));
    EXPECT_EQ(download(buffer), Values{9});
  }
  // The second launch does not wait on the host for the first to end.
  for (Deadline limit = soon(); standin::countLaunches(0) < 2 && Clock::now() < limit;)
    std::this_thread::sleep_for(1ms);
  EXPECT_EQ(standin::countLaunches(0), 2);
  EXPECT_FALSE(last->isDone());

  standin::holdStreams(0, false);
  must(last->wait(soon()));
  EXPECT_EQ(download(result), Values{4});
}

TEST_F(Hip, ReusesMemoryOnlyOnceItsWorkIsOver) {
  Bench gpu("hip://0");
  Ref<Buffer> buffer = gpu.upload({1});
  std::byte *address = buffer->address();
  standin::holdStreams(0, true);
  Ref<Fence> done = gpu.submit(gpu.accumulate(buffer, buffer, 1));
  buffer = nullptr;
  Ref<Buffer> meanwhile = must(gpu.device->allocate(4));
  EXPECT_NE(meanwhile->address(), address);
  standin::holdStreams(0, false);
  must(done->wait(soon()));
  EXPECT_EQ(must(gpu.device->allocate(4))->address(), address);
  EXPECT_EQ(standin::countLiveObjects().allocations, 2);
}

TEST_F(Hip, FindsRoomBeforeItGivesUp) {
  constexpr uint64_t memory = 9 << 20;
  machine.emplace(standin::Configuration{.memoryBytes = memory});
  Bench gpu("hip://0");
  // The cache would round this up to more than there is.
  Ref<Buffer> everything = must(gpu.device->allocate(memory));
  EXPECT_TRUE(failsWith(gpu.device->allocate(1).status(), StatusCode::OutOfMemory,
                        "cannot allocate 1 byte on hip://0: hipMalloc gave hipErrorOutOfMemory"));

  auto fill = makeRef<CommandBuffer>();
  must(fill->fill(all(everything), 0, 1));
  everything = nullptr;
  standin::holdStreams(0, true);
  Ref<Fence> done = gpu.submit(std::move(fill));
  std::jthread resume([] {
    std::this_thread::sleep_for(20ms);
    standin::holdStreams(0, false);
  });
  must(gpu.device->allocate(8 << 20));
  EXPECT_TRUE(done->isDone());

  // That block is now spare, and makes way for constants.
  std::vector<std::byte> weights(5 << 20);
  must(gpu.device->import(weights, nullptr));
}

TEST_F(Hip, BlamesTheWorkThatFailedFirst) {
  Bench gpu("hip://0");
  Ref<Buffer> buffer = gpu.upload(Values(64, 0));
  standin::injectFault(0, standin::Fault::Kernel, /*skip=*/1);
  gpu.run(gpu.accumulate(buffer, buffer, 1));
  std::vector<Ref<Fence>> fences = {gpu.submit(numberThreads(gpu, buffer, {1, 1, 1}))};
  for (int later = 0; later < 50; ++later)
    fences.push_back(gpu.submit(gpu.accumulate(buffer, buffer, 1)));
  for (const Ref<Fence> &fence : fences) {
    Status status = fence->wait(soon());
    EXPECT_TRUE(failsWith(status, StatusCode::DeviceError, "at or after kernel 'numberThreads'"));
    EXPECT_TRUE(failsWith(status, StatusCode::DeviceError, "hipErrorLaunchFailure"));
  }
}

} // namespace
} // namespace ingot::runtime::test
