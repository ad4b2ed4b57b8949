// LLVM and lld as the native back ends use them: from many threads, and without ending the process.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/CodeGen.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <string>

namespace llvm {
class Module;
class TargetMachine;
class TargetOptions;
} // namespace llvm

namespace ingot::target {

/// The back end of `triple` must be registered. `flag` names a global option of LLVM's that is to
/// be on while the machine is made, for a choice that has no other way in.
std::unique_ptr<llvm::TargetMachine> createMachine(llvm::StringRef triple, llvm::StringRef cpu,
                                                   llvm::StringRef features,
                                                   const llvm::TargetOptions &options,
                                                   llvm::StringRef flag = "");

/// Runs `pipeline`, which is written as for `opt -passes`.
llvm::Error optimize(llvm::Module &module, llvm::TargetMachine &machine, llvm::StringRef pipeline);

/// Fails if `module` calls a function that it does not define, or an intrinsic that code generation
/// would turn into such a call.
llvm::Error checkSelfContained(const llvm::Module &module);

/// Copies what `module` needs from a bitcode library for the same architecture, as internal
/// symbols.
llvm::Error linkLibrary(llvm::Module &module, llvm::StringRef bitcode);

/// Generates an object file or assembly, and leaves `module` unfit for another run. For AMD,
/// `occupancy` is set to the waves that an execution unit can hold, which no metadata tells.
llvm::Expected<std::string> emit(llvm::Module &module, llvm::TargetMachine &machine,
                                 llvm::CodeGenFileType type, int64_t *occupancy = nullptr);

/// Links ELF objects into a shared object that imports nothing.
llvm::Expected<std::string> linkSharedObject(llvm::ArrayRef<std::string> objects);

} // namespace ingot::target
