// The graph defects of each ROCm release.
#include "test/unit/standin/Rig.h"

#include <algorithm>

namespace ingot::standin {
namespace {

/// Ends the capture on `stream`. Returns null if that fails.
hipGraphExec_t instantiateCapture(hipStream_t stream) {
  hipGraph_t graph = nullptr;
  hipGraphExec_t instance = nullptr;
  if (hipStreamEndCapture(stream, &graph) == hipSuccess)
    EXPECT_EQ(hipGraphInstantiate(&instance, graph, nullptr, nullptr, 0), hipSuccess);
  return instance;
}

/// Captures three parallel fills of elements 0 to 2 with 7, and then three parallel copies of
/// element 2 to elements 3 to 5.
hipGraphExec_t captureTwoParallelGroups(const Rig &rig) {
  std::array<hipStream_t, 3> streams = {rig.stream};
  hipEvent_t event = nullptr;
  EXPECT_EQ(hipEventCreateWithFlags(&event, 0), hipSuccess);
  for (size_t index : {1, 2})
    EXPECT_EQ(hipStreamCreateWithFlags(&streams[index], hipStreamNonBlocking), hipSuccess);
  auto addEdge = [&](size_t earlier, size_t later) {
    EXPECT_EQ(hipEventRecord(event, streams[earlier]), hipSuccess);
    EXPECT_EQ(hipStreamWaitEvent(streams[later], event, 0), hipSuccess);
  };

  auto *elements = static_cast<int32_t *>(rig.data);
  EXPECT_EQ(hipStreamBeginCapture(rig.stream, hipStreamCaptureModeRelaxed), hipSuccess);
  for (bool isCopy : {false, true}) {
    addEdge(0, 1);
    addEdge(0, 2);
    for (size_t index : {0, 1, 2})
      EXPECT_EQ(isCopy ? hipMemcpyAsync(elements + 3 + index, elements + 2, sizeof(int32_t),
                                        hipMemcpyDeviceToDevice, streams[index])
                       : hipMemsetD32Async(elements + index, 7, 1, streams[index]),
                hipSuccess);
    addEdge(1, 0);
    addEdge(2, 0);
  }
  return instantiateCapture(rig.stream);
}

int countWrongReplays(int rocmVersion) {
  constexpr int replayCount = 50;
  Rig rig({.rocmVersion = rocmVersion}, /*count=*/6);
  hipGraphExec_t instance = captureTwoParallelGroups(rig);
  int wrongCount = 0;
  for (int replay = 0; replay < replayCount; ++replay) {
    EXPECT_EQ(hipMemsetD32Async(rig.data, 0, rig.count, rig.stream), hipSuccess);
    EXPECT_EQ(hipGraphLaunch(instance, rig.stream), hipSuccess);
    wrongCount += std::ranges::count(rig.read(), 7) == 6 ? 0 : 1;
  }
  EXPECT_EQ(countBranchedReplays(0), replayCount);
  return wrongCount;
}

TEST(Graphs, HoldNoKernelsBeforeRocm53) {
  for (int version : {502, 503}) {
    Rig rig({.rocmVersion = version});
    ASSERT_EQ(hipStreamBeginCapture(rig.stream, hipStreamCaptureModeRelaxed), hipSuccess);
    ASSERT_EQ(rig.launch("add"), hipSuccess);
    hipGraphExec_t instance = instantiateCapture(rig.stream);
    for (int replay = 0; replay < 3; ++replay)
      ASSERT_EQ(hipGraphLaunch(instance, rig.stream), hipSuccess);
    ASSERT_EQ(hipStreamSynchronize(rig.stream), hipSuccess);
    EXPECT_EQ(countLaunches(0), version == 502 ? 1 : 3);
  }
}

TEST(Graphs, CannotCaptureConsecutiveParallelGroupsOnRocm57And60) {
  for (int version : {507, 600})
    EXPECT_EQ(captureTwoParallelGroups(Rig({.rocmVersion = version})), nullptr);
}

TEST(Graphs, LoseAnEdgeOnRocm61And62) {
  EXPECT_GT(countWrongReplays(601), 0);
  EXPECT_GT(countWrongReplays(602), 0);
  EXPECT_EQ(countWrongReplays(603), 0);
}

} // namespace
} // namespace ingot::standin
