#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace ingot::format {

enum class Opcode : uint16_t {
#define OPCODE(GROUP, NAME, MNEMONIC, SIGNATURE) NAME,
#include "runtime/format/Opcodes.def"
};

/// Every program may use `Compute` and `Control` instructions, and those of one of the other two.
enum class Group : uint8_t { Compute, Control, Host, Kernel };

struct OpcodeInfo {
  Group group;
  std::string_view mnemonic;
  std::string_view signature;
};

inline constexpr std::array opcodeTable = std::to_array<OpcodeInfo>({
#define OPCODE(GROUP, NAME, MNEMONIC, SIGNATURE) {Group::GROUP, MNEMONIC, SIGNATURE},
#include "runtime/format/Opcodes.def"
});

constexpr const OpcodeInfo &getInfo(Opcode opcode) {
  return opcodeTable[static_cast<size_t>(opcode)];
}

inline constexpr uint32_t maxLanes = 64;
inline constexpr uint32_t slotBytes = 8;

/// A kernel's pointer is a byte offset in this many low bits, under the position of a binding.
/// The scratch memory comes after the last binding.
inline constexpr unsigned pointerOffsetBits = 48;

/// The first word of an instruction.
struct Head {
  Opcode opcode;
  uint16_t lanes;
};

/// The signature letters of the reference types, in the order of `RefType`.
inline constexpr std::string_view refLetters = "btce";

constexpr bool isLanewise(char letter) { return letter == 'i' || letter == 'f' || letter == 'd'; }

constexpr bool isScalar(char letter) {
  return letter == 'I' || letter == 'F' || letter == 'D' || letter == 'A';
}

constexpr bool isRef(char letter) {
  return letter == 'r' || refLetters.find(letter) != std::string_view::npos;
}

constexpr uint32_t getLaneBytes(char letter) { return letter == 'f' || letter == 'F' ? 4 : 8; }

/// Follows `signature`, calling `visit(letter)` for each of its letters and for the '='. At a list
/// it calls `count(letters)`, and then visits that many repetitions. Stops with false as soon as
/// `visit` returns false.
template <typename Count, typename Visit>
constexpr bool walkSignature(std::string_view signature, Count &&count, Visit &&visit) {
  for (size_t at = 0; at < signature.size(); ++at) {
    std::string_view letters = signature.substr(at, 1);
    size_t repetitions = 1;
    if (signature[at] == '[') {
      letters = signature.substr(at + 1, signature.find(']', at) - at - 1);
      repetitions = count(letters);
      at += letters.size() + 1;
    }
    for (; repetitions != 0; --repetitions)
      for (char letter : letters)
        if (!visit(letter))
          return false;
  }
  return true;
}

} // namespace ingot::format
