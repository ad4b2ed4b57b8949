// What a test can ask of the stand-in, beside the vendor's API. Link `ingot-standin` and point
// INGOT_HIP_LIBRARY or INGOT_CUDA_LIBRARY at the same file. docs/stand-in.md lists the environment
// variables that do the same for a whole process.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace ingot::standin {

struct Configuration {
  /// One name for each GPU: "sm_80", "gfx1100", or with features, "gfx942:sramecc+:xnack-". The
  /// functions below take a position in this list, whatever the vendor.
  std::vector<std::string> gpus = {"gfx942"};
  uint64_t memoryBytes = uint64_t{16} << 30;
  /// Checks and logs launches and copies without running them. Device memory takes no space.
  bool dryRun = false;
  /// A file that gains a line of JSON for each launch.
  std::string launchLog;
  /// Decides the order of workgroups, waves and lanes.
  uint64_t seed = 0;
  /// The releases whose behaviour is simulated, as 100 * major + minor.
  int rocmVersion = 701;
  int cudaVersion = 1208;
};

/// Replaces the machine by a fresh one. No other call may be in progress, and every handle dies.
void reset(const Configuration &configuration = {});

enum class Fault {
  /// Allocations of device memory fail with "out of memory", from then on.
  Allocation,
  /// One launch is refused as "out of resources". The GPU carries on.
  Launch,
  /// A launch is accepted, and its kernel dies later. From then on the GPU drops its work, and
  /// calls that involve it give "launch failure".
  Kernel,
  /// The same, with "no device".
  LostDevice,
};

/// Lets `skip` allocations or launches on `gpu` pass, and makes the next one fail.
void injectFault(int gpu, Fault fault, int skip = 0);

/// Withdraws the faults that have not struck, and makes a dead GPU work again.
void revive(int gpu);

/// While held, the streams of `gpu` accept work and start none of it.
void holdStreams(int gpu, bool held);

/// Calls that release an object do so even on a dead GPU, so all of these can return to zero.
struct LiveObjects {
  int64_t allocations = 0;
  int64_t streams = 0;
  int64_t events = 0;
  int64_t modules = 0;
  int64_t graphs = 0;
  bool operator==(const LiveObjects &) const = default;
};
LiveObjects countLiveObjects();

/// Kernels and graphs launched on `gpu` since the last reset. A graph's kernels count too.
int64_t countLaunches(int gpu);
int64_t countReplays(int gpu);
/// The replays of a graph that is not a single chain. HIP has no prebuilt launch packets for those.
int64_t countBranchedReplays(int gpu);

/// The rules broken since the last call, by the host or by a kernel. Each was also printed to
/// stderr, after "stand-in: ". An injected fault breaks no rule.
std::vector<std::string> takeViolations();

} // namespace ingot::standin
#pragma GCC visibility pop
