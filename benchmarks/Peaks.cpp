// Measures what the machine can do at most. `ingot-peaks THREADS BYTES` prints, as JSON, the f32
// FLOP/s of each instruction set that it has, and the bytes/s at which it reads a buffer that big.
#include <algorithm>
#include <barrier>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <sched.h>
#include <thread>
#include <vector>

namespace {

/// Independent sums: more than any processor has in flight, and few enough for 16 registers.
constexpr int kChains = 12;

/// Returns the operations done. It is inlined, to take on its caller's instruction set.
template <int Lanes>
[[gnu::always_inline]] inline double multiplyAdd() {
  using Vector [[gnu::vector_size(Lanes * sizeof(float))]] = float;
  constexpr int64_t kSteps = 1 << 21;
  volatile float opaque = 0.5F;
  Vector factor = Vector{} + opaque;
  Vector sums[kChains];
  for (Vector &sum : sums)
    sum = Vector{} + opaque;
  for (int64_t step = 0; step < kSteps; ++step)
#pragma GCC unroll 16
    for (Vector &sum : sums)
      sum = sum * factor + factor;
  for (Vector &sum : sums)
    for (int lane = 0; lane < Lanes; ++lane)
      opaque = sum[lane];
  return 2.0 * Lanes * kChains * kSteps;
}

/// Returns the bytes read. Several streams at once keep more loads in flight than one does.
[[gnu::always_inline]] inline double readAll(const std::vector<uint64_t> &words) {
  using Line [[gnu::vector_size(64), gnu::aligned(8)]] = uint64_t;
  constexpr size_t kStreams = 4;
  constexpr size_t kEnoughBytes = size_t{64} << 20;
  size_t length = words.size() * sizeof(uint64_t) / sizeof(Line) / kStreams;
  size_t done = 0;
  for (; done < kEnoughBytes; done += length * kStreams * sizeof(Line)) {
    const Line *volatile opaque = reinterpret_cast<const Line *>(words.data());
    const Line *lines = opaque;
    Line seen = {};
    for (size_t line = 0; line < length; ++line)
      for (size_t stream = 0; stream < kStreams; ++stream)
        seen |= lines[stream * length + line];
    for (int lane = 0; lane < 8; ++lane) {
      [[maybe_unused]] volatile uint64_t kept = seen[lane];
    }
  }
  return static_cast<double>(done);
}

#ifdef __x86_64__
[[gnu::target("avx2,fma")]] double multiplyAddAvx2(unsigned) { return multiplyAdd<8>(); }
[[gnu::target("avx512f")]] double multiplyAddAvx512(unsigned) { return multiplyAdd<16>(); }
[[gnu::target_clones("avx512f", "avx2", "default")]]
#endif
double readWords(const std::vector<uint64_t> &words) {
  return readAll(words);
}

/// Moves the calling thread to the `number`-th allowed core. A trial is over before the scheduler
/// would part two new threads that share one.
void takeCore(unsigned number) {
  static const std::vector<int> cores = [] {
    cpu_set_t allowed = {};
    sched_getaffinity(0, sizeof(allowed), &allowed);
    std::vector<int> numbers;
    for (int core = 0; core < CPU_SETSIZE; ++core)
      if (CPU_ISSET(core, &allowed))
        numbers.push_back(core);
    return numbers;
  }();
  cpu_set_t one = {};
  CPU_SET(cores[number % cores.size()], &one);
  sched_setaffinity(0, sizeof(one), &one);
}

/// The best of several trials, in each of which every thread calls `work` with its number.
template <typename Work>
double measureRate(unsigned threads, Work work) {
  using Clock = std::chrono::steady_clock;
  constexpr int kTrials = 12;
  double best = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::barrier ready(threads);
    auto begin = [&](unsigned thread) {
      takeCore(thread);
      ready.arrive_and_wait();
    };
    std::vector<std::jthread> others;
    for (unsigned thread = 1; thread < threads; ++thread)
      others.emplace_back([&, thread] {
        begin(thread);
        work(thread);
      });
    begin(0);
    Clock::time_point start = Clock::now();
    double amount = work(0) * threads;
    others.clear();
    best = std::max(best, amount / std::chrono::duration<double>(Clock::now() - start).count());
  }
  return best;
}

} // namespace

int main(int argc, char **argv) {
  constexpr size_t kFewestWords = 1024;
  auto threads = static_cast<unsigned>(argc == 3 ? std::strtoul(argv[1], nullptr, 10) : 0);
  if (threads == 0) {
    std::fputs("usage: ingot-peaks THREADS BYTES\n", stderr);
    return 2;
  }
  size_t words = std::strtoull(argv[2], nullptr, 10) / sizeof(uint64_t) / threads;
  std::vector buffers(threads, std::vector<uint64_t>(std::max(words, kFewestWords), 1));

  std::printf(R"({"flop_per_s": {"128-bit": %g)",
              measureRate(threads, [](unsigned) { return multiplyAdd<4>(); }));
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    std::printf(R"(, "AVX2": %g)", measureRate(threads, multiplyAddAvx2));
  if (__builtin_cpu_supports("avx512f"))
    std::printf(R"(, "AVX-512": %g)", measureRate(threads, multiplyAddAvx512));
#endif
  std::printf("}, \"bytes_per_s\": %g}\n",
              measureRate(threads, [&](unsigned thread) { return readWords(buffers[thread]); }));
  return 0;
}
