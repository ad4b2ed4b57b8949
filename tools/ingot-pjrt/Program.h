// The framework's program, as text that the compiler reads.
#pragma once

#include "tools/ingot-pjrt/Table.h"

#include <string>
#include <string_view>
#include <vector>

namespace ingot::pjrt {

using PutField = void (*)(void *sink, const char *name, const char *value, size_t size);

/// Decodes StableHLO bytecode, whose dialects the compiler lacks. It gives `put` an "error", or
/// else the program's generic "text", its "name", and the element types of its "results".
using Reader = void (*)(const char *code, size_t size, bool withLocations, PutField put,
                        void *sink);

struct Program {
  std::string text;
  std::string name = "main";
  /// Under MLIR's names. Empty if the program came as text.
  std::vector<std::string> resultTypes;
};

/// `reader` may be null, and then the program must be text.
StatusOr<Program> readProgram(const abi::Program &program, Reader reader, bool withLocations);

/// The pieces that are not empty, between any of `separators`.
std::vector<std::string> splitWords(std::string_view text, std::string_view separators);

} // namespace ingot::pjrt
