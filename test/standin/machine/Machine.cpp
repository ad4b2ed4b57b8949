#include "test/standin/machine/Machine.h"

#include "test/standin/machine/Environment.h"
#include "test/standin/machine/Stream.h"

#include <algorithm>
#include <cstdio>
#include <new>
#include <utility>

namespace ingot::standin {

bool Gpu::strikes(Fault fault) {
  auto found = faults.find(fault);
  if (found == faults.end() || found->second-- > 0)
    return false;
  if (fault != Fault::Allocation)
    faults.erase(found);
  return true;
}

Machine &Machine::get() {
  // Never destroyed: a driver may release its devices while the process exits.
  static Machine &machine = *[] {
    auto *fresh = new Machine;
    configureFromEnvironment(*fresh);
    return fresh;
  }();
  return machine;
}

void Machine::reset(const Configuration &configuration) {
  for (Gpu &gpu : gpus)
    gpu.health = Health::Lost;
  while (!streams.objects.empty())
    destroyStream(reinterpret_cast<const void *>(streams.objects.begin()->first));
  events.objects.clear();
  graphs.objects.clear();
  modules.objects.clear();
  allocationOfSlot.clear();
  violations.clear();

  this->configuration = configuration;
  random.seed(configuration.seed);
  gpus.clear();
  for (const std::string &name : configuration.gpus)
    gpus.push_back({.ordinal = static_cast<int>(gpus.size()), .name = name});
}

void Machine::report(const std::string &violation) {
  std::fprintf(stderr, "stand-in: %s\n", violation.c_str());
  violations.push_back(violation);
}

uint64_t Machine::allocate(Gpu &gpu, uint64_t size, bool isMapped) {
  uint64_t gpuBytes = isMapped ? 0 : size;
  if (gpu.strikes(Fault::Allocation) || gpuBytes > configuration.memoryBytes - gpu.usedBytes ||
      size > globalAddresses.getOffsetMask() ||
      allocationOfSlot.size() == globalAddresses.countSlots() - firstGlobalSlot)
    return 0;
  auto allocation = std::make_shared<Allocation>(Allocation{&gpu, size, isMapped});
  if (isMapped || !configuration.dryRun) {
    allocation->bytes.reset(new (std::nothrow) std::byte[size]);
    if (!allocation->bytes)
      return 0;
    std::fill_n(allocation->bytes.get(), size, poison);
  }
  // Slots are taken in rotation, so a freed address stays invalid for a long time.
  do
    lastSlot = std::max((lastSlot + 1) % globalAddresses.countSlots(), firstGlobalSlot);
  while (allocationOfSlot.contains(lastSlot));
  gpu.regions[lastSlot] = {allocation->bytes.get(), size};
  gpu.usedBytes += gpuBytes;
  allocationOfSlot[lastSlot] = std::move(allocation);
  return globalAddresses.getStart(lastSlot);
}

bool Machine::free(uint64_t address) {
  std::shared_ptr<Allocation> allocation = findAllocation(address, 0);
  if (!allocation || globalAddresses.getOffset(address) != 0)
    return false;
  uint64_t slot = globalAddresses.getSlot(address);
  allocationOfSlot.erase(slot);
  drain(*allocation->gpu);
  allocation->gpu->regions[slot] = {};
  allocation->gpu->usedBytes -= allocation->isMapped ? 0 : allocation->size;
  // A copy holds its allocations until it is done.
  if (allocation.use_count() > 1)
    report("an allocation was freed while a copy on another GPU still needs it");
  return true;
}

std::shared_ptr<Allocation> Machine::findAllocation(uint64_t address, uint64_t size) const {
  auto found = allocationOfSlot.find(globalAddresses.getSlot(address));
  if (found == allocationOfSlot.end() || !globalAddresses.isTagged(address))
    return nullptr;
  uint64_t capacity = found->second->size;
  bool fits = size <= capacity && globalAddresses.getOffset(address) <= capacity - size;
  return fits ? found->second : nullptr;
}

void Machine::drain(const Gpu &gpu) {
  // Waiting lets other threads add and remove streams.
  auto snapshot = streams.objects;
  for (auto &[handle, stream] : snapshot)
    if (&stream->gpu == &gpu)
      stream->drain();
}

void Machine::destroyStream(const void *handle) {
  std::shared_ptr<Stream> stream = streams.find(handle);
  streams.remove(handle);
  stream->close();
}

} // namespace ingot::standin
