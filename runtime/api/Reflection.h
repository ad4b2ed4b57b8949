#pragma once

#include "ingot/runtime.h"
#include "runtime/module/Module.h"

#include <memory_resource>

namespace ingot::runtime::api {

/// Describes a module in the C API's structures, which live in `arena` and refer to its strings.
ingot_module_info_t reflect(const Module &module, std::pmr::monotonic_buffer_resource &arena);

} // namespace ingot::runtime::api
