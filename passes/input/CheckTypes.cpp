#include "dialects/Util/Storage.h"
#include "passes/input/Dialects.h"
#include "passes/input/Passes.h"
#include "runtime/format/Limits.h"

using namespace mlir;

namespace ingot::input {

#define GEN_PASS_DEF_CHECKTYPESPASS
#include "passes/input/Passes.h.inc"

namespace {

bool isSupportedScalar(Type type) {
  if (type.isSignlessInteger())
    return llvm::is_contained({1U, 8U, 16U, 32U, 64U}, type.getIntOrFloatBitWidth());
  return type.isIndex() || type.isF16() || type.isBF16() || type.isF32() || type.isF64();
}

bool overflows(RankedTensorType type) {
  int64_t bytes = util::getElementBytes(type.getElementType());
  return llvm::any_of(type.getShape(), [&](int64_t extent) {
    return ShapedType::isStatic(extent) && llvm::MulOverflow(bytes, extent, bytes) != 0;
  });
}

/// What is wrong with `type`, or nothing.
std::string findFault(Type type) {
  if (isa<UnrankedTensorType>(type))
    return "give the tensor a rank; its dimensions may stay dynamic";
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor && isa<ShapedType>(type))
    return "write the program on tensors";
  if (!isSupportedScalar(tensor ? tensor.getElementType() : type))
    return "elements may be i1, i8, i16, i32, i64, index, f16, bf16, f32 or f64";
  if (tensor && tensor.getEncoding())
    return "remove the tensor's encoding";
  if (tensor && tensor.getShape().size() > format::highestRank)
    return "the highest rank is " + std::to_string(format::highestRank);
  if (tensor && overflows(tensor))
    return "its size does not fit in 64 bits";
  return {};
}

struct CheckTypesPass : impl::CheckTypesPassBase<CheckTypesPass> {
  void runOnOperation() override {
    DenseSet<Type> seen;
    auto check = [&](Type type, Location loc) {
      if (!seen.insert(type).second)
        return;
      if (std::string fault = findFault(type); !fault.empty()) {
        emitError(loc) << "type " << type << " is not supported: " << fault;
        signalPassFailure();
      }
    };
    getOperation().walk([&](Operation *op) {
      for (Type type : op->getResultTypes())
        check(type, op->getLoc());
      for (Region &region : op->getRegions())
        for (Block &block : region)
          for (BlockArgument argument : block.getArguments())
            check(argument.getType(), argument.getLoc());
      if (auto global = dyn_cast<util::GlobalOp>(op))
        check(global.getType(), op->getLoc());
    });
  }
};

} // namespace
} // namespace ingot::input
