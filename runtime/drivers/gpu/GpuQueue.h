#pragma once

#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"
#include "runtime/drivers/gpu/Gpu.h"
#include "runtime/drivers/gpu/GpuTimeline.h"
#include "runtime/hal/CallScope.h"
#include "runtime/hal/CommandBuffer.h"
#include "runtime/hal/Device.h"
#include "runtime/hal/Fence.h"

#include <array>
#include <condition_variable>
#include <list>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

namespace ingot::runtime {

/// Runs submissions on one stream of a GPU. Thread-safe.
///
/// A submission waits on the host until it is ready, so that it holds up no other. Then one thread
/// issues it, since a library may block there, and a second retires it: waits for its event and
/// signals its fence. A wait for an earlier submission of this queue is over once that is issued,
/// so a chain reaches the GPU without gaps.
///
/// A caller that is going to wait anyway does both itself, since waking three threads in turn takes
/// longer than a small model does.
class GpuQueue final : public HostWork {
public:
  static StatusOr<Ref<GpuQueue>> create(Gpu &gpu);
  ~GpuQueue() override;

  /// As `Device::submit`. The submission retains `device`.
  void submit(Device &device, Ref<CommandBuffer> commands, std::span<Fence *const> waits,
              Ref<Fence> signal);

  /// As `Device::joinWaits`. Work that waits for the result still follows without a gap.
  Ref<Fence> joinWaits(std::span<Fence *const> fences);

  /// The fence of the last submission that is ready and not finished, or null.
  Ref<Fence> lastReady();

  /// Success, or why the GPU was lost.
  Status health();
  /// Fails all work from now on, and all that is waiting. Returns the first cause ever given.
  Status lose(const Status &cause);

  /// Gives back the stream and ends the threads. All submissions have finished.
  void close();

private:
  struct Submission;
  /// A submission moves between stages by splicing, which cannot fail.
  using Stage = std::list<Ref<Submission>>;
  using Lock = std::unique_lock<std::mutex>;

  GpuQueue(Gpu &gpu, Gpu::Owned<Gpu::Stream> stream);

  /// As `Fence::join`, but for this queue's own work it waits only until that is issued.
  Ref<Fence> joinIssues(std::span<Fence *const> fences);
  void start(Submission &submission, const Status &waited);
  void issueAll();
  void issueFirst(Lock &lock, bool callerRetires);
  Status issue(Submission &submission);
  Status markEnd(Submission &submission);
  void retireAll();
  /// Retires what is in flight, on the thread that waits for it.
  void run() override;
  void retireFirst(Lock &lock);
  Status retire(Submission &submission);
  void finish(Submission &submission, const Status &outcome);

  Ref<Gpu> gpu;
  Gpu::Owned<Gpu::Stream> stream;
  GpuTimeline timeline;

  std::mutex mutex;
  Stage waiting, ready, inFlight;
  std::condition_variable becameReady, becameInFlight;
  /// From the signal of each unfinished submission, or a join of them, to the fence of its issue.
  std::unordered_map<Fence *, Ref<Fence>> issueOf;
  /// Those that a thread sleeps on, and those that it spins on.
  std::array<std::vector<Gpu::Owned<Gpu::Event>>, 2> spareEvents;
  /// Whether some thread is busy with the first that is ready, or in flight.
  bool isIssuing = false;
  bool isRetiring = false;
  Status loss;
  bool isClosed = false;
};

} // namespace ingot::runtime
