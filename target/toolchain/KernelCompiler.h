// The way from a kernel in the LLVM dialect to machine code, which all native back ends share.
#pragma once

#include "dialects/HAL/HALOps.h"
#include "target/Backend.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Support/CodeGen.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <string>

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace ingot::target {

/// One export's function, with the functions that it calls. Units compile in parallel, so the
/// output does not depend on the number of threads.
struct KernelUnit {
  /// Copies the functions into a new module inside `container`.
  KernelUnit(hal::ExportOp op, const mlir::SymbolTable &symbols, mlir::ModuleOp container);

  /// Reports why it cannot be compiled.
  mlir::LogicalResult refuse(const llvm::Twine &reason);

  hal::ExportOp op;
  mlir::ModuleOp module;
};

struct KernelObject {
  /// An ELF object, or assembly where that is the executable.
  std::string code;
  /// The optimised IR, if the target's `embed_bitcode` asks for it.
  std::string bitcode;
  /// Workgroup memory that each launch must ask for.
  int64_t dynamicMemoryBytes = 0;
  /// As `emit` gives it.
  int64_t occupancy = 0;
};

/// Compiles the units of one variant. Thread-safe.
class KernelCompiler {
public:
  virtual ~KernelCompiler() = default;

  /// Takes a unit that is in the LLVM dialect, and leaves its IR and assembly in `dumps`.
  mlir::FailureOr<KernelObject> compile(KernelUnit unit, const DumpFolder &dumps) const;

  const hal::TargetAttr target;

protected:
  /// `pipeline` is written as for `opt -passes`.
  KernelCompiler(hal::TargetAttr target, llvm::StringRef pipeline,
                 llvm::CodeGenFileType output = llvm::CodeGenFileType::ObjectFile)
      : target(target), pipeline(pipeline), output(output) {}

  virtual std::unique_ptr<llvm::TargetMachine> createMachine() const = 0;
  /// Gives `body` its entry point and attributes, before the pipeline runs.
  virtual llvm::Error prepare(llvm::Function &body, KernelUnit unit) const = 0;
  /// Has the last word before code generation.
  virtual llvm::Error finish(llvm::Function &entry, KernelObject &object) const {
    return llvm::Error::success();
  }

private:
  llvm::Error generate(KernelUnit unit, KernelObject &object, std::string *llvmIr,
                       std::string *assembly) const;

  std::string pipeline;
  llvm::CodeGenFileType output;
};

/// Builds the function that a driver calls, which takes the name of a kernel's body and calls it.
class EntryPoint : public llvm::IRBuilder<> {
public:
  EntryPoint(llvm::Function &body, llvm::ArrayRef<llvm::Type *> parameters);

  /// These add the body's next argument.
  void pass(llvm::Value *value) { arguments.push_back(value); }
  void passMemRef(llvm::Value *data);
  /// Takes it from the low bits of a 64-bit slot.
  void passScalar(llvm::Value *slot);

  size_t countMissingArguments() const { return body.arg_size() - arguments.size(); }
  void callBody();

  llvm::Function &function;

private:
  llvm::Function &body;
  llvm::SmallVector<llvm::Value *> arguments;
};

} // namespace ingot::target
