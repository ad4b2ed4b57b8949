// The devices that flags declare.
#pragma once

#include "target/Table.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ingot {

struct DeviceOption {
  std::string name;
  /// In order of preference.
  std::vector<target::Target> targets;
  /// Which of the machine's GPUs it is.
  std::optional<int32_t> ordinal;

  /// Adds the targets of a list such as "gfx942:xnack-,mi250,host".
  llvm::Error addTargets(llvm::StringRef list);
};

using DeviceList = std::vector<DeviceOption>;

/// Adds a device that has no targets yet, and removes any `NAME=` from the front of `text`.
llvm::Error declareDevice(DeviceList &devices, llvm::StringRef &text);

llvm::Error checkDeclared(const DeviceList &devices, llvm::StringRef name);

/// Why a device or back end that other compilers have cannot be named here. Empty if it is unknown.
llvm::StringRef explainAbsence(llvm::StringRef name);

/// One option of a target. It waits for the last flag, since its device may be declared later.
struct TargetSetting {
  /// As it was written, for messages.
  std::string flag;
  /// Empty for every device.
  std::string device;
  std::string option;
  std::string value;

  /// Sets the option on those targets that have it, of which there must be one.
  llvm::Error apply(DeviceList &devices, std::vector<std::string> &warnings) const;
};

} // namespace ingot
