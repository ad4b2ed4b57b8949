#include "tools/client/Destinations.h"

#include "runtime/base/DraftFile.h"

namespace ingot::client {
namespace {

struct Use {
  std::string_view flag;
  std::string path;
};

} // namespace

/// The files in values of the forms @FILE and ...=@FILE.
static void addFiles(std::vector<Use> &uses, std::string_view flag,
                     const std::vector<std::string> &values) {
  for (const std::string &value : values)
    if (size_t at = ('=' + value).find("=@"); at != std::string::npos)
      uses.push_back({flag, value.substr(at + 1)});
}

static Status checkDestination(const Use &destination, const std::vector<Use> &others) {
  for (const Use &other : others)
    if (runtime::replacesFile(destination.path, other.path))
      return invalidArgument(destination.flag, ": ", quote(destination.path), " is also given to ",
                             other.flag, "; choose another file");
  return runtime::DraftFile::check(destination.path).within(destination.flag);
}

Status checkDestinations(const InvocationFlags &flags, const std::string &traceFile) {
  std::vector<Use> kept = {{"MODULE", flags.module}}, outputs;
  for (const std::string &text : flags.parameters)
    for (const std::string &path : {text, text.substr(text.find('=') + 1)})
      kept.push_back({"--parameters", path});
  addFiles(outputs, "--output", flags.outputs);
  for (const Use &output : outputs) {
    INGOT_TRY(checkDestination(output, kept));
    kept.push_back(output);
  }
  addFiles(kept, "--input", flags.inputs);
  addFiles(kept, "--expected-output", flags.expectedOutputs);
  return traceFile.empty() ? Status() : checkDestination({"--trace", traceFile}, kept);
}

} // namespace ingot::client
