#include "compiler/IreeFlags.h"

#include "compiler/Refusal.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using llvm::Error;
using llvm::StringRef;

namespace ingot {

using Meaning = IreeFlags::Meaning;

static Error refuseUnknown(StringRef name, StringRef noun, StringRef choices) {
  if (StringRef reason = explainAbsence(name); !reason.empty())
    return refuse(reason);
  return refuse("unknown " + noun + " '" + name + "'; use " + choices);
}

/// Checks one item of a flag's value.
using Check = Error (*)(StringRef item);

static Error checkKind(StringRef item) {
  auto [kind, rest] = item.split('[');
  uint16_t ordinal = 0;
  if (item.contains('[') && (!rest.consume_back("]") || rest.getAsInteger(10, ordinal)))
    return refuse("expected a kind of device and its number, as in hip[0]");
  if (kind == "local" || kind == "hip" || kind == "cuda")
    return Error::success();
  return refuseUnknown(kind, "kind of device", "local, hip or cuda");
}

static Error checkLocalBackend(StringRef name) {
  if (name == "llvm-cpu" || name == "vmvx")
    return Error::success();
  if (name == "rocm" || name == "hip")
    return refuse("a local device is the CPU, whose back ends are llvm-cpu and vmvx; for an AMD "
                  "GPU use --iree-hal-target-device=hip --iree-hip-target=gfx942, or "
                  "--target=gfx942, with the name of your chip");
  if (name == "cuda")
    return refuse("a local device is the CPU, whose back ends are llvm-cpu and vmvx; for an NVIDIA "
                  "GPU use --iree-hal-target-device=cuda --iree-cuda-target=sm_80, or "
                  "--target=sm_80, with the name of your architecture");
  return refuseUnknown(name, "back end", "llvm-cpu or vmvx");
}

static Error checkBackend(StringRef name) {
  if (name == "llvm-cpu" || name == "vmvx" || name == "rocm" || name == "cuda")
    return Error::success();
  return refuseUnknown(name, "back end", "llvm-cpu, vmvx, rocm or cuda");
}

static StringRef translateProcessor(StringRef name) { return name == "generic" ? "x86-64" : name; }

static Error checkTarget(StringRef name, llvm::ArrayRef<StringRef> families, StringRef noun) {
  DeviceOption device;
  if (Error error = device.addTargets(name))
    return error;
  if (llvm::is_contained(families, device.targets.front().family))
    return Error::success();
  return refuse("'" + name + "' is not " + noun + " (--list-targets shows all)");
}

static Error checkChip(StringRef name) { return checkTarget(name, {"rocm"}, "an AMD GPU"); }

static Error checkArchitecture(StringRef name) {
  return checkTarget(name, {"cuda"}, "an NVIDIA GPU");
}

static Error checkProcessor(StringRef name) {
  return checkTarget(translateProcessor(name), {"llvmcpu", "vmvx"}, "a CPU");
}

static Error checkExecutionModel(StringRef model) {
  if (model == "async-external" || model == "async-internal")
    return Error::success();
  return refuse("use async-external or async-internal; every function can be called either way");
}

namespace {

struct Spelling {
  /// One that ends in '-' stands for all that start with it.
  StringRef name;
  Meaning meaning = Meaning::Nothing;
  Check check = nullptr;
};

} // namespace

static constexpr Spelling kSpellings[] = {
    {"--iree-hal-target-device", Meaning::Device, checkKind},
    {"--iree-hal-local-target-device-backends", Meaning::LocalBackends, checkLocalBackend},
    {"--iree-hal-target-backends", Meaning::Backends, checkBackend},
    {"--iree-hip-target", Meaning::Chip, checkChip},
    {"--iree-rocm-target", Meaning::Chip, checkChip},
    {"--iree-rocm-target-chip", Meaning::Chip, checkChip},
    {"--iree-cuda-target", Meaning::Architecture, checkArchitecture},
    {"--iree-llvmcpu-target-cpu", Meaning::Processor, checkProcessor},
    {"--iree-hip-bc-dir", Meaning::LibraryFolder},
    {"--iree-rocm-bc-dir", Meaning::LibraryFolder},
    {"--iree-hip-waves-per-eu", Meaning::Waves},
    {"--iree-rocm-waves-per-eu", Meaning::Waves},
    {"--iree-execution-model", Meaning::ExecutionModel, checkExecutionModel},
    {"--iree-hal-indirect-command-buffers"},
    {"--iree-hal-memoization"},
    {"--iree-opt-"},
    {"--iree-flow-"},
    {"--iree-dispatch-creation-"},
    {"--iree-global-opt-"},
    {"--iree-preprocessing-"},
    {"--iree-codegen-"},
    {"--iree-llvmgpu-"},
    {"--iree-stream-"},
    {"--iree-vm-"},
};

Error IreeFlags::add(StringRef flag, StringRef name, DeviceList &devices) {
  const Spelling *spelling = llvm::find_if(kSpellings, [&](const Spelling &known) {
    return known.name.ends_with("-") ? name.starts_with(known.name) : name == known.name;
  });
  if (spelling == std::end(kSpellings)) {
    // Every one of these flags has the same start, so that says nothing of how near two are.
    llvm::SmallVector<StringRef> near;
    for (const Spelling &known : kSpellings)
      if (name.edit_distance(known.name) <= 3 && !known.name.ends_with("-"))
        near.push_back(known.name);
    return refuse("Ingot has no counterpart of this flag" +
                  (near.empty() ? "; leave it out" : suggest(name, near)));
  }

  Meaning meaning = spelling->meaning;
  StringRef value = flag.split('=').second;
  if (value.empty() && meaning != Meaning::Nothing)
    return refuse("expected " + name + "=VALUE");
  size_t position = devices.size();
  if (meaning == Meaning::Device)
    if (Error error = declareDevice(devices, value))
      return error;
  if (spelling->check)
    for (StringRef item : llvm::split(value, ','))
      if (Error error = spelling->check(item))
        return error;
  flags.push_back({meaning, flag.str(), value.str(), position});
  return Error::success();
}

std::string IreeFlags::use(Meaning meaning, StringRef fallback) {
  llvm::SetVector<StringRef> values;
  for (Given &given : flags) {
    if (given.meaning == meaning) {
      given.isUsed = true;
      values.insert(given.value);
    }
  }
  return values.empty() ? fallback.str() : llvm::join(values, ",");
}

/// `kinds` lists kinds of device, back ends, or both.
Error IreeFlags::addTargets(DeviceOption &device, StringRef kinds) {
  auto addOne = [&](StringRef kind, StringRef number) -> Error {
    if (kind == "local")
      return addTargets(device, use(Meaning::LocalBackends, "llvm-cpu"));
    if (kind == "vmvx")
      return device.addTargets(kind);
    if (kind == "llvm-cpu")
      return device.addTargets(translateProcessor(use(Meaning::Processor, "host")));
    // Unlike AMD's code, that for the oldest architecture runs on all the others.
    std::string chips = kind == "cuda" ? use(Meaning::Architecture, "sm_80") : use(Meaning::Chip);
    if (chips.empty())
      return refuse("an AMD device needs its chip; add --iree-hip-target=gfx942, or whichever "
                    "`ingot-run --list-devices` shows");
    if (int32_t ordinal = 0; !number.getAsInteger(10, ordinal))
      device.ordinal = ordinal;
    return device.addTargets(chips);
  };
  for (StringRef item : llvm::split(kinds, ',')) {
    auto [kind, number] = item.rtrim(']').split('[');
    if (Error error = addOne(kind, number))
      return error;
  }
  return Error::success();
}

Error IreeFlags::translate(DeviceList &devices, std::vector<TargetSetting> &settings,
                           std::vector<std::string> &warnings) {
  const auto implier = llvm::find_if(flags, [](const Given &given) {
    return llvm::is_contained({Meaning::Backends, Meaning::LocalBackends, Meaning::Processor},
                              given.meaning);
  });
  if (devices.empty() && implier != flags.end()) {
    std::string kinds = use(Meaning::Backends, "local");
    StringRef unnamed;
    llvm::cantFail(declareDevice(devices, unnamed));
    if (Error error = addTargets(devices.front(), kinds))
      return blame(implier->flag, std::move(error));
  }
  for (const Given &given : flags)
    if (given.meaning == Meaning::Device)
      if (Error error = addTargets(devices[given.position], given.value))
        return blame(given.flag, std::move(error));

  bool hasGpu = llvm::any_of(devices, [](const DeviceOption &device) {
    return llvm::any_of(device.targets, [](const auto &target) { return target.family == "rocm"; });
  });
  llvm::SetVector<StringRef> unused;
  for (const Given &given : flags) {
    if (hasGpu && given.meaning == Meaning::LibraryFolder)
      settings.push_back({given.flag, "", "bc-dir", given.value});
    else if (hasGpu && given.meaning == Meaning::Waves && given.value != "0")
      settings.push_back({given.flag, "", "waves-per-eu", given.value});
    else if (!given.isUsed && given.meaning != Meaning::Device &&
             given.meaning != Meaning::ExecutionModel)
      unused.insert(StringRef(given.flag).split('=').first);
  }
  if (!unused.empty())
    warnings.push_back("these flags had no effect: " + llvm::join(unused, ", "));
  return Error::success();
}

} // namespace ingot
