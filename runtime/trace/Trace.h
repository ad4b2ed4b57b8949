// Recording what the whole process does, as a timeline.
#pragma once

#include "runtime/base/Clock.h"
#include "runtime/base/Fork.h"
#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

namespace ingot::runtime {

class Timeline;

/// Only the build that `./dev bench` measures the others against leaves tracing out.
#ifdef INGOT_WITHOUT_TRACING
inline constexpr bool hasTracing = false;
#else
inline constexpr bool hasTracing = true;
#endif

/// A device's place in timelines. Thread-safe.
class Track final : public RefCounted {
public:
  explicit Track(std::string uri);

  uint32_t id() const { return number; }
  /// "hip://0", or "gpu (hip://0)" once it has a label.
  std::string name() const;
  /// Only the first label counts.
  void label(std::string_view text);

  /// Follows the memory that the device's buffers hold.
  void countBytes(int64_t change);

private:
  uint32_t number;
  std::atomic<int64_t> bytes = 0;
  mutable ForkSafeMutex mutex;
  std::string uri;
  std::string givenLabel;
};

enum class TraceKind : uint8_t {
  // On threads, where spans nest.
  Load,
  Call,
  Work,
  Wait,
  Error,
  // On devices, where they may overlap. A transfer that blocks is on its thread.
  Submission,
  Kernel,
  Transfer,
  Memory,
};

/// It borrows its text, which may come from a model.
struct TraceEvent {
  TraceKind kind;
  std::string_view name;
  /// A kernel's own name, or the module of a call.
  std::string_view detail = {};
  uint64_t bytes = 0;
  /// Null for the calling thread.
  const Track *track = nullptr;
  Clock::time_point begin = {};
  Clock::time_point end = {};
};

/// Keeps the latest events of the process, for as long as it lives. Thread-safe.
class Trace final : public RefCounted {
public:
  /// Zero means a default.
  explicit Trace(size_t mostEvents);
  ~Trace() override;

  /// Writes what it has so far, with the work that devices have not finished. "%p" in `path` stands
  /// for the process's id.
  Status save(std::string path) const;

  static bool isOn() { return hasTracing && running.load(std::memory_order_relaxed) != 0; }
  /// How many traces the process has begun.
  static uint64_t countStarts();
  /// Gives `event` to every trace. One that has no memory for it counts it as dropped.
  static void record(const TraceEvent &event) noexcept;

  /// The first time, starts the trace that INGOT_TRACE asks for, to be saved at exit.
  static Status startFromEnvironment();

private:
  static inline std::atomic<size_t> running = 0;

  std::unique_ptr<Timeline> timeline;
};

/// A span of the calling thread, as long as the object's life.
class TraceScope {
public:
  TraceScope(TraceKind kind, std::string_view name, std::string_view detail = {},
             uint64_t bytes = 0)
      : event{kind, name, detail, bytes} {
    if (Trace::isOn()) [[unlikely]]
      event.begin = Clock::now();
  }
  TraceScope(const TraceScope &) = delete;
  TraceScope &operator=(const TraceScope &) = delete;
  ~TraceScope() {
    if (event.begin != Clock::time_point()) [[unlikely]] {
      event.end = Clock::now();
      Trace::record(event);
    }
  }

private:
  TraceEvent event;
};

} // namespace ingot::runtime
