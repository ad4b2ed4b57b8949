#include "target/gpu/GpuLowering.h"

#include "dialects/SIMT/SIMTDialect.h"
#include "passes/codegen/gpu/Passes.h"
#include "target/toolchain/Lowering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/IR/Module.h"

using namespace mlir;

namespace ingot::target {

static Value callOnEachLane(ImplicitLocOpBuilder &b, StringRef intrinsic, Value operand) {
  auto type = dyn_cast<VectorType>(operand.getType());
  if (!type)
    return LLVM::CallIntrinsicOp::create(b, operand.getType(), b.getStringAttr(intrinsic), operand)
        .getResult(0);
  Value result = operand;
  for (int64_t lane = 0; lane < type.getDimSize(0); ++lane) {
    Value value = callOnEachLane(b, intrinsic, vector::ExtractOp::create(b, operand, lane));
    result = vector::InsertOp::create(b, value, result, lane);
  }
  return result;
}

namespace {

struct LowerApproximationsPass : PassWrapper<LowerApproximationsPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerApproximationsPass)

  LowerApproximationsPass(StringRef exp2, StringRef reciprocal)
      : exp2(exp2), reciprocal(reciprocal) {}

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<LLVM::LLVMDialect, vector::VectorDialect>();
  }

  void runOnOperation() override {
    getOperation().walk([&](arith::ArithFastMathInterface op) {
      if (!isa<math::Exp2Op, arith::DivFOp>(op) ||
          !getElementTypeOrSelf(op->getResult(0)).isF32() || !op.getFastMathFlagsAttr() ||
          op.getFastMathFlagsAttr().getValue() != arith::FastMathFlags::afn)
        return;
      ImplicitLocOpBuilder b(op.getLoc(), op);
      Value x = op->getOperand(0);
      Value result =
          isa<math::Exp2Op>(op)
              ? callOnEachLane(b, exp2, x)
              : arith::MulFOp::create(b, x, callOnEachLane(b, reciprocal, op->getOperand(1)));
      op->getResult(0).replaceAllUsesWith(result);
      op->erase();
    });
  }

  StringRef exp2;
  StringRef reciprocal;
};

} // namespace

std::unique_ptr<Pass> createLowerApproximationsPass(StringRef exp2, StringRef reciprocal) {
  return std::make_unique<LowerApproximationsPass>(exp2, reciprocal);
}

static void makeAllocationsGlobal(func::FuncOp function, SymbolTable &symbols) {
  for (auto alloc : llvm::make_early_inc_range(function.getOps<memref::AllocOp>())) {
    OpBuilder builder(function.getContext());
    auto global = memref::GlobalOp::create(
        builder, alloc.getLoc(), "workgroup_memory", builder.getStringAttr("private"),
        alloc.getType(), builder.getUnitAttr(), /*constant=*/false, alloc.getAlignmentAttr());
    StringAttr name = symbols.insert(global, function->getIterator());
    IRRewriter(alloc).replaceOpWithNewOp<memref::GetGlobalOp>(alloc, alloc.getType(), name);
  }
}

LowerToLLVMOptions prepareGpuConversion(ModuleOp module) {
  LowerToLLVMOptions options(module.getContext());
  SymbolTable symbols(module);
  for (func::FuncOp function : module.getOps<func::FuncOp>()) {
    makeAllocationsGlobal(function, symbols);
    if (function->removeAttr(codegen::kNarrowIndicesAttr))
      options.overrideIndexBitwidth(32);
  }
  return options;
}

int64_t getOccupancy(KernelUnit unit) {
  Operation *function = unit.module.lookupSymbol(unit.op.getName());
  auto occupancy = function->getAttrOfType<IntegerAttr>(codegen::kOccupancyAttr);
  return occupancy ? occupancy.getInt() : 0;
}

/// A call would need a stack, and the registers of the worst callee.
static void inlineAllInto(llvm::Function &entry) {
  for (llvm::Function &function : *entry.getParent()) {
    if (function.isDeclaration() || &function == &entry)
      continue;
    function.setLinkage(llvm::Function::InternalLinkage);
    function.removeFnAttr(llvm::Attribute::OptimizeNone);
    function.removeFnAttr(llvm::Attribute::NoInline);
    function.addFnAttr(llvm::Attribute::AlwaysInline);
  }
}

size_t countDescriptors(hal::ExportOp op) {
  auto descriptors = op->getAttrOfType<ArrayAttr>(simt::kDescriptorsAttr);
  return descriptors ? descriptors.size() : 0;
}

llvm::Function &addGpuEntryPoint(llvm::Function &body, hal::ExportOp op) {
  size_t bindings = op.getBindings();
  size_t scalars = op.getLaunch().getNumArguments();
  size_t descriptors = countDescriptors(op);
  llvm::LLVMContext &context = body.getContext();
  SmallVector<llvm::Type *> slots(bindings, body.getArg(0)->getType());
  slots.append(scalars, llvm::Type::getInt64Ty(context));
  slots.append(op->hasAttr(simt::kScratchBytesAttr) ? 1 : 0, slots.front());
  slots.append(descriptors, llvm::PointerType::getUnqual(context));
  EntryPoint entry(body, slots);
  for (llvm::Argument &slot : entry.function.args()) {
    if (slot.getArgNo() >= slots.size() - descriptors)
      entry.pass(&slot);
    else if (slot.getType()->isPointerTy())
      entry.passMemRef(&slot);
    else
      entry.passScalar(&slot);
  }
  entry.callBody();
  entry.function.setConvergent();
  entry.function.setDoesNotThrow();
  inlineAllInto(entry.function);
  return entry.function;
}

} // namespace ingot::target
