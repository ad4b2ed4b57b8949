#pragma once

#include "mlir/IR/Location.h"
#include "mlir/Support/LLVM.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/ADT/Twine.h"

#include <string>
#include <utility>

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace ingot::hal {
class TargetAttr;
class VariantOp;
} // namespace ingot::hal

namespace ingot::target {

/// On an export: the registers, the bytes of stack and the occupancy of its machine code.
inline constexpr llvm::StringLiteral kUsageAttr = "hal.usage";

/// Where a back end leaves its intermediate files for a person to read. Thread-safe.
class DumpFolder {
public:
  /// An empty `path` turns dumping off. The folder is created by the first write.
  explicit DumpFolder(std::string path = "") : path(std::move(path)) {}

  bool isEnabled() const { return !path.empty(); }
  DumpFolder getSubfolder(const llvm::Twine &name) const;

  /// Writes one file, or reports at `loc` why it cannot. Characters of `name` that could leave the
  /// folder or confuse a shell are replaced, since names come from models.
  mlir::LogicalResult write(mlir::Location loc, const llvm::Twine &name,
                            llvm::StringRef contents) const;

private:
  std::string path;
};

/// Turns the kernels of one family of targets into an executable. A back end has no state: all that
/// it knows of a target is in the variant's `#hal.target`, and several threads may use it at once.
class Backend {
public:
  virtual ~Backend() = default;

  /// The kind of executable that `serialize` returns, such as "elf-x86_64".
  virtual llvm::StringRef getFormat(hal::TargetAttr target) const = 0;

  /// Adds the passes that take a `hal.variant` from `flow.kernel` ops to exports and functions that
  /// `serialize` accepts.
  virtual void buildPipeline(mlir::OpPassManager &variantPasses) const = 0;

  /// Returns the executable's bytes, or reports an error. The caller then stores them in the
  /// variant and erases all but its exports. It may itself erase exports, as long as each kernel
  /// keeps one that always applies.
  virtual mlir::FailureOr<std::string> serialize(hal::VariantOp variant,
                                                 const DumpFolder &dumps) const = 0;
};

} // namespace ingot::target
