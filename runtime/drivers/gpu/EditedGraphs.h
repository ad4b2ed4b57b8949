#pragma once

#include "runtime/drivers/gpu/GraphCache.h"

namespace ingot::runtime {

/// The graphs of work whose kernels come back, but with other arguments for a few of them, as when
/// a cache grows by a token. Those few are edited before each replay. Thread-safe, and bounded.
class EditedGraphs {
public:
  struct Captured {
    GraphCache::SharedGraph graph;
    /// One for each dispatch.
    std::vector<Gpu::Node *> nodes;
  };

  using Capture = std::function<StatusOr<Captured>()>;
  using Edit = std::function<Status(Gpu::Graph *, Gpu::Node *, const DispatchCommand &)>;

  /// Runs `commands` on `stream` as the graph that it returns, or else returns null and has run
  /// nothing.
  StatusOr<GraphCache::SharedGraph> replay(const CommandBuffer &commands, Gpu &gpu,
                                           Gpu::Stream *stream, const Capture &capture,
                                           const Edit &edit);

private:
  /// The workgroup counts, scalars and addresses of the dispatches, in turn.
  using Words = std::vector<uint64_t>;

  struct Entry {
    /// The export of each dispatch, and -1 for each barrier.
    std::vector<int64_t> kernels;
    Words latest = {};
    Words inGraph = {};
    Captured captured = {};
    bool hasFailed = false;
  };

  Entry &findEntry(std::vector<int64_t> kernels);

  std::mutex mutex;
  /// The latest first.
  std::list<Entry> entries;
};

} // namespace ingot::runtime
