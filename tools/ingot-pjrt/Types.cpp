#include "tools/ingot-pjrt/Types.h"

#include <algorithm>
#include <array>

namespace ingot::pjrt {

/// MLIR's name for each ingot_element_type_t.
constexpr auto storageNames = std::to_array<std::string_view>(
    {"i1", "i8", "i16", "i32", "i64", "ui8", "ui16", "ui32", "ui64", "f16", "bf16", "f32", "f64"});

StatusOr<abi::Type> findType(std::string_view name) {
  const auto *found = std::ranges::find(abi::typeNames, name);
  if (found == abi::typeNames.end())
    return invalidArgument("Ingot does not support arrays of ", quote(name));
  return static_cast<abi::Type>(found - abi::typeNames.begin());
}

abi::Type getType(ingot_element_type_t storage) { return *findType(storageNames.at(storage)); }

StatusOr<ingot_element_type_t> getStorage(abi::Type type) {
  auto index = static_cast<size_t>(type);
  if (index == 0 || index >= abi::typeNames.size())
    return invalidArgument("Ingot does not support arrays of PJRT's element type ", index);
  std::string_view name = abi::typeNames[index];
  if (const auto *found = std::ranges::find(storageNames, name); found != storageNames.end())
    return static_cast<ingot_element_type_t>(found - storageNames.begin());
  if (name.starts_with('i'))
    return INGOT_ELEMENT_I8;
  if (name.starts_with('u') || name.starts_with('f'))
    return INGOT_ELEMENT_U8;
  return invalidArgument("Ingot does not support arrays of ", quote(name));
}

} // namespace ingot::pjrt
