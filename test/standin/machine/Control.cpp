#include "test/standin/Control.h"

#include "test/standin/machine/Machine.h"

#include <iterator>
#include <mutex>
#include <utility>

namespace ingot::standin {

template <typename Action>
static auto withMachine(Action action) {
  Machine &machine = Machine::get();
  std::scoped_lock lock(machine.mutex);
  machine.changed.notify_all();
  return action(machine);
}

void reset(const Configuration &configuration) {
  withMachine([&](Machine &machine) { machine.reset(configuration); });
}

void injectFault(int gpu, Fault fault, int skip) {
  withMachine([&](Machine &machine) { machine.gpus.at(gpu).faults[fault] = skip; });
}

void revive(int gpu) {
  withMachine([&](Machine &machine) {
    Gpu &patient = machine.gpus.at(gpu);
    if (patient.health != Health::Working)
      machine.drain(patient);
    patient.health = Health::Working;
    patient.faults.clear();
  });
}

void holdStreams(int gpu, bool held) {
  withMachine([&](Machine &machine) { machine.gpus.at(gpu).held = held; });
}

LiveObjects countLiveObjects() {
  return withMachine([](Machine &machine) {
    return LiveObjects{.allocations = std::ssize(machine.allocationOfSlot),
                       .streams = std::ssize(machine.streams.objects),
                       .events = std::ssize(machine.events.objects),
                       .modules = std::ssize(machine.modules.objects),
                       .graphs = std::ssize(machine.graphs.objects)};
  });
}

int64_t countLaunches(int gpu) {
  return withMachine([&](Machine &machine) { return machine.gpus.at(gpu).launches; });
}

int64_t countReplays(int gpu) {
  return withMachine([&](Machine &machine) { return machine.gpus.at(gpu).replays; });
}

int64_t countBranchedReplays(int gpu) {
  return withMachine([&](Machine &machine) { return machine.gpus.at(gpu).branchedReplays; });
}

std::vector<std::string> takeViolations() {
  return withMachine([](Machine &machine) { return std::exchange(machine.violations, {}); });
}

} // namespace ingot::standin
