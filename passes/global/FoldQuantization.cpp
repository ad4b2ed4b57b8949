#include "dialects/NN/NNOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "passes/global/Constants.h"
#include "passes/global/Dialects.h"
#include "passes/global/Passes.h"
#include "passes/global/Quantized.h"
#include "passes/structure/ByteFloats.h"
#include "passes/structure/DeviceTargets.h"
#include "passes/structure/Dots.h"
#include "passes/structure/Programs.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot::global {

#define GEN_PASS_DEF_FOLDQUANTIZATIONPASS
#include "passes/global/Passes.h.inc"

namespace {

/// This many products of differences of bytes cannot overflow an i32.
constexpr int64_t kDeepestExact = 1 << 15;

Value extend(OpBuilder &builder, Location loc, Value number, unsigned bits, bool isUnsigned) {
  Type type = builder.getIntegerType(bits);
  return isUnsigned ? builder.createOrFold<arith::ExtUIOp>(loc, type, number)
                    : builder.createOrFold<arith::ExtSIOp>(loc, type, number);
}

/// The sums of a constant's bytes over the dimensions that `kept` lacks.
DenseElementsAttr sumBytes(StringRef bytes, ArrayRef<int64_t> shape, ArrayRef<int64_t> kept,
                           bool isUnsigned, Type sumType) {
  SmallVector<int64_t> keptShape;
  SmallVector<int64_t> strides(shape.size());
  int64_t count = 1;
  for (int64_t dim : llvm::reverse(kept)) {
    keptShape.insert(keptShape.begin(), shape[dim]);
    strides[dim] = std::exchange(count, count * shape[dim]);
  }
  std::vector<uint32_t> sums(count);
  SmallVector<int64_t> index(shape.size());
  int64_t position = 0;
  for (char byte : bytes) {
    sums[position] += isUnsigned ? static_cast<uint8_t>(byte) : static_cast<int8_t>(byte);
    for (size_t dim = shape.size(); dim-- > 0;) {
      position += strides[dim];
      if (++index[dim] < shape[dim])
        break;
      position -= strides[dim] * std::exchange(index[dim], 0);
    }
  }
  return DenseElementsAttr::get(RankedTensorType::get(keptShape, sumType), ArrayRef(sums));
}

/// Rewrites one contraction. With `a` and `b` for the codes, it computes the integers
/// `sum((a - zero) * b)` either as written, in 16 bits, or as `sum(a * b) - zero * sum(b)`.
class Folder {
public:
  Folder(const Contraction &contraction, Quantized lhs, Quantized rhs, ShapeAnalysis &shapes)
      : contraction(contraction), op(contraction.op), lhs(std::move(lhs)), rhs(std::move(rhs)),
        shapes(shapes), builder(op, &shapes), loc(op.getLoc()) {}

