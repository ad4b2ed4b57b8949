// The fixture of what every driver must do. The Conformance*Test files run it on every device.
#pragma once

#include "runtime/drivers/Drivers.h"
#include "runtime/hal/CommandBuffer.h"
#include "runtime/hal/Device.h"
#include "test/unit/runtime/Machine.h"
#include "test/unit/runtime/Support.h"

#include <array>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace ingot::runtime::test {

using Values = std::vector<int32_t>;

inline BufferRange all(const Ref<Buffer> &buffer) { return {buffer.get(), 0, buffer->size()}; }

inline Values download(const Ref<Buffer> &buffer) {
  Values values(buffer->size() / sizeof(int32_t));
  must(buffer->device().read(all(buffer), values.data()));
  return values;
}

inline ExecutableSpec kernelsFor(const Device &device) {
  return device.isHost() ? nativeKernels() : gpuKernels(device.info().target);
}

/// A device with the test kernels loaded.
struct Bench {
  explicit Bench(const std::string &uri) : device(must(openDevice(uri, {.threads = 4}))) {}

  Ref<Buffer> upload(const Values &values) const {
    Ref<Buffer> buffer = must(device->allocate(values.size() * sizeof(int32_t)));
    must(device->write(values.data(), all(buffer)));
    return buffer;
  }

  /// total += step * scale
  Ref<CommandBuffer> accumulate(const Ref<Buffer> &total, const Ref<Buffer> &step, int64_t scale,
                                uint64_t scratchBytes = 0) const {
    auto commands = makeRef<CommandBuffer>();
    must(commands->dispatch(*kernels, AddScaled, {static_cast<int64_t>(total->size() / 4), 1, 1},
                            scratchBytes, std::array{all(total), all(step), all(total)},
                            std::array{scale}));
    return commands;
  }

  Ref<Fence> submit(Ref<CommandBuffer> commands, const std::vector<Fence *> &waits = {}) const {
    auto signal = makeRef<Fence>();
    device->submit(std::move(commands), waits, signal);
    return signal;
  }

  Status tryRun(Ref<CommandBuffer> commands) const {
    return submit(std::move(commands))->wait(soon());
  }
  void run(Ref<CommandBuffer> commands) const { must(tryRun(std::move(commands))); }

  Ref<Device> device;
  Ref<Executable> kernels = must(device->load(kernelsFor(*device)));
};

class Conformance : public testing::TestWithParam<std::string>, Machine, protected Bench {
protected:
  Conformance() : Bench(GetParam()) {}

  /// Another device of the same driver, or the same one if there is no other.
  std::string peerUri() const {
    for (const std::string &uri : uris)
      if (uri != GetParam() && findDriver(uri) == findDriver(GetParam()))
        return uri;
    return GetParam();
  }

public:
  static inline const std::vector<std::string> uris = testableDevices();
};

} // namespace ingot::runtime::test
