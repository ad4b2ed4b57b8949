#pragma once

#include "runtime/base/Blob.h"
#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"
#include "runtime/format/Module.fbs.h"
#include "runtime/hal/Device.h"
#include "runtime/hal/Executable.h"
#include "runtime/vm/Program.h"

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

namespace ingot::runtime::mpi {
class Job;
} // namespace ingot::runtime::mpi

namespace ingot::runtime::vm {

/// What the loader chose for one of a module's devices.
struct DeviceBinding {
  Ref<Device> device;
  /// May be null when the variant has no exports.
  Ref<Executable> executable;
  uint32_t variant = 0;
};

struct Parameter {
  uint64_t size;
  /// Called when an initializer needs the bytes, so that a rank reads only its own weights and the
  /// host holds a GPU's weights one at a time.
  std::function<StatusOr<Ref<Blob>>()> read;
};

/// What a host program runs on.
struct Environment {
  /// In the order of `Module.devices`.
  std::vector<DeviceBinding> devices;
  Bytes constants;
  /// Keeps the constants and the program's own bytes.
  Ref<RefCounted> owner;
  /// In the order of `Module.parameters`. Empty once the initializers have run.
  std::vector<Parameter> parameters = {};
  /// Null unless the devices are spread over ranks.
  mpi::Job *job = nullptr;
};

struct GlobalValue {
  int64_t scalar = 0;
  Ref<RefCounted> ref;
};

/// A module's host program, verified and initialised. It never changes, so any number of contexts
/// may use it at once.
class Instance final : public RefCounted {
public:
  /// `source` has passed the FlatBuffers verifier. Verifies its bytecode, then runs and waits for
  /// its initializers.
  static StatusOr<Ref<Instance>> create(const format::Program &source, Environment environment);

  const Program &program() const { return code; }
  const Environment &environment() const { return surroundings; }
  /// As the initializers left them.
  const std::vector<GlobalValue> &globals() const { return initialGlobals; }

private:
  Instance(Program code, Environment surroundings)
      : surroundings(std::move(surroundings)), code(code),
        initialGlobals(code.source().globals()->size()) {}

  Environment surroundings;
  Program code;
  std::vector<GlobalValue> initialGlobals;
};

} // namespace ingot::runtime::vm