  void fold(ArrayRef<hal::TargetAttr> targets, bool isRhsConstant) {
    bool isPadded = llvm::any_of(lhs.views, llvm::IsaPred<tensor::PadOp>);
    bool canCorrect = isRhsConstant && !rhs.zero && rhs.views.empty() &&
                      !(isPadded && lhs.zero.tensor) &&
                      op.getMatchingIndexingMap(contraction.rhs)
                          .isProjectedPermutation(/*allowZeroInResults=*/true);
    isFlipped = canCorrect && prefersOtherSign(targets);
    bool corrects = canCorrect && (lhs.zero || isFlipped);
    if (!lhs.decoder && !rhs.decoder && !isFlipped)
      return;

    Operation *before = op->getPrevNode();
    bool isLhsCentred = lhs.zero && !corrects;
    Value a = isLhsCentred ? centre(lhs) : getCodes(lhs, isFlipped);
    Value b = rhs.zero ? centre(rhs) : getCodes(rhs, false);
    bool isAUnsigned = !isLhsCentred && lhs.isUnsigned != isFlipped;
    bool isBUnsigned = !rhs.zero && rhs.isUnsigned;
    Value sums =
        createGeneric(builder, loc, {a, b}, createZeros(shapes.getShape(op.getResult(0))),
                      {op.getMatchingIndexingMap(contraction.lhs),
                       op.getMatchingIndexingMap(contraction.rhs), getResultMap(op)},
                      [&](OpBuilder &inner, ValueRange x) -> Value {
                        if (lhs.format)
                          return addFloatProduct(inner, x);
                        Value left = extend(inner, loc, x[0], 32, isAUnsigned);
                        Value right = extend(inner, loc, x[1], 32, isBUnsigned);
                        return arith::AddIOp::create(
                            inner, loc, x[2], arith::MulIOp::create(inner, loc, left, right));
                      });
    op.getResult(0).replaceAllUsesWith(finish(sums, corrects ? sumColumns(b) : Parameter()));
    for (Operation *added = op->getPrevNode(); added != before; added = added->getPrevNode())
      if (isa<RankedTensorType>(added->getResult(0).getType()))
        setAffinity(added, getAffinity(op));
  }

private:
  /// Adding 128 to the left codes and their zero point changes their signedness, and no number.
  bool prefersOtherSign(ArrayRef<hal::TargetAttr> targets) {
    auto getType = [&](bool isUnsigned) { return builder.getIntegerType(8, !isUnsigned); };
    auto isQuick = [&](bool isUnsigned) {
      return llvm::any_of(targets, [&](hal::TargetAttr target) {
        return isGpu(target)
                   ? !isUnsigned
                   : Dot{getType(isUnsigned), getType(rhs.isUnsigned)}.isSupportedBy(target);
      });
    };
    return !isQuick(lhs.isUnsigned) && isQuick(!lhs.isUnsigned);
  }

  Value addFloatProduct(OpBuilder &inner, ValueRange x) {
    auto decode = [&](Value code) -> Value {
      Value number = arith::BitcastOp::create(inner, loc, lhs.format, code);
      return arith::ExtFOp::create(inner, loc, inner.getF32Type(), number);
    };
    Value left = decode(x[0]);
    Value right = decode(x[1]);
    return arith::AddFOp::create(inner, loc, x[2], arith::MulFOp::create(inner, loc, left, right));
  }

  Value createZeros(ArrayRef<Polynomial> shape) {
    Type type = lhs.format ? Type(builder.getF32Type()) : builder.getI32Type();
    Value empty = shapes.createEmpty(builder, loc, shape, type);
    return createFill(builder, loc, empty, builder.getZeroAttr(type));
  }

  Value createEmptyLike(Value tensor, Type element) {
    return tensor::EmptyOp::create(builder, loc,
                                   cast<RankedTensorType>(tensor.getType()).clone(element),
                                   shapes.materializeDynamicDims(builder, tensor));
  }

  Value flip(OpBuilder &inner, Value byte) {
    Value top = arith::ConstantOp::create(inner, loc, inner.getI8IntegerAttr(INT8_MIN));
    return inner.createOrFold<arith::XOrIOp>(loc, byte, top);
  }

  Value getConstantZero(OpBuilder &inner, const Quantized &operand) {
    TypedAttr zero = operand.zero.constant;
    return arith::ConstantOp::create(inner, loc, zero ? zero : inner.getI8IntegerAttr(0));
  }

  /// `source` seen as the contraction sees the decoder's result.
  Value repeatViews(const Quantized &operand, Value source, function_ref<Value()> getPadding) {
    for (Operation *view : operand.views) {
      auto type =
          cast<RankedTensorType>(view->getResult(0).getType()).clone(getElementTypeOrSelf(source));
      if (auto copy = dyn_cast<GenericOp>(view))
        source = createGeneric(
            builder, loc, source, createEmptyLike(copy.getResult(0), type.getElementType()),
            {copy.getMatchingIndexingMap(getCopiedInput(copy)), getResultMap(copy)},
            [](OpBuilder &, ValueRange x) { return x[0]; });
      else if (auto pad = dyn_cast<tensor::PadOp>(view))
        source = tensor::PadOp::create(builder, loc, type, source, pad.getMixedLowPad(),
                                       pad.getMixedHighPad(), getPadding());
      else
        source =
            nn::ReshapeOp::create(builder, loc, type, source, view->getOperands().drop_front());
    }
    return source;
  }

