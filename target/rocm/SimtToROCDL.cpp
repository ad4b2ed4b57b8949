#include "target/rocm/SimtToROCDL.h"

#include "dialects/SIMT/SIMTOps.h"

#include "mlir/AsmParser/AsmParser.h"

using namespace mlir;
using amdgpu::Chipset;

namespace ingot::rocm {

using target::SimtBuilder;
using target::Values;

namespace {

struct Instruction {
  /// The first chip that has it.
  Chipset since;
  /// Of the operands, and as the intrinsic takes them: in this many lanes of what type.
  StringRef element;
  StringRef intrinsic;
  int64_t lanes;
  StringRef laneType;
};

} // namespace

// clang-format off
static constexpr Instruction kInstructions[] = {
    {{12, 0, 0}, "f16",  "wmma.f32.16x16x16.f16",     8, "f16"},
    {{12, 0, 0}, "bf16", "wmma.f32.16x16x16.bf16",    8, "i16"},
    {{12, 0, 0}, "i8",   "wmma.i32.16x16x16.iu8",     2, "i32"},
    {{11, 0, 0}, "f16",  "wmma.f32.16x16x16.f16",    16, "f16"},
    {{11, 0, 0}, "bf16", "wmma.f32.16x16x16.bf16",   16, "i16"},
    {{11, 0, 0}, "i8",   "wmma.i32.16x16x16.iu8",     4, "i32"},
    {{9, 5, 0},  "f16",  "mfma.f32.16x16x32.f16",     8, "f16"},
    {{9, 5, 0},  "bf16", "mfma.f32.16x16x32.bf16",    8, "bf16"},
    {{9, 5, 0},  "i8",   "mfma.i32.16x16x64.i8",      4, "i32"},
    {{9, 4, 0},  "i8",   "mfma.i32.16x16x32.i8",      1, "i64"},
    {{9, 0, 10}, "bf16", "mfma.f32.16x16x16bf16.1k",  4, "i16"},
    {{9, 0, 8},  "f16",  "mfma.f32.16x16x16f16",      4, "f16"},
    {{9, 0, 8},  "bf16", "mfma.f32.16x16x8bf16",      2, "i16"},
    {{9, 0, 8},  "i8",   "mfma.i32.16x16x16i8",       1, "i32"},

    {{12, 0, 0}, "f8E4M3FN",   "wmma.f32.16x16x16.fp8.fp8", 2, "i32"},
    {{12, 0, 0}, "f8E5M2",     "wmma.f32.16x16x16.bf8.bf8", 2, "i32"},
    {{9, 5, 0},  "f8E4M3FN",   "mfma.f32.16x16x32.fp8.fp8", 1, "i64"},
    {{9, 5, 0},  "f8E5M2",     "mfma.f32.16x16x32.bf8.bf8", 1, "i64"},
    {{9, 4, 0},  "f8E4M3FNUZ", "mfma.f32.16x16x32.fp8.fp8", 1, "i64"},
    {{9, 4, 0},  "f8E5M2FNUZ", "mfma.f32.16x16x32.bf8.bf8", 1, "i64"},
};
// clang-format on

/// Any part of a fragment is a valid operand, since both have their depth in the same order.
static Values lowerMultiply(SimtBuilder &b, simt::MultiplyOp op, Chipset chip) {
  Type element = op.getElementType();
  const Instruction &instruction = *llvm::find_if(kInstructions, [&](const Instruction &row) {
    return row.since <= chip && parseType(row.element, b.getContext()) == element;
  });
  Type piece = parseType(instruction.laneType, b.getContext());
  if (instruction.lanes > 1)
    piece = VectorType::get(instruction.lanes, piece);

  Values lefts = b.split(op.getLhs(), piece);
  Values rights = b.split(op.getRhs(), piece);
  Value sums = b.get(op.getSums());
  for (auto [left, right] : llvm::zip_equal(lefts, rights)) {
    // Swapping the operands transposes the sums, which gives each lane part of a row.
    Values operands = {right, left, sums};
    if (instruction.intrinsic.starts_with("mfma")) {
      operands.append(3, b.getConstant(0));
    } else if (instruction.intrinsic.ends_with("iu8")) {
      Value isSigned = b.getConstant(1, 1);
      operands = {isSigned, right, isSigned, left, sums, /*clamp=*/b.getConstant(0, 1)};
    }
    sums = b.call("llvm.amdgcn." + instruction.intrinsic, operands, sums.getType()).front();
  }
  return {sums};
}

void addSimtPatterns(target::SimtPatterns patterns, Chipset chip) {
  patterns.add<simt::MultiplyOp>(
      [chip](SimtBuilder &b, simt::MultiplyOp op) { return lowerMultiply(b, op, chip); });
  patterns.addCount("agent");
}

} // namespace ingot::rocm
