// The calls that HIP and CUDA both have. amd/Hip.cpp and nvidia/Cuda.cpp give them their names.
#pragma once

#include "test/standin/api/Call.h"
#include "test/standin/engine/Kernel.h"
#include "test/standin/engine/Launch.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace ingot::standin::api {

using Handle = void *;

/// Where a call stores a new handle, whatever the vendor's type for it.
struct NewHandle {
  template <typename T>
  NewHandle(T **place) : place(reinterpret_cast<Handle *>(place)) {} // NOLINT(*-explicit-*)

  Handle *place;
};

Result allocate(Call &call, void **address, size_t size);
/// Host memory that the current GPU's kernels reach at the address from `getDeviceAddress`.
Result allocateMapped(Call &call, void **hostAddress, size_t size);
Result getDeviceAddress(Call &call, void **deviceAddress, void *hostAddress);
Result freeMapped(Call &call, void *hostAddress);
Result free(Call &call, void *address);

/// One end of a copy, on `gpu` or else on the host.
struct End {
  const void *address;
  const Gpu *gpu;
};
Result copy(Call &call, End target, End source, size_t size, Handle stream);
Result fill(Call &call, void *target, uint32_t value, size_t width, size_t count, Handle stream);

Result createStream(Call &call, NewHandle stream, unsigned flags);
Result destroyStream(Call &call, Handle stream);
Result synchronizeStream(Call &call, Handle stream);
Result awaitEvent(Call &call, Handle stream, Handle event);
Result addCallback(Call &call, Handle stream, std::function<void()> callback);

Result createEvent(Call &call, NewHandle event, unsigned flags);
Result destroyEvent(Call &call, Handle event);
Result recordEvent(Call &call, Handle event, Handle stream);
Result synchronizeEvent(Call &call, Handle event);
Result measure(Call &call, float *milliseconds, Handle start, Handle stop);

/// Checks some work and gives it to a stream. In a graph, that happens at each replay.
using Operation = std::function<Result(Call &call, Stream &stream)>;
/// Performs `operation` now, or adds it to the graph that the stream is capturing.
Result enqueue(Call &call, Handle stream, Operation operation);

Result beginCapture(Call &call, Handle stream);
/// What a release does wrong with a graph in which parallel nodes follow parallel nodes.
enum class BranchDefect : uint8_t {
  None,
  /// The capture fails if two or more nodes are followed by two or more.
  FailsCapture,
  /// An edge is lost if two or more nodes are followed by three or more.
  LosesEdge,
};
Result endCapture(Call &call, Handle stream, NewHandle graph, BranchDefect defect);
Result instantiateGraph(Call &call, NewHandle instance, Handle graph);
Result launchGraph(Call &call, Handle instance, Handle stream);
Result destroyGraph(Call &call, Handle graph);
/// The nodes that the next one on `stream` would follow.
Result listLastNodes(Call &call, Handle stream, std::vector<Handle> &nodes);
Result replaceNode(Call &call, Handle instance, Handle node, Operation operation);

/// What an executable says of a kernel.
struct KernelDescriptor {
  struct Argument {
    uint64_t offset;
    uint64_t size;
  };

  std::string name;
  /// Without the hidden ones, which the runtime would add.
  std::vector<Argument> arguments;
  std::optional<Extents> requiredWorkgroupSize;
  uint64_t maxWorkgroupSize = 0;
  /// What it has by itself, and what its launch must add.
  uint64_t ldsBytes = 0;
  uint64_t dynamicLdsBytes = 0;
  uint64_t scratchBytes = 0;
  uint64_t waveSize = 0;
  bool waitsForPredecessor = false;
  /// Null if no bitcode was embedded.
  std::shared_ptr<Kernel> kernel;

  uint64_t getArgumentBytes() const {
    return arguments.empty() ? 0 : arguments.back().offset + arguments.back().size;
  }
};

struct Code : Module {
  Code(Gpu &gpu, std::string target, std::vector<KernelDescriptor> kernels)
      : Module(gpu), target(std::move(target)), kernels(std::move(kernels)) {}

  std::string target;
  std::vector<KernelDescriptor> kernels;
};

struct Function {
  Handle module;
  const KernelDescriptor *descriptor;
  /// The most LDS that a launch may add.
  uint64_t dynamicLdsLimit;
};

Result unloadModule(Call &call, Handle module);
Result getFunction(Call &call, NewHandle function, Handle module, const char *name,
                   uint64_t dynamicLdsLimit);
std::shared_ptr<Function> findFunction(Call &call, Handle function);

/// What a vendor allows in a launch on one GPU.
struct LaunchRules {
  unsigned waveSize;
  uint64_t ldsBytes;
  uint64_t argumentBytes;
  uint64_t threadsAlongX;
  /// The keys of `extra`: for the buffer, its size and the end.
  std::array<uintptr_t, 3> keys;
  Result badShape;
  /// If false, a launch on a capturing stream runs at once, and the graph gets no node for it.
  bool isCaptured = true;
};

struct LaunchRequest {
  Handle function;
  Extents workgroups;
  Extents workgroupSize;
  uint64_t dynamicLdsBytes;
  void **parameters;
  void **extra;
};
Result launch(Call &call, const LaunchRequest &request, LaunchRules (*getRules)(const Gpu &),
              Handle stream);
/// Checks a launch on `gpu`, and makes the `operation` that starts it.
Result prepareLaunch(Call &call, const LaunchRequest &request, const LaunchRules &rules, Gpu &gpu,
                     Operation &operation);

} // namespace ingot::standin::api
