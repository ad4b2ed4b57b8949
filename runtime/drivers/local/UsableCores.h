#pragma once

#include <filesystem>
#include <optional>

namespace ingot::runtime {

/// How many threads of this process can run at once, given its affinity mask and CPU quota.
unsigned usableCores();

/// The tightest quota, in cores and rounded up, of the cgroup `group` and its ancestors under the
/// mount point `root`. Reads both versions of the interface.
std::optional<unsigned> cgroupQuota(const std::filesystem::path &root, std::filesystem::path group);

} // namespace ingot::runtime
