// Reading and joining finished AMD code objects.
#pragma once

#include "target/gpu/GpuCompiler.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <string>

namespace ingot::rocm {

/// What a kernel needs, as its own metadata tells the driver.
llvm::Expected<target::Resources> readResources(const target::KernelObject &object);

/// Links objects into an HSACO file. Their bitcode, if they have any, goes into the section
/// `.ingot.bitcode`, each after its size as 8 little-endian bytes.
llvm::Expected<std::string> linkCodeObject(llvm::ArrayRef<target::KernelObject> objects);

} // namespace ingot::rocm
