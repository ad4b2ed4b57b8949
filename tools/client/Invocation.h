// One function with its devices and inputs, as ingot-run and ingot-bench set it up from flags.
#pragma once

#include "runtime/formats/Array.h"
#include "tools/client/Assignments.h"
#include "tools/client/CommandLine.h"
#include "tools/client/Compare.h"
#include "tools/client/Handles.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ingot::client {

/// The part of --help that explains values.
extern const char *const valueHelp;

struct InvocationFlags {
  void declare(CommandLine &commandLine);

  std::string module;
  std::string function;
  std::vector<std::string> devices;
  std::vector<std::string> parameters;
  unsigned threads = 0;
  unsigned calls = 1;
  std::optional<uint64_t> seed;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> expectedOutputs;
  Tolerance tolerance;
  bool traceExecution = false;
  bool listDevices = false;
  bool isAcrossRanks = false;
  bool mapsFiles = false;
};

Status printDevices();

class Invocation {
public:
  using Tensors = std::vector<Handle<ingot_tensor_t>>;

  /// Reads the values before it loads the program, so that a mistake in one shows at once.
  static StatusOr<Invocation> prepare(const InvocationFlags &flags);

  /// Makes as many calls as the flags ask for, and gives the outputs of the last.
  StatusOr<Tensors> call() const;
  /// Empties a state of dynamic shape, whose size would otherwise depend on the calls so far.
  void restart() const;
  /// Writes and compares outputs as the flags ask, and prints the others if `printRest`.
  Status deliver(const Tensors &outputs, bool printRest) const;

  const ingot_module_info_t &moduleInfo() const { return *ingot_module_info(module.get()); }
  const ingot_function_info_t &functionInfo() const { return *moduleInfo().functions[function]; }
  ingot_program_t *program() const { return loaded.get(); }

private:
  StatusOr<std::vector<runtime::Array>> readInputs(const InvocationFlags &flags) const;
  Status readOutputFlags(const InvocationFlags &flags);
  Status loadProgram(const InvocationFlags &flags);
  Status placeInputs(const std::vector<runtime::Array> &arrays);
  StatusOr<Tensors> callOnce() const;
  Slots slotsOf(std::span<const ingot_value_info_t *const> values, std::string_view noun) const;

  Handle<ingot_module_t> module;
  size_t function = 0;
  unsigned calls = 1;
  Handle<ingot_program_t> loaded;
  Handle<ingot_context_t> context;
  Tensors inputs;
  std::vector<std::optional<std::string>> outputFiles;
  std::vector<std::optional<runtime::Array>> expected;
  Tolerance tolerance;
};

} // namespace ingot::client
