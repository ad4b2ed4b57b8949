#pragma once

#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"
#include "runtime/hal/Executable.h"

namespace ingot::runtime {

/// Loads kernels that are functions of an ELF shared object for this processor.
StatusOr<Ref<Executable>> loadNativeExecutable(ExecutableSpec spec);

} // namespace ingot::runtime
