#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ingot::runtime {

/// The values are those of `ingot_element_type_t`. A Bool is one byte, 0 or 1.
enum class ElementType : uint8_t {
  Bool,
  I8,
  I16,
  I32,
  I64,
  U8,
  U16,
  U32,
  U64,
  F16,
  BF16,
  F32,
  F64
};

constexpr size_t elementTypeCount = static_cast<size_t>(ElementType::F64) + 1;

/// In bytes.
size_t sizeOf(ElementType type);

/// "i1", "i32", "ui8", "bf16", as MLIR spells them.
std::string_view nameOf(ElementType type);

/// Reads what `nameOf` writes, and the usual other spellings: "bool", "u8", "si8".
std::optional<ElementType> parseElementType(std::string_view name);

} // namespace ingot::runtime
