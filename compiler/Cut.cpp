#include "compiler/Cut.h"

#include "dialects/Util/UtilDialect.h"
#include "passes/structure/Programs.h"
#include "passes/vm/ElementType.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Builders.h"

using namespace mlir;

namespace ingot {

static bool canBeCompared(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  Operation *op = value.getDefiningOp();
  return type && vm::encodeElementType(type.getElementType()) && !isa<tensor::EmptyOp>(op) &&
         !op->hasTrait<OpTrait::ConstantLike>();
}

static void cut(func::FuncOp function, uint64_t count) {
  Block &body = function.front();
  Block::iterator end = body.begin();
  for (; count > 0 && !isa<func::ReturnOp>(*end); --count)
    ++end;

  Builder attributes(function);
  SmallVector<Value> live;
  SmallVector<DictionaryAttr> names;
  auto isLater = [&](Operation *user) {
    return !body.findAncestorOpInBlock(*user)->isBeforeInBlock(&*end);
  };
  for (Operation &op : llvm::make_range(body.begin(), end))
    for (Value result : op.getResults())
      if (canBeCompared(result) && llvm::any_of(result.getUsers(), isLater)) {
        live.push_back(result);
        names.push_back(attributes.getDictionaryAttr(attributes.getNamedAttr(
            util::kNameAttr, attributes.getStringAttr(describe(op.getLoc())))));
      }

  for (auto rest = std::distance(end, body.end()); rest > 0; --rest)
    body.back().erase();
  OpBuilder builder = OpBuilder::atBlockEnd(&body);
  func::ReturnOp::create(builder, function.getLoc(), live);
  function.setType(builder.getFunctionType(body.getArgumentTypes(), ValueRange(live).getTypes()));
  function.setAllResultAttrs(names);
}

void cutFunctions(ModuleOp module, uint64_t count) {
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    cut(function, count);
}

} // namespace ingot