  Value getCodes(const Quantized &operand, bool flips) {
    GenericOp decoder = operand.decoder;
    Value codes = operand.codes->get();
    AffineMap whole =
        builder.getMultiDimIdentityMap(cast<RankedTensorType>(codes.getType()).getRank());
    AffineMap read = decoder ? decoder.getMatchingIndexingMap(operand.codes) : whole;
    AffineMap written = decoder ? getResultMap(decoder) : whole;
    if (flips || read != written)
      codes = createGeneric(
          builder, loc, codes,
          createEmptyLike(decoder ? decoder.getResult(0) : codes, builder.getI8Type()),
          {read, written},
          [&](OpBuilder &inner, ValueRange x) { return flips ? flip(inner, x[0]) : x[0]; });
    return repeatViews(operand, codes, [&] {
      Value zero = getConstantZero(builder, operand);
      return flips ? flip(builder, zero) : zero;
    });
  }

  Value centre(const Quantized &operand) {
    GenericOp decoder = operand.decoder;
    SmallVector<Value> inputs = {operand.codes->get()};
    SmallVector<AffineMap> maps = {decoder.getMatchingIndexingMap(operand.codes)};
    if (operand.zero.tensor) {
      inputs.push_back(operand.zero.tensor);
      maps.push_back(operand.zeroMapInDecoder);
    }
    maps.push_back(getResultMap(decoder));
    Value centred =
        createGeneric(builder, decoder.getLoc(), inputs,
                      createEmptyLike(decoder.getResult(0), builder.getI16Type()), maps,
                      [&](OpBuilder &inner, ValueRange x) -> Value {
                        Value code = extend(inner, loc, x[0], 16, operand.isUnsigned);
                        Value zero = operand.zero.tensor ? x[1] : getConstantZero(inner, operand);
                        return arith::SubIOp::create(
                            inner, loc, code, extend(inner, loc, zero, 16, operand.isUnsigned));
                      });
    return repeatViews(operand, centred, [&]() -> Value {
      return arith::ConstantOp::create(builder, loc, builder.getI16IntegerAttr(0));
    });
  }

  /// Summing embedded weights now spares the module a second, unpacked copy of them.
  Parameter sumColumns(Value weight) {
    AffineMap read = op.getMatchingIndexingMap(contraction.rhs);
    Loops kept;
    for (int64_t loop : getResultLoops(op))
      if (auto dim = read.getResultPosition(builder.getAffineDimExpr(loop)))
        kept.push_back(*dim);
    auto keptDims = llvm::to_vector_of<unsigned>(kept);
    Parameter sums{nullptr, nullptr, read.getSubMap(keptDims)};
    if (std::optional<std::string> bytes = findConstantBytes(weight)) {
      ArrayRef<int64_t> shape = cast<RankedTensorType>(weight.getType()).getShape();
      sums.tensor = arith::ConstantOp::create(
          builder, loc, sumBytes(*bytes, shape, kept, rhs.isUnsigned, builder.getI32Type()));
      return sums;
    }
    AffineMap whole = builder.getMultiDimIdentityMap(read.getNumResults());
    sums.tensor = createGeneric(
        builder, loc, weight, createZeros(select(shapes.getShape(weight), kept)),
        {whole, whole.getSubMap(keptDims)}, [&](OpBuilder &inner, ValueRange x) -> Value {
          return arith::AddIOp::create(inner, loc, x[1],
                                       extend(inner, loc, x[0], 32, rhs.isUnsigned));
        });
    return sums;
  }

