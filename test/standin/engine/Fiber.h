#pragma once

#include <cstddef>

namespace ingot::standin {

/// A stack on which `body` runs, taking turns with the one thread that resumes it. The body never
/// returns, and its frames are dropped without unwinding when the fibre is destroyed.
class Fiber {
public:
  /// `ordinal` staggers the stacks, whose tops would otherwise share a few cache sets.
  Fiber(void (*body)(), size_t ordinal);
  Fiber(const Fiber &) = delete;
  Fiber &operator=(const Fiber &) = delete;
  ~Fiber();

  void resume();
  void suspend();

private:
  void *memory;
  /// The stack pointer of whichever side is not running.
  void *parked;
  [[maybe_unused]] void *sanitizerFiber = nullptr;
  [[maybe_unused]] void *sanitizerCaller = nullptr;
};

} // namespace ingot::standin
