#include "test/standin/engine/Translate.h"

#include "test/standin/engine/Hooks.h"
#include "test/standin/engine/Memory.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/Scalar/ScalarizeMaskedMemIntrin.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

#include <algorithm>
#include <string>
#include <vector>

using namespace llvm;

namespace ingot::standin {
namespace {

bool fitsInRegister(Type *type) {
  return type->isVoidTy() || type->isPointerTy() ||
         (type->getPrimitiveSizeInBits() != 0 && type->getPrimitiveSizeInBits() <= 64);
}

Value *callOnBits(IRBuilder<> &builder, CallInst &call, std::string_view name, uint32_t site) {
  Type *word = builder.getInt64Ty();
  auto getBitsType = [&](Type *type) {
    return type->isPointerTy() ? word : builder.getIntNTy(type->getPrimitiveSizeInBits());
  };
  SmallVector<Value *> arguments = {builder.getInt64(site)};
  for (Value *operand : call.args())
    arguments.push_back(builder.CreateZExt(
        builder.CreateBitOrPointerCast(operand, getBitsType(operand->getType())), word));
  Value *result = callHook(builder, name, word, arguments);
  Type *type = call.getType();
  if (type->isVoidTy())
    return nullptr;
  return builder.CreateBitOrPointerCast(builder.CreateTrunc(result, getBitsType(type)), type);
}

Value *callOnBuffers(IRBuilder<> &builder, CallInst &call, std::string_view name, uint32_t site) {
  // All such calls in a function share these, so that the lanes' stacks stay in the cache.
  constexpr unsigned bufferBytes = 256;
  Function &function = *call.getFunction();
  auto getBuffer = [&](StringRef role) -> Value * {
    BasicBlock &entry = function.getEntryBlock();
    for (Instruction &instruction : entry)
      if (isa<AllocaInst>(instruction) && instruction.hasMetadata(role))
        return &instruction;
    auto *buffer = new AllocaInst(ArrayType::get(builder.getInt8Ty(), bufferBytes), Private,
                                  nullptr, Align(64), "", entry.begin());
    buffer->setMetadata(role, MDNode::get(function.getContext(), {}));
    return buffer;
  };
  Value *operands = getBuffer("standin.operands");
  Value *result = getBuffer("standin.result");
  uint64_t bytes = 0;
  for (Value *operand : call.args()) {
    if (operand->getType()->isPointerTy())
      operand = builder.CreatePtrToInt(operand, builder.getInt64Ty());
    else if (operand->getType()->isIntegerTy(1))
      operand = builder.CreateZExt(operand, builder.getInt8Ty());
    builder.CreateAlignedStore(operand, builder.CreatePtrAdd(operands, builder.getInt64(bytes)),
                               Align(1));
    bytes += function.getDataLayout().getTypeStoreSize(operand->getType());
  }
  callHook(builder, name, builder.getVoidTy(),
           {builder.getInt64(site), result, operands, builder.getInt64(bytes)});
  return call.getType()->isVoidTy() ? nullptr : builder.CreateLoad(call.getType(), result);
}

Value *callOnDoubles(IRBuilder<> &builder, CallInst &call, std::string_view name) {
  Type *wide = builder.getDoubleTy();
  SmallVector<Value *> arguments = {
      builder.getInt64(call.getArgOperand(0)->getType()->getPrimitiveSizeInBits())};
  for (Value *operand : call.args())
    arguments.push_back(operand->getType()->isIntegerTy() ? builder.CreateSIToFP(operand, wide)
                                                          : builder.CreateFPExt(operand, wide));
  Value *result = callHook(builder, name, wide, arguments);
  return call.getType()->isIntegerTy() ? builder.CreateFPToSI(result, call.getType())
                                       : builder.CreateFPTrunc(result, call.getType());
}

void replace(Instruction &old, Value *replacement) {
  if (replacement && !old.getType()->isVoidTy())
    old.replaceAllUsesWith(replacement);
  old.eraseFromParent();
}

Error lowerVendorIntrinsic(CallInst &call, Intrinsics intrinsics, uint32_t site) {
  std::string_view name = llvm::Intrinsic::getBaseName(call.getIntrinsicID());
  auto model = std::ranges::find(intrinsics, name, &Intrinsic::name);
  if (model == intrinsics.end() ||
      (model->kind != Intrinsic::Buffers && !fitsInRegister(call.getType())))
    return refuse(*call.getCalledFunction());
  IRBuilder<> builder(&call);
  switch (model->kind) {
  case Intrinsic::Bits:
    replace(call, callOnBits(builder, call, name, site));
    break;
  case Intrinsic::Buffers:
    replace(call, callOnBuffers(builder, call, name, site));
    break;
  case Intrinsic::Math:
    replace(call, callOnDoubles(builder, call, name));
    break;
  case Intrinsic::ClassTest: {
    auto *mask = dyn_cast<ConstantInt>(call.getArgOperand(1));
    if (!mask)
      return refuse(call);
    replace(call,
            builder.createIsFPClass(call.getArgOperand(0), mask->getZExtValue() & fcAllFlags));
    break;
  }
  case Intrinsic::Hint:
    replace(call, nullptr);
    break;
  }
  return Error::success();
}

Error lowerCall(CallInst &call, Intrinsics intrinsics, uint32_t site) {
  Function *callee = call.getCalledFunction();
  if (!callee)
    return refuse(call);
  if (callee->isTargetIntrinsic())
    return lowerVendorIntrinsic(call, intrinsics, site);
  IRBuilder<> builder(&call);
  switch (call.getIntrinsicID()) {
  case llvm::Intrinsic::not_intrinsic:
    if (callee->isDeclaration())
      return refuse(*callee);
    call.setCallingConv(CallingConv::C);
    call.setAttributes(call.getAttributes().removeFnAttributes(call.getContext()));
    break;
  case llvm::Intrinsic::trap:
    replace(call, callHook(builder, hook::trap, builder.getVoidTy()));
    break;
  // The GPUs fuse, and both tiers must round alike.
  case llvm::Intrinsic::fmuladd:
    replace(call, builder.CreateFMA(call.getOperand(0), call.getOperand(1), call.getOperand(2)));
    break;
  case llvm::Intrinsic::assume:
  case llvm::Intrinsic::experimental_noalias_scope_decl:
  case llvm::Intrinsic::lifetime_end:
  case llvm::Intrinsic::lifetime_start:
  case llvm::Intrinsic::prefetch:
    replace(call, nullptr);
    break;
  default:
    if (call.mayReadOrWriteMemory() && !isa<MemIntrinsic>(call))
      return refuse(*callee);
  }
  return Error::success();
}

void lowerFence(FenceInst &fence) {
  StringRef scope = fence.getContext().getSyncScopeName(fence.getSyncScopeID()).value_or("");
  IRBuilder<> builder(&fence);
  if (isReleaseOrStronger(fence.getOrdering()) && !scope.starts_with("singlethread") &&
      !scope.starts_with("wavefront"))
    callHook(builder, hook::release, builder.getVoidTy());
  fence.eraseFromParent();
}

Error lowerInstructions(Function &function, Intrinsics intrinsics, uint32_t &site) {
  for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function)) {
    for (Instruction &instruction : make_early_inc_range(*block)) {
      // What the GPU's optimiser was allowed to assume has had its effect already.
      instruction.dropUnknownNonDebugMetadata();
      if (isa<FPMathOperator>(instruction))
        instruction.copyFastMathFlags(FastMathFlags());

      if (auto *call = dyn_cast<CallInst>(&instruction)) {
        if (Error error = lowerCall(*call, intrinsics, site++))
          return error;
      } else if (auto *fence = dyn_cast<FenceInst>(&instruction)) {
        lowerFence(*fence);
      } else if (isa<UnreachableInst>(instruction)) {
        IRBuilder<> builder(&instruction);
        callHook(builder, hook::trap, builder.getVoidTy());
      }
    }
  }
  return Error::success();
}

