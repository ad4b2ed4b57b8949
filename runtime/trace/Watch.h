// Asking all devices of the process what they are busy with, from any thread.
#pragma once

#include "runtime/base/Clock.h"
#include "runtime/base/Ref.h"
#include "runtime/trace/Trace.h"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace ingot::runtime {

/// What a device has begun and not ended.
struct Unfinished {
  Ref<Track> track;
  /// Words that follow "is in".
  std::string command;
  Clock::time_point since;
};

/// Is asked for as long as it lives, so it should be the last member of what it looks at.
class Watch {
public:
  using Look = std::function<std::optional<Unfinished>()>;

  explicit Watch(Look look);
  Watch(const Watch &) = delete;
  Watch &operator=(const Watch &) = delete;
  ~Watch();

private:
  Look look;
};

std::vector<Unfinished> listUnfinished();

/// "; device ... is in kernel ..." for each of those.
std::string describeUnfinished();

} // namespace ingot::runtime
