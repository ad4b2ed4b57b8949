// Turns a GPU kernel's LLVM IR into IR for the host. Address spaces stay as they are, since the
// host's code generator treats them all alike.
#pragma once

#include "test/standin/engine/Intrinsic.h"
#include "test/standin/engine/Launch.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"
#include "llvm/Target/TargetMachine.h"

#include <string_view>

namespace ingot::standin {

/// AMDGPU and NVPTX agree on these numbers.
enum AddressSpace : unsigned { Flat = 0, Global = 1, Lds = 3, ReadOnly = 4, Private = 5 };

/// The symbols of a translated module, which fill in a `HostCode`.
inline constexpr llvm::StringLiteral entrySymbol = "standin.entry";
inline constexpr llvm::StringLiteral ldsSizesSymbol = "standin.lds_sizes";

/// Fails on anything in `kernel` that the engine does not model.
llvm::Error translateToHost(llvm::Module &module, llvm::StringRef kernel, Intrinsics intrinsics,
                            Tier tier, const llvm::TargetMachine &host);

/// Sends each access to global memory or LDS through a check that gives its host address.
llvm::Error checkAccesses(llvm::Function &function, Tier tier);

llvm::Value *callHook(llvm::IRBuilder<> &builder, std::string_view name, llvm::Type *result,
                      llvm::ArrayRef<llvm::Value *> arguments = {});

/// The error for a `value` that the engine cannot run.
llvm::Error refuse(const llvm::Value &value);

} // namespace ingot::standin
