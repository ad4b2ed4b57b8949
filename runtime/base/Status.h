// Errors as values.
#pragma once

#include "runtime/base/Text.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace ingot::runtime {

/// The values are those of `ingot_status_code_t`.
enum class StatusCode : uint8_t {
  Ok,
  /// The caller's value is wrong, or the model's own check refused it.
  InvalidArgument,
  NotFound,
  /// The bytes are not a well-formed module of a version that this runtime reads.
  InvalidModule,
  /// This machine lacks a device or a feature.
  Unavailable,
  OutOfMemory,
  Timeout,
  DeviceError,
  IoError,
  /// Work was given up before it ran.
  Aborted,
  Internal,
};

/// Success, which costs nothing, or a failure with its message.
class [[nodiscard]] Status {
public:
  Status() = default;
  Status(StatusCode code, std::string message);

  bool ok() const { return !failure; }
  StatusCode code() const { return failure ? failure->code : StatusCode::Ok; }
  const std::string &message() const;

  /// The same failure, with "context: " before its message. Success stays success.
  template <typename... Pieces>
  Status within(const Pieces &...context) const {
    return ok() ? Status() : Status(code(), concat(context..., ": ", message()));
  }

private:
  struct Failure {
    StatusCode code;
    std::string message;
  };
  std::shared_ptr<const Failure> failure;
};

template <typename... Pieces>
[[gnu::cold]] Status error(StatusCode code, const Pieces &...message) {
  return {code, concat(message...)};
}

template <typename... Pieces>
[[gnu::cold]] Status invalidArgument(const Pieces &...message) {
  return error(StatusCode::InvalidArgument, message...);
}

template <typename... Pieces>
[[gnu::cold]] Status invalidModule(const Pieces &...message) {
  return error(StatusCode::InvalidModule, message...);
}

/// A value, or the failure that kept it from being made.
template <typename T>
class [[nodiscard]] StatusOr {
public:
  StatusOr(Status failure) : failure(std::move(failure)) {}
  template <typename U = T>
    requires std::is_convertible_v<U, T>
  StatusOr(U &&value) : value(std::forward<U>(value)) {}

  bool ok() const { return value.has_value(); }
  const Status &status() const { return failure; }

  T &operator*() { return *value; }
  const T &operator*() const { return *value; }
  T *operator->() { return &*value; }
  const T *operator->() const { return &*value; }

  template <typename... Pieces>
  StatusOr within(const Pieces &...context) && {
    failure = failure.within(context...);
    return std::move(*this);
  }

private:
  Status failure;
  std::optional<T> value;
};

} // namespace ingot::runtime

/// Returns the Status of `expression` if it is a failure.
#define INGOT_TRY(...)                                                                             \
  do {                                                                                             \
    if (::ingot::runtime::Status tried = (__VA_ARGS__); !tried.ok())                               \
      return tried;                                                                                \
  } while (false)

/// `INGOT_TRY_ASSIGN(auto x, f())` takes the value of a StatusOr, or returns its failure.
#define INGOT_TRY_ASSIGN(target, ...)                                                              \
  INGOT_TRY_ASSIGN_VIA(INGOT_PASTE(tried, __LINE__), target, __VA_ARGS__)

#define INGOT_TRY_ASSIGN_VIA(temporary, target, ...)                                               \
  auto temporary = (__VA_ARGS__);                                                                  \
  if (!temporary.ok())                                                                             \
    return temporary.status();                                                                     \
  target = std::move(*temporary)

#define INGOT_PASTE(a, b) INGOT_PASTE_EXPANDED(a, b)
#define INGOT_PASTE_EXPANDED(a, b) a##b
