#pragma once

#include "runtime/base/Fork.h"
#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"
#include "runtime/hal/CommandBuffer.h"
#include "runtime/hal/Device.h"
#include "runtime/mpi/Courier.h"
#include "runtime/trace/Watch.h"

#include <list>
#include <mutex>
#include <span>
#include <string>
#include <vector>

namespace ingot::runtime::mpi {

/// The processes that a launcher started together, as one of them sees them.
///
/// Every rank runs the whole host program of a module, in which the devices of the others are
/// `RemoteDevice`s. The ranks start a call only with the same shapes, and share each element that
/// the host reads, so they all meet the same transfers in the same order. The rank that has a
/// transfer's source sends it, and the rank that has its target receives.
class Job {
public:
  /// Joins, on the first call.
  static StatusOr<Job *> get();

  const Membership &membership() const { return courier.membership(); }

  /// What serves the `index`-th of a module's `count` devices, or null if this rank does.
  Device *findRemote(size_t index, size_t count) const;

  /// Held from `agree` until the host program has returned.
  std::mutex &turn() { return mutex; }
  /// Ranks load the same programs in the same order, so the count is a name that all share.
  uint64_t numberProgram() { return programs++; }

  /// Waits for all ranks to say what they are about to do. Fails on all alike, and harms no later
  /// call, unless all are `prepared` and have the same `plan`, which follows "rank 1".
  Status agree(const Status &prepared, const std::string &plan, Deadline deadline);
  /// After `agree`, the other ranks count on this one. If `outcome` is a failure, so is all that
  /// the job does from now on.
  void report(const Status &outcome);

  /// As `Device::submit` and `Device::read`, called by all ranks.
  Status submit(Device &device, Ref<CommandBuffer> commands, std::span<Fence *const> waits,
                Ref<Fence> signal);
  Status read(BufferRange source, void *target);

private:
  explicit Job(Courier &courier);

  int rankOf(const BufferRange &range) const;
  Status wait(std::span<const Ref<Fence>> messages, Deadline deadline);

  Courier &courier;
  /// By rank, and null for this one.
  std::vector<Ref<Device>> remotes;
  std::mutex mutex;
  uint64_t programs = 0;
  uint32_t forkGeneration = getForkGeneration();
  std::list<Watch> watches;
};

} // namespace ingot::runtime::mpi
