// The target table: the one place that knows what each target is and can do.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace mlir {
class MLIRContext;
} // namespace mlir

namespace ingot::hal {
class TargetAttr;
} // namespace ingot::hal

namespace ingot::target {

struct Property {
  llvm::StringRef name;
  std::variant<int64_t, std::string> value;
};

/// What a user may set on a target. It becomes the property of the same name, with `_` for `-`.
struct TargetOption {
  llvm::StringRef name;
  /// The form of the value.
  llvm::StringRef value;
  llvm::StringRef help;
};

struct Target {
  std::string name;
  /// The back end that compiles for it.
  std::string family;
  /// `#hal.target` says which ones each family has.
  std::vector<Property> properties;
  /// The products that have this chip.
  std::vector<llvm::StringRef> aliases;

  /// Narrows a copy of a row to the modes in `features`, as in "sramecc+:xnack-", and to its name.
  llvm::Error setFeatures(llvm::StringRef features);

  llvm::ArrayRef<TargetOption> getOptions() const;
  /// Sets an option on a copy of a row. Returns a warning if the value had to be changed, and
  /// otherwise an empty string.
  llvm::Expected<std::string> setOption(llvm::StringRef option, llvm::StringRef value);

  hal::TargetAttr getAttr(mlir::MLIRContext *context) const;
  /// The properties on one line.
  std::string describe() const;
};

llvm::ArrayRef<Target> getTargets();

/// The row that has this name or alias, or null.
const Target *findTarget(llvm::StringRef name);

} // namespace ingot::target
