#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"
#include "passes/global/Dialects.h"
#include "passes/global/Passes.h"
#include "passes/structure/Affinity.h"
#include "passes/structure/Contraction.h"
#include "passes/structure/DeviceTargets.h"
#include "passes/structure/Programs.h"
#include "llvm/Support/Endian.h"

using namespace mlir;

namespace ingot::global {

#define GEN_PASS_DEF_NARROWEXACTWEIGHTSPASS
#include "passes/global/Passes.h.inc"

namespace {

/// Smaller weights stay in a cache.
constexpr size_t kFewestBytes = size_t(256) << 10;

/// A NaN is left alone, since rounding would change its payload.
bool areAllBf16(ArrayRef<char> floats) {
  constexpr uint32_t kInfinity = 0x7F800000;
  for (size_t offset = 0; offset < floats.size(); offset += sizeof(float))
    if (uint32_t bits = llvm::support::endian::read32le(&floats[offset]);
        (bits & 0xFFFF) != 0 || (bits & 0x7FFFFFFF) > kInfinity)
      return false;
  return true;
}

void narrow(const Contraction &contraction) {
  DenseResourceElementsAttr value;
  if (contraction.lhsCast || contraction.rhsCast || contraction.hasWindow() ||
      !matchPattern(contraction.rhs->get(), m_Constant(&value)) ||
      !value.getElementType().isF32() || value.getData().size() < kFewestBytes ||
      !areAllBf16(value.getData()))
    return;

  linalg::GenericOp op = contraction.op;
  OpBuilder builder(op);
  ShapedType type = value.getType().clone(builder.getBF16Type());
  auto constant = arith::ConstantOp::create(
      builder, op.getLoc(), util::RoundedAttr::get(builder.getContext(), type, value));
  setAffinity(constant, getAffinity(op));
  contraction.rhs->set(constant);

  Value element = op.getMatchingBlockArgument(contraction.rhs);
  element.setType(type.getElementType());
  builder.setInsertionPointToStart(op.getBody());
  auto wide = arith::ExtFOp::create(builder, op.getLoc(), builder.getF32Type(), element);
  element.replaceAllUsesExcept(wide, wide);
}

struct NarrowExactWeightsPass : impl::NarrowExactWeightsPassBase<NarrowExactWeightsPass> {
  void runOnOperation() override {
    DeviceTargets devices(getOperation());
    auto isNativeCpu = [](hal::TargetAttr target) {
      return !isGpu(target) && target.getFamily() != "vmvx";
    };
    auto isConstant = [](Value value) { return matchPattern(value, m_Constant()); };
    for (Operation *program : getPrograms(getOperation())) {
      ShapeAnalysis shapes(program);
      for (Operation *op : getHostOps(program)) {
        std::optional<Contraction> contraction = Contraction::match(op, shapes, isConstant);
        // With many rows for certain, widening each weight would cost more than reading it does.
        constexpr int64_t kManyRows = 32;
        if (contraction && !isAtMost(kManyRows, contraction->getSize(contraction->rows)) &&
            llvm::all_of(devices.getTargets(op), isNativeCpu))
          narrow(*contraction);
      }
    }
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace ingot::global
