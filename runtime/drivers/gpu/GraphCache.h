#pragma once

#include "runtime/base/Status.h"
#include "runtime/drivers/gpu/Gpu.h"
#include "runtime/hal/CommandBuffer.h"

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace ingot::runtime {

/// The graphs of the commands that keep coming back. Thread-safe, and bounded.
///
/// A graph has its addresses built in. Those of the weights never change, and the allocator gives a
/// call's arena the same few again and again, but arguments and results may be anywhere. So a graph
/// holds the longest stretch of commands that a recent submission of the same shape had too, word
/// for word. What lies on either side of it is launched by itself.
class GraphCache {
public:
  using SharedGraph = std::shared_ptr<Gpu::Graph>;

  /// Positions in a command buffer.
  struct Stretch {
    size_t size() const { return end - begin; }

    size_t begin = 0;
    size_t end = 0;
  };

  struct Choice {
    Stretch stretch;
    /// Null if the stretch is empty.
    SharedGraph graph;
  };

  using Capture = std::function<StatusOr<Gpu::Owned<Gpu::Graph>>(Stretch)>;

  /// Finds the best graph for `commands`, or has `capture` make one. If that fails, the shape does
  /// without graphs from then on.
  Choice choose(const CommandBuffer &commands, const Capture &capture);

private:
  /// Commands spelled as numbers.
  struct Signature {
    explicit Signature(const CommandBuffer &commands);

    std::span<const uint64_t> wordsOf(Stretch stretch) const;
    /// The longest stretch in which `other`, the words of the same shape, agree with these.
    Stretch findCommon(std::span<const uint64_t> other) const;

    std::vector<uint64_t> words;
    /// Where each command starts in `words`, and where the last one ends.
    std::vector<size_t> starts;
    /// A hash of all but the addresses.
    uint64_t shape = 0;
  };

  struct Entry {
    Choice choice;
    std::vector<uint64_t> words;
  };

  /// These lists have the latest first.
  struct Shape {
    uint64_t hash;
    size_t commandCount;
    std::deque<std::vector<uint64_t>> recent;
    std::deque<Entry> entries;
    bool cannotBeCaptured = false;
  };

  Shape &findShape(const Signature &signature);

  std::mutex mutex;
  std::list<Shape> shapes;
};

} // namespace ingot::runtime
