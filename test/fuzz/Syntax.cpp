// What people type: a value, or the flags of a tool, one to a line.

#include "compiler/Options.h"
#include "runtime/formats/ValueSyntax.h"
#include "test/fuzz/SampleFolder.h"
#include "tools/client/Invocation.h"
#include "llvm/ADT/StringExtras.h"

#include <iostream>

using namespace ingot;
using llvm::StringRef;

/// Whether `value` would fill memory with the zeros that it asks for.
static bool isCostly(StringRef value) {
  double elements = 1;
  for (StringRef part : llvm::split(value.split('=').first, 'x'))
    if (uint64_t extent = 0; !part.ltrim('+').getAsInteger(10, extent))
      elements *= static_cast<double>(extent);
  return elements > 1e4 && elements < 1e19;
}

static void parseValue(std::string text) {
  // Only the samples are ever read.
  static const fuzz::SampleFolder samples;
  if (text.find('@') != std::string::npos) {
    std::erase(text, '/');
    text.insert(text.find('@') + 1, samples.path + "/");
  }
  auto array = runtime::parseValue(text, runtime::ElementType::F16);
  if (!array.ok())
    return;
  std::string printed = runtime::printValue(*array);
  auto again = runtime::parseValue(printed, array->type);
  fuzz::require(again.ok() && runtime::printValue(*again) == printed,
                "a printed value parses back");
}

static void parseCompilerFlags(llvm::ArrayRef<std::string> words) {
  Options options;
  for (const std::string &word : words)
    llvm::consumeError(options.set(word));
  llvm::consumeError(options.settle().takeError());
}

static void parseRunnerFlags(std::vector<std::string> words) {
  client::CommandLine commandLine("ingot-run", "", "");
  client::InvocationFlags flags;
  flags.declare(commandLine);
  words.insert(words.begin(), {"ingot-run", "module"});
  auto argv = llvm::map_to_vector(words, [](std::string &word) { return word.data(); });
  commandLine.run(static_cast<int>(argv.size()), argv.data(), [&] {
    return client::Slots{"function", "input", {"a", "", "a=b"}}.assign(flags.inputs).status();
  });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::cout.setstate(std::ios::failbit);
  std::cerr.setstate(std::ios::failbit);
  StringRef text(reinterpret_cast<const char *>(data), size);
  if (text.starts_with('-')) {
    auto lines = llvm::split(text, '\n');
    std::vector<std::string> words(lines.begin(), lines.end());
    parseCompilerFlags(words);
    parseRunnerFlags(words);
  } else if (!isCostly(text)) {
    parseValue(text.str());
  }
  return 0;
}
