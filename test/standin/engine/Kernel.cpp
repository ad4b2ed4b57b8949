#include "test/standin/engine/Kernel.h"

#include "test/standin/engine/Jit.h"
#include "test/standin/engine/Workgroup.h"

#include <optional>
#include <random>

namespace ingot::standin {

std::string Kernel::run(const Launch &launch) {
  Workgroup &workgroup = Workgroup::get();
  uint64_t count = getVolume(launch.workgroups);
  std::mt19937_64 random(launch.seed);
  uint64_t index = random() % count;
  uint64_t step = random() % 2 ? 1 : count - 1;

  std::optional<Tier> prepared;
  for (uint64_t done = 0; done < count; ++done, index = (index + step) % count) {
    Tier tier = watchedBytes < watchedByteLimit ? Tier::Watched : Tier::Fast;
    if (tier != prepared) {
      llvm::Expected<HostCode> code = compileForHost(bitcode, name, intrinsics, tier);
      if (!code)
        return "kernel '" + name + "' " + toString(code.takeError());
      workgroup.prepare(launch, *code, tier);
      prepared = tier;
    }
    std::string failure = workgroup.run(delinearize(index, launch.workgroups));
    if (!failure.empty())
      return "kernel '" + name + "': " + failure;
    watchedBytes += workgroup.getWatchedBytes();
  }
  return {};
}

} // namespace ingot::standin
