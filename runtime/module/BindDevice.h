#pragma once

#include "runtime/base/Status.h"
#include "runtime/format/Module.fbs.h"
#include "runtime/hal/Device.h"
#include "runtime/hal/Driver.h"
#include "runtime/module/Module.h"
#include "runtime/vm/Instance.h"

#include <span>

namespace ingot::runtime {

/// Whether the compiler chose the name of a device. Its flag does not take such names.
inline bool isMadeUp(std::string_view name) { return name.starts_with("__device_"); }

/// What a driver is told of `variant`. It keeps `module` alive.
ExecutableSpec makeSpec(Module &module, const format::Variant &variant);

/// Meets one of a module's needs: loads on `device` the first variant that it can run. If `device`
/// is null, takes the first variant that any device of this machine can run, and prefers a device
/// that none of the module's `earlier` needs took.
StatusOr<vm::DeviceBinding> bindDevice(Module &module, const format::Device &need, Device *device,
                                       std::span<const vm::DeviceBinding> earlier,
                                       const DeviceOptions &options);

} // namespace ingot::runtime
