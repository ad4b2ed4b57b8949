#include "test/standin/machine/Stream.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace ingot::standin {

static constexpr std::chrono::milliseconds delay{20};

Stream::Stream(Machine &machine, Gpu &gpu)
    : gpu(gpu), machine(machine), thread([this] { serve(); }) {}

uint64_t Stream::submit(Task task) {
  queue.push_back({std::move(task), Clock::now() + delay});
  if (queue.size() == 1)
    machine.changed.notify_all();
  return finished + queue.size();
}

void Stream::waitFor(uint64_t count) {
  wanted = std::max(wanted, count);
  machine.changed.notify_all();
  machine.changed.wait(machine.mutex, [&] { return hasFinished(count); });
}

void Stream::close() {
  drain();
  closed = true;
  machine.changed.notify_all();
  machine.mutex.unlock();
  thread.join();
  machine.mutex.lock();
}

void Stream::serve() {
  std::scoped_lock lock(machine.mutex);
  while (!closed) {
    if (queue.empty() || (gpu.held && gpu.health == Health::Working))
      machine.changed.wait(machine.mutex);
    else if (finished >= wanted && Clock::now() < queue.front().due)
      machine.changed.wait_until(machine.mutex, queue.front().due);
    else
      runFirst();
  }
}

void Stream::runFirst() {
  if (gpu.health == Health::Working) {
    Task &task = queue.front().task;
    machine.mutex.unlock();
    std::string violation = task();
    machine.mutex.lock();
    if (!violation.empty()) {
      machine.report(violation);
      gpu.health = Health::BrokeRule;
    }
  }
  queue.pop_front();
  if (++finished <= wanted || gpu.health != Health::Working)
    machine.changed.notify_all();
}

} // namespace ingot::standin
