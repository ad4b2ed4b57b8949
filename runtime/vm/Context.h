#pragma once

#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"
#include "runtime/hal/Buffer.h"
#include "runtime/hal/Fence.h"
#include "runtime/hal/Tensor.h"
#include "runtime/vm/Instance.h"
#include "runtime/vm/Interpreter.h"
#include "runtime/vm/RandomKeys.h"

#include <cstdint>
#include <span>
#include <vector>

namespace ingot::runtime::vm {

/// The registers and mutable globals with which one thread at a time calls into an instance.
class Context final : private Interpreter {
public:
  explicit Context(Ref<Instance> instance);

  /// Runs the function at `index` in the program, which queues its work to start after `wait` and
  /// to end in `signal`. `wait` may be null. The arguments match the entry point's signature and
  /// are on their devices. After a failure, `signal` may never be signalled.
  Status invoke(uint32_t index, std::span<Tensor *const> arguments, Fence *wait, Fence *signal,
                std::span<Ref<Tensor>> results);

  /// Makes the globals what the initializers left, and restarts the random streams.
  void reset() {
    globals = instance->globals();
    hasStoredGlobal = false;
    randomKeys.restart();
  }

  void setSeed(uint64_t seed) { randomKeys.setSeed(seed); }
  /// Whether a call has written a global since the last reset.
  bool isStateModified() const { return hasStoredGlobal; }

  using Interpreter::traceExecution;

private:
  friend Instance;

  struct RefRegister {
    Ref<RefCounted> object;
    /// For a command buffer, the device that it records for.
    const DeviceBinding *device = nullptr;
  };

  /// Runs a function whose parameters are in place, and leaves all references null.
  Status runWithRefs(const format::Function &function, std::span<Ref<Tensor>> results);
  Status execute(format::Head head, Operands &operands) override;

  Status wrapConstant(Operands &operands);
  Status wrapParameter(Operands &operands);
  Status loadElement(Operands &operands);
  Status queryTensor(format::Opcode opcode, Operands &operands);
  Status createTensor(Operands &operands);
  Status record(format::Opcode opcode, Operands &operands);
  Status recordDispatch(CommandBuffer &commands, Executable *executable, Operands &operands);
  Status allocateErrorRecords(Operands &operands);
  Status submit(Operands &operands);

  /// The verifier has checked the register's type, but it may be null.
  template <typename T>
  T *readRef(Operands &operands) const {
    return static_cast<T *>(refs[operands.word()].object.get());
  }
  const DeviceBinding &readDevice(Operands &operands) const {
    return instance->environment().devices[operands.word()];
  }
  std::span<const int64_t> readIntegers(Operands &operands);
  std::span<Fence *const> readFences(Operands &operands);

  Ref<Instance> instance;
  std::vector<GlobalValue> globals;
  bool hasStoredGlobal = false;
  RandomKeys randomKeys;
  std::vector<uint64_t> stack;
  std::vector<RefRegister> refs;

  // Lists of operands, kept so that a call allocates nothing for them.
  std::vector<int64_t> integerList;
  std::vector<BufferRange> bindingList;
  std::vector<Fence *> fenceList;
};

} // namespace ingot::runtime::vm
