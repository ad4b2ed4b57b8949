#include "dialects/VM/Instruction.h"

#include "dialects/VM/VMOps.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

#include <optional>

using namespace mlir;
using ingot::format::Opcode;

namespace ingot::vm {

static std::optional<Opcode> findOpcode(StringRef mnemonic) {
  static const llvm::StringMap<Opcode> opcodes = [] {
    llvm::StringMap<Opcode> map;
    for (auto [index, info] : llvm::enumerate(format::opcodeTable))
      map[info.mnemonic] = static_cast<Opcode>(index);
    return map;
  }();
  auto found = opcodes.find(mnemonic);
  return found == opcodes.end() ? std::nullopt : std::optional(found->second);
}

/// The encoder makes these from other ops and from liveness.
static bool isImplicit(Opcode opcode) {
  return llvm::is_contained(
      {Opcode::Jump, Opcode::Branch, Opcode::Return, Opcode::RefCopy, Opcode::RefRelease}, opcode);
}

static bool fits(Type type, char letter, unsigned lanes) {
  char actual = getLetter(type);
  if (format::isLanewise(letter))
    return getLanes(type) == lanes && llvm::toLower(actual) == letter;
  if (letter == 'r')
    return format::isRef(actual);
  return letter == 'A' ? format::isScalar(actual) : actual == letter;
}

static bool fits(Attribute immediate, char letter) {
  if (letter == '#') {
    auto integer = dyn_cast<IntegerAttr>(immediate);
    return integer && integer.getValue().isIntN(32);
  }
  return letter == 'S' ? isa<StringAttr>(immediate) : isa<FlatSymbolRefAttr>(immediate);
}

FailureOr<Instruction> Instruction::match(Operation *op) {
  auto exec = dyn_cast<ExecOp>(op);
  StringRef mnemonic = exec ? exec.getMnemonic() : cast<ComputeOp>(op).getMnemonic();
  std::optional<Opcode> opcode = findOpcode(mnemonic);
  if (!opcode || isImplicit(*opcode) ||
      (format::getInfo(*opcode).group == format::Group::Compute) == static_cast<bool>(exec))
    return op->emitOpError() << "has no instruction '" << mnemonic << "'";

  Instruction instruction{*opcode};
  for (Type type : llvm::concat<Type>(op->getResultTypes(), op->getOperandTypes()))
    instruction.lanes = std::max(instruction.lanes, getLanes(type));

  ValueRange values = op->getResults();
  ArrayRef<Attribute> immediates = exec ? exec.getImmediates().getValue() : ArrayRef<Attribute>();
  // A list runs for as long as the next value can start an item. A list of strings takes all the
  // remaining immediates.
  auto count = [&](std::string_view item) {
    uint32_t length = item == "S" ? immediates.size() : 0;
    while (length * item.size() < values.size() &&
           fits(values[length * item.size()].getType(), item.front(), instruction.lanes))
      ++length;
    instruction.operands.push_back({'[', {}, {}, length});
    return length;
  };
  auto visit = [&](char letter) {
    if (letter == '=')
      return std::exchange(values, op->getOperands()).empty();
    if (format::isLanewise(letter) || format::isScalar(letter) || format::isRef(letter)) {
      if (values.empty() || !fits(values.front().getType(), letter, instruction.lanes))
        return false;
      instruction.operands.push_back({letter, values.front()});
      values = values.drop_front();
      return true;
    }
    if (immediates.empty() || !fits(immediates.front(), letter))
      return false;
    instruction.operands.push_back({letter, {}, immediates.consume_front()});
    return true;
  };
  std::string_view signature = format::getInfo(*opcode).signature;
  if (!format::walkSignature(signature, count, visit) || !values.empty() || !immediates.empty())
    return op->emitOpError() << "does not fit the signature of '" << mnemonic << "', which is '"
                             << StringRef(signature) << "'";
  return instruction;
}

} // namespace ingot::vm
