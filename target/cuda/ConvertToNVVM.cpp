#include "target/cuda/Passes.h"

#include "target/cuda/CUDABackend.h"
#include "target/cuda/SimtToNVVM.h"
#include "target/gpu/GpuLowering.h"
#include "target/toolchain/Lowering.h"

#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"

using namespace mlir;

namespace ingot::cuda {

#define GEN_PASS_DEF_CONVERTTONVVMPASS
#include "target/cuda/Passes.h.inc"

namespace {

struct ShuffleWords : ConvertOpToLLVMPattern<gpu::ShuffleOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  void initialize() { setHasBoundedRewriteRecursion(); }

  LogicalResult matchAndRewrite(gpu::ShuffleOp op, OpAdaptor adaptor,
                                ConversionPatternRewriter &rewriter) const override {
    Value value = adaptor.getValue();
    if (value.getType().isF32() || value.getType().isInteger(32))
      return failure();
    Location loc = op.getLoc();
    SmallVector<Value> words = LLVM::decomposeValue(rewriter, loc, value, rewriter.getI32Type());
    gpu::ShuffleOp shuffle;
    for (Value &word : words) {
      shuffle = gpu::ShuffleOp::create(rewriter, loc, word, adaptor.getOffset(), adaptor.getWidth(),
                                       op.getMode());
      word = shuffle.getShuffleResult();
    }
    rewriter.replaceOp(op, {LLVM::composeValue(rewriter, loc, words, value.getType()),
                            op.getValid().use_empty() ? Value() : shuffle.getValid()});
    return success();
  }
};

struct ConvertToNVVMPass : impl::ConvertToNVVMPassBase<ConvertToNVVMPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    MLIRContext *context = &getContext();
    addDescriptorArguments(module);
    LLVMTypeConverter converter(context, target::prepareGpuConversion(module));
    configureGpuToNVVMTypeConverter(converter);
    target::storeNarrowFloatsAsIntegers(converter, /*hasHalfConversion=*/true);
    RewritePatternSet patterns(context);
    // Some of these call libdevice, and so must lose to the conversions that every target has.
    populateGpuToNVVMConversionPatterns(converter, patterns, /*benefit=*/0);
    patterns.add<ShuffleWords>(converter);
    addAmperePatterns({converter, patterns}, fastFp8);
    addHopperPatterns({converter, patterns});
    LLVMConversionTarget legal(*context);
    legal.addLegalDialect<NVVM::NVVMDialect>();
    if (failed(target::convertKernels(module, converter, legal, std::move(patterns), "GPU")))
      signalPassFailure();
  }
};

} // namespace

void registerDialects(DialectRegistry &registry) { registerNVVMDialectTranslation(registry); }

} // namespace ingot::cuda
