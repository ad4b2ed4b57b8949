#pragma once

#include "runtime/base/Status.h"
#include "runtime/format/Opcodes.h"
#include "runtime/vm/Operands.h"
#include "runtime/vm/Program.h"

#include <cstddef>
#include <cstdint>

namespace ingot::runtime::vm {

/// Receives a line of text before each instruction, unless `write` is null.
struct TraceSink {
  void (*write)(void *userData, const char *text, size_t size) = nullptr;
  void *userData = nullptr;
};

/// Runs the `Compute` and `Control` instructions, and leaves the rest to a subclass.
class Interpreter {
protected:
  explicit Interpreter(const Program &program) : program(program) {}
  ~Interpreter() = default;

  void traceExecution(TraceSink sink) { traceSink = sink; }

  /// Where the caller of `function` puts the scalar arguments in its frame.
  static std::byte *parametersOf(const format::Function &function, std::byte *frame) {
    return frame + size_t{function.constants()->size()} * format::slotBytes;
  }

  /// Runs `function` in `operands.frame`, which starts a stack of `Program::stackSlots`. On success
  /// `operands` is at those of the return instruction.
  Status run(const format::Function &function, Operands &operands);

  /// Runs a `Host` or `Kernel` instruction, reading all of its operands unless it fails.
  virtual Status execute(format::Head head, Operands &operands) = 0;

  const Program &program;
  /// Whether branches poll the thread's InterruptScope, which a kernel must not do.
  bool isInterruptible = false;

private:
  Status call(const format::Function &caller, Operands &operands);
  [[gnu::cold]] void trace(const format::Function &function, size_t at,
                           const std::byte *frame) const;

  TraceSink traceSink;
};

} // namespace ingot::runtime::vm
