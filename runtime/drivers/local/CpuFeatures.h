#pragma once

#include <string>
#include <string_view>

namespace ingot::runtime {

/// Whether the processor has the feature that LLVM calls `name`, and the system has enabled it. A
/// feature that this runtime cannot detect counts as missing.
bool hasCpuFeature(std::string_view name);

/// The format of native executables, such as "elf-x86_64".
std::string_view nativeFormat();

/// The best portable --target that this processor runs.
std::string_view bestCpuTarget();

std::string cpuName();

} // namespace ingot::runtime
