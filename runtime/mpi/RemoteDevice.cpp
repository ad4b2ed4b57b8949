#include "runtime/mpi/RemoteDevice.h"

#include <utility>

namespace ingot::runtime::mpi {
namespace {

struct RemoteBuffer final : Buffer {
  RemoteBuffer(Device &device, uint64_t size) : Buffer(device, nullptr, size) {}
};

struct RemoteExecutable final : Executable {
  explicit RemoteExecutable(ExecutableSpec spec) : Executable(std::move(spec)) {}
};

} // namespace

RemoteDevice::RemoteDevice(int rank)
    : Device({concat("mpi://", rank), concat("a device of rank ", rank), ""}), owner(rank) {}

StatusOr<Ref<Buffer>> RemoteDevice::allocate(uint64_t size) {
  return makeRef<RemoteBuffer>(*this, size);
}

StatusOr<Ref<Buffer>> RemoteDevice::import(Bytes bytes, Ref<RefCounted>) {
  return allocate(bytes.size());
}

Status RemoteDevice::read(BufferRange, void *) {
  return invalidArgument("only rank ", owner, " has the elements of this tensor");
}

StatusOr<Ref<Executable>> RemoteDevice::load(ExecutableSpec spec) {
  return makeRef<RemoteExecutable>(std::move(spec));
}

void RemoteDevice::submit(Ref<CommandBuffer>, std::span<Fence *const> waits, Ref<Fence> signal) {
  signal->signalAfter(Fence::join(waits).get());
}

} // namespace ingot::runtime::mpi
