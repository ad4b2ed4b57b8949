#include "test/standin/engine/Workgroup.h"

#include <algorithm>
#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <limits>
#include <numeric>
#include <utility>

namespace ingot::standin {

Workgroup &Workgroup::get() {
  thread_local auto instance = std::make_unique<Workgroup>();
  return *instance;
}

void Workgroup::prepare(const Launch &launch, const HostCode &code, Tier tier) {
  this->launch = &launch;
  this->code = code;
  this->tier = tier;
  random.seed(launch.seed);

  lanes.resize(getVolume(launch.workgroupSize));
  for (size_t index = 0; index < lanes.size(); ++index)
    lanes[index].position = delinearize(index, launch.workgroupSize);
  waveOrder.resize((lanes.size() + launch.waveSize - 1) / launch.waveSize);
  std::iota(waveOrder.begin(), waveOrder.end(), 0);

  size_t count = 0;
  while (code.ldsSizes[count])
    ++count;
  lds.resize(std::accumulate(code.ldsSizes, code.ldsSizes + count, size_t{0}));
  touches.resize(tier == Tier::Watched ? lds.size() : 0);
  ldsRegions.fill({});
  std::byte *next = lds.data();
  for (size_t index = 0; index < count; next += code.ldsSizes[index++])
    ldsRegions[index + 1] = {next, code.ldsSizes[index]};
}

std::string Workgroup::run(Extents position) {
  running = this;
  this->position = position;
  watchedBytes = 0;
  std::ranges::fill(lds, poison);
  for (Lane &each : lanes)
    each = {.position = each.position};

  do {
    std::ranges::fill(touches, Touch{});
    std::ranges::shuffle(waveOrder, random);
    for (size_t wave : waveOrder) {
      std::span<Lane> rest = std::span(lanes).subspan(wave * launch->waveSize);
      runWave(rest.first(std::min<size_t>(rest.size(), launch->waveSize)));
    }
  } while (failure.empty() && passBarrier());

  if (failure.empty())
    return {};
  // Some fibres are stuck in the middle of the kernel.
  idleFibers.clear();
  fibers.clear();
  auto [x, y, z] = position;
  return "lane " + std::to_string(getLaneIndex()) + " of workgroup (" + std::to_string(x) + ", " +
         std::to_string(y) + ", " + std::to_string(z) + ") " + std::exchange(failure, {});
}

void Workgroup::runWave(std::span<Lane> wave) {
  constexpr uint32_t none = std::numeric_limits<uint32_t>::max();
  bool backwards = random() & 64;
  while (failure.empty()) {
    // When lanes diverge, those earliest in the program go first, and so catch up with the rest.
    uint32_t earliest = none;
    for (size_t step = 0; step < wave.size() && failure.empty(); ++step) {
      Lane &next = wave[backwards ? wave.size() - 1 - step : step];
      if (next.state == State::Ready)
        resume(next);
      if (next.state == State::AtMeeting)
        earliest = std::min(earliest, next.site);
    }
    if (earliest == none)
      return;
    meeting.active = 0;
    for (size_t index = 0; index < wave.size(); ++index) {
      if (wave[index].state != State::AtMeeting || wave[index].site != earliest)
        continue;
      meeting.active |= uint64_t{1} << index;
      meeting.values[index] = wave[index].offered;
      wave[index].state = State::Ready;
    }
  }
}

bool Workgroup::passBarrier() {
  auto waiting = std::ranges::find(lanes, State::AtBarrier, &Lane::state);
  if (waiting == lanes.end())
    return false;
  for (Lane &each : lanes) {
    if (each.state != State::AtBarrier || each.site != waiting->site) {
      lane = &each;
      failure =
          "misses the barrier at which lane " + std::to_string(waiting - lanes.begin()) + " waits";
      return false;
    }
    each.state = State::Ready;
  }
  return true;
}

void Workgroup::resume(Lane &next) {
  if (!next.fiber) {
    if (idleFibers.empty()) {
      fibers.push_back(std::make_unique<Fiber>(runLanes, fibers.size()));
      idleFibers.push_back(fibers.back().get());
    }
    next.fiber = idleFibers.back();
    idleFibers.pop_back();
  }
  lane = &next;
  next.fiber->resume();
  if (next.state == State::Finished)
    idleFibers.push_back(next.fiber);
}

void Workgroup::runLanes() {
  Workgroup &self = getRunning();
  for (;;) {
    self.code.entry(self.launch->arguments.data());
    self.wait(State::Finished, 0);
  }
}

void Workgroup::wait(State state, uint32_t site) {
  lane->state = state;
  lane->site = site;
  lane->fiber->suspend();
}

void Workgroup::barrier(uint32_t site) {
  if (lane->hasUnreleasedWrite)
    stop("reaches a barrier with no release fence after its write to LDS");
  wait(State::AtBarrier, site);
}

const Meeting &Workgroup::meet(uint32_t site, uint64_t value) {
  lane->offered = value;
  wait(State::AtMeeting, site);
  return meeting;
}

// NOLINTNEXTLINE(modernize-avoid-variadic-functions): nothing on an abandoned stack may own memory.
void Workgroup::stop(const char *format, ...) {
  std::array<char, 256> text;
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text.data(), text.size(), format, arguments);
  va_end(arguments);
  failure = text.data();
  lane->fiber->suspend();
}

