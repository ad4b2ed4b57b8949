// What a user can change in a row of the table.
#include "target/Table.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/bit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

#include <algorithm>
#include <map>

using llvm::createStringError;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

namespace ingot::target {

static constexpr TargetOption kCpuOptions[] = {
    {"winograd", "true|false",
     "Whether 3x3 convolutions may use Winograd's method (default true)."},
};

/// NVIDIA's have the first three, and AMD's all but the first.
static constexpr TargetOption kGpuOptions[] = {
    {"fast-fp8", "true|false", "Multiply fp8 with sums of only about 14 bits (default false)."},
    {"workgroup-size", "N", "The threads in a workgroup; clamped to what the chip allows."},
    {"embed-bitcode", "true|false", "Keep each kernel's LLVM IR in the executable."},
    {"waves-per-eu", "N", "Leave registers for at least N waves on each execution unit."},
    {"bc-dir", "DIR", "Take ocml.bc from DIR, not from the compiler itself."},
};

template <typename T>
static T get(const Target &target, StringRef name) {
  for (const Property &property : target.properties)
    if (property.name == name)
      return std::get<T>(property.value);
  return T();
}

static void set(Target &target, Property property) {
  llvm::erase_if(target.properties, [&](const Property &old) { return old.name == property.name; });
  target.properties.push_back(std::move(property));
}

Error Target::setFeatures(StringRef features) {
  auto modes = get<std::string>(*this, "modes");
  if (modes.empty())
    return createStringError("'" + name + "' has no features to choose");
  std::map<StringRef, char> chosen;
  for (StringRef feature : llvm::split(features, ':')) {
    StringRef mode = feature.substr(0, feature.size() - 1);
    if (!llvm::is_contained(llvm::split(modes, ','), mode) ||
        !StringRef("+-").contains(feature.back()))
      return createStringError("'" + name + "' has no feature '" + feature + "'; it has " +
                               llvm::join(llvm::split(modes, ','), " and ") +
                               ", each followed by + or -");
    if (!chosen.try_emplace(mode, feature.back()).second)
      return createStringError("feature '" + mode + "' is given twice");
  }
  for (auto [mode, sign] : chosen)
    name += ":" + mode.str() + sign;
  return Error::success();
}

llvm::ArrayRef<TargetOption> Target::getOptions() const {
  if (family == "llvmcpu")
    return kCpuOptions;
  if (family == "cuda")
    return llvm::ArrayRef(kGpuOptions).take_front(3);
  return family == "rocm" ? llvm::ArrayRef(kGpuOptions).drop_front()
                          : llvm::ArrayRef<TargetOption>();
}

static Expected<std::string> setWorkgroupSize(Target &target, uint64_t wanted) {
  auto least = get<int64_t>(target, "subgroup_size");
  auto most = get<int64_t>(target, "max_workgroup_size");
  uint64_t size = llvm::bit_floor(std::clamp<uint64_t>(wanted, least, most));
  set(target, {"workgroup_size", static_cast<int64_t>(size)});
  if (size == wanted)
    return "";
  return llvm::formatv("a workgroup on {0} has a power of two from {1} to {2} threads; using {3}",
                       target.name, least, most, size);
}

static Expected<std::string> setWaves(Target &target, uint64_t wanted) {
  uint64_t waves = std::min<uint64_t>(wanted, get<int64_t>(target, "max_waves_per_eu"));
  set(target, {"waves_per_eu", static_cast<int64_t>(waves)});
  if (waves == wanted)
    return "";
  return llvm::formatv("an execution unit of {0} holds {1} waves; using {1}", target.name, waves);
}

static Expected<std::string> setLibraryFolder(Target &target, StringRef folder) {
  if (!llvm::sys::fs::is_regular_file(folder + "/ocml.bc"))
    return createStringError("'" + folder +
                             "' has no ocml.bc; leave the option out to use the device library "
                             "that is built into the compiler");
  set(target, {"bc_dir", folder.str()});
  return "";
}

Expected<std::string> Target::setOption(StringRef option, StringRef value) {
  auto names = llvm::map_range(getOptions(), [](const TargetOption &known) { return known.name; });
  if (!llvm::is_contained(names, option))
    return createStringError("target '" + name + "' has no option '" + option + "'; it has " +
                             (names.empty() ? "none" : llvm::join(names, ", ")));
  if (option == "bc-dir")
    return setLibraryFolder(*this, value);
  StringRef flagProperty = llvm::StringSwitch<StringRef>(option)
                               .Case("embed-bitcode", "embed_bitcode")
                               .Case("fast-fp8", "fast_fp8")
                               .Case("winograd", "winograd")
                               .Default("");
  if (!flagProperty.empty()) {
    if (value != "true" && value != "false")
      return createStringError("expected true or false");
    set(*this, {flagProperty, static_cast<int64_t>(value == "true")});
    return "";
  }
  uint64_t number = 0;
  if (value.getAsInteger(10, number) || number == 0)
    return createStringError("expected a positive whole number");
  return option == "workgroup-size" ? setWorkgroupSize(*this, number) : setWaves(*this, number);
}

} // namespace ingot::target
