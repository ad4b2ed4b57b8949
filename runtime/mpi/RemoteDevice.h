#pragma once

#include "runtime/hal/Device.h"

namespace ingot::runtime::mpi {

/// Stands for the devices of another rank, which does their work. Its buffers have a size but no
/// memory, and a submission is over as soon as it may start.
class RemoteDevice final : public Device {
public:
  explicit RemoteDevice(int rank);

  int rank() const { return owner; }

  bool isHost() const override { return false; }
  bool isRemote() const override { return true; }
  StatusOr<Ref<Buffer>> allocate(uint64_t size) override;
  StatusOr<Ref<Buffer>> import(Bytes bytes, Ref<RefCounted>) override;
  Status read(BufferRange source, void *target) override;
  Status write(const void *, BufferRange) override { return {}; }
  Status checkSupport(const ExecutableSpec &) const override { return {}; }
  StatusOr<Ref<Executable>> load(ExecutableSpec spec) override;
  void submit(Ref<CommandBuffer>, std::span<Fence *const> waits, Ref<Fence> signal) override;

private:
  int owner;
};

} // namespace ingot::runtime::mpi
