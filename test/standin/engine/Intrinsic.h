#pragma once

#include <span>
#include <string_view>

namespace ingot::standin {

/// A function that generated code calls in place of a vendor's intrinsic.
struct Intrinsic {
  enum Kind {
    /// `uint64_t(uint64_t site, uint64_t operands...)`, each value being passed as its bits.
    Bits,
    /// `void(uint64_t site, std::byte *result, const std::byte *operands, uint64_t operandBytes)`,
    /// for values of any size. The operands are packed, and a pointer takes eight bytes.
    Buffers,
    /// `double(uint64_t width, double operands...)`, where the first operand has `width` bits.
    Math,
    /// The same as llvm.is.fpclass.
    ClassTest,
    /// A hint that changes no result.
    Hint,
  };

  /// Without the suffixes that name types.
  std::string_view name;
  Kind kind;
  void *function = nullptr;
};

/// Everything that the engine models for one vendor.
using Intrinsics = std::span<const Intrinsic>;

template <typename Function>
void *eraseType(Function *function) {
  return reinterpret_cast<void *>(function);
}

} // namespace ingot::standin
