#pragma once

#include "target/toolchain/KernelCompiler.h"

#include <cstdint>
#include <string>

namespace ingot::target {

/// What a compiled kernel needs. What only the driver can tell is zero.
struct Resources {
  int64_t workgroupSize = 0;
  int64_t workgroupMemoryBytes = 0;
  int64_t argumentBytes = 0;
  /// These are for each thread.
  int64_t registers = 0;
  int64_t stackBytes = 0;
  /// The subgroups that an execution unit holds at once.
  int64_t occupancy = 0;
  bool hasUnboundedStack = false;
};

/// What a GPU vendor's back end supplies. From it, `serialize` chooses the exports that fit.
class GpuCompiler : public KernelCompiler {
public:
  /// As `Backend::serialize`.
  mlir::FailureOr<std::string> serialize(hal::VariantOp variant, llvm::StringRef format,
                                         const DumpFolder &dumps) const;

  /// Adds the passes that take a unit's module to the LLVM dialect.
  virtual void addLowering(mlir::OpPassManager &unit) const = 0;
  virtual llvm::Expected<Resources> measure(const KernelObject &object, hal::ExportOp op) const = 0;
  /// Joins one or more objects into the executable.
  virtual llvm::Expected<std::string> link(llvm::ArrayRef<KernelObject> objects) const = 0;

protected:
  using KernelCompiler::KernelCompiler;

  /// Kernels arrive tiled, vectorised and unrolled, so this only inlines, cleans up and hoists.
  static constexpr llvm::StringLiteral kPipeline =
      "always-inline,"
      "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
      "loop-mssa(loop-rotate,licm),early-cse<memssa>,instcombine<no-verify-fixpoint>,"
      "simplifycfg,infer-alignment,adce),"
      "globaldce";
};

} // namespace ingot::target
