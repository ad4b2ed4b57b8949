#include "dialects/Util/StateAttrs.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "passes/input/Dialects.h"
#include "passes/input/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace ingot::input {

#define GEN_PASS_DEF_IMPORTGLOBALSPASS
#include "passes/input/Passes.h.inc"

namespace {

/// JAX has two spellings, of which one also says which result should have the memory.
void importDonations(func::FuncOp function) {
  for (unsigned index : llvm::seq(function.getNumArguments()))
    for (StringRef name : {"tf.aliasing_output", "jax.buffer_donor"})
      if (Attribute value = function.removeArgAttr(index, name);
          value && value != BoolAttr::get(function.getContext(), false))
        function.setArgAttr(index, util::kDonatedAttr, UnitAttr::get(function.getContext()));
}

struct ImportGlobalsPass : impl::ImportGlobalsPassBase<ImportGlobalsPass> {
  void runOnOperation() override {
    llvm::for_each(getOperation().getOps<func::FuncOp>(), importDonations);
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](Operation *op) {
      rewriter.setInsertionPoint(op);
      auto define = [&](StringRef name, Type type, bool isMutable, Attribute value) {
        if (value && !isa<ElementsAttr, IntegerAttr, FloatAttr>(value)) {
          emitError(op->getLoc()) << "the value of '" << name << "' is not in the file; give it "
                                  << "one, or write a util.global that names a parameter";
          return signalPassFailure();
        }
        rewriter.setInsertionPoint(getOperation().getBody()->findAncestorOpInBlock(*op));
        rewriter.replaceOpWithNewOp<util::GlobalOp>(op, name, type, isMutable)
            .setInitialValueAttr(value);
      };
      auto load = [&](StringRef name) {
        rewriter.replaceOpWithNewOp<util::GlobalLoadOp>(op, op->getResult(0).getType(), name);
      };
      auto store = [&](StringRef name) {
        rewriter.replaceOpWithNewOp<util::GlobalStoreOp>(op, op->getOperand(0), name);
      };
      llvm::TypeSwitch<Operation *>(op)
          .Case([&](tosa::VariableOp x) {
            define(x.getSymName(), tosa::getVariableType(x), true, x.getInitialValueAttr());
          })
          .Case([&](tosa::VariableReadOp x) { load(x.getName()); })
          .Case([&](tosa::VariableWriteOp x) { store(x.getName()); })
          .Case([&](ml_program::GlobalOp x) {
            define(x.getSymName(), x.getType(), x.getIsMutable(), x.getValueAttr());
          })
          .Case<ml_program::GlobalLoadOp, ml_program::GlobalLoadConstOp>(
              [&](auto x) { load(x.getGlobal().getLeafReference()); })
          .Case([&](ml_program::GlobalStoreOp x) { store(x.getGlobal().getLeafReference()); });
    });
  }
};

} // namespace
} // namespace ingot::input
