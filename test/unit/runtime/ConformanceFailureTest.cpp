// A failure reaches every waiter promptly, with its first cause, and leaves nothing behind.
#include "ingot/runtime.h"
#include "test/unit/runtime/Conformance.h"
#include "test/unit/runtime/TestModule.h"

#include <array>
#include <atomic>
#include <deque>
#include <thread>
#include <vector>

namespace ingot::runtime::test {
namespace {

using namespace std::chrono_literals;

std::string byVendor(const Device &device, const char *hip, const char *cuda) {
  return device.info().uri.starts_with("hip") ? hip : cuda;
}

/// Every kind of waiter on one fence: threads that block, later work on the same device and on
/// another, and work that also waits for something that never happens.
class Waiters {
public:
  Waiters(const Bench &bench, const Bench &peer, const Ref<Fence> &watched) {
    Ref<Fence> next = bench.submit(makeWork(bench), {watched.get()});
    Ref<Fence> across = peer.submit(makeWork(peer), {next.get()});
    Ref<Fence> back = bench.submit(makeWork(bench), {never.get(), across.get()});
    for (const Ref<Fence> &fence : {watched, watched, next, across, back})
      add(fence);
  }

  void add(const Ref<Fence> &fence) {
    Outcome &outcome = outcomes.emplace_back();
    threads.emplace_back([&outcome, fence] { outcome = {fence->wait(soon()), Clock::now()}; });
  }

  /// Calls `trigger`, and expects all to fail within a second and in the same words.
  template <typename Trigger>
  Status expectFailure(Trigger trigger) {
    Clock::time_point start = Clock::now();
    trigger();
    threads.clear();
    for (const Outcome &outcome : outcomes) {
      EXPECT_EQ(outcome.status.message(), outcomes.front().status.message());
      EXPECT_LT(outcome.time - start, 1s);
    }
    EXPECT_EQ(loans, 0) << "failed work still holds its buffers";
    return outcomes.front().status;
  }

private:
  struct Outcome {
    Status status;
    Clock::time_point time;
  };

  Ref<CommandBuffer> makeWork(const Bench &bench) {
    Bytes bytes = std::as_bytes(std::span(one));
    ++loans;
    auto owner = makeRef<Blob>(bytes, [this] { --loans; });
    return bench.accumulate(bench.upload({0}), must(bench.device->import(bytes, owner)), 1);
  }

