#include "runtime/drivers/local/RunCommands.h"

#include "runtime/base/Exceptions.h"
#include "runtime/base/Interrupt.h"
#include "runtime/drivers/local/HostMemory.h"
#include "runtime/drivers/local/ThreadPool.h"
#include "runtime/hal/CommandTrace.h"
#include "runtime/hal/Device.h"
#include "runtime/hal/Formula.h"
#include "runtime/hal/LocalExecutable.h"
#include "runtime/trace/Watch.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <mutex>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

namespace ingot::runtime {
namespace {

/// What one core moves in about the time that it takes to wake another.
constexpr uint64_t bytesPerPiece = uint64_t{512} << 10;

Status requireHostMemory(const BufferRange &range) {
  const Device &device = range.buffer->device();
  if (device.isHost())
    return {};
  return invalidArgument("a host device cannot use the memory of ", device.info().uri);
}

/// One command at a time, with all threads on it, which makes barriers free.
class Runner {
public:
  Runner(const CommandBuffer &commands, unsigned threads) : commands(commands), threads(threads) {}

  Status operator()(const DispatchCommand &command) const {
    Executable &executable = *command.executable;
    bool timed = executable.isProfiling();
    Clock::time_point start = timed ? Clock::now() : Clock::time_point();
    if (Status status = dispatch(command); !status.ok())
      return status.within("kernel ", quote(command.kernelName()));
    if (timed)
      executable.recordDispatch(command.ordinal, commands.scalarsOf(command), Clock::now() - start);
    return {};
  }

  Status operator()(const CopyCommand &copy) const {
    std::byte *source = copy.source.address();
    std::byte *target = copy.target.address();
    if (Device &device = copy.source.buffer->device(); !device.isHost()) {
      INGOT_TRY(requireHostMemory(copy.target));
      return device.read(copy.source, target);
    }
    if (Device &device = copy.target.buffer->device(); !device.isHost())
      return device.write(source, copy.target);

    uint64_t length = copy.source.length;
    if (source < target + length && target < source + length) {
      std::memmove(target, source, length);
      return {};
    }
    inPieces(length, [&](uint64_t offset, uint64_t size) {
      std::memcpy(target + offset, source + offset, size);
    });
    return {};
  }

  Status operator()(const FillCommand &fill) const {
    INGOT_TRY(requireHostMemory(fill.target));
    inPieces(fill.target.length, [&](uint64_t offset, uint64_t size) {
      std::byte *target = fill.target.address() + offset;
      std::memcpy(target, &fill.pattern, fill.patternBytes);
      for (uint64_t done = fill.patternBytes; done < size; done *= 2)
        std::memcpy(target + done, target, std::min(done, size - done));
    });
    return {};
  }

  Status operator()(const BarrierCommand &) const { return {}; }

private:
  Status dispatch(const DispatchCommand &command) const {
    const auto *executable = dynamic_cast<const LocalExecutable *>(command.executable);
    if (!executable)
      return invalidArgument("it was not loaded on a host device");
    if (command.count[1] != 1 || command.count[2] != 1)
      return invalidArgument("a host device has workgroups along x only, but the count is ",
                             join(command.count, "x"));

    int64_t batchSize = getBatchSize(command);
    for (int64_t first = 0; first < command.count[0]; first += batchSize) {
      INGOT_TRY(InterruptScope::poll());
      INGOT_TRY(runWorkgroups(*executable, command, first,
                              std::min(batchSize, command.count[0] - first)));
    }
    return {};
  }

  /// The number of workgroups to run between interrupt polls. Only a kernel that runs for tens of
  /// milliseconds is split, so the barrier after each batch costs little.
  int64_t getBatchSize(const DispatchCommand &command) const {
    constexpr double operationsPerThread = 4e9;
    constexpr int64_t minWorkgroupsPerThread = 8;
    constexpr uint64_t minBindingSize = 1 << 20;
    int64_t workgroupCount = command.count[0], minBatchSize = minWorkgroupsPerThread * threads;
    auto isLarge = [](const BufferRange &binding) { return binding.length >= minBindingSize; };
    if (workgroupCount <= minBatchSize || !InterruptScope::isActive() ||
        std::ranges::none_of(commands.bindingsOf(command), isLarge))
      return workgroupCount;
    double operations = evaluateFormula(command.executable->exports()[command.ordinal].operations,
                                        commands.scalarsOf(command));
    double batchCount = operations / (operationsPerThread * threads);
    if (batchCount < 2 || !std::isfinite(batchCount))
      return workgroupCount;
    auto batchSize = static_cast<int64_t>(static_cast<double>(workgroupCount) / batchCount);
    return std::max(batchSize - batchSize % threads, minBatchSize);
  }

