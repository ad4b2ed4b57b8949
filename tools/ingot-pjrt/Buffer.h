#pragma once

#include "tools/ingot-pjrt/Client.h"
#include "tools/ingot-pjrt/Event.h"

#include <cstdint>
#include <mutex>
#include <vector>

namespace ingot::pjrt {

/// One array on one device. Its description outlives its elements, which any thread may delete.
struct Buffer {
  Buffer(Handle<ingot_tensor_t> tensor, abi::Type type, Memory &memory, Fence ready);

  /// A new reference to the elements.
  StatusOr<Handle<ingot_tensor_t>> share();
  /// The buffer's own reference, which leaves it deleted. Null if it already was.
  Handle<ingot_tensor_t> take();
  bool isDeleted();

  /// A loan keeps the elements, and their address, even after the buffer is deleted.
  Status lend();
  Status endLoan();
  bool isLent();

  const abi::Type type;
  const std::vector<int64_t> shape;
  const size_t byteSize;
  const bool isOnHost;
  Memory &memory;
  const Fence ready;

private:
  std::mutex mutex;
  Handle<ingot_tensor_t> tensor;
  std::vector<Handle<ingot_tensor_t>> loans;
};

} // namespace ingot::pjrt