  const Values one = {1};
  std::atomic<int> loans = 0;
  Ref<Fence> never = makeRef<Fence>();
  std::deque<Outcome> outcomes;
  std::vector<std::jthread> threads;
};

TEST_P(Conformance, TellsEveryWaiterOfALaunchFailureAndCarriesOn) {
  Bench peer(peerUri());
  Ref<Buffer> total = upload({0, 0});
  Ref<Buffer> ones = upload({1, 1});
  // No device has this much scratch memory, so it serves where no fault can be injected.
  bool isInjected = takesFaults(*device);
  if (isInjected)
    injectFault(*device, standin::Fault::Launch);
  auto gate = makeRef<Fence>();
  Waiters waiters(
      *this, peer,
      submit(accumulate(total, ones, 1, isInjected ? 0 : uint64_t{1} << 60), {gate.get()}));

  std::string cause = waiters.expectFailure([&] { gate->signal(); }).message();
  EXPECT_TRUE(cause.starts_with("kernel 'addScaled': ")) << cause;
  EXPECT_NE(cause.find(isInjected ? byVendor(*device, "hipErrorLaunchOutOfResources",
                                             "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES")
                                  : "scratch"),
            cause.npos);
  run(accumulate(total, ones, 5));
  EXPECT_EQ(download(total), Values({5, 5}));
}

TEST_P(Conformance, TellsEveryWaiterOfAnAllocationFailure) {
  Bench peer(peerUri());
  std::string file = assembleModule({variantFor(*device)});
  ingot_module_t *module = nullptr;
  ingot_program_t *program = nullptr;
  ingot_context_t *context = nullptr;
  auto *handle = reinterpret_cast<ingot_device_t *>(device.get());
  ASSERT_FALSE(ingot_module_load_memory(file.data(), file.size(), nullptr, nullptr, &module));
  ASSERT_FALSE(ingot_program_create(module, &handle, 1, 0, &program));
  ASSERT_FALSE(ingot_context_create(program, &context));

  // The call fails before it reads its input, so that can claim a size that nothing has room for.
  bool isInjected = takesFaults(*device);
  std::array<int64_t, 2> shape = {isInjected ? 1000 : int64_t{1} << 56, 2};
  Values elements(2000);
  ingot_tensor_t *input = nullptr;
  ASSERT_FALSE(ingot_tensor_wrap(INGOT_ELEMENT_I32, shape.data(), 2, elements.data(), shape[0] * 8,
                                 nullptr, nullptr, &input));

  auto signal = makeRef<Fence>();
  Waiters waiters(*this, peer, signal);
  if (isInjected)
    injectFault(*device, standin::Fault::Allocation);
  Status cause = waiters.expectFailure([&] {
    ingot_tensor_t *output = nullptr;
    ingot_status_t *status = ingot_context_submit(
        context, 1, std::array{input, input}.data(), 2, nullptr, 0,
        reinterpret_cast<ingot_fence_t *>(signal.get()), INGOT_NO_TIMEOUT, &output, 1);
    EXPECT_EQ(ingot_status_code(status), INGOT_STATUS_OUT_OF_MEMORY);
    ingot_status_free(status);
  });
  EXPECT_TRUE(
      failsWith(cause, StatusCode::OutOfMemory,
                concat("cannot allocate ", shape[0] * 8, " bytes on ", GetParam(),
                       isInjected ? byVendor(*device, ": hipMalloc gave hipErrorOutOfMemory",
                                             ": cuMemAlloc_v2 gave CUDA_ERROR_OUT_OF_MEMORY")
                                  : "")));
  ingot_tensor_release(input);
  ingot_context_release(context);
  ingot_program_release(program);
  ingot_module_release(module);
}

/// A CPU cannot be lost, so there the application fails a fence instead.
TEST_P(Conformance, TellsEveryWaiterOfALostDevice) {
  Bench peer(peerUri());
  Ref<Buffer> total = upload({0});
  Ref<CommandBuffer> increment = accumulate(total, upload({1}), 1);
  run(increment);
  auto gate = makeRef<Fence>();
  Waiters waiters(*this, peer, submit(increment, {gate.get()}));
  if (!takesFaults(*device)) {
    Status cause = waiters.expectFailure([&] { gate->signal({StatusCode::Aborted, "unplugged"}); });
    EXPECT_TRUE(failsWith(cause, StatusCode::Aborted, "unplugged"));
    return;
  }

  // This one does not depend on the work that fails, but can never run.
  auto later = makeRef<Fence>();
  waiters.add(submit(increment, {later.get()}));
  injectFault(*device, standin::Fault::LostDevice);
  Status cause = waiters.expectFailure([&] { gate->signal(); });
  EXPECT_TRUE(failsWith(cause, StatusCode::DeviceError,
                        GetParam() + " failed at or after kernel 'addScaled'"));
  EXPECT_TRUE(failsWith(cause, StatusCode::DeviceError,
                        byVendor(*device, "hipErrorNoDevice", "CUDA_ERROR_NO_DEVICE")));

  int32_t element = 0;
  for (const Status &status :
       {tryRun(increment), device->allocate(4).status(), device->read(all(total), &element),
        device->write(&element, all(total)), device->load(kernelsFor(*device)).status()})
    EXPECT_EQ(status.message(), cause.message());

  Ref<Buffer> survivor = peer.upload({2});
  peer.run(peer.accumulate(survivor, survivor, 1));
  EXPECT_EQ(download(survivor), Values{4});
}

TEST_P(Conformance, FailsWorkWhoseFenceWasAbandoned) {
  Ref<Fence> orphan = submit(makeRef<CommandBuffer>(), {makeRef<Fence>().get()});
  EXPECT_TRUE(failsWith(orphan->wait(soon()), StatusCode::Aborted, "without being signalled"));
}

} // namespace
} // namespace ingot::runtime::test
