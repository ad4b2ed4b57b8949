#pragma once

#include "runtime/base/Status.h"
#include "runtime/hal/LocalExecutable.h"
#include "runtime/vm/Interpreter.h"

#include <cstddef>
#include <cstdint>
#include <span>

namespace ingot::runtime::vmvx {

/// Runs one thread's share of a dispatch, checking each access against its binding.
class KernelInterpreter final : private vm::Interpreter {
public:
  KernelInterpreter(const vm::Program &program, const LocalDispatch &dispatch,
                    std::span<std::byte> scratch)
      : Interpreter(program), dispatch(dispatch), scratch(scratch) {}

  /// An export takes a pointer to each binding and to the scratch, its scalars, and a range.
  static uint64_t parameterCount(const ExportInfo &info) {
    return uint64_t{info.bindingCount} + 1 + info.scalarCount + 2;
  }

  Status runWorkgroups(int64_t begin, int64_t end);

private:
  Status execute(format::Head head, vm::Operands &operands) override;

  // Each returns false if it would go out of bounds. Memory holds `Stored`, and the frame `Lane`.
  template <typename Stored, typename Lane, bool isLoad>
  bool accessAdjacent(size_t lanes, vm::Operands &operands) const;
  template <typename Stored, typename Lane, bool isLoad>
  bool accessIndexed(size_t lanes, vm::Operands &operands) const;
  bool multiply(vm::Operands &operands) const;

  /// The bytes from `pointer` to the end of its binding: none if it points outside.
  std::span<std::byte> resolve(uint64_t pointer) const;

  const LocalDispatch &dispatch;
  std::span<std::byte> scratch;
};

} // namespace ingot::runtime::vmvx
