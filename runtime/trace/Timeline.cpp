#include "runtime/trace/Timeline.h"

#include <algorithm>
#include <chrono>

namespace ingot::runtime {

static constexpr size_t longestText = 1024;
static constexpr size_t mostTextBytes = 32 << 20;

bool Timeline::makeRoomFor(std::string_view text) {
  constexpr size_t entryBytes = 96;
  if (textBytes >= mostTextBytes)
    return false;
  textBytes += text.size() + entryBytes;
  return true;
}

bool Timeline::intern(std::string_view text, uint32_t &number) {
  if (text.empty())
    return true;
  text = text.substr(0, longestText);
  auto found = texts.find(text);
  if (found == texts.end()) {
    if (!makeRoomFor(text))
      return false;
    found = texts.emplace(text, texts.size()).first;
  }
  number = found->second;
  return true;
}

void Timeline::addTrack(uint32_t track, std::string_view name, bool isDevice) {
  name = name.substr(0, longestText);
  if (makeRoomFor(name))
    tracks.emplace(track, TrackInfo{std::string(name), isDevice});
}

void Timeline::add(uint32_t track, const TraceEvent &event) {
  auto offset = [&](Clock::time_point time) {
    return std::chrono::nanoseconds(std::max(time, origin) - origin).count();
  };
  Event kept = {offset(event.begin), offset(event.end), event.bytes, track, 0, 0, event.kind};
  if (!knowsTrack(track) || !intern(event.name, kept.name) || !intern(event.detail, kept.detail)) {
    ++dropped;
    return;
  }
  events.push_back(kept);
  if (events.size() > mostEvents) {
    events.pop_front();
    ++dropped;
  }
}

} // namespace ingot::runtime
