#include "target/toolchain/Lowering.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace ingot::target {

static Value createLaneNumbers(OpBuilder &b, Location loc, VectorType type) {
  SmallVector<Attribute> numbers;
  for (int64_t lane = 0; lane < type.getNumElements(); ++lane)
    numbers.push_back(b.getIntegerAttr(type.getElementType(), lane));
  return arith::ConstantOp::create(b, loc, DenseElementsAttr::get(type, numbers));
}

static LogicalResult lowerStep(vector::StepOp op, PatternRewriter &rewriter) {
  rewriter.replaceOp(op, createLaneNumbers(rewriter, op.getLoc(), op.getType()));
  return success();
}

static LogicalResult lowerCreateMask(vector::CreateMaskOp op, PatternRewriter &rewriter) {
  if (op.getType().getRank() != 1)
    return failure();
  // Comparing in 32 bits takes one register and not two, and is exact once the bound is clamped.
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  VectorType type = op.getType().clone(b.getI32Type());
  Value bound = arith::MaxSIOp::create(b, op.getOperand(0), arith::ConstantIndexOp::create(b, 0));
  bound = arith::MinSIOp::create(b, bound, arith::ConstantIndexOp::create(b, type.getDimSize(0)));
  bound = arith::IndexCastOp::create(b, b.getI32Type(), bound);
  bound = vector::BroadcastOp::create(b, type, bound);
  rewriter.replaceOpWithNewOp<arith::CmpIOp>(op, arith::CmpIPredicate::slt,
                                             createLaneNumbers(b, op.getLoc(), type), bound);
  return success();
}

static LogicalResult lowerConstantMask(vector::ConstantMaskOp op, PatternRewriter &rewriter) {
  if (op.getType().getRank() != 1)
    return failure();
  SmallVector<bool> lanes(op.getType().getDimSize(0), false);
  std::fill_n(lanes.begin(), op.getMaskDimSizes().front(), true);
  rewriter.replaceOpWithNewOp<arith::ConstantOp>(op, DenseElementsAttr::get(op.getType(), lanes));
  return success();
}

/// Upstream turns the other floats into integers or library calls without a word.
static LogicalResult checkFloatTypes(ModuleOp module, StringRef kind) {
  WalkResult result = module.walk([&](Operation *op) -> WalkResult {
    for (Type type : op->getResultTypes()) {
      Type element = getElementTypeOrSelf(type);
      if (isa<FloatType>(element) &&
          !isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(element))
        return emitError(op->getLoc())
               << kind << " targets compute in f16, bf16, f32 and f64, but not "
               << "in " << element;
    }
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

static LogicalResult checkConverted(ModuleOp module, const ConversionTarget &legal,
                                    StringRef kind) {
  WalkResult result = module.walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
    if (op == module || legal.isLegal(op))
      return WalkResult::advance();
    InFlightDiagnostic error = emitError(op->getLoc());
    error << "cannot generate " << kind << " code for '" << op->getName() << "'";
    if (op->getNumOperands() > 0)
      error << " on " << op->getOperand(0).getType();
    return error;
  });
  return failure(result.wasInterrupted());
}

void storeNarrowFloatsAsIntegers(LLVMTypeConverter &converter, bool hasHalfConversion) {
  converter.addConversion([=](Type type) -> std::optional<Type> {
    auto vector = dyn_cast<VectorType>(type);
    Type element = vector && vector.getRank() == 1 ? vector.getElementType() : type;
    if (!element.isBF16() && (!element.isF16() || hasHalfConversion))
      return std::nullopt;
    Type storage = IntegerType::get(type.getContext(), 16);
    return vector ? vector.clone(storage) : storage;
  });
}

LogicalResult convertKernels(ModuleOp module, LLVMTypeConverter &converter,
                             const ConversionTarget &legal, RewritePatternSet patterns,
                             StringRef kind) {
  patterns.add(lowerStep, /*benefit=*/2).add(lowerCreateMask).add(lowerConstantMask);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  populateSCFToControlFlowConversionPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
  populateFuncToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns, /*approximateLog1p=*/false);
  populateVectorToLLVMConversionPatterns(converter, patterns, /*reassociateFPReductions=*/true);

  return success(succeeded(checkFloatTypes(module, kind)) &&
                 succeeded(applyPartialConversion(module, legal, std::move(patterns))) &&
                 succeeded(checkConverted(module, legal, kind)));
}

} // namespace ingot::target
