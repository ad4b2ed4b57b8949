#include "target/llvmcpu/Passes.h"

#include "dialects/Util/UtilOps.h"
#include "target/toolchain/Lowering.h"

#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace ingot::llvmcpu {

#define GEN_PASS_DEF_CONVERTTOLLVMPASS
#include "target/llvmcpu/Passes.h.inc"

namespace {

LogicalResult lowerDot(util::DotOp op, PatternRewriter &rewriter) {
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  int64_t bits = op.getType().getNumElements() * 32;
  unsigned elementBits = op.getLhsElement().getIntOrFloatBitWidth();
  Type element = op.getLhsElement().isBF16() ? op.getLhsElement() : b.getIntegerType(elementBits);
  auto numbers = VectorType::get(bits / elementBits, element);
  Value lhs = LLVM::BitcastOp::create(b, numbers, op.getLhs());
  Value rhs = LLVM::BitcastOp::create(b, numbers, op.getRhs());
  auto call = [&](const Twine &name, ValueRange operands) {
    return LLVM::CallIntrinsicOp::create(b, op.getType(), b.getStringAttr("llvm." + name), operands)
        .getResult(0);
  };

  Value result;
  if (element.isBF16()) {
    result = call("x86.avx512bf16.dpbf16ps." + Twine(bits), {op.getSum(), lhs, rhs});
  } else if (elementBits == 16) {
    StringRef narrowName = bits == 256 ? "x86.avx2.pmadd.wd" : "x86.sse2.pmadd.wd";
    result = LLVM::AddOp::create(
        b, op.getSum(), call(bits == 512 ? "x86.avx512.pmaddw.d.512" : narrowName, {lhs, rhs}));
  } else if (op.getLhsElement() == op.getRhsElement()) {
    // Only Arm multiplies bytes of one signedness.
    StringRef name = op.getLhsElement().isUnsignedInteger() ? "udot" : "sdot";
    result = call("aarch64.neon." + name, {op.getSum(), lhs, rhs});
  } else {
    if (op.getRhsElement().isUnsignedInteger())
      std::swap(lhs, rhs);
    result = call("x86.avx512.vpdpbusd." + Twine(bits), {op.getSum(), lhs, rhs});
  }
  rewriter.replaceOp(op, result);
  return success();
}

struct ConvertToLLVMPass : impl::ConvertToLLVMPassBase<ConvertToLLVMPass> {
  using Base::Base;

  void runOnOperation() override {
    MLIRContext *context = &getContext();
    LLVMTypeConverter converter(context);
    target::storeNarrowFloatsAsIntegers(converter, hasHalfConversion);
    RewritePatternSet patterns(context);
    patterns.add(lowerDot);
    if (failed(target::convertKernels(getOperation(), converter, LLVMConversionTarget(*context),
                                      std::move(patterns), "CPU")))
      signalPassFailure();
  }
};

} // namespace
} // namespace ingot::llvmcpu
