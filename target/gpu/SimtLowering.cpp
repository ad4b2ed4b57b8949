#include "target/gpu/SimtLowering.h"

#include "dialects/SIMT/SIMTOps.h"

using namespace mlir;

namespace ingot::target {

static int64_t countBits(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return getElementTypeOrSelf(type).getIntOrFloatBitWidth() *
         (vector ? vector.getNumElements() : 1);
}

Value SimtBuilder::getPointer(Value buffer, Value offset) {
  return LLVM::getStridedElementPtr(*this, getLoc(), converter, cast<MemRefType>(buffer.getType()),
                                    get(buffer), get(offset));
}

Value SimtBuilder::getConstant(int64_t value, unsigned bits) {
  return LLVM::ConstantOp::create(*this, getIntegerType(bits), APInt(bits, value));
}

Value SimtBuilder::getWord(Value index) {
  Value value = get(index);
  return value.getType().isInteger(32) ? value : LLVM::TruncOp::create(*this, getI32Type(), value);
}

Values SimtBuilder::split(Value fragment, Type piece) {
  int64_t count = countBits(fragment.getType()) / countBits(piece);
  auto vector = dyn_cast<VectorType>(piece);
  int64_t length = vector ? vector.getNumElements() : 1;
  Value whole = createOrFold<LLVM::BitcastOp>(
      VectorType::get(count * length, getElementTypeOrSelf(piece)), get(fragment));
  Values pieces;
  for (int32_t first = 0; first < count * length; first += static_cast<int32_t>(length)) {
    if (vector)
      pieces.push_back(LLVM::ShuffleVectorOp::create(
          *this, whole, whole, llvm::to_vector(llvm::seq<int32_t>(first, first + length))));
    else
      pieces.push_back(LLVM::ExtractElementOp::create(*this, whole, getConstant(first)));
  }
  return pieces;
}

Value SimtBuilder::join(ValueRange pieces, Type fragment) {
  auto count = static_cast<int64_t>(pieces.size());
  Value whole = LLVM::PoisonOp::create(*this, VectorType::get(count, pieces.front().getType()));
  for (int64_t index = 0; index < count; ++index)
    whole = LLVM::InsertElementOp::create(*this, whole, pieces[index], getConstant(index));
  return createOrFold<LLVM::BitcastOp>(converter.convertType(fragment), whole);
}

Type SimtBuilder::pack(TypeRange types) {
  if (types.size() > 1)
    return LLVM::LLVMStructType::getLiteral(getContext(), llvm::to_vector(types));
  return types.empty() ? Type() : types.front();
}

Values SimtBuilder::unpack(Operation *op) {
  auto type = op->getNumResults() == 0 ? nullptr
                                       : dyn_cast<LLVM::LLVMStructType>(op->getResult(0).getType());
  if (!type)
    return Values(op->getResults());
  Values fields;
  for (int64_t field : llvm::seq(static_cast<int64_t>(type.getBody().size())))
    fields.push_back(LLVM::ExtractValueOp::create(*this, op->getResult(0), field));
  return fields;
}

Values SimtBuilder::call(const Twine &intrinsic, ValueRange operands, TypeRange results) {
  StringAttr name = getStringAttr(intrinsic);
  return unpack(results.empty()
                    ? LLVM::CallIntrinsicOp::create(*this, name, operands)
                    : LLVM::CallIntrinsicOp::create(*this, pack(results), name, operands));
}

Values SimtBuilder::assemble(const Twine &text, StringRef constraints, ValueRange operands,
                             TypeRange results) {
  return unpack(LLVM::InlineAsmOp::create(
      *this, pack(results), operands, text.str(), constraints, /*has_side_effects=*/true,
      /*is_align_stack=*/false, LLVM::TailCallKind::None, nullptr, nullptr));
}

namespace {

struct FunctionPattern : ConvertToLLVMPattern {
  using Lower = std::function<Values(SimtBuilder &, Operation *)>;

  FunctionPattern(StringRef name, const LLVMTypeConverter &converter, Lower lower)
      : ConvertToLLVMPattern(name, &converter.getContext(), converter), lower(std::move(lower)) {}

  LogicalResult matchAndRewrite(Operation *op, ArrayRef<Value>,
                                ConversionPatternRewriter &rewriter) const override {
    SimtBuilder builder(op, rewriter, *getTypeConverter());
    rewriter.replaceOp(op, lower(builder, op));
    return success();
  }

  Lower lower;
};

} // namespace

void SimtPatterns::addPattern(StringRef name,
                              std::function<Values(SimtBuilder &, Operation *)> lower) {
  patterns.add<FunctionPattern>(name, converter, std::move(lower));
}

void SimtPatterns::addCount(StringRef scope) {
  add<simt::CountOp>([scope](SimtBuilder &b, simt::CountOp op) -> Values {
    Value counter = b.getPointer(op.getCounters(), op.getIndex());
    LLVM::FenceOp::create(b, LLVM::AtomicOrdering::acq_rel, scope);
    Value before = LLVM::AtomicRMWOp::create(b, LLVM::AtomicBinOp::uinc_wrap, counter,
                                             b.getConstant(op.getLastAttr().getInt()),
                                             LLVM::AtomicOrdering::monotonic, scope);
    LLVM::FenceOp::create(b, LLVM::AtomicOrdering::acq_rel, scope);
    return {before};
  });
}

} // namespace ingot::target
