#pragma once

#include "runtime/vm/Program.h"

#include <cstddef>
#include <string>

namespace ingot::runtime::vm {

/// The line for the instruction at word `at`, which moves past it. With the `frame` of a running
/// function, it also shows the values of the integers that the instruction reads.
std::string disassembleInstruction(const Program &program, const format::Function &function,
                                   size_t &at, const std::byte *frame = nullptr);

/// The program as text, one instruction to a line.
std::string disassemble(const Program &program);

} // namespace ingot::runtime::vm
