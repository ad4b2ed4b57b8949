#pragma once

#include "runtime/base/Clock.h"
#include "runtime/trace/Trace.h"

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

namespace ingot::runtime {

/// The latest events, in bounded memory. It owns their text, so it outlives any module.
class Timeline {
public:
  struct Event {
    /// In nanoseconds since the timeline began.
    int64_t begin, end;
    uint64_t bytes;
    uint32_t track;
    /// Values of `texts`.
    uint32_t name, detail;
    TraceKind kind;
  };

  struct TrackInfo {
    std::string name;
    bool isDevice;
  };

  struct Hash : std::hash<std::string_view> {
    using is_transparent = void; // NOLINT(readability-identifier-naming)
  };

  explicit Timeline(size_t mostEvents) : mostEvents(mostEvents) {}

  bool knowsTrack(uint32_t track) const { return tracks.contains(track); }
  void addTrack(uint32_t track, std::string_view name, bool isDevice);
  /// Drops the oldest event if there is no room, or this one if there is none for its text.
  void add(uint32_t track, const TraceEvent &event);

  std::deque<Event> events;
  std::map<uint32_t, TrackInfo> tracks;
  /// Numbered from zero.
  std::unordered_map<std::string, uint32_t, Hash, std::equal_to<>> texts = {{"", 0}};
  uint64_t dropped = 0;

private:
  bool makeRoomFor(std::string_view text);
  bool intern(std::string_view text, uint32_t &number);

  Clock::time_point origin = Clock::now();
  size_t mostEvents;
  size_t textBytes = 0;
};

} // namespace ingot::runtime
