#pragma once

#include "mlir/IR/Location.h"
#include "mlir/Support/LLVM.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/raw_ostream.h"

#include <string>
#include <utility>

namespace ingot {

/// Where a compile's result goes. Failures are reported at `loc`.
class Output {
public:
  using Writer = llvm::function_ref<mlir::LogicalResult(llvm::raw_ostream &)>;

  virtual ~Output() = default;

  /// Fails if writing is sure to, so that nobody waits for a compile to learn that.
  virtual mlir::LogicalResult check(mlir::Location loc) const { return mlir::success(); }
  /// Fails if writing would replace `file`, and gives `reason` why it must not.
  virtual mlir::LogicalResult spares(mlir::Location loc, llvm::StringRef file,
                                     llvm::StringRef reason) const {
    return mlir::success();
  }
  virtual mlir::LogicalResult write(mlir::Location loc, Writer writer) = 0;
};

class OutputStream final : public Output {
public:
  explicit OutputStream(llvm::raw_ostream &os) : os(os) {}

  mlir::LogicalResult write(mlir::Location, Writer writer) override { return writer(os); }

private:
  llvm::raw_ostream &os;
};

/// A file that is replaced in one step, and only by a complete result. "-", a device or a pipe is
/// written directly. Unlike llvm::writeToOutput, this installs no signal handler in the process.
class OutputFile final : public Output {
public:
  explicit OutputFile(std::string path) : path(std::move(path)) {}

  mlir::LogicalResult check(mlir::Location loc) const override;
  mlir::LogicalResult spares(mlir::Location loc, llvm::StringRef file,
                             llvm::StringRef reason) const override;
  mlir::LogicalResult write(mlir::Location loc, Writer writer) override;
  /// Replaces the file only if `companion` then writes what belongs with it.
  mlir::LogicalResult writeWith(mlir::Location loc, Writer writer,
                                llvm::function_ref<mlir::LogicalResult()> companion);

private:
  mlir::LogicalResult report(mlir::Location loc, std::error_code error) const;

  std::string path;
};

} // namespace ingot
