#pragma once

#include "test/standin/machine/Machine.h"

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <thread>

namespace ingot::standin {

using Clock = std::chrono::steady_clock;

/// Work that streams have captured and not run.
struct Graph {
  virtual ~Graph() = default;

  bool isOpen = true;
};

/// A point in a graph that is being captured.
struct Capture {
  bool isActive() const { return graph && graph->isOpen; }

  std::shared_ptr<Graph> graph;
  /// The nodes that the next one follows.
  std::set<size_t> last;
};

/// Runs tasks in order on a thread of its own. A task that nobody waits for is put off for a while,
/// so that a program which forgets to wait sees stale data rather than getting away with it.
class Stream {
public:
  /// Runs without the machine's lock. Returns the rule that it broke, if any, which stops the GPU.
  using Task = std::function<std::string()>;

  Stream(Machine &machine, Gpu &gpu);

  /// Returns the number of tasks so far, for `waitFor`.
  uint64_t submit(Task task);
  void waitFor(uint64_t count);
  bool hasFinished(uint64_t count) const { return finished >= count; }
  void drain() { waitFor(finished + queue.size()); }
  /// Finishes the work, and ends the thread.
  void close();

  Gpu &gpu;
  Capture capture;

private:
  struct Entry {
    Task task;
    Clock::time_point due;
  };

  void serve();
  void runFirst();

  Machine &machine;
  /// The running task stays at the front.
  std::deque<Entry> queue;
  uint64_t finished = 0;
  uint64_t wanted = 0;
  bool closed = false;
  std::thread thread;
};

struct Event {
  Gpu *gpu;
  bool isTimed;

  // The latest record, if there has been one.
  std::shared_ptr<Stream> stream;
  uint64_t count = 0;
  std::shared_ptr<Clock::time_point> time;
  Capture capture;
};

} // namespace ingot::standin
