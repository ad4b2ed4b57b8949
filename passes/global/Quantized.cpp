#include "passes/global/Quantized.h"

#include "dialects/NN/NNOps.h"
#include "dialects/Util/Storage.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "passes/structure/ByteFloats.h"
#include "llvm/ADT/APSInt.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot::global {
namespace {

struct Byte {
  Value value;
  bool isUnsigned;
};

std::optional<Byte> matchWidenedByte(Value number) {
  Operation *cast = number.getDefiningOp();
  if (!isa_and_nonnull<arith::SIToFPOp, arith::UIToFPOp, arith::ExtSIOp, arith::ExtUIOp>(cast) ||
      !cast->getOperand(0).getType().isInteger(8))
    return std::nullopt;
  return Byte{cast->getOperand(0), isa<arith::UIToFPOp, arith::ExtUIOp>(cast)};
}

/// The byte that has the value of a constant, if there is one.
std::optional<int64_t> matchConstantByte(Value number, bool isUnsigned) {
  double value = 0;
  if (APFloat real(0.0); matchPattern(number, m_ConstantFloat(&real)))
    value = real.convertToDouble();
  else if (APInt integer; matchPattern(number, m_ConstantInt(&integer)))
    value = integer.signedRoundToDouble();
  else
    return std::nullopt;
  double lowest = isUnsigned ? 0 : INT8_MIN;
  if (value != std::floor(value) || value < lowest || value > lowest + UINT8_MAX)
    return std::nullopt;
  return static_cast<int8_t>(static_cast<int64_t>(value));
}

/// The input that gives a value in the body of `op`, or null.
OpOperand *findInput(GenericOp op, Value element) {
  auto argument = dyn_cast<BlockArgument>(element);
  if (!argument || argument.getOwner() != op.getBody())
    return nullptr;
  OpOperand *input = op.getMatchingOpOperand(argument);
  return isa<RankedTensorType>(input->get().getType()) ? input : nullptr;
}

/// The tensor that `op` reshapes, copies or pads with zeros, or null.
Value findViewed(Operation *op) {
  if (auto reshape = dyn_cast_or_null<nn::ReshapeOp>(op))
    return reshape.getSource();
  if (auto generic = dyn_cast_or_null<GenericOp>(op)) {
    OpOperand *copied = getCopiedInput(generic);
    return copied ? copied->get() : Value();
  }
  auto pad = dyn_cast_or_null<tensor::PadOp>(op);
  Value padding = pad ? pad.getConstantPaddingValue() : Value();
  bool addsZeros =
      padding && (matchPattern(padding, m_AnyZeroFloat()) || matchPattern(padding, m_Zero()));
  return addsZeros ? pad.getSource() : Value();
}

class Matcher {
public:
  Matcher(const Contraction &contraction, OpOperand *operand)
      : contraction(contraction), operand(operand) {}

  std::optional<Quantized> match() {
    Operation *cast = operand == contraction.lhs ? contraction.lhsCast : contraction.rhsCast;
    if (cast && !isa<arith::ExtFOp>(cast)) {
      std::optional<Byte> code = matchWidenedByte(cast->getResult(0));
      found.codes = operand;
      found.isUnsigned = code && code->isUnsigned;
      return code ? std::optional(found) : std::nullopt;
    }
    Operation *op = operand->get().getDefiningOp();
    while (Value source = findViewed(op)) {
      found.views.insert(found.views.begin(), op);
      op = source.getDefiningOp();
    }
    found.decoder = dyn_cast_or_null<GenericOp>(op);
    if (!found.decoder || isReduction(found.decoder))
      return std::nullopt;

    Value number = found.decoder.getBody()->getTerminator()->getOperand(0);
    if (auto rounding = number.getDefiningOp<arith::TruncFOp>())
      number = rounding.getIn();
    if (auto times = number.getDefiningOp<arith::MulFOp>()) {
      if (!matchScale(times.getRhs()))
        return std::nullopt;
      number = times.getLhs();
    }
    Operation *minus = number.getDefiningOp();
    bool hasZero = isa_and_nonnull<arith::SubFOp, arith::SubIOp>(minus);
    Value widened = hasZero ? minus->getOperand(0) : number;
    std::optional<Byte> code = matchWidenedByte(widened);
    if (std::optional<ByteFloat> real = code ? std::nullopt : ByteFloat::match(widened)) {
      found.codes = findInput(found.decoder, real->code);
      found.format = real->format;
      return found.codes && (!hasZero || isZero(minus->getOperand(1))) ? std::optional(found)
                                                                       : std::nullopt;
    }
    found.codes = code ? findInput(found.decoder, code->value) : nullptr;
    if (!found.codes)
      return std::nullopt;
    found.isUnsigned = code->isUnsigned;
    return !hasZero || matchZero(minus->getOperand(1)) ? std::optional(found) : std::nullopt;
  }

private:
  bool matchScale(Value scale) {
    if (auto widening = scale.getDefiningOp<arith::ExtFOp>())
      scale = widening.getIn();
    return matchPattern(scale, m_Constant(&found.scale.constant)) ||
           matchTensor(findInput(found.decoder, scale), found.scale);
  }

  static bool holdsZeros(OpOperand *input) {
    std::optional<std::string> bytes = input ? findConstantBytes(input->get()) : std::nullopt;
    return bytes && bytes->find_first_not_of('\0') == std::string::npos;
  }

  bool isZero(Value zero) const {
    std::optional<ByteFloat> real = ByteFloat::match(zero);
    return real ? holdsZeros(findInput(found.decoder, real->code))
                : matchPattern(zero, m_AnyZeroFloat());
  }

  bool matchZero(Value zero) {
    if (std::optional<int64_t> constant = matchConstantByte(zero, found.isUnsigned)) {
      if (*constant != 0)
        found.zero.constant =
            Builder(zero.getContext()).getI8IntegerAttr(static_cast<int8_t>(*constant));
      return true;
    }
    std::optional<Byte> byte = matchWidenedByte(zero);
    OpOperand *input = byte ? findInput(found.decoder, byte->value) : nullptr;
    if (!input || byte->isUnsigned != found.isUnsigned)
      return false;
    if (holdsZeros(input))
      return true;
    found.zeroMapInDecoder = found.decoder.getMatchingIndexingMap(input);
    return matchTensor(input, found.zero);
  }

  bool matchTensor(OpOperand *input, Parameter &parameter) {
    if (!input)
      return false;
    AffineMap read = GenericOp(contraction.op).getMatchingIndexingMap(operand);
    AffineMap map = found.decoder.getMatchingIndexingMap(input);
    if (map.isConstant())
      map = AffineMap::get(read.getNumDims(), 0, map.getResults(), map.getContext());
    else if (found.views.empty())
      map = map.compose(inversePermutation(getResultMap(found.decoder))).compose(read);
    else
      return false;
    parameter = {nullptr, input->get(), map};
    return llvm::none_of(contraction.depth,
                         [&](int64_t loop) { return map.isFunctionOfDim(loop); });
  }

  const Contraction &contraction;
  OpOperand *operand;
  Quantized found;
};

} // namespace

std::optional<Quantized> Quantized::match(const Contraction &contraction, OpOperand *operand) {
  return Matcher(contraction, operand).match();
}

std::optional<std::string> findConstantBytes(Value tensor) {
  Attribute value;
  if (!matchPattern(tensor, m_Constant(&value)) || !util::hasStorage(value))
    return std::nullopt;
  std::string bytes;
  llvm::raw_string_ostream os(bytes);
  util::writeStorage(value, os);
  return bytes;
}

} // namespace ingot::global
