#include "passes/structure/Programs.h"

#include "dialects/Util/UtilOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;

namespace ingot {

SmallVector<Operation *> getPrograms(ModuleOp module) {
  SmallVector<Operation *> programs;
  for (Operation &op : *module.getBody())
    if (isa<func::FuncOp, util::InitializerOp>(op))
      programs.push_back(&op);
  return programs;
}

SmallVector<Operation *> getHostOps(Operation *program) {
  SmallVector<Operation *> ops;
  program->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op == program)
      return WalkResult::advance();
    ops.push_back(op);
    return isa<scf::SCFDialect>(op->getDialect()) ? WalkResult::advance() : WalkResult::skip();
  });
  return ops;
}

SmallVector<Block *> getHostBlocks(Operation *program) {
  llvm::SetVector<Block *> blocks;
  for (Operation *op : getHostOps(program))
    blocks.insert(op->getBlock());
  return SmallVector<Block *>(blocks.getArrayRef());
}

void eraseDeadOps(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != root && isOpTriviallyDead(op))
      op->erase();
  });
}

SmallVector<StringAttr> getNodeNames(Location loc) {
  llvm::SetVector<StringAttr> names;
  loc->walk([&](Location part) {
    if (auto named = dyn_cast<NameLoc>(part))
      names.insert(named.getName());
    return WalkResult::advance();
  });
  return SmallVector<StringAttr>(names.getArrayRef());
}

std::string describe(Location loc) {
  if (SmallVector<StringAttr> names = getNodeNames(loc); !names.empty())
    return "node '" + names.front().str() + "'";
  auto place = loc->findInstanceOf<FileLineColLoc>();
  return place ? "the op on line " + std::to_string(place.getLine()) : "an op";
}

std::string escapePlaceholders(std::string text) {
  std::ranges::replace(text, '{', '(');
  std::ranges::replace(text, '}', ')');
  return text;
}

} // namespace ingot
