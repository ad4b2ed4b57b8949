#pragma once

#include "target/llvmcpu/Processor.h"
#include "target/toolchain/KernelCompiler.h"

namespace ingot::llvmcpu {

/// Compiles a unit to an object whose one public symbol has the runtime's calling convention:
///
///     void name(void *const *bindings, const int64_t *scalars, void *scratch,
///               int64_t begin, int64_t end)
class CpuCompiler final : public target::KernelCompiler {
public:
  explicit CpuCompiler(hal::TargetAttr target);

  const Processor processor;

private:
  std::unique_ptr<llvm::TargetMachine> createMachine() const override;
  llvm::Error prepare(llvm::Function &body, target::KernelUnit unit) const override;
  llvm::Error finish(llvm::Function &entry, target::KernelObject &object) const override;
};

} // namespace ingot::llvmcpu
