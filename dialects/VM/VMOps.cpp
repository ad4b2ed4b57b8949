#include "dialects/VM/VMOps.h"

#include "dialects/VM/Instruction.h"

#include "dialects/Util/FunctionSyntax.h"
#include "mlir/IR/Builders.h"

using namespace mlir;

static ParseResult parseMnemonic(OpAsmParser &parser, StringAttr &mnemonic) {
  StringRef keyword;
  if (parser.parseKeyword(&keyword))
    return failure();
  mnemonic = parser.getBuilder().getStringAttr(keyword);
  return success();
}

static void printMnemonic(OpAsmPrinter &printer, Operation *, StringAttr mnemonic) {
  printer << mnemonic.getValue();
}

#define GET_OP_CLASSES
#include "dialects/VM/VMOps.cpp.inc"

namespace ingot::vm {

ParseResult FuncOp::parse(OpAsmParser &parser, OperationState &result) {
  return util::parseFunction<FuncOp>(parser, result);
}

void FuncOp::print(OpAsmPrinter &printer) { util::printFunction(printer, *this); }

LogicalResult FuncOp::verify() {
  for (Type type : getArgumentTypes())
    if (!format::isScalar(getLetter(type)) && !format::isRef(getLetter(type)))
      return emitOpError() << "cannot take " << type;
  for (Type type : getResultTypes())
    if (!format::isScalar(getLetter(type)) && !isa<TensorType>(type))
      return emitOpError() << "cannot return " << type;
  if (getInitializer() && (getNumArguments() != 0 || getNumResults() != 0))
    return emitOpError() << "is an initializer, so it can have no parameters or results";
  return success();
}

LogicalResult ReturnOp::verify() {
  ArrayRef<Type> expected = (*this)->getParentOfType<FuncOp>().getResultTypes();
  if (!llvm::equal(getOperandTypes(), expected))
    return emitOpError() << "returns (" << getOperandTypes() << "), but the function returns ("
                         << expected << ")";
  return success();
}

SuccessorOperands JumpOp::getSuccessorOperands(unsigned) {
  return SuccessorOperands(getValuesMutable());
}

LogicalResult BranchOp::verify() {
  for (Block *dest : (*this)->getSuccessors())
    if (dest->getNumArguments() != 0 || !dest->getSinglePredecessor())
      return emitOpError() << "needs successors that have no arguments and no other predecessor";
  return success();
}

LogicalResult ConstantOp::verify() {
  if (!isa<IntegerAttr, FloatAttr, DenseIntOrFPElementsAttr>(getValue()))
    return emitOpError() << "needs an integer, float or dense value";
  return success();
}

LogicalResult SliceOp::verify() {
  uint64_t end = uint64_t{getOffset()} + std::max(getLanes(getType()), 1U);
  if (end > getLanes(getSource().getType()))
    return emitOpError() << "ends at lane " << end << " of " << getSource().getType();
  return success();
}

LogicalResult ComputeOp::verify() { return Instruction::match(*this); }

LogicalResult ExecOp::verify() { return Instruction::match(*this); }

LogicalResult ExecOp::verifySymbolUses(SymbolTableCollection &symbols) {
  FailureOr<Instruction> instruction = Instruction::match(*this);
  if (failed(instruction))
    return failure();
  for (const Instruction::Operand &operand : instruction->operands) {
    auto name = dyn_cast_if_present<FlatSymbolRefAttr>(operand.immediate);
    if (!name)
      continue;
    Operation *symbol = symbols.lookupNearestSymbolFrom(*this, name);
    if (!symbol)
      return emitOpError() << "names " << name << ", which is not defined";
    if (operand.letter == 'P') {
      auto callee = dyn_cast<FuncOp>(symbol);
      if (!callee || !llvm::equal(callee.getArgumentTypes(), getOperandTypes()) ||
          !llvm::equal(callee.getResultTypes(), getResultTypes()))
        return emitOpError() << "needs " << name << " to be a vm.func of the call's type";
    } else if (operand.letter == 'G' || operand.letter == 'H') {
      Type type = getOutputs().empty() ? getOperand(0).getType() : getResult(0).getType();
      auto global = dyn_cast<GlobalOp>(symbol);
      if (!global || global.getType() != type)
        return emitOpError() << "needs " << name << " to be a vm.global of type " << type;
    }
  }
  return success();
}

} // namespace ingot::vm
