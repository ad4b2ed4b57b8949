// The checks that kernels make on their data, each of which has an error record.
#pragma once

#include "mlir/IR/Operation.h"

#include <optional>
#include <string>

namespace ingot {

/// On an `arith.truncf` to f16, or on a contraction with `kMayRoundAttr`: the call fails if the
/// rounding turns a finite value into an infinity.
inline constexpr llvm::StringLiteral kChecksOverflowAttr = "ingot.checks_overflow";
/// On a checking op in a kernel: the index of its record among the kernel's.
inline constexpr llvm::StringLiteral kRecordAttr = "ingot.record";
/// On a kernel that has error records.
inline constexpr llvm::StringLiteral kHasChecksAttr = "ingot.has_checks";
/// On a dispatch of such a kernel: the message for each record.
inline constexpr llvm::StringLiteral kCheckMessagesAttr = "ingot.checks";

/// The message with which `op` fails a call, or nothing if `op` checks nothing.
std::optional<std::string> getCheckMessage(mlir::Operation *op);

/// The messages of a dispatch op of any phase. Empty if its kernel has no checks.
llvm::ArrayRef<mlir::Attribute> getCheckMessages(mlir::Operation *dispatch);
void setCheckMessages(mlir::Operation *dispatch, llvm::ArrayRef<mlir::Attribute> messages);

} // namespace ingot
