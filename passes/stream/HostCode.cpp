#include "passes/stream/HostCode.h"

#include "dialects/Stream/StreamOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace ingot::stream {

SmallVector<Operation *> getHostFunctions(ModuleOp module) {
  SmallVector<Operation *> functions;
  llvm::append_range(functions, module.getOps<util::InitializerOp>());
  for (auto function : module.getOps<func::FuncOp>())
    if (!function.isExternal())
      functions.push_back(function);
  return functions;
}

util::InitializerOp getOrCreateInitializer(ModuleOp module) {
  auto existing = module.getOps<util::InitializerOp>();
  if (!existing.empty())
    return *existing.begin();
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  if (auto functions = module.getOps<func::FuncOp>(); !functions.empty())
    builder.setInsertionPoint(*functions.begin());
  auto initializer = util::InitializerOp::create(builder, module.getLoc());
  builder.createBlock(&initializer.getBody());
  util::ReturnOp::create(builder, module.getLoc());
  return initializer;
}

FlatSymbolRefAttr addGlobal(SymbolTable &symbols, Location loc, const Twine &name, Type type,
                            bool isMutable) {
  OpBuilder builder(loc.getContext());
  auto global = util::GlobalOp::create(builder, loc, name.str(), type, isMutable);
  util::InitializerOp initializer = getOrCreateInitializer(cast<ModuleOp>(symbols.getOp()));
  return FlatSymbolRefAttr::get(symbols.insert(global, initializer->getIterator()));
}

bool involvesDevice(Operation *op) {
  WalkResult result = op->walk([](Operation *inner) {
    bool usesContents = !isa<SizeOp>(inner) && llvm::any_of(inner->getOperands(), isResource);
    return usesContents || isDeviceWork(inner) ? WalkResult::interrupt() : WalkResult::advance();
  });
  return result.wasInterrupted();
}

void eraseDeadCode(Operation *function) {
  IRRewriter rewriter(function->getContext());
  (void)runRegionDCE(rewriter, function->getRegions());
}

} // namespace ingot::stream
