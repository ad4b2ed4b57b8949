#pragma once

#include "runtime/format/Opcodes.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace ingot::runtime::vm {

/// Walks the operands of an instruction that may not be well formed, moving `at` past them. Calls
/// `visit(letter, word)` for each, the '=' included, with '[' for the length of a list. Returns
/// false if the code ends too soon or `visit` does.
template <typename Visit>
bool decodeOperands(format::Opcode opcode, std::span<const uint32_t> code, size_t &at,
                    Visit &&visit) {
  bool isSound = true;
  auto step = [&](char letter) {
    if (letter == '=')
      return visit(letter, 0U);
    if (at == code.size())
      isSound = false;
    else if (isSound)
      isSound = visit(letter, code[at++]);
    return isSound;
  };
  auto count = [&](std::string_view) { return step('[') ? code[at - 1] : 0; };
  return format::walkSignature(format::getInfo(opcode).signature, count, step) && isSound;
}

} // namespace ingot::runtime::vm
