// Two devices together.
#include "runtime/drivers/local/LocalDriver.h"
#include "runtime/hal/Tensor.h"
#include "runtime/module/Context.h"
#include "test/unit/runtime/Conformance.h"
#include "test/unit/runtime/TestModule.h"

#include <array>
#include <latch>
#include <thread>
#include <vector>

namespace ingot::runtime::test {
namespace {

TEST_P(Conformance, OrdersWorkAndCopiesAcrossDevices) {
  Bench peer(peerUri());
  Ref<Buffer> here = upload({1, 2});
  Ref<Buffer> there = peer.upload({0, 0});
  auto copy = [](const Ref<Buffer> &source, const Ref<Buffer> &target) {
    auto commands = makeRef<CommandBuffer>();
    must(commands->copy(all(source), all(target)));
    return commands;
  };

  // The sender drives one copy, and the receiver the other.
  auto gate = makeRef<Fence>();
  Ref<Fence> last = gate;
  for (int round = 0; round < 5; ++round) {
    last = submit(accumulate(here, here, 1), {last.get()});
    last = submit(copy(here, there), {last.get()});
    last = peer.submit(peer.accumulate(there, there, 4), {last.get()});
    last = submit(copy(there, here), {last.get()});
  }
  gate->signal();
  must(last->wait(soon()));
  EXPECT_EQ(download(here), Values({100000, 200000}));
}

TEST_P(Conformance, LetsTheHostsQueueCopyToAndFromIt) {
  Bench host("local-task");
  Ref<Buffer> source = host.upload({1, 2, 3});
  Ref<Buffer> middle = upload({0, 0, 0});
  Ref<Buffer> target = host.upload({0, 0});
  auto commands = makeRef<CommandBuffer>();
  must(commands->copy(all(source), all(middle)));
  commands->barrier();
  must(commands->copy({middle.get(), 4, 8}, all(target)));
  host.run(commands);
  EXPECT_EQ(download(target), Values({2, 3}));
}

/// Loads a module of its own on `device`, and calls it in both ways with inputs from the host.
void loadAndCall(Device &device, int32_t seed) {
  Ref<Blob> file = must(copyToPages(bytesOf(assembleModule({variantFor(device)}))));
  Ref<Module> module = must(Module::load(file, "the module"));
  Context context(must(Program::create(module, std::array{&device}, {})));
  for (int32_t rows = 1; rows <= 64; rows *= 4) {
    Values values(size_t{2} * rows, seed + rows);
    Ref<Tensor> input =
        must(Tensor::allocate(hostDevice(), ElementType::I32, std::array<int64_t, 2>{rows, 2}));
    must(hostDevice().write(values.data(), input->range()));

    std::array<Ref<Tensor>, 1> first, second;
    must(context.submit({1, std::array{input.get(), input.get()}, first}, {}, soon()));
    must(context.call({0, std::array{first[0].get(), input.get()}, second}));
    ASSERT_EQ(download(Ref(&second[0]->buffer())), Values(values.size(), 21 * (seed + rows)));
  }
}

TEST_P(Conformance, LoadsAndRunsModulesOnTwoDevicesFromFourThreadsEach) {
  Bench peer(peerUri());
  std::latch start(8);
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int32_t index = 0; index < 8; ++index) {
    threads.emplace_back([&, index] {
      Device &shared = index < 4 ? *device : *peer.device;
      start.arrive_and_wait();
      for (int32_t round = 0; round < 3; ++round) {
        loadAndCall(shared, 100 * index + round);
        loadAndCall(*must(openDevice(shared.info().uri)), -100 * index - round);
      }
    });
  }
}

} // namespace
} // namespace ingot::runtime::test
