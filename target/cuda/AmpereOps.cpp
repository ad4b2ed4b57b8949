#include "target/cuda/SimtToNVVM.h"

#include "dialects/SIMT/SIMTOps.h"

using namespace mlir;

namespace ingot::cuda {

using target::SimtBuilder;
using target::Values;

static constexpr StringRef kF16Multiply = "m16n8k16.row.col.f32.f32";

/// An instruction has eight columns, so each takes half of the right operand and of the sums.
static Values emitMultiply(SimtBuilder &b, StringRef name, ValueRange left, ValueRange right,
                           ValueRange before) {
  Values after;
  for (size_t half : {0, 1}) {
    ValueRange sums = before.slice(half * 4, 4);
    Values operands(left);
    llvm::append_range(operands, right.slice(half * 2, 2));
    llvm::append_range(operands, sums);
    after.append(b.call("llvm.nvvm.mma." + name, operands, sums.getTypes()));
  }
  return after;
}

/// The fp8 instructions keep only about 14 bits of a sum. Every fp8 value is exact in f16, whose
/// instructions accumulate in f32, so the block is multiplied as two f16 blocks of half its K.
static Values emitWidenedMultiply(SimtBuilder &b, simt::MultiplyOp op, Values sums) {
  StringRef format = isa<Float8E4M3FNType>(op.getElementType()) ? "e4m3" : "e5m2";
  Type pair = VectorType::get(2, b.getF16Type());
  auto widen = [&](Value fragment) {
    return llvm::map_to_vector(b.split(fragment, b.getI16Type()), [&](Value bytes) {
      return b.call("llvm.nvvm." + format + "x2.to.f16x2.rn", bytes, pair).front();
    });
  };
  // Word `w` of a fragment becomes pairs `2w` and `2w + 1`. Using those as the low and the high
  // half of K permutes K in the same way for both operands, which leaves the product unchanged.
  Values left = widen(op.getLhs()), right = widen(op.getRhs());
  for (size_t step : {0, 1}) {
    ArrayRef<Value> rows = ArrayRef(left).drop_front(4 * step);
    ArrayRef<Value> columns = ArrayRef(right).drop_front(2 * step);
    sums = emitMultiply(b, kF16Multiply, {rows[0], rows[2], rows[1], rows[3]},
                        {columns[0], columns[1], columns[4], columns[5]}, sums);
  }
  return sums;
}

static Values lowerMultiply(SimtBuilder &b, simt::MultiplyOp op, bool fastFp8) {
  Type element = op.getElementType();
  Values sums = b.split(op.getSums(), op.getType().getElementType());
  if (element.isFloat(8) && !fastFp8)
    return {b.join(emitWidenedMultiply(b, op, sums), op.getType())};
  StringRef name = element.isF16()                  ? kF16Multiply
                   : element.isBF16()               ? "m16n8k16.row.col.bf16"
                   : isa<Float8E4M3FNType>(element) ? "m16n8k32.row.col.f32.e4m3.e4m3.f32"
                   : isa<Float8E5M2Type>(element)   ? "m16n8k32.row.col.f32.e5m2.e5m2.f32"
                                                    : "m16n8k32.row.col.s8";
  Type word = element.isF16() ? Type(VectorType::get(2, element)) : b.getI32Type();
  Values left = b.split(op.getLhs(), word);
  Values right = b.split(op.getRhs(), word);
  return {b.join(emitMultiply(b, name, left, right, sums), op.getType())};
}

static Values lowerLoadFragment(SimtBuilder &b, simt::LoadFragmentOp op) {
  Values words =
      b.call(Twine("llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4") +
                 (op.getTransposed() ? ".trans.b16" : ".b16"),
             b.getPointer(op.getBuffer(), op.getOffset()), SmallVector<Type>(4, b.getI32Type()));
  return {b.join(words, op.getType())};
}

static Values lowerCopy(SimtBuilder &b, simt::CopyOp op) {
  Value all = b.getConstant(16);
  Value bytes = LLVM::SelectOp::create(b, b.get(op.getPresent()), all, b.getConstant(0));
  return b.call("llvm.nvvm.cp.async.cg.shared.global.16.s",
                {b.getPointer(op.getTarget(), op.getTargetOffset()),
                 b.getPointer(op.getSource(), op.getSourceOffset()), bytes});
}

void addAmperePatterns(target::SimtPatterns patterns, bool fastFp8) {
  patterns.add<simt::MultiplyOp>(
      [fastFp8](SimtBuilder &b, simt::MultiplyOp op) { return lowerMultiply(b, op, fastFp8); });
  patterns.add<simt::LoadFragmentOp>(lowerLoadFragment);
  patterns.add<simt::CopyOp>(lowerCopy);
  patterns.add<simt::CopyCommitOp>(
      [](SimtBuilder &b, auto) { return b.call("llvm.nvvm.cp.async.commit.group"); });
  patterns.add<simt::CopyWaitOp>([](SimtBuilder &b, simt::CopyWaitOp op) {
    return b.call("llvm.nvvm.cp.async.wait.group", b.getConstant(op.getPendingAttr().getInt()));
  });
  patterns.addCount("device");
}

} // namespace ingot::cuda
