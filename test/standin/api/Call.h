#pragma once

#include "test/standin/machine/Machine.h"
#include "test/standin/machine/Stream.h"

#include "llvm/ADT/Twine.h"

#include <memory>
#include <mutex>

namespace ingot::standin::api {

enum class Vendor { Amd, Nvidia };

/// HIP and CUDA agree on these numbers.
enum Result : int {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NoDevice = 100,
  InvalidDevice = 101,
  InvalidImage = 200,
  InvalidContext = 201,
  NoBinaryForGpu = 209,
  InvalidHandle = 400,
  NotFound = 500,
  NotReady = 600,
  IllegalAddress = 700,
  LaunchOutOfResources = 701,
  LaunchFailure = 719,
};

/// One call of a vendor's API: the machine's lock, and the checks that calls share. A check that
/// fails gives null, and leaves the call's result in `error`.
class Call {
public:
  /// `currentOrdinal` is the calling thread's GPU among those of the vendor, or -1 for none.
  Call(Vendor vendor, const char *name, int currentOrdinal)
      : machine(Machine::get()), vendor(vendor), name(name), currentOrdinal(currentOrdinal),
        lock(machine.mutex) {}

  /// Reports a broken rule, which the real library might have answered with `code`.
  Result refuse(Result code, const llvm::Twine &rule);

  int countGpus() const;
  Gpu *findGpu(int ordinal);
  /// The calling thread's current GPU, which must be working.
  Gpu *getCurrentGpu();
  /// A stream that can take work: it belongs to the current GPU.
  std::shared_ptr<Stream> findCurrentStream(const void *handle);

  template <typename T>
  std::shared_ptr<T> find(const Handles<T> &handles, const void *handle, const char *kind) {
    std::shared_ptr<T> object = handles.find(handle);
    if (!object)
      refuse(InvalidHandle, llvm::Twine("there is no such ") + kind);
    return object;
  }

  Machine &machine;
  const Vendor vendor;
  Result error = Success;

private:
  bool isOwn(const Gpu &gpu) const;

  const char *name;
  int currentOrdinal;
  std::scoped_lock<std::mutex> lock;
};

/// The error that a GPU in this state gives every call.
Result getStickyError(const Gpu &gpu);

} // namespace ingot::standin::api
