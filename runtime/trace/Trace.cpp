#include "runtime/trace/Trace.h"

#include "runtime/base/Exceptions.h"
#include "runtime/base/File.h"
#include "runtime/trace/Timeline.h"
#include "runtime/trace/TraceJson.h"
#include "runtime/trace/Watch.h"

#include <array>
#include <cstdlib>
#include <pthread.h>
#include <span>
#include <unistd.h>
#include <utility>
#include <vector>

namespace ingot::runtime {
namespace {

constexpr size_t defaultMostEvents = 500'000;

/// Devices and threads are numbered together.
std::atomic<uint32_t> lastTrack = 0;
std::atomic<uint64_t> starts = 0;

/// Never destroyed, since other threads may record until the process ends.
struct Recorder {
  static Recorder &get() {
    static auto *recorder = new Recorder;
    return *recorder;
  }

  ForkSafeMutex mutex;
  std::vector<Timeline *> timelines;
};

std::string nameThisThread() {
  std::array<char, 16> name = {};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  return name.data();
}

void add(Timeline &timeline, const TraceEvent &event) {
  thread_local const uint32_t thread = ++lastTrack;
  uint32_t track = event.track ? event.track->id() : thread;
  if (!timeline.knowsTrack(track))
    timeline.addTrack(track, event.track ? event.track->name() : nameThisThread(),
                      event.track != nullptr);
  timeline.add(track, event);
}

} // namespace

Track::Track(std::string uri) : number(++lastTrack), uri(std::move(uri)) {}

std::string Track::name() const {
  std::lock_guard lock(mutex);
  return givenLabel.empty() ? uri : concat(givenLabel, " (", uri, ')');
}

void Track::label(std::string_view text) {
  std::lock_guard lock(mutex);
  if (givenLabel.empty())
    givenLabel = text;
}

void Track::countBytes(int64_t change) {
  if (!hasTracing)
    return;
  auto total = static_cast<uint64_t>(bytes.fetch_add(change, std::memory_order_relaxed) + change);
  if (Trace::isOn()) [[unlikely]] {
    Clock::time_point now = Clock::now();
    Trace::record({TraceKind::Memory, {}, {}, total, this, now, now});
  }
}

Trace::Trace(size_t mostEvents)
    : timeline(std::make_unique<Timeline>(mostEvents != 0 ? mostEvents : defaultMostEvents)) {
  Recorder &recorder = Recorder::get();
  std::lock_guard lock(recorder.mutex);
  recorder.timelines.push_back(timeline.get());
  ++starts;
  ++running;
}

Trace::~Trace() {
  Recorder &recorder = Recorder::get();
  std::lock_guard lock(recorder.mutex);
  std::erase(recorder.timelines, timeline.get());
  --running;
}

Status Trace::save(std::string path) const {
  if (size_t at = path.find("%p"); at != std::string::npos)
    path.replace(at, 2, concat(getpid()));
  std::vector<Unfinished> unfinished = listUnfinished();
  std::unique_lock lock(Recorder::get().mutex);
  Timeline copy = *timeline;
  lock.unlock();

  for (const Unfinished &work : unfinished)
    add(copy, {TraceKind::Kernel, work.command, "unfinished", 0, work.track.get(), work.since,
               Clock::now()});
  std::string text = toTraceJson(copy);
  return writeFile(path, {std::as_bytes(std::span(text))});
}

uint64_t Trace::countStarts() { return starts; }

void Trace::record(const TraceEvent &event) noexcept {
  Recorder &recorder = Recorder::get();
  std::lock_guard lock(recorder.mutex);
  for (Timeline *timeline : recorder.timelines) {
    try {
      add(*timeline, event);
    } catch (const std::exception &) {
      ++timeline->dropped;
    }
  }
}

Status Trace::startFromEnvironment() {
  static const Status *outcome = new Status([]() -> Status {
    const char *pattern = secure_getenv("INGOT_TRACE");
    if (!pattern || !*pattern)
      return {};
    static auto *path = new std::string(pattern);
    auto started = makeRef<Trace>(0);
    // At exit there is nobody left to tell that the file cannot be written.
    INGOT_TRY(started->save(*path).within("INGOT_TRACE"));
    static Trace *trace = started.detach();
    std::atexit([] { (void)catchExceptions([] { return trace->save(*path); }); });
    return {};
  }());
  return *outcome;
}

} // namespace ingot::runtime
