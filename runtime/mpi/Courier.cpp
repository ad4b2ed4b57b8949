#include "runtime/mpi/Courier.h"

#include "runtime/base/Exceptions.h"
#include "runtime/drivers/gpu/VendorLibrary.h"
#include "runtime/hal/Device.h"

#include <algorithm>
#include <chrono>
#include <pthread.h>
#include <utility>

#define INGOT_SPELL(name) INGOT_SPELL_EXPANDED(name)
#define INGOT_SPELL_EXPANDED(name) #name

namespace ingot::runtime::mpi {

using namespace std::chrono_literals;

/// MPI counts bytes in an int.
constexpr uint64_t largestMessage = uint64_t{1} << 30;
constexpr int farewellTag = 0;
/// How long a rank that has failed waits at exit for the others to hear of it.
constexpr auto gracePeriod = 5s;

constexpr size_t sending = static_cast<size_t>(Direction::Send);
constexpr size_t receiving = static_cast<size_t>(Direction::Receive);

struct Courier::Message final : RefCounted {
  size_t direction = sending;
  int peer = 0;
  uint64_t number = 0;
  BufferRange range;
  Ref<Buffer> buffer;
  /// MPI is given only host memory.
  std::vector<std::byte> staging;
  bool isUnderWay = false;
  std::optional<Request> request;
  Ref<Fence> done = makeRef<Fence>();
};

static Status check(const char *failure) {
  return failure ? error(StatusCode::DeviceError, "MPI: ", failure) : Status();
}

Courier::Courier(const Component &component, Membership self)
    : component(component), self(self), peers(self.rankCount) {}

StatusOr<Courier *> Courier::get() {
  static const auto *courier = new StatusOr<Courier *>(join());
  return *courier;
}

StatusOr<Courier *> Courier::join() {
  const std::array<std::string, 3> files = {"libingot-mpi.so", "$ORIGIN/libingot-mpi.so",
                                            "$ORIGIN/../lib/libingot-mpi.so"};
  INGOT_TRY_ASSIGN(VendorLibrary library,
                   VendorLibrary::open("INGOT_MPI_LIBRARY", files, "Ingot's mpi component"));
  const Component *(*entry)() = nullptr;
  INGOT_TRY(library.find(INGOT_SPELL(INGOT_MPI_ENTRY), entry));

  static Courier *courier = nullptr;
  Membership self = {};
  INGOT_TRY(check(entry()->join([] { return courier && courier->leave(); }, &self)));
  auto *joined = new Courier(*entry(), self);
  for (int rank = 0; rank < self.rankCount; ++rank)
    if (Peer &peer = joined->peers[rank]; rank != self.rank)
      INGOT_TRY(check(entry()->receive(&peer.incoming, sizeof(Farewell), rank, farewellTag,
                                       &peer.farewells[receiving].emplace())));
  joined->thread = std::thread(&Courier::serve, joined);
  return courier = joined;
}

bool Courier::leave() {
  {
    std::lock_guard lock(mutex);
    isLeaving = true;
    hasNews.notify_one();
  }
  if (thread.joinable())
    thread.join();
  return hasHeardAll;
}

Ref<Fence> Courier::post(Direction direction, BufferRange range, int peer, Fence *after) {
  if (range.length > largestMessage) {
    Ref<Fence> head = post(direction, {range.buffer, range.offset, largestMessage}, peer, after);
    range = {range.buffer, range.offset + largestMessage, range.length - largestMessage};
    return Fence::join(std::array{head.get(), post(direction, range, peer, after).get()});
  }

  auto message = makeRef<Message>();
  message->direction = static_cast<size_t>(direction);
  message->peer = peer;
  message->range = range;
  message->buffer = Ref(range.buffer);
  {
    std::lock_guard lock(mutex);
    message->number = peers[peer].posted[message->direction]++;
    ++unfinished;
  }
  Fence::join({&after, 1})->whenDone([this, message](Status outcome) {
    if (std::lock_guard lock(mutex); outcome.ok()) {
      outcome = isLeaving ? error(StatusCode::Aborted, "MPI has ended") : failure;
      if (outcome.ok()) {
        ready.push_back(message);
        message->isUnderWay = true;
        if (Peer &other = peers[message->peer]; other.underWay++ == 0)
          other.busySince = Clock::now();
        return hasNews.notify_one();
      }
    }
    finish(*message, outcome);
  });
  return message->done;
}

std::optional<Clock::time_point> Courier::findWait(int peer) {
  std::lock_guard lock(mutex);
  return peers[peer].underWay != 0 ? std::optional(peers[peer].busySince) : std::nullopt;
}

void Courier::fail(const Status &cause) {
  std::lock_guard lock(mutex);
  if (failure.ok())
    failure = cause;
  hasNews.notify_one();
}

void Courier::finish(Message &message, const Status &outcome) {
  if (!outcome.ok())
    fail(outcome);
  if (!message.request)
    message.buffer = nullptr;
  {
    std::lock_guard lock(mutex);
    --unfinished;
    peers[message.peer].underWay -= message.isUnderWay ? 1 : 0;
  }
  message.done->signal(outcome);
}

Status Courier::start(Message &message) {
  std::byte *data = message.range.address();
  if (Device &device = message.buffer->device(); !device.isHost()) {
    message.staging.resize(message.range.length);
    data = message.staging.data();
    if (message.direction == sending)
      INGOT_TRY(device.read(message.range, data));
  }
  auto tag = static_cast<int>(farewellTag + 1 + message.number % self.largestTag);
  auto begin = message.direction == sending ? component.send : component.receive;
  Request request = nullptr;
  INGOT_TRY(
      check(begin(data, static_cast<int>(message.range.length), message.peer, tag, &request)));
  message.request = request;
  return {};
}

StatusOr<bool> Courier::advance(Message &message) {
  if (const Peer &peer = peers[message.peer];
      peer.hasLeft && message.number >= peer.incoming.honored[message.direction])
    return error(StatusCode::Aborted, peer.incoming.reason.data());
  if (!message.request)
    INGOT_TRY(start(message));

  bool isDone = false;
  int received = 0;
  Status tested = check(component.test(&*message.request, &isDone, &received));
  if (!isDone)
    return false;
  message.request.reset();
  INGOT_TRY(tested.within("a message between ranks ", self.rank, " and ", message.peer));
  if (message.direction == sending)
    return true;
  if (std::cmp_not_equal(received, message.range.length))
    return invalidArgument("rank ", message.peer, " sent ", countOf(received, "byte"), " where ",
                           message.range.length, " were due, so its state is not this rank's");
  if (!message.staging.empty())
    INGOT_TRY(message.buffer->device().write(message.staging.data(), message.range));
  return true;
}

/// The caller holds the lock.
void Courier::sayFarewell(const std::string &reason, bool honorsPosted) {
  hasSaidFarewell = true;
  for (int rank = 0; rank < self.rankCount; ++rank) {
    Peer &peer = peers[rank];
    if (honorsPosted)
      peer.outgoing.honored = {peer.posted[receiving], peer.posted[sending]};
    reason.copy(peer.outgoing.reason.data(), peer.outgoing.reason.size() - 1);
    Request request = nullptr;
    if (rank != self.rank &&
        !component.send(&peer.outgoing, sizeof(Farewell), rank, farewellTag, &request))
      peer.farewells[sending] = request;
  }
}

bool Courier::pollFarewells() {
  bool areAllOver = hasSaidFarewell;
  for (Peer &peer : peers)
    for (size_t direction : {sending, receiving}) {
      std::optional<Request> &request = peer.farewells[direction];
      bool isDone = !request;
      int received = 0;
      if (request && component.test(&*request, &isDone, &received) && direction == receiving)
        std::ranges::copy("a rank cannot be reached", peer.incoming.reason.begin());
      peer.hasLeft |= request && isDone && direction == receiving;
      if (isDone)
        request.reset();
      areAllOver &= isDone;
    }
  return areAllOver;
}

void Courier::serve() {
  pthread_setname_np(pthread_self(), "ingot-mpi");
  Deadline lastNews = Clock::now();
  Deadline giveUp = noDeadline;
  for (;;) {
    std::unique_lock lock(mutex);
    auto hasWork = [&] { return !ready.empty() || (!hasSaidFarewell && !failure.ok()); };
    bool isIdle = active.empty() && !isLeaving && std::ranges::none_of(peers, [](const Peer &peer) {
                    return peer.farewells[sending].has_value();
                  });
    // MPI moves data only inside its calls, and has none that sleeps. The longer nothing happens,
    // the less it matters to notice at once.
    if (auto quiet = Clock::now() - lastNews; isIdle)
      hasNews.wait(lock, [&] { return hasWork() || isLeaving; });
    else if (quiet > 200us)
      hasNews.wait_for(lock, std::min<Clock::duration>(quiet / 8, 5ms), hasWork);
    if (!ready.empty())
      lastNews = Clock::now();
    active.splice(active.end(), ready);

    if (isLeaving && unfinished != 0 && failure.ok())
      failure = error(StatusCode::Aborted, "it exited during a call");
    Status cause = failure;
    if (!hasSaidFarewell && (isLeaving || !cause.ok())) {
      // What another rank said is passed on as it is, so that all name the first cause.
      bool isHearsay = std::ranges::any_of(peers, [&](const Peer &peer) {
        return peer.hasLeft && cause.message() == peer.incoming.reason.data();
      });
      std::string own = concat("rank ", self.rank, cause.ok() ? " has exited" : " failed: ");
      sayFarewell(isHearsay ? cause.message() : own + cause.message(), cause.ok());
    }
    bool mayEnd = isLeaving;
    lock.unlock();

    hasHeardAll = pollFarewells();
    for (auto next = active.begin(); next != active.end();) {
      Message &message = **next;
      bool isOver = true;
      Status outcome = !cause.ok() ? cause : catchExceptions([&]() -> Status {
        INGOT_TRY_ASSIGN(isOver, advance(message));
        return {};
      });
      if (!isOver) {
        ++next;
        continue;
      }
      if (message.request) {
        component.abandon(*message.request);
        abandoned.push_back(*next);
      }
      finish(message, outcome);
      next = active.erase(next);
      lastNews = Clock::now();
    }

    if (mayEnd && !cause.ok())
      giveUp = std::min(giveUp, Clock::now() + gracePeriod);
    if (mayEnd && (hasHeardAll || Clock::now() > giveUp))
      return;
    std::this_thread::yield();
  }
}

} // namespace ingot::runtime::mpi
