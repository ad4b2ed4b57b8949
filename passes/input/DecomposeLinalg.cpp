#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#include "passes/input/Dialects.h"
#include "passes/input/Passes.h"

using namespace mlir;

namespace ingot::input {

#define GEN_PASS_DEF_DECOMPOSELINALGPASS
#include "passes/input/Passes.h.inc"

namespace {

struct DecomposeLinalgPass : impl::DecomposeLinalgPassBase<DecomposeLinalgPass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registry.insert<affine::AffineDialect>();
  }

  void runOnOperation() override {
    RewritePatternSet winograd(&getContext());
    linalg::populateDecomposeWinogradOpsPatterns(winograd);
    walkAndApplyPatterns(getOperation(), std::move(winograd));

    IRRewriter rewriter(&getContext());
    getOperation().walk([&](Operation *op) {
      Location loc = op->getLoc();
      auto pack = dyn_cast<linalg::PackOp>(op);
      auto unpack = dyn_cast<linalg::UnPackOp>(op);
      if ((pack && failed(linalg::lowerPack(rewriter, pack, false))) ||
          (unpack && failed(linalg::lowerUnPack(rewriter, unpack, false)))) {
        emitError(loc) << "the inner tiles of this op must have constant sizes";
        signalPassFailure();
      }
    });
  }
};

} // namespace
} // namespace ingot::input