/// Gives each lane of a masked access a branch and a plain access, which can then be checked.
void expandMaskedAccesses(Function &function) {
  FunctionAnalysisManager analyses;
  analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  analyses.registerPass([] { return TargetIRAnalysis(); });
  analyses.registerPass([] { return DominatorTreeAnalysis(); });
  ScalarizeMaskedMemIntrinPass().run(function, analyses);
}

void keepOnly(Function &kernel) {
  Module &module = *kernel.getParent();
  for (GlobalVariable &variable : make_early_inc_range(module.globals()))
    if (variable.hasAppendingLinkage())
      variable.eraseFromParent();
  for (GlobalValue &value : module.global_values())
    if (&value != &kernel && !value.isDeclaration())
      value.setLinkage(GlobalValue::InternalLinkage);
  ModuleAnalysisManager analyses;
  GlobalDCEPass().run(module, analyses);
}

/// Replaces each LDS variable by its address, and lists their sizes.
Error placeLds(Module &module) {
  std::vector<uint32_t> sizes;
  IRBuilder<> builder(module.getContext());
  for (GlobalVariable &variable : make_early_inc_range(module.globals())) {
    bool inLds = variable.getAddressSpace() == Lds;
    if (variable.isDeclaration() || !(inLds || variable.isConstant()))
      return refuse(variable);
    if (!inLds)
      continue;
    sizes.push_back(module.getDataLayout().getTypeAllocSize(variable.getValueType()));
    if (sizes.back() == 0 || sizes.size() == ldsAddresses.countSlots())
      return refuse(variable);
    variable.replaceAllUsesWith(ConstantExpr::getIntToPtr(
        builder.getInt64(ldsAddresses.getStart(sizes.size())), variable.getType()));
    variable.eraseFromParent();
  }
  sizes.push_back(0);
  Constant *table = ConstantDataArray::get(module.getContext(), sizes);
  module.insertGlobalVariable(new GlobalVariable(
      table->getType(), /*isConstant=*/true, GlobalValue::ExternalLinkage, table, ldsSizesSymbol));
  return Error::success();
}