std::byte *Workgroup::access(uint64_t address, uint64_t bytes, uint64_t alignment, uint64_t flags) {
  if (bytes == 0)
    return nullptr;
  bool inLds = flags & AccessIsLds;
  const AddressLayout &layout = inLds ? ldsAddresses : globalAddresses;
  const Region &region = getRegions(inLds)[layout.getSlot(address)];
  uint64_t offset = layout.getOffset(address);
  const char *verb = flags & AccessWrites ? "writes" : "reads";
  const char *owner = inLds ? "LDS variable" : "allocation";

  if (region.size == 0 || !layout.isTagged(address))
    stop("%s %" PRIu64 " bytes at 0x%" PRIx64 ", which is in no %s of this GPU", verb, bytes,
         address, owner);
  if (bytes > region.size || offset > region.size - bytes)
    stop("%s %" PRIu64 " bytes at offset %" PRIu64 " of an %s of %" PRIu64 " bytes", verb, bytes,
         offset, owner, region.size);
  if (offset & (alignment - 1))
    stop("%s at offset %" PRIu64 " of an %s, but claims an alignment of %" PRIu64, verb, offset,
         owner, alignment);
  if (inLds && tier == Tier::Watched && !(flags & AccessIsAtomic))
    checkForRace(region.base + offset - lds.data(), bytes, flags & AccessWrites);
  watchedBytes += bytes;
  return region.base + offset;
}

// A wave runs from one barrier to the next without a break, so if any other wave has touched a
// byte in that time, the first to touch it was another wave.
void Workgroup::checkForRace(size_t start, size_t bytes, bool writes) {
  auto wave = static_cast<uint8_t>(getLaneIndex() / launch->waveSize + 1);
  auto isOther = [&](uint8_t first) { return first != 0 && first != wave; };
  for (Touch &touch : std::span(touches).subspan(start, bytes)) {
    bool wasWritten = isOther(touch.writer);
    if (wasWritten || (writes && isOther(touch.reader)))
      stop("%s LDS that wave %d %s, with no barrier between them", writes ? "writes" : "reads",
           (wasWritten ? touch.writer : touch.reader) - 1, wasWritten ? "writes" : "reads");
    uint8_t &first = writes ? touch.writer : touch.reader;
    if (first == 0)
      first = wave;
  }
  lane->hasUnreleasedWrite |= writes;
}

} // namespace ingot::standin
