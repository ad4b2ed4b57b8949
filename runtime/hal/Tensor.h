#pragma once

#include "runtime/base/ElementType.h"
#include "runtime/base/Ref.h"
#include "runtime/base/Shape.h"
#include "runtime/base/Status.h"
#include "runtime/hal/Buffer.h"
#include "runtime/hal/Fence.h"

#include <atomic>
#include <cstdint>
#include <string_view>
#include <vector>

namespace ingot::runtime {

/// A dense, row-major array in a buffer: what functions take and return.
class Tensor final : public RefCounted {
public:
  /// Whose the memory is: the tensor's, the application's, or that of the call it was donated to.
  enum class Tenure : uint8_t { Owned, Borrowed, Donated };

  /// Fails unless the elements fit in `buffer`.
  static StatusOr<Ref<Tensor>> view(Ref<Buffer> buffer, uint64_t offset, ElementType type,
                                    Shape shape);
  /// Uninitialised.
  static StatusOr<Ref<Tensor>> allocate(Device &device, ElementType type, Shape shape);

  ElementType elementType() const { return type; }
  Shape shape() const { return extents; }
  Buffer &buffer() const { return *storage; }
  uint64_t offset() const { return byteOffset; }
  uint64_t byteSize() const { return byteLength; }
  BufferRange range() const { return {storage.get(), byteOffset, byteLength}; }

  Tenure tenure() const { return holder.load(std::memory_order_relaxed); }
  void setTenure(Tenure tenure) { holder.store(tenure, std::memory_order_relaxed); }
  /// Fails if the elements are no longer its own. The message calls it `subject`.
  Status requireElements(std::string_view subject = "the tensor") const;

  /// Signalled when the elements are there. Null if they always were.
  Fence *ready() const { return producer.get(); }
  /// The same elements, with `fence` to tell when they are there.
  Ref<Tensor> readyAfter(Ref<Fence> fence) const;

  /// Queues a copy to `device`, which the result's fence tells the end of.
  StatusOr<Ref<Tensor>> transferTo(Device &device, Fence *after = nullptr) const;

private:
  Tensor(Ref<Buffer> buffer, uint64_t offset, uint64_t length, ElementType type, Shape shape);

  Ref<Buffer> storage;
  uint64_t byteOffset;
  uint64_t byteLength;
  ElementType type;
  std::vector<int64_t> extents;
  Ref<Fence> producer;
  std::atomic<Tenure> holder = Tenure::Owned;
};

} // namespace ingot::runtime
