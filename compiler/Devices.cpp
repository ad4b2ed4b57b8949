#include "compiler/Devices.h"

#include "compiler/Refusal.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

namespace ingot {

using target::Target;

StringRef explainAbsence(StringRef name) {
  for (StringRef api : {"vulkan", "metal", "webgpu", "opencl"})
    if (name.starts_with(api))
      return "Ingot has no such device: it compiles for CPUs, and for AMD and NVIDIA GPUs";
  return "";
}

static Error refuseTarget(StringRef name, bool isInList) {
  std::string advice;
  if (StringRef reason = explainAbsence(name); !reason.empty()) {
    advice = "; " + reason.str();
  } else if (name == "rocm" || name == "hip") {
    advice = "; name the chip, such as gfx942";
  } else if (name == "cuda") {
    advice = "; name the architecture, such as sm_80";
  } else if (name == "llvm-cpu" || name == "local" || name == "cpu") {
    advice = "; name the processor, such as host";
  } else {
    llvm::SmallVector<StringRef> names;
    for (const Target &known : target::getTargets()) {
      names.push_back(known.name);
      llvm::append_range(names, known.aliases);
    }
    advice = suggest(name, names);
  }
  return refuse("unknown target" + (isInList ? " '" + name.str() + "'" : "") + advice +
                " (--list-targets shows all)");
}

Error DeviceOption::addTargets(StringRef list) {
  for (StringRef text : llvm::split(list, ',')) {
    auto [chip, features] = text.split(':');
    if (chip.empty())
      return refuse("a target's name is missing (--list-targets shows all)");
    const Target *row = target::findTarget(chip);
    if (!row)
      return refuseTarget(chip, list.contains(','));
    Target target = *row;
    if (text.contains(':'))
      if (Error error = target.setFeatures(features))
        return error;
    if (llvm::any_of(targets, [&](const Target &other) { return other.name == target.name; }))
      return refuse("target '" + target.name + "' is listed twice");
    targets.push_back(std::move(target));
  }
  return Error::success();
}

static bool isIdentifier(StringRef name) {
  return !name.empty() && !llvm::isDigit(name.front()) &&
         llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_' || c == '-'; });
}

static llvm::SmallVector<StringRef> getNames(const DeviceList &devices) {
  return llvm::map_to_vector(devices,
                             [](const DeviceOption &device) -> StringRef { return device.name; });
}

Error declareDevice(DeviceList &devices, StringRef &text) {
  std::string name = "__device_" + std::to_string(devices.size());
  if (text.contains('=')) {
    std::tie(name, text) = text.split('=');
    if (!isIdentifier(name))
      return refuse("a device's name is made of letters, digits, '_' and '-', and does not start "
                    "with a digit");
  }
  if (llvm::is_contained(getNames(devices), name))
    return refuse("device '" + name +
                  "' is declared twice; to give it several targets, list them with commas");
  devices.push_back({name});
  return Error::success();
}

Error checkDeclared(const DeviceList &devices, StringRef name) {
  llvm::SmallVector<StringRef> names = getNames(devices);
  if (llvm::is_contained(names, name))
    return Error::success();
  return refuse("device '" + name + "' is not declared; add --target=" + name +
                "=TARGET, or name one of: " + llvm::join(names, ", "));
}

static bool hasOption(const Target &target, StringRef option) {
  return llvm::any_of(target.getOptions(),
                      [&](const target::TargetOption &known) { return known.name == option; });
}

static Error refuseOption(StringRef option, llvm::ArrayRef<Target *> targets) {
  llvm::SetVector<StringRef> names, options;
  for (const Target *target : targets) {
    names.insert(target->name);
    for (const target::TargetOption &known : target->getOptions())
      options.insert(known.name);
  }
  bool isOne = names.size() == 1;
  std::string advice = suggest(option, options.getArrayRef());
  if (advice.empty())
    advice = (isOne ? "; it has " : "; they have ") +
             (options.empty() ? "none" : llvm::join(options, ", "));
  return refuse((isOne ? "target '" : "targets '") + llvm::join(names, "', '") +
                (isOne ? "' has" : "' have") + " no option '" + option + "'" + advice);
}

Error TargetSetting::apply(DeviceList &devices, std::vector<std::string> &warnings) const {
  if (!device.empty())
    if (Error error = checkDeclared(devices, device))
      return error;
  llvm::SmallVector<Target *> targets;
  for (DeviceOption &candidate : devices)
    if (device.empty() || candidate.name == device)
      llvm::append_range(targets, llvm::make_pointer_range(candidate.targets));

  auto takers =
      llvm::filter_to_vector(targets, [&](Target *target) { return hasOption(*target, option); });
  if (takers.empty())
    return refuseOption(option, targets);
  for (Target *target : takers) {
    Expected<std::string> warning = target->setOption(option, value);
    if (!warning)
      return warning.takeError();
    if (!warning->empty() && !llvm::is_contained(warnings, flag + ": " + *warning))
      warnings.push_back(flag + ": " + *warning);
  }
  return Error::success();
}

} // namespace ingot
