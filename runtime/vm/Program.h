#pragma once

#include "runtime/base/Status.h"
#include "runtime/format/Module.fbs.h"
#include "runtime/format/Opcodes.h"

#include <cstddef>
#include <cstdint>

namespace ingot::runtime::vm {

/// Bytecode that is known to stay inside its frames, registers, tables and code, and to end each
/// function with a jump or return. The interpreter checks none of that again.
class Program {
public:
  /// `source` has passed the FlatBuffers verifier and outlives the result. `extension` is
  /// `Group::Host` or `Group::Kernel`.
  static StatusOr<Program> verify(const format::Program &source, format::Group extension,
                                  size_t deviceCount = 0);

  const format::Program &source() const { return *tables; }
  uint32_t functionCount() const { return tables->functions()->size(); }
  const format::Function &function(uint32_t index) const {
    return *tables->functions()->Get(index);
  }

  /// Enough slots for the frames of any chain of calls.
  size_t stackSlots() const { return deepestStack; }

private:
  Program(const format::Program &tables, size_t deepestStack)
      : tables(&tables), deepestStack(deepestStack) {}

  const format::Program *tables;
  size_t deepestStack;
};

} // namespace ingot::runtime::vm
