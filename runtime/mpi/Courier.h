#pragma once

#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"
#include "runtime/hal/Buffer.h"
#include "runtime/hal/Fence.h"
#include "runtime/mpi/Component.h"

#include <array>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace ingot::runtime::mpi {

enum class Direction : uint8_t { Send, Receive };

/// Turns MPI's messages into fences, on a thread that polls while any is under way. A process has
/// one. Thread-safe.
///
/// The n-th message that a rank sends to another is the n-th that the other receives from it, in
/// the order of the calls to `post`, whatever the order in which they become ready. A rank that
/// fails or exits tells all others, so that none waits for a message that will not come.
class Courier {
public:
  /// Joins the job, on the first call.
  static StatusOr<Courier *> get();

  const Membership &membership() const { return self; }

  /// Moves `range`, which is on any device of this process, once `ready` has succeeded.
  Ref<Fence> post(Direction direction, BufferRange range, int peer, Fence *ready);

  /// Since when some message to or from `peer` has been under way, if one is.
  std::optional<Clock::time_point> findWait(int peer);

  /// Fails every message, from now on too, and tells the other ranks why.
  void fail(const Status &cause);

private:
  struct Message;
  using Messages = std::list<Ref<Message>>;
  using Counts = std::array<uint64_t, 2>;

  /// The last that one rank says to another.
  struct Farewell {
    /// By the reader's direction, the messages that the writer has seen to their end.
    Counts honored = {};
    std::array<char, 1008> reason = {};
  };
  struct Peer {
    Counts posted = {};
    size_t underWay = 0;
    Clock::time_point busySince;
    Farewell incoming, outgoing;
    /// By direction, while those are on their way.
    std::array<std::optional<Request>, 2> farewells;
    bool hasLeft = false;
  };

  Courier(const Component &component, Membership self);
  static StatusOr<Courier *> join();
  bool leave();

  void serve();
  Status start(Message &message);
  /// Returns whether the message has ended, as it has after a failure.
  StatusOr<bool> advance(Message &message);
  void finish(Message &message, const Status &outcome);
  void sayFarewell(const std::string &reason, bool honorsPosted);
  /// Returns whether all have been said and heard.
  bool pollFarewells();

  const Component &component;
  Membership self;
  std::thread thread;

  std::mutex mutex;
  std::condition_variable hasNews;
  /// Only the thread touches a peer, apart from its first three members.
  std::vector<Peer> peers;
  Messages ready;
  size_t unfinished = 0;
  Status failure;
  bool isLeaving = false;

  /// The thread's own. MPI may still use the memory of what was abandoned.
  Messages active, abandoned;
  bool hasSaidFarewell = false;
  bool hasHeardAll = false;
};

} // namespace ingot::runtime::mpi
