#pragma once

#include "compiler/Carry.h"
#include "compiler/Devices.h"
#include "compiler/IreeFlags.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ingot {

enum class Phase : uint8_t { Input, Global, Flow, Stream, Hal, Vm };

const char *getPhaseName(Phase phase);
std::optional<Phase> findPhase(llvm::StringRef name);

enum class Precision : uint8_t { AsWritten, F16, BF16 };

struct PlaceOption {
  std::string glob;
  std::string device;
};

/// Everything that a session can be told.
struct Options {
  Options();

  /// Applies one flag as the command line spells it, or changes nothing and says what is wrong.
  llvm::Error set(llvm::StringRef flag);

  /// Does what has to wait for the last flag, since flags come in any order: completes `devices`,
  /// and checks the flags that name one. Call it once, before compiling. Returns warnings.
  llvm::Expected<std::vector<std::string>> settle();

  /// The first is the default.
  DeviceList devices;
  /// No flag declared a device, so `devices` is the host.
  bool hasDefaultDevice = false;
  std::vector<TargetSetting> targetSettings;
  IreeFlags ireeFlags;
  /// Of those that match a node, the last counts.
  std::vector<PlaceOption> places;
  /// By input name; `mlir::ShapedType::kDynamic` leaves a dimension as it is.
  std::map<std::string, std::vector<int64_t>> shapes;
  /// The file that holds each bound input, by input name.
  std::map<std::string, std::string> boundFiles;
  std::vector<CarryRule> carries;
  /// Names that do not make an ONNX model's dimensions equal.
  std::vector<std::string> untiedDimensions;
  /// What f32 weights and activations are stored as.
  Precision precision = Precision::AsWritten;
  /// The phase whose output the source is.
  std::optional<Phase> compileFrom;
  std::optional<Phase> compileTo;
  /// How many ops of each function are kept after the input phase.
  std::optional<uint64_t> cut;
  std::string dumpFolder;
  /// The .safetensors file that the weights go to. If it is empty, they stay in the module.
  std::string parametersFile;
  /// Zero means one for each core.
  unsigned threads = 0;
  bool verifyEachPass = false;
  bool timePasses = false;
  bool reportMemory = false;
};

struct Flag {
  const char *name;
  /// The form of the value; empty for a switch.
  const char *value;
  const char *help;
  llvm::Error (*apply)(Options &options, llvm::StringRef value);
};

llvm::ArrayRef<Flag> getFlags();

} // namespace ingot
