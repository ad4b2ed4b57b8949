#pragma once

#include "test/standin/engine/Fiber.h"
#include "test/standin/engine/Launch.h"
#include "test/standin/engine/Memory.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <vector>

namespace ingot::standin {

/// What the lanes of a wave brought to a cross-lane operation.
struct Meeting {
  std::array<uint64_t, 64> values;
  /// A bit for each lane that came.
  uint64_t active;

  bool isActive(unsigned lane) const { return lane < 64 && (active >> lane & 1); }
  uint64_t read(unsigned lane) const { return isActive(lane) ? values[lane] : ~uint64_t{0}; }
};

/// A copy to LDS that a lane has started, and not yet waited for.
struct PendingCopy {
  uint64_t target = 0;
  std::array<std::byte, 16> bytes{};
  /// The batches that the lane has closed since.
  uint64_t commits = 0;
};

/// Runs workgroups on the calling thread, one at a time. Each wave runs alone as far as the next
/// barrier, in an order that changes every time: the schedule least kind to a missing barrier.
class Workgroup { // NOLINT(bugprone-random-generator-seed): each launch seeds it.
public:
  /// The calling thread's instance.
  static Workgroup &get();

  void prepare(const Launch &launch, const HostCode &code, Tier tier);
  /// Returns what went wrong, or nothing.
  std::string run(Extents position);
  /// The bytes that the last run moved, if it was watched.
  uint64_t getWatchedBytes() const { return watchedBytes; }

  // The rest is for the running lane. A `site` numbers an instruction, in program order.

  static Workgroup &getRunning() { return *running; }
  const Launch &getLaunch() const { return *launch; }
  Extents getPosition() const { return position; }
  Extents getLanePosition() const { return lane->position; }
  unsigned getLaneInWave() const { return getLaneIndex() % launch->waveSize; }
  const Region *getRegions(bool lds) const { return lds ? ldsRegions.data() : launch->memory; }

  /// Checks an access, and gives its host address.
  std::byte *access(uint64_t address, uint64_t bytes, uint64_t alignment, uint64_t flags);
  std::vector<PendingCopy> &getPendingCopies() { return lane->copies; }
  void release() { lane->hasUnreleasedWrite = false; }
  void barrier(uint32_t site);
  /// Waits for the rest of the wave. The result lasts until this lane next waits.
  const Meeting &meet(uint32_t site, uint64_t value);
  /// Ends the launch; this does not return. `format` continues "lane 3 of workgroup (0, 0, 0) ".
  [[gnu::format(printf, 2, 3)]] void stop(const char *format, ...);

private:
  enum class State : uint8_t { Ready, AtMeeting, AtBarrier, Finished };
  struct Lane {
    Fiber *fiber = nullptr;
    uint64_t offered = 0;
    Extents position;
    uint32_t site = 0;
    State state = State::Ready;
    bool hasUnreleasedWrite = false;
    std::vector<PendingCopy> copies = {};
  };
  /// The first waves, counted from 1, to touch a byte of LDS since the last barrier.
  struct Touch {
    uint8_t writer = 0;
    uint8_t reader = 0;
  };

  static void runLanes();
  unsigned getLaneIndex() const { return lane - lanes.data(); }
  void wait(State state, uint32_t site);
  void resume(Lane &next);
  void runWave(std::span<Lane> wave);
  bool passBarrier();
  void checkForRace(size_t start, size_t bytes, bool writes);

  [[gnu::tls_model("initial-exec")]] static inline thread_local Workgroup *running = nullptr;

  const Launch *launch = nullptr;
  HostCode code;
  Tier tier = Tier::Watched;
  std::minstd_rand random;
  Extents position{};
  std::string failure;
  uint64_t watchedBytes = 0;

  std::vector<Lane> lanes;
  Lane *lane = nullptr;
  std::vector<unsigned> waveOrder;
  Meeting meeting{};

  /// A lane borrows a fibre while it is unfinished, so lanes that never wait all share one.
  std::vector<std::unique_ptr<Fiber>> fibers;
  std::vector<Fiber *> idleFibers;

  std::vector<std::byte> lds;
  std::vector<Touch> touches;
  std::array<Region, ldsAddresses.countSlots()> ldsRegions;
};

} // namespace ingot::standin
