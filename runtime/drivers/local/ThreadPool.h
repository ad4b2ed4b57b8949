// The one pool of workers that all host devices of a process share. With a pool for each, the idle
// workers of one would spin on the cores that another needs.
#pragma once

#include <cstdint>

namespace ingot::runtime {

/// A borrowed function of a range [begin, end). It must not throw, or start another loop.
class RangeBody {
public:
  template <typename Function>
  RangeBody(const Function &function)
      : function(&function), thunk([](const void *function, int64_t begin, int64_t end) {
          (*static_cast<const Function *>(function))(begin, end);
        }) {}

  void operator()(int64_t begin, int64_t end) const { thunk(function, begin, end); }

private:
  const void *function;
  void (*thunk)(const void *, int64_t, int64_t);
};

/// Covers [0, count) with calls of `body` on at most `threads` threads, of which the caller is one.
///
/// Each thread gets one contiguous share, the same from one loop to the next, so it finds its data
/// in its own cache. It takes that share in a few long pieces, and then helps with what is left of
/// the others. Callers never wait for each other: one that finds the workers busy works alone.
void parallelFor(int64_t count, unsigned threads, RangeBody body);

} // namespace ingot::runtime
