#include "runtime/vm/Disassembler.h"

#include "runtime/base/Text.h"
#include "runtime/vm/Decode.h"
#include "runtime/vm/Operands.h"

#include <bit>
#include <span>

namespace ingot::runtime::vm {

static std::string spellOperand(const Program &program, const format::Function &function,
                                char letter, bool isScalar, uint32_t word, const std::byte *frame) {
  if (format::isLanewise(letter) || format::isScalar(letter)) {
    bool isInteger = letter == 'I' || (letter == 'i' && isScalar);
    const auto &constants = *function.constants();
    if (isInteger && word + sizeof(int64_t) <= constants.size() * sizeof(int64_t))
      return concat(readAt<int64_t>(reinterpret_cast<const std::byte *>(constants.Data()) + word));
    if (isInteger && frame)
      return concat('%', word, '(', readAt<int64_t>(frame + word), ')');
    return concat('%', word);
  }
  if (format::isRef(letter))
    return concat('r', word);
  switch (letter) {
  case 'G':
  case 'H':
    return concat("global", word);
  case 'P':
    return quote(program.function(word).name()->string_view());
  case 'S':
    return quote(program.source().strings()->Get(word)->string_view());
  case 'V':
    return concat("device", word);
  default:
    return concat(letter, word);
  }
}

std::string disassembleInstruction(const Program &program, const format::Function &function,
                                   size_t &at, const std::byte *frame) {
  std::span<const uint32_t> code(function.code()->data(), function.code()->size());
  std::string text = concat(at, ':');
  auto head = std::bit_cast<format::Head>(code[at++]);
  bool hasResults = false;
  const std::byte *inputs = nullptr;
  decodeOperands(head.opcode, code, at, [&](char letter, uint32_t word) {
    if (letter == '=') {
      text += concat(hasResults ? " = " : " ", format::getInfo(head.opcode).mnemonic);
      if (head.lanes != 0)
        text += concat('x', head.lanes);
      inputs = frame;
    } else if (letter != '[') {
      text += concat(' ', spellOperand(program, function, letter, head.lanes == 0, word, inputs));
      hasResults = true;
    }
    return true;
  });
  return concat(text, '\n');
}

std::string disassemble(const Program &program) {
  std::string text;
  for (const format::Function *function : *program.source().functions()) {
    text += concat("function ", quote(function->name()->string_view()), ": ",
                   countOf(function->frame_slots(), "slot"), ", ",
                   countOf(function->refs()->size(), "reference"), '\n');
    for (size_t at = 0; at < function->code()->size();)
      text += concat("  ", disassembleInstruction(program, *function, at));
  }
  return text;
}

} // namespace ingot::runtime::vm
