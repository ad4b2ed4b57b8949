#include "passes/codegen/gpu/GpuAttention.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace mlir;

namespace ingot::codegen {

Polynomial GpuAttentionTerms::enterBlock(const Polynomial &number, int64_t height) {
  Polynomial blocks = ceilDiv(attention.rows, height);
  batch = code.split(floorDiv(number, blocks), attention.batch);
  // Under a causal mask the last rows have the most to do, so they start first.
  Polynomial block = horizon ? blocks - 1 - mod(number, blocks) : mod(number, blocks);
  return code.bound(block, blocks) * height;
}

Value GpuAttentionTerms::getPowerOfTwo(Value exponent) {
  return math::Exp2Op::create(builder, exponent, arith::FastMathFlags::afn);
}

Value GpuAttentionTerms::getWeight(Value score, Value peak) {
  return getPowerOfTwo(multiply(subtract(score, peak), getNumber(std::numbers::log2e)));
}

} // namespace ingot::codegen
