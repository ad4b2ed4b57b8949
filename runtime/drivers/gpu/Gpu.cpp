#include "runtime/drivers/gpu/Gpu.h"

#include "runtime/format/GpuTargets.h"

namespace ingot::runtime {

static std::string formatVersion(int version) { return concat(version / 100, '.', version % 100); }

Status Gpu::checkRuntimeVersion(std::string_view targetName, std::string_view product) const {
  const format::GpuTarget *target = format::findGpuTarget(targetName);
  if (!target || target->minRuntimeVersion <= info().runtimeVersion)
    return {};
  return error(StatusCode::Unavailable, targetName, " needs ", product, ' ',
               formatVersion(target->minRuntimeVersion), " and ", uri(), " has ",
               formatVersion(info().runtimeVersion));
}

} // namespace ingot::runtime
