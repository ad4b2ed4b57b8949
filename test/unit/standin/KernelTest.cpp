#include "test/unit/standin/Rig.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <utility>

namespace ingot::standin {
namespace {

template <typename Function>
std::vector<int32_t> tabulate(int count, Function function) {
  std::vector<int32_t> values(count);
  for (int index = 0; index < count; ++index)
    values[index] = function(index);
  return values;
}

class KernelTest : public testing::TestWithParam<const char *> {
protected:
  Configuration configuration = {.gpus = {GetParam()}};
  int waveSize = configuration.gpus[0] == "gfx942" ? 64 : 32;
};
INSTANTIATE_TEST_SUITE_P(, KernelTest, testing::Values("gfx942", "gfx1100"),
                         [](const auto &info) { return std::string(info.param); });

TEST_P(KernelTest, RunsEveryWorkgroupOnce) {
  Rig rig(configuration, 24 * 256);
  ASSERT_EQ(hipMemsetD32Async(rig.data, 1000, rig.count, rig.stream), hipSuccess);
  ASSERT_EQ(rig.launch("add", 0, {2, 3, 4}), hipSuccess);
  EXPECT_EQ(rig.read(), tabulate(24 * 256, [](int i) { return 1000 + i % 256; }));
}

TEST_P(KernelTest, SharesLdsAcrossABarrier) {
  Rig rig(configuration);
  ASSERT_EQ(rig.run("reverse"), hipSuccess);
  EXPECT_EQ(rig.read(), tabulate(256, [](int i) { return 255 - i; }));
}

TEST_P(KernelTest, CatchesEachMisuseOfLds) {
  for (auto [fault, words] : {std::pair{1, "with no barrier between them"},
                              {2, "no release fence"},
                              {4, "lane 32 of workgroup (0, 0, 0) misses the barrier"},
                              {5, "reads 4 bytes at offset 1024 of an LDS variable of 1024 bytes"},
                              {6, "with no barrier between them"}}) {
    for (configuration.seed = 0; configuration.seed < 4; ++configuration.seed) {
      Rig rig(configuration);
      EXPECT_EQ(rig.run("reverse", fault), hipErrorIllegalAddress) << fault;
      EXPECT_TRUE(reports(words));
    }
  }
}

TEST_P(KernelTest, ExchangesValuesWithinAWave) {
  Rig rig(configuration, 8 * 256);
  ASSERT_EQ(rig.run("lanes"), hipSuccess);
  EXPECT_EQ(rig.read(), tabulate(8 * 256, [&](int index) {
              int thread = index % 256;
              int lane = thread % waveSize;
              std::array rows = {lane,
                                 thread ^ 21,
                                 thread ^ 4,
                                 lane % 16 < 2 ? 999 : thread - 2,
                                 lane & 4 ? 999 : thread ^ 3,
                                 thread - lane + 5,
                                 lane < 3 ? 999 : thread - lane + 3,
                                 waveSize - 3};
              return rows[index / 256];
            }));
}

TEST(Kernel, RunsSplitBarriersAndRowPermutes) {
  Rig rig({.gpus = {"gfx1201"}});
  ASSERT_EQ(rig.run("reverse"), hipSuccess);
  EXPECT_EQ(rig.read(), tabulate(256, [](int i) { return 255 - (i ^ 16); }));
}

TEST(Kernel, ReadsPoisonFromFreshMemoryAndLds) {
  Rig rig;
  EXPECT_TRUE(std::ranges::all_of(rig.read<float>(), [](float x) { return std::isnan(x); }));
  ASSERT_EQ(rig.run("reverse"), hipSuccess);
  ASSERT_EQ(rig.run("reverse", 3), hipSuccess);
  EXPECT_EQ(rig.read(), std::vector(256, -1));
}

TEST(Kernel, CatchesAccessesOutsideAnAllocation) {
  for (auto [shift, words] :
       {std::pair{1, "kernel 'add': lane 255 of workgroup (0, 0, 0) reads 4 bytes at offset 1024 "
                     "of an allocation of 1024 bytes"},
        {-1, "lane 0 of workgroup (0, 0, 0) reads 4 bytes"}}) {
    Rig rig;
    EXPECT_EQ(rig.run("add", shift), hipErrorIllegalAddress);
    EXPECT_TRUE(reports(words));
  }
}

TEST(Kernel, CatchesFreedForeignAndHostMemory) {
  std::array<int32_t, 256> host{};
  for (int kind = 0; kind < 3; ++kind) {
    Rig rig({.gpus = {"gfx942", "gfx942"}});
    ASSERT_EQ(hipFree(rig.data), hipSuccess);
    if (kind == 1) {
      hipSetDevice(1);
      ASSERT_EQ(hipMalloc(&rig.data, sizeof host), hipSuccess);
      hipSetDevice(0);
    } else if (kind == 2) {
      rig.data = host.data();
    }
    EXPECT_EQ(rig.run("add"), hipErrorIllegalAddress);
    EXPECT_TRUE(reports("in no allocation of this GPU"));
  }
}

TEST(Kernel, ChecksOnlyTheEnabledLanesOfAMaskedAccess) {
  Rig rig({}, 3);
  ASSERT_EQ(rig.run("masked", 2, 1), hipSuccess);
  EXPECT_EQ(rig.read(), (std::vector{7, 7, -1}));
  EXPECT_EQ(rig.run("masked", 4, 1), hipErrorIllegalAddress);
  EXPECT_TRUE(reports("writes 4 bytes at offset 12"));
}

TEST(Kernel, CatchesAFalseAlignment) {
  Rig rig;
  EXPECT_EQ(rig.run("aligned", 16, 1), hipSuccess);
  EXPECT_EQ(rig.run("aligned", 4, 1), hipErrorIllegalAddress);
  EXPECT_TRUE(reports("claims an alignment of 16"));
}

TEST(Kernel, StillChecksBoundsOnceHot) {
  Rig rig;
  for (int round = 0; round < 2; ++round) {
    ASSERT_EQ(hipMemsetD8Async(rig.data, 0, 1024, rig.stream), hipSuccess);
    ASSERT_EQ(rig.run("hot"), hipSuccess);
    EXPECT_EQ(rig.read(), tabulate(256, [](int i) { return 65536 + i; }));
  }
  for (auto [shift, words] : {std::pair{1, "lane 255 of workgroup (0, 0, 0) reads or writes "
                                           "outside an allocation"},
                              {65536, "outside an LDS variable"},
                              {-65536, "outside an LDS variable"}}) {
    EXPECT_EQ(rig.run("hot", shift), hipErrorIllegalAddress);
    EXPECT_TRUE(reports(words));
    revive(0);
  }
}

TEST(Kernel, VariesTheOrderOfWavesWithTheSeed) {
  auto getOrder = [](uint64_t seed) {
    Rig rig({.seed = seed}, 257);
    EXPECT_EQ(rig.run("order"), hipSuccess);
    return rig.read();
  };
  std::set<int> firstWaves;
  for (uint64_t seed = 0; seed < 32; ++seed) {
    std::vector<int32_t> tickets = getOrder(seed);
    firstWaves.insert((std::ranges::min_element(tickets) - tickets.begin()) / 64);
  }
  EXPECT_EQ(firstWaves.size(), 4U);
  EXPECT_EQ(getOrder(5), getOrder(5));
}

TEST(Kernel, RefusesAnUnmodelledIntrinsic) {
  Rig rig;
  EXPECT_NE(rig.run("unmodelled"), hipSuccess);
  EXPECT_TRUE(reports("kernel 'unmodelled' uses 'llvm.amdgcn.s.getpc', which is not modelled"));
}

TEST(Kernel, ModelsTheMathInstructions) {
  Rig rig({}, 16);
  auto evaluate = [&](double x) {
    EXPECT_EQ(rig.run("math", std::bit_cast<int64_t>(x), 1), hipSuccess);
    return rig.read<double>();
  };
  // 2/pi is 0x0.a2f9836e4e441529fc2757d1f534ddc0db62...
  EXPECT_EQ(evaluate(6.25), (std::vector<double>{0.16F, 0.4, 0.25, 0.78125, 3, 0x0.a2f9836e4e441p0,
                                                 0x529fc2757d1f50p-108, 6.25}));
  EXPECT_EQ(evaluate(0x1p127)[0], 0) << "a subnormal reciprocal is flushed";
  EXPECT_EQ(evaluate(-0x1p-100)[2], 1 - 0x1p-53) << "a fraction stays below one";
  EXPECT_EQ(evaluate(0x1p62)[5], 0x0.00f9836e4e441528p0) << "bits too high to matter are skipped";
  EXPECT_EQ(evaluate(0x1.03p0)[7], 0x1.04p0) << "bf16 rounds a tie to even";
}

} // namespace
} // namespace ingot::standin
