#include "test/standin/api/Api.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

using llvm::formatv;
using llvm::Twine;

namespace ingot::standin::api {
namespace {

constexpr uint64_t maxWorkgroupSize = 1024;
constexpr uint64_t maxWorkgroupsYZ = 65535;
constexpr uint64_t maxScratchBytes = 16 << 10;

Handles<Function> &getFunctions() {
  static auto &functions = *new Handles<Function>;
  return functions;
}

std::string toString(Extents extents) {
  return formatv("{0}x{1}x{2}", extents[0], extents[1], extents[2]);
}

/// The rule that a launch's shape breaks, if any.
std::string checkShape(const Launch &launch, const KernelDescriptor &kernel,
                       const LaunchRules &rules) {
  auto [x, y, z] = launch.workgroups;
  Extents size = launch.workgroupSize;
  std::string shape = toString(launch.workgroups) + " workgroups of " + toString(size);
  if (x == 0 || y == 0 || z == 0 || getVolume(size) == 0)
    return shape + " is empty";
  if (getVolume(size) > std::min(maxWorkgroupSize, kernel.maxWorkgroupSize))
    return formatv("{0} exceeds the kernel's {1} threads", shape, kernel.maxWorkgroupSize);
  if (size != kernel.requiredWorkgroupSize.value_or(size))
    return shape + " is not the kernel's size, " + toString(*kernel.requiredWorkgroupSize);
  if (uint64_t{x} * size[0] > rules.threadsAlongX || x > INT32_MAX)
    return shape + " has too many threads along x";
  if (y > maxWorkgroupsYZ || z > maxWorkgroupsYZ)
    return shape + " has too many workgroups along y or z";
  return {};
}

/// The limit that a kernel exceeds, if any.
std::string checkResources(const Function &function, const LaunchRules &rules,
                           uint64_t sharedBytes) {
  const KernelDescriptor &kernel = *function.descriptor;
  auto exceeds = [](uint64_t bytes, const char *kind, uint64_t limit) -> std::string {
    return formatv("{0} bytes of {1} exceed {2}", bytes, kind, limit);
  };
  if (kernel.ldsBytes + sharedBytes > rules.ldsBytes)
    return exceeds(kernel.ldsBytes + sharedBytes, "LDS", rules.ldsBytes);
  if (sharedBytes > function.dynamicLdsLimit)
    return exceeds(sharedBytes, "dynamic LDS", function.dynamicLdsLimit);
  if (kernel.dynamicLdsBytes > sharedBytes)
    return exceeds(kernel.dynamicLdsBytes, "LDS variables", sharedBytes);
  if (kernel.scratchBytes > maxScratchBytes)
    return exceeds(kernel.scratchBytes, "scratch", maxScratchBytes);
  if (kernel.getArgumentBytes() > rules.argumentBytes)
    return exceeds(kernel.getArgumentBytes(), "arguments", rules.argumentBytes);
  if (kernel.waveSize != rules.waveSize)
    return formatv("waves of {0} are not modelled on this GPU", kernel.waveSize);
  return {};
}

/// Copies the arguments from whichever form they came in. Returns the rule that they break, if any.
std::string readArguments(std::vector<std::byte> &bytes, const KernelDescriptor &kernel,
                          const LaunchRules &rules, void **pointers, void **extra) {
  bytes.resize(kernel.getArgumentBytes());
  if (!pointers == !extra)
    return !extra && bytes.empty() ? "" : "exactly one of kernelParams and extra must be given";
  if (pointers) {
    for (auto [offset, size] : kernel.arguments)
      std::memcpy(&bytes[offset], *pointers++, size);
    return {};
  }
  auto getKey = [&](int index) { return reinterpret_cast<uintptr_t>(extra[index]); };
  if (std::array{getKey(0), getKey(2), getKey(4)} != rules.keys)
    return "extra must hold a buffer, its size and the end marker, in that order";
  if (size_t given = *static_cast<size_t *>(extra[3]); given != bytes.size())
    return formatv("the arguments have {0} bytes, but the kernel takes {1}", given, bytes.size());
  std::copy_n(static_cast<const std::byte *>(extra[1]), bytes.size(), bytes.begin());
  return {};
}

void logLaunch(Machine &machine, const Gpu &gpu, const KernelDescriptor &kernel,
               const Launch &launch) {
  if (machine.configuration.launchLog.empty())
    return;
  llvm::json::Value line =
      llvm::json::Object{{"kernel", kernel.name},
                         {"gpu", gpu.ordinal},
                         {"workgroups", llvm::json::Array(launch.workgroups)},
                         {"workgroupSize", llvm::json::Array(launch.workgroupSize)},
                         {"ldsBytes", kernel.ldsBytes + kernel.dynamicLdsBytes},
                         {"scratchBytes", kernel.scratchBytes}};
  std::ofstream file(machine.configuration.launchLog, std::ios::app);
  if (!(file << formatv("{0}\n", line).str() << std::flush))
    machine.report("cannot write to " + machine.configuration.launchLog);
}

Stream::Task makeDeath(Machine &machine, Gpu &gpu, Health health) {
  return [&machine, &gpu, health] {
    std::scoped_lock lock(machine.mutex);
    gpu.health = health;
    return std::string();
  };
}

Result start(Call &call, Stream &stream, const Function &function, Launch launch) {
  Machine &machine = call.machine;
  Gpu &gpu = stream.gpu;
  std::shared_ptr<Module> module = call.find(machine.modules, function.module, "module");
  if (!module)
    return call.error;
  if (gpu.strikes(Fault::Launch))
    return LaunchOutOfResources;

  const KernelDescriptor &kernel = *function.descriptor;
  launch.seed = machine.random();
  ++gpu.launches;
  logLaunch(machine, gpu, kernel, launch);
  if (gpu.strikes(Fault::Kernel))
    stream.submit(makeDeath(machine, gpu, Health::KernelDied));
  else if (gpu.strikes(Fault::LostDevice))
    stream.submit(makeDeath(machine, gpu, Health::Lost));
  else if (!machine.configuration.dryRun)
    stream.submit([module, &kernel, launch] { return kernel.kernel->run(launch); });
  return Success;
}

} // namespace

Result unloadModule(Call &call, Handle handle) {
  std::shared_ptr<Module> module = call.find(call.machine.modules, handle, "module");
  if (!module)
    return call.error;
  call.machine.modules.remove(handle);
  std::erase_if(getFunctions().objects,
                [&](auto &entry) { return entry.second->module == handle; });
  // A launch holds its module until it is done.
  if (module.use_count() > 1 && module->gpu.health == Health::Working)
    return call.refuse(InvalidValue, "a launch still needs the module");
  return Success;
}

Result getFunction(Call &call, NewHandle function, Handle handle, const char *name,
                   uint64_t dynamicLdsLimit) {
  std::shared_ptr<Module> module = call.find(call.machine.modules, handle, "module");
  if (!module)
    return call.error;
  for (const KernelDescriptor &kernel : static_cast<Code &>(*module).kernels) {
    if (kernel.name == name) {
      getFunctions().add(function.place,
                         std::make_shared<Function>(Function{handle, &kernel, dynamicLdsLimit}));
      return Success;
    }
  }
  return NotFound;
}

std::shared_ptr<Function> findFunction(Call &call, Handle handle) {
  std::shared_ptr<Function> function = call.find(getFunctions(), handle, "function");
  return function && call.find(call.machine.modules, function->module, "module") ? function
                                                                                 : nullptr;
}

Result launch(Call &call, const LaunchRequest &request, LaunchRules (*getRules)(const Gpu &),
              Handle streamHandle) {
  std::shared_ptr<Stream> stream = call.findCurrentStream(streamHandle);
  if (!stream)
    return call.error;
  Operation operation;
  LaunchRules rules = getRules(stream->gpu);
  if (Result error = prepareLaunch(call, request, rules, stream->gpu, operation))
    return error;
  return rules.isCaptured ? enqueue(call, streamHandle, std::move(operation))
                          : operation(call, *stream);
}

Result prepareLaunch(Call &call, const LaunchRequest &request, const LaunchRules &rules, Gpu &gpu,
                     Operation &operation) {
  std::shared_ptr<Function> function = findFunction(call, request.function);
  if (!function)
    return call.error;

  const KernelDescriptor &kernel = *function->descriptor;
  auto refuse = [&](Result code, const Twine &rule) {
    return call.refuse(code, "kernel '" + kernel.name + "': " + rule);
  };
  Launch launch{.workgroups = request.workgroups,
                .workgroupSize = request.workgroupSize,
                .waveSize = rules.waveSize,
                .hasFnuzFloats = gpu.name.starts_with("gfx942"),
                .memory = gpu.regions.data()};
  if (const Gpu &home = call.machine.modules.find(function->module)->gpu; &home != &gpu)
    return refuse(InvalidDevice, "its module is on GPU " + Twine(home.ordinal) + ", not on GPU " +
                                     Twine(gpu.ordinal));
  if (std::string rule = checkShape(launch, kernel, rules); !rule.empty())
    return refuse(rules.badShape, rule);
  if (std::string rule = checkResources(*function, rules, request.dynamicLdsBytes); !rule.empty())
    return refuse(LaunchOutOfResources, rule);
  if (std::string rule =
          readArguments(launch.arguments, kernel, rules, request.parameters, request.extra);
      !rule.empty())
    return refuse(InvalidValue, rule);
  if (!kernel.kernel && !call.machine.configuration.dryRun)
    return refuse(InvalidImage,
                  "it has no bitcode; compile with --target-option=embed-bitcode=true");
  operation = [function, launch](Call &call, Stream &stream) {
    return start(call, stream, *function, launch);
  };
  return Success;
}

} // namespace ingot::standin::api
