#pragma once

#include "compiler/Devices.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace ingot {

/// The flags of iree-compile. They spread what one `--target` says over several flags, in any
/// order, so each is checked as it comes and all are translated after the last.
class IreeFlags {
public:
  enum class Meaning : uint8_t {
    Device,
    LocalBackends,
    Backends,
    Chip,
    Architecture,
    Processor,
    LibraryFolder,
    Waves,
    ExecutionModel,
    Nothing,
  };

  /// `name` is what comes before the '=' of `flag`, with '-' for '_'. A device takes its place in
  /// `devices` at once.
  llvm::Error add(llvm::StringRef flag, llvm::StringRef name, DeviceList &devices);

  /// Gives the devices their targets, adds the targets' options, and warns of unused flags.
  llvm::Error translate(DeviceList &devices, std::vector<TargetSetting> &settings,
                        std::vector<std::string> &warnings);

private:
  struct Given {
    Meaning meaning;
    std::string flag;
    std::string value;
    /// Of the device that it declares.
    size_t position = 0;
    bool isUsed = false;
  };

  /// The values of all flags with this meaning, which now count as used, as one list.
  std::string use(Meaning meaning, llvm::StringRef fallback = "");
  llvm::Error addTargets(DeviceOption &device, llvm::StringRef kinds);

  std::vector<Given> flags;
};

} // namespace ingot
