#pragma once

#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"

#include <cstddef>
#include <cstdint>

namespace ingot::runtime {

class Device;

/// Memory of one device. A driver's subclass gives the memory back in its destructor.
class Buffer : public RefCounted {
public:
  ~Buffer() override;

  Device &device() const { return *owner; }
  uint64_t size() const { return byteSize; }
  /// In the device's address space: the host may follow it only if `device().isHost()`.
  std::byte *address() const { return start; }

protected:
  Buffer(Device &device, std::byte *address, uint64_t size);

private:
  Ref<Device> owner;
  std::byte *start;
  uint64_t byteSize;
};

/// A buffer that kernels write and the host reads in place.
struct MappedBuffer {
  Ref<Buffer> buffer;
  /// Null if the device is in another process.
  std::byte *hostAddress = nullptr;
};

/// Bytes of a buffer. Does not keep the buffer alive.
struct BufferRange {
  Buffer *buffer = nullptr;
  uint64_t offset = 0;
  uint64_t length = 0;

  std::byte *address() const { return buffer->address() + offset; }
  /// Fails unless there is a buffer and the range lies inside it.
  Status verify() const;
};

} // namespace ingot::runtime
