#include "runtime/hal/Tensor.h"

#include "runtime/hal/CommandBuffer.h"
#include "runtime/hal/Device.h"

#include <array>
#include <utility>

namespace ingot::runtime {

Tensor::Tensor(Ref<Buffer> buffer, uint64_t offset, uint64_t length, ElementType type, Shape shape)
    : storage(std::move(buffer)), byteOffset(offset), byteLength(length), type(type),
      extents(shape.begin(), shape.end()) {}

StatusOr<Ref<Tensor>> Tensor::view(Ref<Buffer> buffer, uint64_t offset, ElementType type,
                                   Shape shape) {
  INGOT_TRY_ASSIGN(uint64_t length, denseByteSize(type, shape));
  if (Status status = BufferRange{buffer.get(), offset, length}.verify(); !status.ok())
    return status.within("a tensor of ", spellType(type, shape));
  return Ref<Tensor>::adopt(new Tensor(std::move(buffer), offset, length, type, shape));
}

StatusOr<Ref<Tensor>> Tensor::allocate(Device &device, ElementType type, Shape shape) {
  INGOT_TRY_ASSIGN(uint64_t length, denseByteSize(type, shape));
  INGOT_TRY_ASSIGN(Ref<Buffer> buffer, device.allocate(length));
  return view(std::move(buffer), 0, type, shape);
}

Status Tensor::requireElements(std::string_view subject) const {
  if (tenure() != Tenure::Donated)
    return {};
  return invalidArgument(subject, " was donated to an earlier call; use that call's outputs");
}

Ref<Tensor> Tensor::readyAfter(Ref<Fence> fence) const {
  auto alias = Ref<Tensor>::adopt(new Tensor(storage, byteOffset, byteLength, type, extents));
  alias->producer = std::move(fence);
  return alias;
}

StatusOr<Ref<Tensor>> Tensor::transferTo(Device &device, Fence *after) const {
  if (const Device &home = storage->device(); home.isRemote() && !device.isRemote())
    return invalidArgument("the tensor is on ", home.info().description,
                           ", and only a module can move it from there");
  INGOT_TRY(requireElements());
  INGOT_TRY_ASSIGN(Ref<Tensor> copy, allocate(device, type, extents));
  auto commands = makeRef<CommandBuffer>();
  INGOT_TRY(commands->copy(range(), copy->range()));
  copy->producer = makeRef<Fence>();
  // An accelerator has copy engines, so it drives the transfer whichever way it goes.
  Device &mover = device.isHost() ? storage->device() : device;
  mover.submit(std::move(commands), std::array{ready(), after}, copy->producer);
  return copy;
}

} // namespace ingot::runtime
