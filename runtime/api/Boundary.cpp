#include "runtime/api/Boundary.h"

#include "runtime/trace/Trace.h"

#include <chrono>
#include <new>

struct ingot_status_t {
  ingot::runtime::Status status;
};

namespace ingot::runtime::api {

static_assert(static_cast<int>(StatusCode::Internal) == INGOT_STATUS_INTERNAL);

/// Stands in when there is no memory for another. It is never freed.
static ingot_status_t lastResort = {hostOutOfMemory};

ingot_status_t *toHandle(const Status &status) noexcept {
  if (status.ok())
    return nullptr;
  if (Trace::isOn() && status.code() != StatusCode::Timeout) {
    Clock::time_point now = Clock::now();
    Trace::record({TraceKind::Error, status.message(), {}, 0, nullptr, now, now});
  }
  auto *handle = new (std::nothrow) ingot_status_t{status};
  return handle ? handle : &lastResort;
}

Loan::~Loan() {
  if (function)
    function(userData);
}

Ref<Blob> Loan::take(const void *data, size_t size) {
  auto blob = makeRef<Blob>(Bytes(static_cast<const std::byte *>(data), size),
                            [function = function, userData = userData] {
                              if (function)
                                function(userData);
                            });
  function = nullptr;
  return blob;
}

Deadline deadlineAfter(int64_t timeoutNanoseconds) {
  if (timeoutNanoseconds < 0)
    return noDeadline;
  Deadline now = Clock::now();
  std::chrono::nanoseconds timeout(timeoutNanoseconds);
  return timeout < noDeadline - now ? now + timeout : noDeadline;
}

} // namespace ingot::runtime::api

uint32_t ingot_runtime_api_version() { return INGOT_RUNTIME_API_VERSION; }

const char *ingot_runtime_version() { return INGOT_VERSION; }

ingot_status_code_t ingot_status_code(const ingot_status_t *status) {
  return status ? static_cast<ingot_status_code_t>(status->status.code()) : INGOT_STATUS_OK;
}

const char *ingot_status_message(const ingot_status_t *status) {
  return status ? status->status.message().c_str() : "";
}

void ingot_status_free(ingot_status_t *status) {
  if (status != &ingot::runtime::api::lastResort)
    delete status;
}