/// Adds the function that unpacks the kernel's arguments, which have their natural alignment.
Error addEntry(Function &kernel) {
  Module &module = *kernel.getParent();
  IRBuilder<> builder(module.getContext());
  auto *type = FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), /*isVarArg=*/false);
  Function *entry = Function::Create(type, GlobalValue::ExternalLinkage, entrySymbol, module);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", entry));
  SmallVector<Value *> arguments;
  uint64_t offset = 0;
  for (Argument &argument : kernel.args()) {
    if (argument.hasByRefAttr())
      return refuse(argument);
    offset = alignTo(offset, module.getDataLayout().getABITypeAlign(argument.getType()));
    Value *address = builder.CreatePtrAdd(entry->getArg(0), builder.getInt64(offset));
    arguments.push_back(builder.CreateAlignedLoad(argument.getType(), address, Align(1)));
    offset += module.getDataLayout().getTypeAllocSize(argument.getType());
  }
  kernel.setAttributes({});
  kernel.setLinkage(GlobalValue::InternalLinkage);
  builder.CreateCall(&kernel, arguments);
  builder.CreateRetVoid();
  return Error::success();
}

} // namespace

Value *callHook(IRBuilder<> &builder, std::string_view name, Type *result,
                ArrayRef<Value *> arguments) {
  SmallVector<Type *> types;
  for (Value *argument : arguments)
    types.push_back(argument->getType());
  // Names that start with "llvm." are reserved.
  StringRef symbol = name;
  symbol.consume_front("llvm.");
  Module *module = builder.GetInsertBlock()->getModule();
  return builder.CreateCall(
      module->getOrInsertFunction(symbol, FunctionType::get(result, types, /*isVarArg=*/false)),
      arguments);
}

Error refuse(const Value &value) {
  std::string text;
  raw_string_ostream stream(text);
  if (isa<GlobalValue>(value))
    stream << value.getName();
  else
    stream << value;
  return createStringError("uses '" + StringRef(text).trim() + "', which is not modelled");
}

Error translateToHost(Module &module, StringRef name, Intrinsics intrinsics, Tier tier,
                      const TargetMachine &host) {
  Function *kernel = module.getFunction(name);
  keepOnly(*kernel);
  StripDebugInfo(module);
  module.setTargetTriple(host.getTargetTriple());
  module.setDataLayout(host.createDataLayout());

  uint32_t site = 0;
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.setCallingConv(CallingConv::C);
    function.setAttributes(function.getAttributes().removeFnAttributes(module.getContext()));
    function.clearMetadata();
    EliminateUnreachableBlocks(function);
    expandMaskedAccesses(function);
    if (Error error = lowerInstructions(function, intrinsics, site))
      return error;
    if (Error error = checkAccesses(function, tier))
      return error;
  }
  if (Error error = placeLds(module))
    return error;
  if (Error error = addEntry(*kernel))
    return error;

  std::string problems;
  raw_string_ostream stream(problems);
  if (verifyModule(module, &stream))
    return createStringError("is invalid once translated: " + problems);
  return Error::success();
}

} // namespace ingot::standin
