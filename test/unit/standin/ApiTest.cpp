#include "test/unit/standin/Rig.h"

#include <chrono>
#include <cstdio>
#include <thread>
#include <tuple>

namespace ingot::standin {
namespace {

TEST(Api, RefusesEachBadLaunch) {
  Rig rig({.dryRun = true});
  using Case = std::tuple<Rig::Extents, Rig::Extents, const char *>;
  for (auto [grid, block, words] :
       {Case{{0, 1, 1}, {256, 1, 1}, "is empty"},
        Case{{1 << 24, 1, 1}, {256, 1, 1}, "too many threads along x"},
        Case{{1, 65536, 1}, {256, 1, 1}, "along y or z"},
        Case{{1, 1, 65536}, {256, 1, 1}, "along y or z"},
        Case{{1, 1, 1}, {1024, 2, 1}, "exceeds the kernel's"},
        Case{{1, 1, 1}, {128, 1, 1}, "not the kernel's size, 256x1x1"}}) {
    EXPECT_EQ(rig.launch("add", 0, grid, block), hipErrorInvalidConfiguration);
    EXPECT_TRUE(reports(words));
  }
  EXPECT_EQ(rig.launch("add", 0, {1, 1, 1}, {256, 1, 1}, 8), hipErrorInvalidValue);
  EXPECT_TRUE(reports("the arguments have 8 bytes, but the kernel takes 16"));
  EXPECT_EQ(countLaunches(0), 0);
}

TEST(Api, LogsTheLargestLaunchInADryRun) {
  std::string path = INGOT_CODE_OBJECTS "/launches.jsonl";
  std::remove(path.c_str());
  Rig rig({.memoryBytes = uint64_t{1} << 39, .dryRun = true, .launchLog = path}, size_t{1} << 36);
  EXPECT_EQ(rig.launch("add", 0, {(1 << 24) - 1, 65535, 65535}), hipSuccess);
  EXPECT_EQ(hipStreamSynchronize(rig.stream), hipSuccess);
  std::string line;
  std::getline(std::ifstream(path), line);
  EXPECT_EQ(line, R"({"gpu":0,"kernel":"add","ldsBytes":0,"scratchBytes":0,)"
                  R"("workgroupSize":[256,1,1],"workgroups":[16777215,65535,65535]})");
}

TEST(Api, RefusesCodeForAnotherChip) {
  Rig rig;
  hipModule_t module = nullptr;
  EXPECT_EQ(hipModuleLoadData(&module, readCodeObject("gfx1100").data()), hipErrorNoBinaryForGpu);
  EXPECT_TRUE(reports("the code is for gfx1100, not gfx942:sramecc+:xnack-"));
  EXPECT_EQ(hipModuleLoadData(&module, "text"), hipErrorInvalidImage);
  EXPECT_TRUE(reports("not an ELF file"));
}

TEST(Api, KeepsACurrentDeviceForEachThread) {
  Rig rig({.gpus = {"gfx942", "gfx942"}});
  ASSERT_EQ(hipSetDevice(1), hipSuccess);
  EXPECT_EQ(rig.launch("add"), hipErrorInvalidHandle);
  EXPECT_TRUE(reports("the stream is on GPU 0, but the thread's current GPU is 1"));
  std::thread([&] { EXPECT_EQ(rig.run("add"), hipSuccess); }).join();

  ASSERT_EQ(hipStreamCreateWithFlags(&rig.stream, hipStreamNonBlocking), hipSuccess);
  EXPECT_EQ(rig.launch("add"), hipErrorInvalidDevice);
  EXPECT_TRUE(reports("its module is on GPU 0, not on GPU 1"));
  EXPECT_EQ(hipMemsetD8Async(rig.data, 0, 1, rig.stream), hipErrorInvalidValue);
  EXPECT_TRUE(reports("not within an allocation of GPU 1"));
}

TEST(Api, ChecksBothEndsOfACopy) {
  Rig rig;
  std::array<char, 2048> host{};
  char *device = static_cast<char *>(rig.data);
  using Case = std::tuple<char *, char *, hipMemcpyKind, const char *>;
  for (auto [target, source, kind, words] :
       {Case{device + 1020, host.data(), hipMemcpyHostToDevice, "the target's 8 bytes are not"},
        Case{device, device + 8, hipMemcpyDeviceToHost, "the target is not host memory"},
        Case{device, device + 4, hipMemcpyDeviceToDevice, "overlap"}}) {
    EXPECT_EQ(hipMemcpyAsync(target, source, 8, kind, rig.stream), hipErrorInvalidValue);
    EXPECT_TRUE(reports(words));
  }
}

TEST(ApiDeathTest, KeepsTheHostOutOfDeviceMemory) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  Rig rig;
  EXPECT_DEATH(*static_cast<volatile char *>(rig.data) = 0, "");
}

TEST(Api, RunsNothingBeforeItsTurn) {
  Rig rig;
  holdStreams(0, true);
  int32_t host = 1;
  hipEvent_t event = nullptr;
  ASSERT_EQ(hipEventCreateWithFlags(&event, 0), hipSuccess);
  ASSERT_EQ(hipMemcpyAsync(rig.data, &host, 4, hipMemcpyHostToDevice, rig.stream), hipSuccess);
  ASSERT_EQ(hipEventRecord(event, rig.stream), hipSuccess);
  float milliseconds = -1;
  EXPECT_EQ(hipEventElapsedTime(&milliseconds, event, event), hipErrorNotReady);
  host = 2;
  holdStreams(0, false);
  // Work that nobody waits for still gets done.
  while (hipEventElapsedTime(&milliseconds, event, event) == hipErrorNotReady)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  EXPECT_EQ(rig.read()[0], 2);
}

TEST(Api, CatchesAModuleUnloadedTooSoon) {
  Rig rig;
  holdStreams(0, true);
  ASSERT_EQ(rig.launch("add"), hipSuccess);
  EXPECT_NE(hipModuleUnload(rig.module), hipSuccess);
  EXPECT_TRUE(reports("a launch still needs the module"));
}

TEST(Api, RunsOutOfMemory) {
  Rig rig({.memoryBytes = 2048});
  void *more = nullptr;
  EXPECT_EQ(hipMalloc(&more, 1025), hipErrorOutOfMemory);
  injectFault(0, Fault::Allocation, /*skip=*/1);
  EXPECT_EQ(hipMalloc(&more, 1), hipSuccess);
  EXPECT_EQ(hipMalloc(&more, 1), hipErrorOutOfMemory);
  EXPECT_EQ(hipMalloc(&more, 1), hipErrorOutOfMemory);
  revive(0);
  EXPECT_EQ(hipMalloc(&more, 1023), hipSuccess);
}

TEST(Api, SurvivesARefusedLaunch) {
  Rig rig;
  injectFault(0, Fault::Launch);
  EXPECT_EQ(rig.launch("add"), hipErrorLaunchOutOfResources);
  EXPECT_EQ(rig.run("add"), hipSuccess);
}

TEST(Api, ReleasesTheObjectsOfADeadGpu) {
  for (auto [fault, error] :
       {std::pair{Fault::Kernel, hipErrorLaunchFailure}, {Fault::LostDevice, hipErrorNoDevice}}) {
    Rig rig;
    injectFault(0, fault);
    EXPECT_EQ(rig.run("add"), error);
    EXPECT_EQ(rig.launch("add"), error);
    EXPECT_EQ(countLiveObjects(), (LiveObjects{.allocations = 1, .streams = 1, .modules = 1}));
    EXPECT_EQ(hipFree(rig.data), hipSuccess);
    EXPECT_EQ(hipModuleUnload(rig.module), hipSuccess);
    EXPECT_EQ(hipStreamDestroy(rig.stream), hipSuccess);
    EXPECT_EQ(countLiveObjects(), LiveObjects());
    EXPECT_EQ(hipStreamDestroy(rig.stream), hipErrorInvalidHandle);
    EXPECT_TRUE(reports("there is no such stream"));
  }
}

} // namespace
} // namespace ingot::standin
