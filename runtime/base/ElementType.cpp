#include "runtime/base/ElementType.h"

#include <array>

namespace ingot::runtime {
namespace {

struct Row {
  size_t size;
  std::string_view name;
  std::string_view alias;
};

constexpr std::array<Row, elementTypeCount> table = {{
    {1, "i1", "bool"},
    {1, "i8", "si8"},
    {2, "i16", "si16"},
    {4, "i32", "si32"},
    {8, "i64", "si64"},
    {1, "ui8", "u8"},
    {2, "ui16", "u16"},
    {4, "ui32", "u32"},
    {8, "ui64", "u64"},
    {2, "f16", "float16"},
    {2, "bf16", "bfloat16"},
    {4, "f32", "float32"},
    {8, "f64", "float64"},
}};

} // namespace

size_t sizeOf(ElementType type) { return table[static_cast<size_t>(type)].size; }

std::string_view nameOf(ElementType type) { return table[static_cast<size_t>(type)].name; }

std::optional<ElementType> parseElementType(std::string_view name) {
  for (size_t index = 0; index < table.size(); ++index)
    if (name == table[index].name || name == table[index].alias)
      return static_cast<ElementType>(index);
  return std::nullopt;
}

} // namespace ingot::runtime
