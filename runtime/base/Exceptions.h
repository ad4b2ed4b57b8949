#pragma once

#include "runtime/base/Status.h"

#include <exception>
#include <new>

namespace ingot::runtime {

/// Reporting a lack of memory must not need any.
inline const Status hostOutOfMemory(StatusCode::OutOfMemory, "the host is out of memory");

/// The Status of `body`. The runtime throws nothing, but the standard library may, and that must
/// stop at the C API and at the top of the runtime's own threads.
template <typename Body>
Status catchExceptions(Body &&body) noexcept {
  try {
    try {
      return body();
    } catch (const std::bad_alloc &) {
      throw;
    } catch (const std::exception &exception) {
      return error(StatusCode::Internal, exception.what());
    }
  } catch (...) {
    return hostOutOfMemory;
  }
}

} // namespace ingot::runtime