  /// Corrects and scales the integer sums, and adds what the contraction started from.
  Value finish(Value sums, const Parameter &columnSums) {
    AffineMap toLoops = inverseAndBroadcastProjectedPermutation(getResultMap(op));
    AffineMap whole = builder.getMultiDimIdentityMap(toLoops.getNumDims());
    SmallVector<Value> inputs = {sums, op.getDpsInits().front()};
    SmallVector<AffineMap> maps = {whole, whole};
    Parameter zero = columnSums ? lhs.zero : Parameter();
    for (const Parameter &parameter : {columnSums, zero, lhs.scale, rhs.scale}) {
      if (!parameter.tensor)
        continue;
      inputs.push_back(parameter.tensor);
      maps.push_back(parameter.map.compose(toLoops));
    }
    maps.push_back(whole);

    Type type = contraction.getAccumulatorType();
    auto body = [&](OpBuilder &inner, ValueRange x) -> Value {
      ValueRange::iterator next = x.begin() + 2;
      Value sum = x[0];
      if (columnSums) {
        Value column = *next++;
        Value offset = zero.tensor ? *next++ : getConstantZero(inner, lhs);
        offset = extend(inner, loc, isFlipped ? flip(inner, offset) : offset, 32,
                        lhs.isUnsigned != isFlipped);
        sum = arith::SubIOp::create(inner, loc, sum,
                                    arith::MulIOp::create(inner, loc, offset, column));
      }
      if (type.isInteger())
        return arith::AddIOp::create(inner, loc, x[1], sum);
      Value factor = arith::ConstantOp::create(inner, loc, inner.getFloatAttr(type, 1));
      for (const Parameter &scale : {lhs.scale, rhs.scale}) {
        if (!scale)
          continue;
        Value value =
            scale.tensor ? *next++ : arith::ConstantOp::create(inner, loc, scale.constant);
        value = convertScalarToDtype(inner, loc, value, type, /*isUnsignedCast=*/false);
        factor = inner.createOrFold<arith::MulFOp>(loc, value, factor);
      }
      if (!lhs.format)
        sum = arith::SIToFPOp::create(inner, loc, type, sum);
      return arith::AddFOp::create(inner, loc, x[1],
                                   arith::MulFOp::create(inner, loc, sum, factor));
    };
    return createGeneric(builder, loc, inputs, createEmptyLike(op.getResult(0), type), maps, body);
  }

  const Contraction &contraction;
  GenericOp op;
  Quantized lhs, rhs;
  bool isFlipped = false;
  ShapeAnalysis &shapes;
  OpBuilder builder;
  Location loc;
};

/// Whether integer products give the same sums, and give them sooner.
bool isWorthFolding(const Contraction &contraction, ArrayRef<hal::TargetAttr> targets) {
  Type type = contraction.getAccumulatorType();
  if (type.isInteger())
    return type.isInteger(32);
  auto hasDots = [](hal::TargetAttr target) {
    return isGpu(target) || target.getString("dots").contains("si");
  };
  return type.isF32() && isAtMost(contraction.getSize(contraction.depth), kDeepestExact) &&
         llvm::any_of(targets, hasDots);
}

struct FoldQuantizationPass : impl::FoldQuantizationPassBase<FoldQuantizationPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    DeviceTargets devices(getOperation());
    for (Operation *program : getPrograms(getOperation())) {
      ShapeAnalysis shapes(program);
      Constants constants(program, symbols);
      auto isWeight = [&](Value value) { return constants.contains(value); };
      for (Operation *op : getHostOps(program)) {
        std::optional<Contraction> contraction = Contraction::match(op, shapes, isWeight);
        if (!contraction || !isWorthFolding(*contraction, devices.getTargets(op)))
          continue;
        std::optional<Quantized> lhs = Quantized::match(*contraction, contraction->lhs);
        std::optional<Quantized> rhs = Quantized::match(*contraction, contraction->rhs);
        auto hasFormat = [&](hal::TargetAttr target) {
          return !lhs->format || multipliesByteFloats(target, lhs->format);
        };
        if (lhs && rhs && lhs->format == rhs->format &&
            llvm::all_of(devices.getTargets(op), hasFormat))
          Folder(*contraction, *lhs, *rhs, shapes)
              .fold(devices.getTargets(op), isWeight(contraction->rhs->get()));
      }
    }
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace ingot::global
