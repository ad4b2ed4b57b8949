#include "target/llvmcpu/CpuCompiler.h"

#include "target/toolchain/Toolchain.h"

#include "llvm/IR/Module.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

using namespace llvm;

namespace ingot::llvmcpu {

/// Kernels arrive tiled, vectorised and unrolled, so this only cleans up after the lowering and
/// hoists what is invariant. No pass here makes a call to memcpy or memset out of a loop.
static constexpr StringLiteral kPipeline =
    "always-inline,"
    "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg),"
    "ipsccp,deadargelim,globalopt,"
    "function(loop-mssa(loop-rotate,licm),early-cse<memssa>,instcombine<no-verify-fixpoint>,"
    "simplifycfg,adce)";

/// A function of up to this many instructions costs less to copy than to call.
static constexpr unsigned kInlineLimit = 48;

CpuCompiler::CpuCompiler(hal::TargetAttr target)
    : KernelCompiler(target, kPipeline), processor(target) {}

std::unique_ptr<TargetMachine> CpuCompiler::createMachine() const {
  static std::once_flag registered;
  std::call_once(registered, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
  });

  SmallVector<StringRef> names;
  SplitString(processor.features, names, ",");
  std::string features =
      join(map_range(names, [](StringRef name) { return "+" + name.str(); }), ",");
  TargetOptions options;
  options.LoopAlignment = 32;
  if (processor.isArm())
    return target::createMachine("aarch64-unknown-linux-gnu", "generic", features, options);
  return target::createMachine("x86_64-unknown-linux-gnu", "x86-64", features, options);
}

static Function &addEntryPoint(Function &body, unsigned bindingCount) {
  Type *pointer = PointerType::getUnqual(body.getContext());
  Type *i64 = Type::getInt64Ty(body.getContext());
  target::EntryPoint b(body, {pointer, pointer, pointer, i64, i64});
  Function &entry = b.function;
  for (auto [argument, name] :
       zip_equal(entry.args(), std::array{"bindings", "scalars", "scratch", "begin", "end"}))
    argument.setName(name);
  entry.addParamAttr(2, Attribute::getWithAlignment(b.getContext(), Align(64)));

  auto loadSlot = [&](Type *slot, unsigned table, unsigned index) {
    return b.CreateLoad(slot, b.CreateConstInBoundsGEP1_32(slot, entry.getArg(table), index));
  };
  for (unsigned i = 0; i < bindingCount; ++i)
    b.passMemRef(loadSlot(pointer, 0, i));
  b.passMemRef(entry.getArg(2));
  for (unsigned i = 0; b.countMissingArguments() > 2; ++i)
    b.passScalar(loadSlot(i64, 1, i));
  b.passScalar(entry.getArg(3));
  b.passScalar(entry.getArg(4));
  b.callBody();
  return entry;
}

Error CpuCompiler::prepare(Function &body, target::KernelUnit unit) const {
  Function &entry = addEntryPoint(body, unit.op.getBindings());
  for (Function &function : *body.getParent()) {
    if (function.isDeclaration())
      continue;
    function.setDoesNotThrow();
    function.addFnAttr("no-builtins");
    function.addFnAttr("tune-cpu", processor.cpu == "x86-64" ? "generic" : processor.cpu);
    // Tuning for some processors would otherwise split each 512-bit vector in two.
    function.addFnAttr("prefer-vector-width", "512");
    if (&function == &entry)
      continue;
    function.setLinkage(Function::InternalLinkage);
    // The generator outlines a loop so that it has all the registers to itself.
    bool isInlined = &function == &body || function.getInstructionCount() <= kInlineLimit;
    function.addFnAttr(isInlined ? Attribute::AlwaysInline : Attribute::NoInline);
  }
  return Error::success();
}

Error CpuCompiler::finish(Function &entry, target::KernelObject &object) const {
  return target::checkSelfContained(*entry.getParent());
}

} // namespace ingot::llvmcpu
