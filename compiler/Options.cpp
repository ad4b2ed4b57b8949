#include "compiler/Options.h"

#include "compiler/Refusal.h"

#include "mlir/IR/BuiltinTypeInterfaces.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CheckedArithmetic.h"
#include "llvm/Support/GlobPattern.h"
#include "llvm/Support/Process.h"

using llvm::ArrayRef;
using llvm::Error;
using llvm::StringRef;
using llvm::Twine;

namespace ingot {

static constexpr const char *kPhaseNames[] = {"input", "global", "flow", "stream", "hal", "vm"};

const char *getPhaseName(Phase phase) { return kPhaseNames[static_cast<int>(phase)]; }

std::optional<Phase> findPhase(StringRef name) {
  for (auto [index, candidate] : llvm::enumerate(kPhaseNames))
    if (name == candidate)
      return static_cast<Phase>(index);
  return std::nullopt;
}

static Error addDevice(Options &options, StringRef value) {
  if (Error error = declareDevice(options.devices, value))
    return error;
  return options.devices.back().addTargets(value);
}

static Error addTargetSetting(Options &options, StringRef text) {
  auto [key, value] = text.split('=');
  auto [device, option] = key.contains(':') ? key.split(':') : std::pair(StringRef(), key);
  if (option.empty() || value.empty())
    return refuse("expected an option and its value, as in --target-option=gpu:waves-per-eu=2");
  std::string name = option.str();
  llvm::replace(name, '_', '-');
  options.targetSettings.push_back(
      {"--target-option=" + text.str(), device.str(), name, value.str()});
  return Error::success();
}

static Error addPlace(Options &options, StringRef value) {
  auto [glob, device] = value.rsplit('=');
  if (glob.empty() || device.empty())
    return refuse("expected nodes and a device, as in --place='/encoder/*=gpu'");
  if (Error error = llvm::GlobPattern::create(glob).takeError())
    return error;
  options.places.push_back({glob.str(), device.str()});
  return Error::success();
}

static Error addShape(Options &options, StringRef value) {
  // An input's name may itself hold a '='.
  auto [input, extents] = value.rsplit('=');
  if (input.empty() || extents.empty())
    return refuse("expected an input and its dimensions, as in --shape=image=1x3x224x224");
  std::vector<int64_t> shape;
  std::optional<int64_t> elements = 1;
  for (StringRef text : llvm::split(extents, 'x')) {
    int64_t &extent = shape.emplace_back(mlir::ShapedType::kDynamic);
    if (text == "?")
      continue;
    if (text.getAsInteger(10, extent) || extent < 0)
      return refuse("'" + text + "' is not a dimension; write a whole number, or ? to leave it");
    elements = llvm::checkedMul(*elements, std::max<int64_t>(extent, 1));
    if (!elements)
      return refuse("the number of elements does not fit in 64 bits");
  }
  if (!options.shapes.try_emplace(input.str(), std::move(shape)).second)
    return refuse("input '" + input + "' already has a shape");
  return Error::success();
}

static Error addBoundFile(Options &options, StringRef value) {
  auto [input, file] = value.split("=@");
  if (input.empty() || file.empty())
    return refuse("expected an input and a .npy file, as in --bind=axes=@axes.npy");
  if (!options.boundFiles.try_emplace(input.str(), file.str()).second)
    return refuse("input '" + input + "' is already bound");
  return Error::success();
}

static Error addUntiedDimension(Options &options, StringRef value) {
  options.untiedDimensions.push_back(value.str());
  return Error::success();
}

static Error addCarry(Options &options, StringRef value) {
  llvm::Expected<CarryRule> rule = CarryRule::parse(value);
  if (rule)
    options.carries.push_back(std::move(*rule));
  return rule.takeError();
}

template <std::optional<Phase> Options::*Field>
static Error setPhase(Options &options, StringRef value) {
  options.*Field = findPhase(value);
  if (!(options.*Field))
    return refuse("unknown phase; the phases are " + llvm::join(ArrayRef(kPhaseNames), ", "));
  return Error::success();
}

static Error setCut(Options &options, StringRef value) {
  uint64_t count = 0;
  if (value.getAsInteger(10, count))
    return refuse("expected a number of ops");
  options.cut = count;
  return Error::success();
}

static Error setDumpFolder(Options &options, StringRef value) {
  options.dumpFolder = value.str();
  return Error::success();
}

static Error setParametersFile(Options &options, StringRef value) {
  if (!value.ends_with(".safetensors"))
    return refuse("the file's name must end in .safetensors, the one format that is written");
  options.parametersFile = value.str();
  return Error::success();
}

static Error setPrecision(Options &options, StringRef value) {
  if (value != "f16" && value != "bf16")
    return refuse("expected f16 or bf16; without this flag a model keeps its own types");
  options.precision = value == "f16" ? Precision::F16 : Precision::BF16;
  return Error::success();
}

static Error setThreads(Options &options, StringRef value) {
  if (value.getAsInteger(10, options.threads) || options.threads < 1 || options.threads > 1024)
    return refuse("expected a number from 1 to 1024");
  return Error::success();
}

template <bool Options::*Field>
static Error turnOn(Options &options, StringRef) {
  options.*Field = true;
  return Error::success();
}

static constexpr Flag kFlags[] = {
    {"--target", "[NAME=]TARGET[,TARGET...]",
     "Declare a device; the first is the default. The runtime takes the first of its targets that "
     "it can run. Without this flag the target is host.",
     addDevice},
    {"--target-option", "[NAME:]KEY=VALUE",
     "Set an option on the targets that have it, of one device or of all. GPUs have "
     "workgroup-size and embed-bitcode, AMD's also waves-per-eu and bc-dir, and NVIDIA's fast-fp8. "
     "Native CPUs have "
     "winograd.",
     addTargetSetting},
    {"--place", "NODE_GLOB=DEVICE",
     "Run the nodes whose names match on a device. The last match counts, and other nodes follow "
     "their inputs.",
     addPlace},
    {"--shape", "INPUT=1x3x224x224", "Fix an input's dimensions; ? leaves one as it is.", addShape},
    {"--bind", "INPUT=@FILE.npy",
     "Turn an ONNX model's input into a constant, or give a carried one its first value.",
     addBoundFile},
    {"--carry", "OUTPUT=INPUT",
     "Keep an output on its device as the next call's input. A * matches any text, as in "
     "'present_*=past_*'.",
     addCarry},
    {"--untie", "DIMENSION", "Let the dimensions of this name differ among an ONNX model's inputs.",
     addUntiedDimension},
    {"--precision", "f16|bf16",
     "Store an f32 model's weights and activations in this type. Arithmetic, inputs and outputs "
     "stay f32.",
     setPrecision},
    {"--export-parameters", "FILE.safetensors",
     "Move the weights to a file, which ingot-run takes with --parameters.", setParametersFile},
    {"--compile-to", "PHASE",
     "Stop after input, global, flow, stream, hal or vm, and write the IR as text.",
     setPhase<&Options::compileTo>},
    {"--compile-from", "PHASE", "Resume from what --compile-to=PHASE wrote.",
     setPhase<&Options::compileFrom>},
    {"--cut", "N",
     "End each function after the first N ops of the input phase, and return the tensors that the "
     "rest would read.",
     setCut},
    {"--dump-dir", "DIR", "Write the IR after each phase, and each kernel's LLVM IR and assembly.",
     setDumpFolder},
    {"--threads", "N", "Compile on N threads, not one for each core. The output is the same.",
     setThreads},
    {"--report-memory", "", "Report each function's peak memory on each device, however small.",
     turnOn<&Options::reportMemory>},
    {"--time-passes", "", "Report the time that each pass takes.", turnOn<&Options::timePasses>},
    {"--verify-each-pass", "", "Verify the IR after every pass, not only after each phase.",
     turnOn<&Options::verifyEachPass>},
};

ArrayRef<Flag> getFlags() { return kFlags; }

static Error checkCombination(const Options &options) {
  if (options.compileFrom && options.compileTo && options.compileTo < options.compileFrom)
    return refuse(Twine("cannot stop at ") + getPhaseName(*options.compileTo) +
                  " when resuming from " + getPhaseName(*options.compileFrom) +
                  ", which comes later");
  if (options.compileFrom && !options.shapes.empty())
    return refuse("--shape cannot go with --compile-from; give it to the compile that reads the "
                  "model");
  if (options.compileFrom && !options.places.empty())
    return refuse("--place cannot go with --compile-from; give it to the compile that reads the "
                  "model");
  return Error::success();
}

static Error apply(const Flag &flag, Options &options, StringRef text) {
  StringRef value = text.split('=').second;
  bool isSwitch = StringRef(flag.value).empty();
  if (isSwitch && text.contains('='))
    return refuse("this option takes no value");
  if (!isSwitch && value.empty())
    return refuse(Twine("expected ") + flag.name + "=" + flag.value);
  if (Error error = flag.apply(options, value))
    return error;
  return checkCombination(options);
}

Options::Options() : verifyEachPass(llvm::sys::Process::GetEnv("INGOT_VERIFY_EACH_PASS") == "1") {}

static Error apply(Options &options, StringRef text) {
  std::string name = text.split('=').first.str();
  llvm::replace(name, '_', '-');
  if (name.starts_with("--iree-"))
    return options.ireeFlags.add(text, name, options.devices);
  for (const Flag &flag : kFlags)
    if (name == flag.name)
      return apply(flag, options, text);
  auto names = llvm::map_to_vector(kFlags, [](const Flag &flag) -> StringRef { return flag.name; });
  return refuse("unknown option" + suggest(name, names));
}

Error Options::set(StringRef text) {
  Options changed = *this;
  if (Error error = apply(changed, text))
    return blame(text, std::move(error));
  *this = std::move(changed);
  return Error::success();
}

llvm::Expected<std::vector<std::string>> Options::settle() {
  std::vector<std::string> warnings;
  if (Error error = ireeFlags.translate(devices, targetSettings, warnings))
    return error;
  hasDefaultDevice = devices.empty();
  if (hasDefaultDevice)
    llvm::cantFail(addDevice(*this, "host"));

  // What is said of one device overrides what is said of all.
  for (bool isForAll : {true, false})
    for (const TargetSetting &setting : targetSettings)
      if (setting.device.empty() == isForAll)
        if (Error error = setting.apply(devices, warnings))
          return blame(setting.flag, std::move(error));
  for (const PlaceOption &place : places)
    if (Error error = checkDeclared(devices, place.device))
      return blame("--place=" + place.glob + "=" + place.device, std::move(error));
  return warnings;
}

} // namespace ingot
