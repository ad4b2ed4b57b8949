#include "runtime/drivers/hip/TargetId.h"

#include "runtime/base/Text.h"
#include "runtime/format/GpuTargets.h"

#include <string>

namespace ingot::runtime {

std::string_view processorOf(std::string_view targetId) {
  return targetId.substr(0, targetId.find(':'));
}

bool runsOn(std::string_view target, std::string_view chip) {
  const format::GpuTarget *row = format::findGpuTarget(processorOf(chip));
  bool isGenericTargetOfChip =
      row && !row->genericTarget.empty() && processorOf(target) == row->genericTarget;
  if (processorOf(target) != processorOf(chip) && !isGenericTargetOfChip)
    return false;
  std::string offered = concat(chip, ':');
  std::string_view features = target.substr(processorOf(target).size());
  while (!features.empty()) {
    std::string_view feature = features.substr(0, features.find(':', 1));
    if (offered.find(concat(feature, ':')) == std::string::npos)
      return false;
    features.remove_prefix(feature.size());
  }
  return true;
}

} // namespace ingot::runtime
