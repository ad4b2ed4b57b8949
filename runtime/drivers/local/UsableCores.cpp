#include "runtime/drivers/local/UsableCores.h"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <fstream>
#include <sched.h>
#include <string>
#include <thread>

namespace ingot::runtime {
namespace {

std::optional<unsigned> quotaOf(const std::filesystem::path &folder) {
  // No limit is spelled "max" in version 2, which reads as 0, and -1 in version 1.
  int64_t quota = 0;
  int64_t period = 0;
  if (std::ifstream both(folder / "cpu.max"); both) {
    both >> quota >> period;
  } else {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0)
    return std::nullopt;
  return std::min<int64_t>((quota - 1) / period + 1, INT_MAX);
}

unsigned countUsableCores() {
  cpu_set_t mask;
  unsigned cores = sched_getaffinity(0, sizeof(mask), &mask) == 0
                       ? CPU_COUNT(&mask)
                       : std::thread::hardware_concurrency();

  // Each line is ID:CONTROLLERS:GROUP, and version 2 has no controllers.
  std::ifstream groups("/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, group)) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    const char *root = controllers.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
    cores = std::min(cores, cgroupQuota(root, group).value_or(cores));
  }
  return std::max(cores, 1U);
}

} // namespace

std::optional<unsigned> cgroupQuota(const std::filesystem::path &root,
                                    std::filesystem::path group) {
  std::optional<unsigned> tightest;
  for (group = group.relative_path();; group = group.parent_path()) {
    if (std::optional<unsigned> quota = quotaOf(root / group))
      tightest = std::min(*quota, tightest.value_or(*quota));
    if (group.empty())
      return tightest;
  }
}

unsigned usableCores() {
  static const unsigned cores = countUsableCores();
  return cores;
}

} // namespace ingot::runtime
