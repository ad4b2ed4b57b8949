#pragma once

#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"
#include "runtime/hal/Executable.h"

namespace ingot::runtime::vmvx {

/// Verifies kernels in portable bytecode and makes a `LocalExecutable` of them. Unlike native
/// kernels, they cannot reach outside their bindings: a dispatch that tries to fails.
StatusOr<Ref<Executable>> load(ExecutableSpec spec);

} // namespace ingot::runtime::vmvx
