#include "test/standin/machine/Environment.h"

#include "test/standin/Control.h"
#include "test/standin/machine/Machine.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/ADT/StringSwitch.h"

#include <cstdlib>
#include <map>
#include <optional>
#include <string>

using llvm::StringRef;

namespace ingot::standin {

static bool parseFault(StringRef text, std::map<Fault, int> &faults) {
  auto [name, skip] = text.split(':');
  auto fault = llvm::StringSwitch<std::optional<Fault>>(name)
                   .Case("allocation", Fault::Allocation)
                   .Case("launch", Fault::Launch)
                   .Case("kernel", Fault::Kernel)
                   .Case("lost", Fault::LostDevice)
                   .Default(std::nullopt);
  return fault && !(skip.empty() ? "0" : skip).getAsInteger(10, faults[*fault]);
}

static bool parseVersion(StringRef text, int &version) {
  auto [majorText, minorText] = text.split('.');
  uint8_t major = 0, minor = 0;
  if (majorText.getAsInteger(10, major) || minorText.getAsInteger(10, minor) || minor > 99)
    return false;
  version = (100 * major) + minor;
  return true;
}

void configureFromEnvironment(Machine &machine) {
  Configuration configuration;
  std::map<Fault, int> faults;
  std::string problem;
  auto read = [&](const std::string &suffix, const char *expected, auto parse) {
    std::string variable = "INGOT_STANDIN_" + suffix;
    if (const char *text = std::getenv(variable.c_str()); text && !parse(StringRef(text)))
      problem = variable + " is '" + text + "', not " + expected;
  };

  read("GPUS", "a list of chips", [&](StringRef text) {
    llvm::SmallVector<StringRef> names;
    text.split(names, ',', /*MaxSplit=*/-1, /*KeepEmpty=*/false);
    configuration.gpus = std::vector<std::string>(names.begin(), names.end());
    return true;
  });
  read("MEMORY", "a number of bytes",
       [&](StringRef text) { return !text.getAsInteger(10, configuration.memoryBytes); });
  read("SEED", "a number",
       [&](StringRef text) { return !text.getAsInteger(10, configuration.seed); });
  read("ROCM", "a version such as 6.2",
       [&](StringRef text) { return parseVersion(text, configuration.rocmVersion); });
  read("CUDA", "a version such as 12.4",
       [&](StringRef text) { return parseVersion(text, configuration.cudaVersion); });
  read("DRY_RUN", "0 or 1", [&](StringRef text) {
    configuration.dryRun = text == "1";
    return text == "0" || text == "1";
  });
  read("LOG", "a path", [&](StringRef text) {
    configuration.launchLog = text;
    return !text.empty();
  });
  read("FAULT", "allocation, launch, kernel or lost, with an optional :SKIP",
       [&](StringRef text) { return parseFault(text, faults); });

  if (!problem.empty())
    configuration.gpus.clear();
  machine.reset(configuration);
  if (!problem.empty())
    machine.report(problem);
  if (!machine.gpus.empty())
    machine.gpus.front().faults = faults;
}

} // namespace ingot::standin
