// What every function of the C API does on the way in and out.
#pragma once

#include "ingot/runtime.h"
#include "runtime/base/Exceptions.h"
#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"
#include "runtime/hal/Device.h"
#include "runtime/hal/Fence.h"
#include "runtime/hal/Tensor.h"

#include <cstdint>
#include <string_view>
#include <vector>

namespace ingot::runtime::api {

/// Null for success.
ingot_status_t *toHandle(const Status &status) noexcept;

/// Runs the body of a function of the API.
template <typename Body>
ingot_status_t *guard(Body &&body) noexcept {
  Status status = catchExceptions(body);
  return status.ok() ? nullptr : toHandle(status);
}

inline Status require(const void *pointer, std::string_view parameter) {
  return pointer ? Status() : invalidArgument(parameter, " is NULL");
}

/// An empty array may be null.
inline Status requireArray(const void *pointer, size_t count, std::string_view parameter) {
  return count == 0 ? Status() : require(pointer, parameter);
}

// The handles of the HAL's objects are the objects themselves.
inline Device *unwrap(ingot_device_t *handle) { return reinterpret_cast<Device *>(handle); }
inline Fence *unwrap(ingot_fence_t *handle) { return reinterpret_cast<Fence *>(handle); }
inline Tensor *unwrap(ingot_tensor_t *handle) { return reinterpret_cast<Tensor *>(handle); }
inline const Device *unwrap(const ingot_device_t *handle) {
  return reinterpret_cast<const Device *>(handle);
}
inline const Tensor *unwrap(const ingot_tensor_t *handle) {
  return reinterpret_cast<const Tensor *>(handle);
}

template <typename Handle>
auto unwrapAll(Handle *const *handles, size_t count) {
  std::vector<decltype(unwrap(*handles))> objects(count);
  for (size_t index = 0; index < count; ++index)
    objects[index] = unwrap(handles[index]);
  return objects;
}

/// Runs the body of a function that makes one object, and hands that to the caller.
template <typename Handle, typename Body>
ingot_status_t *produce(Handle **out, Body &&body) noexcept {
  return guard([&]() -> Status {
    INGOT_TRY(require(out, "the out parameter"));
    *out = nullptr;
    INGOT_TRY_ASSIGN(auto object, body());
    *out = reinterpret_cast<Handle *>(object.detach());
    return {};
  });
}

inline void release(const RefCounted *object) {
  if (object)
    object->release();
}

/// Calls an application's release function exactly once, even if borrowing its memory fails.
class Loan {
public:
  Loan(ingot_release_fn function, void *userData) : function(function), userData(userData) {}
  Loan(const Loan &) = delete;
  Loan &operator=(const Loan &) = delete;
  ~Loan();

  /// Passes the duty on to a Blob.
  Ref<Blob> take(const void *data, size_t size);

private:
  ingot_release_fn function;
  void *userData;
};

Deadline deadlineAfter(int64_t timeoutNanoseconds);

} // namespace ingot::runtime::api
