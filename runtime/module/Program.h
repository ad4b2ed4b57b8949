#pragma once

#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"
#include "runtime/hal/Device.h"
#include "runtime/hal/Driver.h"
#include "runtime/module/Module.h"
#include "runtime/parameters/Parameters.h"
#include "runtime/vm/Instance.h"

#include <atomic>
#include <span>
#include <string>
#include <utility>

namespace ingot::runtime {

/// A module made ready on devices. Its contexts share its kernels and weights.
class Program final : public RefCounted {
public:
  /// `devices[i]` serves the module's i-th device. Those that are null or left out are opened with
  /// `options`.
  static StatusOr<Ref<Program>> create(const Ref<Module> &module, std::span<Device *const> devices,
                                       const DeviceOptions &options,
                                       const Parameters *parameters = nullptr);
  /// The same, called by every rank of the MPI job, for a share of the devices on each. Those of
  /// `devices` that fall to another rank are not used.
  static StatusOr<Ref<Program>> createAcrossRanks(const Ref<Module> &module,
                                                  std::span<Device *const> devices,
                                                  const DeviceOptions &options,
                                                  const Parameters *parameters);

  const Module &module() const { return *source; }
  const Ref<vm::Instance> &instance() const { return initialized; }
  std::span<const vm::DeviceBinding> devices() const { return initialized->environment().devices; }
  /// Null unless it runs across ranks.
  mpi::Job *job() const { return initialized->environment().job; }
  /// A name for a new context, which is the same on every rank.
  std::string nameContext() { return concat("context ", contexts++, " of program ", number); }

private:
  static StatusOr<Ref<Program>> initialize(const Ref<Module> &module, vm::Environment environment);

  Program(Ref<Module> module, Ref<vm::Instance> instance)
      : source(std::move(module)), initialized(std::move(instance)) {}

  Ref<Module> source;
  Ref<vm::Instance> initialized;
  uint64_t number = 0;
  std::atomic<uint64_t> contexts = 0;
};

} // namespace ingot::runtime
