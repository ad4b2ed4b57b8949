// PJRT's element types and the runtime's.
#pragma once

#include "tools/ingot-pjrt/Table.h"

#include <string_view>

namespace ingot::pjrt {

/// The type with MLIR's `name`.
StatusOr<abi::Type> findType(std::string_view name);

abi::Type getType(ingot_element_type_t storage);

/// What holds an element. Types that the runtime lacks, of a byte or less, are held as bytes.
StatusOr<ingot_element_type_t> getStorage(abi::Type type);

} // namespace ingot::pjrt
