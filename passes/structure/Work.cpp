#include "passes/structure/Work.h"

#include "dialects/NN/NNOps.h"
#include "dialects/Util/Storage.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/CastInterfaces.h"
#include "passes/structure/Generics.h"
#include "passes/structure/Sequential.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot {
namespace {

bool isArithmetic(Operation &op) {
  return op.getNumOperands() > 0 && op.getNumResults() > 0 &&
         !op.getOperand(0).getType().isIndex() && !isa<CastOpInterface, tensor::ExtractOp>(op);
}

Polynomial countOperations(Operation *op, ShapeAnalysis &shapes) {
  if (auto generic = dyn_cast<GenericOp>(op))
    return product(shapes.getLoopExtents(generic)) *
           llvm::count_if(*generic.getBody(), isArithmetic);
  return isa<nn::ScanOp>(op) ? product(shapes.getShape(op->getResult(0))) : 0;
}

/// What an op that changes a part of its result writes, or else the result.
Value getWritten(Value result) {
  Operation *op = result.getDefiningOp();
  return op && getUpdatedOperand(op) ? op->getOperand(0) : result;
}

Polynomial countBytes(flow::KernelOp kernel, ShapeAnalysis &shapes) {
  auto sizeOf = [&](Value tensor) { return product(shapes.getShape(tensor)); };
  // At most how many elements of each tensor are read. A gather or slice takes few of many.
  DenseMap<Value, Polynomial> reads;
  Polynomial bytes;
  for (Value result : kernel.getReturned()) {
    reads[result] += sizeOf(result);
    bytes += sizeOf(getWritten(result)) * util::getElementBytes(getElementTypeOrSelf(result));
  }
  for (Operation &op : llvm::reverse(kernel.front().without_terminator()))
    for (OpOperand *read : getReads(&op)) {
      Polynomial count;
      if (auto generic = dyn_cast<GenericOp>(op))
        count = product(shapes.getLoopExtents(generic));
      else if (isa<nn::ReshapeOp, flow::TensorReshapeOp, tensor::ExtractSliceOp>(op))
        count = reads.lookup(op.getResult(0));
      else if (read != getUpdatedOperand(&op))
        count = sizeOf(read->get());
      reads[read->get()] += count;
    }

  for (Value argument : kernel.getTensorArguments()) {
    if (argument.use_empty())
      continue;
    auto tie = dyn_cast<flow::TensorReshapeOp>(*argument.user_begin());
    bytes += min(reads.lookup(argument), sizeOf(tie ? tie.getResult() : argument)) *
             util::getElementBytes(getElementTypeOrSelf(argument));
  }
  return bytes;
}

/// Appends `value` in postfix. Fails at a leaf that is not one of the scalars.
bool spell(const Polynomial &value, ValueRange scalars, SmallVectorImpl<std::string> &words) {
  if (value.getTerms().empty())
    words.push_back("0");
  for (auto [number, term] : llvm::enumerate(value.getTerms())) {
    words.push_back(std::to_string(term.coefficient));
    for (const Atom *atom : term.factors) {
      if (atom->kind == Atom::Kind::Leaf) {
        auto found = llvm::find(scalars, atom->value);
        if (found == scalars.end())
          return false;
        words.push_back("s" + std::to_string(found - scalars.begin()));
      } else {
        if (!spell(atom->lhs, scalars, words) || !spell(atom->rhs, scalars, words))
          return false;
        words.push_back(atom->kind == Atom::Kind::FloorDiv ? "/"
                        : atom->kind == Atom::Kind::Min    ? "min"
                                                           : "max");
      }
      words.push_back("*");
    }
    if (number > 0)
      words.push_back("+");
  }
  return true;
}

} // namespace

std::string getFormula(const Polynomial &value, flow::KernelOp kernel) {
  SmallVector<std::string> words;
  return spell(value, kernel.getScalarArguments(), words) ? llvm::join(words, " ") : "";
}

Work::Work(flow::KernelOp kernel, ShapeAnalysis &shapes)
    : bytes(getFormula(countBytes(kernel, shapes), kernel)) {
  Polynomial total;
  for (Operation &op : kernel.front())
    total += countOperations(&op, shapes);
  operations = getFormula(total, kernel);
}

} // namespace ingot