  Status runWorkgroups(const LocalExecutable &executable, const DispatchCommand &command,
                       int64_t first, int64_t count) const {
    thread_local std::vector<void *> addresses;
    thread_local std::vector<uint64_t> lengths;
    addresses.clear();
    lengths.clear();
    for (const BufferRange &binding : commands.bindingsOf(command)) {
      INGOT_TRY(requireHostMemory(binding));
      addresses.push_back(binding.address());
      lengths.push_back(binding.length);
    }
    const LocalDispatch shared = {command.ordinal, addresses, lengths, commands.scalarsOf(command)};

    std::atomic<bool> failed = false;
    Status failure;
    parallelFor(count, threads, [&](int64_t begin, int64_t end) {
      if (failed.load(std::memory_order_relaxed))
        return;
      Status status = catchExceptions([&]() -> Status {
        INGOT_TRY_ASSIGN(std::span<std::byte> scratch, threadScratch(command.scratchBytes));
        return executable.run(shared, scratch, first + begin, first + end);
      });
      if (!status.ok() && !failed.exchange(true))
        failure = std::move(status);
    });
    return failure;
  }

  /// Covers `length` bytes with calls of `body(offset, size)`.
  template <typename Body>
  void inPieces(uint64_t length, Body body) const {
    auto pieces = static_cast<int64_t>((length - 1) / bytesPerPiece + 1);
    parallelFor(pieces, threads, [&](int64_t begin, int64_t end) {
      uint64_t offset = begin * bytesPerPiece;
      body(offset, std::min(end * bytesPerPiece, length) - offset);
    });
  }

  const CommandBuffer &commands;
  unsigned threads;
};

/// Lets other threads see which command this one is in.
class Progress {
public:
  /// Covers the commands of one submission.
  class Scope {
  public:
    explicit Scope(Track &track) { progress.track = &track; }
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope() {
      // The commands must outlive a look at them.
      std::lock_guard lock(progress.mutex);
      progress.current.store(nullptr, std::memory_order_relaxed);
    }

    void enter(const Command &command, Clock::time_point now) {
      progress.since.store(now, std::memory_order_relaxed);
      progress.current.store(&command, std::memory_order_release);
    }

  private:
    Progress &progress = ofThisThread();
  };

private:
  static Progress &ofThisThread() {
    thread_local Progress progress;
    return progress;
  }

  std::optional<Unfinished> look() {
    std::lock_guard lock(mutex);
    const Command *command = current.load(std::memory_order_acquire);
    if (!command)
      return std::nullopt;
    return Unfinished{Ref(track), describe(*command), since};
  }

  std::mutex mutex;
  Track *track = nullptr;
  std::atomic<const Command *> current = nullptr;
  std::atomic<Clock::time_point> since;
  Watch watch{[this] { return look(); }};
};

} // namespace

Status runCommands(Track &track, const CommandBuffer &commands, unsigned threads) {
  Runner runner(commands, threads);
  TraceScope scope(TraceKind::Work, "run");
  std::optional<Progress::Scope> progress;
  if (hasTracing)
    progress.emplace(track);
  bool isTraced = Trace::isOn();
  Clock::time_point time = isTraced ? Clock::now() : Clock::time_point();
  for (const Command &command : commands.commands()) {
    if (std::holds_alternative<BarrierCommand>(command))
      continue;
    if (hasTracing)
      progress->enter(command, time);
    Status status = std::visit(runner, command);
    if (isTraced) [[unlikely]] {
      Clock::time_point begin = std::exchange(time, Clock::now());
      traceCommand(track, command, begin, time);
    }
    INGOT_TRY(std::move(status));
  }
  return {};
}

} // namespace ingot::runtime
