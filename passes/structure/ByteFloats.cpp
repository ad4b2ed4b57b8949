#include "passes/structure/ByteFloats.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace ingot {

bool multipliesByteFloats(hal::TargetAttr target, Type format) {
  StringRef family = target.getString("matrix_family");
  if (family == "cdna3")
    return isa<Float8E4M3FNUZType, Float8E5M2FNUZType>(format);
  return llvm::is_contained<StringRef>({"cdna4", "rdna4", "ada", "hopper"}, family) &&
         isa<Float8E4M3FNType, Float8E5M2Type>(format);
}

/// Lists the ops that compute `value`, operands first, and the arguments that they read.
static bool collect(Value value, llvm::SetVector<Operation *> &ops,
                    llvm::SetVector<Value> &inputs) {
  constexpr size_t kMostSteps = 64;
  SmallVector<std::pair<Value, bool>> waiting = {{value, false}};
  while (!waiting.empty() && ops.size() + waiting.size() < kMostSteps) {
    auto [next, isReady] = waiting.pop_back_val();
    Operation *op = next.getDefiningOp();
    if (!op) {
      inputs.insert(next);
    } else if (!isa<arith::ArithDialect>(op->getDialect())) {
      return false;
    } else if (isReady) {
      ops.insert(op);
    } else if (!ops.contains(op)) {
      waiting.emplace_back(next, true);
      for (Value operand : op->getOperands())
        waiting.emplace_back(operand, false);
    }
  }
  return waiting.empty();
}

/// The result of the last of `ops` when `code` is `pattern`, if they all fold.
static std::optional<APFloat> evaluate(ArrayRef<Operation *> ops, Value code, int pattern) {
  Block scratch;
  OpBuilder builder(code.getContext());
  builder.setInsertionPointToEnd(&scratch);
  IRMapping values;
  values.map(code,
             arith::ConstantOp::create(builder, code.getLoc(),
                                       builder.getI8IntegerAttr(static_cast<int8_t>(pattern))));
  for (Operation *op : ops)
    if (SmallVector<Value> folded;
        succeeded(builder.tryFold(builder.clone(*op, values), folded)) && !folded.empty())
      values.map(op->getResults(), folded);
  APFloat number(0.0F);
  if (!matchPattern(values.lookup(ops.back()->getResult(0)), m_ConstantFloat(&number)))
    return std::nullopt;
  return number;
}

std::optional<ByteFloat> ByteFloat::match(Value number) {
  llvm::SetVector<Operation *> ops;
  llvm::SetVector<Value> inputs;
  if (!number.getType().isF32() || !collect(number, ops, inputs) || inputs.size() != 1 ||
      !inputs[0].getType().isInteger(8))
    return std::nullopt;
  MLIRContext *context = number.getContext();
  for (FloatType format : std::initializer_list<FloatType>{
           Float8E4M3FNType::get(context), Float8E4M3FNUZType::get(context),
           Float8E5M2Type::get(context), Float8E5M2FNUZType::get(context)}) {
    auto agrees = [&](int pattern) {
      APFloat wanted(format.getFloatSemantics(), APInt(8, pattern));
      std::optional<APFloat> got = evaluate(ops.getArrayRef(), inputs[0], pattern);
      return got &&
             (wanted.isNaN() ? got->isNaN() : got->convertToFloat() == wanted.convertToFloat());
    };
    if (llvm::all_of(llvm::seq(256), agrees))
      return ByteFloat{inputs[0], format};
  }
  return std::nullopt;
}

} // namespace ingot
