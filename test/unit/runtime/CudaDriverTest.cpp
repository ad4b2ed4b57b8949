// What the cuda driver does beyond the conformance suite. These need the stand-in.
#include "runtime/drivers/cuda/CudaApi.h"
#include "test/unit/runtime/Conformance.h"

#include <array>

namespace ingot::runtime::test {
namespace {

TEST(Cuda, NamesTheBestTargetOfEachGpu) {
  Machine machine({{"sm_70", "sm_75", "sm_80", "gfx942", "sm_89", "sm_90", "sm_103", "sm_121"}});
  std::vector<std::string> targets;
  for (const DeviceInfo &info : must(findDriver("cuda")->listDevices()))
    targets.push_back(info.target);
  EXPECT_EQ(targets, (std::vector<std::string>{"", "sm_75", "sm_80", "sm_89", "sm_90a", "sm_100",
                                               "sm_120"}));
}

TEST(Cuda, RunsOlderCodeUnlessItIsTiedToItsChip) {
  Machine machine({{"sm_86", "sm_90", "sm_100"}});
  auto check = [](const char *uri, std::string_view target) {
    return must(openDevice(uri))->checkSupport({.target = target, .format = "ptx"}).message();
  };
  EXPECT_EQ(check("cuda://0", "sm_80"), "");
  EXPECT_EQ(check("cuda://0", "sm_89"), "cuda://0 is sm_86");
  EXPECT_EQ(check("cuda://1", "sm_90a"), "");
  EXPECT_EQ(check("cuda://2", "sm_90"), "");
  EXPECT_EQ(check("cuda://2", "sm_90a"), "cuda://2 is sm_100");
}

TEST(Cuda, ChecksWorkgroupMemoryAgainstTheGpuAtHand) {
  Machine machine({{"sm_80", "sm_86"}});
  ExecutableSpec spec = gpuKernels("sm_80");
  spec.exports.front().workgroupMemoryBytes = 100 << 10;
  Bench large("cuda://0");
  large.kernels = must(large.device->load(spec));
  Ref<Buffer> buffer = large.upload({2});
  large.run(large.accumulate(buffer, buffer, 2));
  EXPECT_EQ(download(buffer), Values{6});
  EXPECT_TRUE(failsWith(must(openDevice("cuda://1"))->load(spec).status(),
                        StatusCode::InvalidModule,
                        "102400 bytes of workgroup memory, but cuda://1 allows 101376"));
}

TEST(Cuda, LeavesTheThreadsContextAlone) {
  Machine machine;
  EXPECT_EQ(download(Bench("cuda://1").upload({3})), Values{3});
  CUcontext context = nullptr;
  EXPECT_EQ(cuCtxPopCurrent_v2(&context), CUDA_ERROR_INVALID_CONTEXT);
}

TEST(Cuda, RefusesToCopyFromAnotherVendorsGpu) {
  Machine machine;
  Bench nvidia("cuda://0"), amd("hip://0");
  auto commands = makeRef<CommandBuffer>();
  must(commands->copy(all(amd.upload({1})), all(nvidia.upload({0}))));
  EXPECT_TRUE(failsWith(nvidia.tryRun(commands), StatusCode::InvalidArgument,
                        "cuda://0 cannot reach hip://0"));
}

} // namespace
} // namespace ingot::runtime::test
