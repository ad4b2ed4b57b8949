// IREE's `util.func`, `util.call` and `util.return`, which parse as the ops of the func dialect.
#include "dialects/Util/UtilOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace ingot::util {

template <typename Op>
static ParseResult parseAs(OpAsmParser &parser, OperationState &state) {
  state.name = OperationName(Op::getOperationName(), parser.getContext());
  return Op::parse(parser, state);
}

static ParseResult parseFunction(OpAsmParser &parser, OperationState &state) {
  if (parseAs<func::FuncOp>(parser, state))
    return failure();
  // A terminator's parser cannot tell whether it is in a function or in an initializer.
  for (Block &block : *state.regions.front()) {
    for (ReturnOp exit : llvm::make_early_inc_range(block.getOps<ReturnOp>())) {
      IRRewriter rewriter(exit);
      rewriter.replaceOpWithNewOp<func::ReturnOp>(exit, exit->getOperands());
    }
  }
  return success();
}

std::optional<Dialect::ParseOpHook> UtilDialect::getParseOperationHook(StringRef name) const {
  if (name == "util.func")
    return ParseOpHook(parseFunction);
  if (name == "util.call")
    return ParseOpHook(parseAs<func::CallOp>);
  return std::nullopt;
}

/// Takes operands, which the verifier refuses if the op stays.
ParseResult ReturnOp::parse(OpAsmParser &parser, OperationState &state) {
  return func::ReturnOp::parse(parser, state);
}

void ReturnOp::print(OpAsmPrinter &printer) { printer.printOptionalAttrDict((*this)->getAttrs()); }

} // namespace ingot::util
