#include "runtime/vm/Program.h"

#include "runtime/vm/Decode.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <span>
#include <vector>

namespace ingot::runtime::vm {
namespace {

using format::Group;
using format::Opcode;
using format::RefType;

/// Calls nest on the native stack.
constexpr size_t maxCallDepth = 64;
constexpr size_t maxStackSlots = size_t{1} << 27;

/// What a function needs together with those that it calls.
struct StackUse {
  size_t slots = 0;
  size_t depth = 0;
};

/// A command buffer stays in one register, so that submitting it can take it away.
bool isShareable(RefType type) { return type <= RefType::MAX && type != RefType::CommandBuffer; }

class FunctionVerifier {
public:
  FunctionVerifier(const format::Program &program, Group extension, size_t deviceCount,
                   std::span<StackUse> stackUses, uint32_t index, bool isInitializer)
      : program(program), function(*program.functions()->Get(index)),
        code(function.code()->data(), function.code()->size()), extension(extension),
        deviceCount(deviceCount), stackUses(stackUses), index(index), isInitializer(isInitializer) {
  }

  Status verify() {
    if (uint64_t{function.constants()->size()} + function.scalar_parameters() >
            function.frame_slots() ||
        function.ref_parameters() > function.refs()->size())
      return invalidModule("its constants and parameters do not fit in its registers");

    std::vector<bool> isStart(code.size());
    bool endsFlow = false;
    for (size_t at = 0; at < code.size();) {
      size_t start = at;
      isStart[start] = true;
      head = std::bit_cast<format::Head>(code[at++]);
      INGOT_TRY(verifyInstruction(at).within("word ", start));
      endsFlow = head.opcode == Opcode::Jump || head.opcode == Opcode::Branch ||
                 head.opcode == Opcode::Return;
    }
    if (!endsFlow)
      return invalidModule("it runs past its end");
    for (uint32_t target : targets)
      if (target >= code.size() || !isStart[target])
        return invalidModule("it jumps to word ", target, ", where no instruction starts");

    stackUses[index] = {callees.slots + function.frame_slots(), callees.depth + 1};
    if (stackUses[index].slots > maxStackSlots || stackUses[index].depth > maxCallDepth)
      return invalidModule("it needs too large a stack");
    return {};
  }

private:
  Status verifyInstruction(size_t &at) {
    if (static_cast<size_t>(head.opcode) >= format::opcodeTable.size())
      return invalidModule("unknown opcode ", static_cast<unsigned>(head.opcode));
    const format::OpcodeInfo &info = format::getInfo(head.opcode);
    if (info.group != Group::Compute && info.group != Group::Control && info.group != extension)
      return invalidModule(info.mnemonic, " is not allowed in this kind of program");
    if (head.lanes > format::maxLanes)
      return invalidModule(info.mnemonic, " has ", head.lanes, " lanes");

    const uint32_t *operands = code.data() + at;
    sharedType.reset();
    if (!decodeOperands(head.opcode, code, at,
                        [&](char letter, uint32_t word) { return isValid(letter, word); }))
      return invalidModule(info.mnemonic, " has a missing or invalid operand");
    if (!isConsistent(operands))
      return invalidModule(info.mnemonic, " does not agree with what it refers to");
    return {};
  }

  bool isValid(char letter, uint32_t word) {
    if (format::isLanewise(letter) || format::isScalar(letter)) {
      uint64_t lanes = format::isScalar(letter) ? 1 : std::max<uint16_t>(head.lanes, 1);
      return word + lanes * format::getLaneBytes(letter) <=
             uint64_t{function.frame_slots()} * format::slotBytes;
    }
    if (format::isRef(letter)) {
      if (word >= function.refs()->size())
        return false;
      auto type = function.refs()->Get(word);
      return letter == 'r' ? shares(type)
                           : static_cast<size_t>(type) == format::refLetters.find(letter);
    }
    switch (letter) {
    case 'G':
      return word < program.globals()->size() && !getGlobal(word).is_ref();
    case 'H':
      return word < program.globals()->size() && getGlobal(word).is_ref() &&
             shares(getGlobal(word).ref_type());
    case 'P':
      return word > index && word < program.functions()->size();
    case 'S':
      return word < program.strings()->size();
    case 'V':
      return word < deviceCount;
    case '^':
      targets.push_back(word);
      return true;
    default:
      return true;
    }
  }

  /// The untyped references of an instruction all have one type.
  bool shares(RefType type) {
    return std::exchange(sharedType, type).value_or(type) == type &&
           (isShareable(type) || head.opcode == Opcode::RefRelease);
  }

  /// The rules that a signature cannot state.
  bool isConsistent(const uint32_t *operands) {
    switch (head.opcode) {
    case Opcode::Return:
      return operands[0] == function.scalar_results() &&
             operands[1 + operands[0]] == function.tensor_results();
    case Opcode::Call: {
      uint32_t results = operands[0], calleeIndex = operands[1 + results];
      const format::Function &callee = *program.functions()->Get(calleeIndex);
      callees.slots = std::max(callees.slots, stackUses[calleeIndex].slots);
      callees.depth = std::max(callees.depth, stackUses[calleeIndex].depth);
      return results == callee.scalar_results() &&
             operands[2 + results] == callee.scalar_parameters() && callee.refs()->size() == 0;
    }
    case Opcode::GlobalStore:
    case Opcode::GlobalStoreRef:
      return isInitializer || getGlobal(operands[0]).is_mutable();
    case Opcode::BufferLoad:
      return operands[3] <= sizeof(int64_t);
    case Opcode::TensorCreate:
      return operands[3] <= static_cast<uint32_t>(format::ElementType::MAX);
    default:
      return true;
    }
  }

  const format::Global &getGlobal(uint32_t global) const { return *program.globals()->Get(global); }

  const format::Program &program;
  const format::Function &function;
  std::span<const uint32_t> code;
  Group extension;
  size_t deviceCount;
  std::span<StackUse> stackUses;
  uint32_t index;
  bool isInitializer;

  format::Head head{};
  std::optional<RefType> sharedType;
  std::vector<uint32_t> targets;
  StackUse callees;
};

} // namespace

StatusOr<Program> Program::verify(const format::Program &source, Group extension,
                                  size_t deviceCount) {
  const auto &functions = *source.functions();
  std::vector<bool> isInitializer(functions.size());
  for (uint32_t index : *source.initializers()) {
    if (index >= functions.size() || functions[index]->scalar_parameters() != 0 ||
        functions[index]->ref_parameters() != 0)
      return invalidModule("initializer ", index, " is not a function without parameters");
    isInitializer[index] = true;
  }

  std::vector<StackUse> stackUses(functions.size());
  size_t deepestStack = 0;
  for (uint32_t index = functions.size(); index-- != 0;) {
    FunctionVerifier verifier(source, extension, deviceCount, stackUses, index,
                              isInitializer[index]);
    if (Status status = verifier.verify(); !status.ok())
      return status.within("the bytecode of ", quote(functions[index]->name()->string_view()),
                           " is invalid");
    deepestStack = std::max(deepestStack, stackUses[index].slots);
  }
  return Program(source, deepestStack);
}

} // namespace ingot::runtime::vm
