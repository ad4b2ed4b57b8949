#pragma once

#include "tools/ingot-pjrt/Compile.h"

#include <atomic>
#include <memory>
#include <string>
#include <vector>

namespace ingot::pjrt {

/// A program on its devices. A program of several partitions is still one module and one call: its
/// function takes the inputs of each device in turn, and returns their outputs likewise.
struct Computation {
  Compiled compiled;
  std::vector<Device *> devices;
  Handle<ingot_context_t> context;
  size_t functionIndex = 0;
  const ingot_function_info_t *function = nullptr;

  /// Those of one device.
  std::vector<abi::Type> outputTypes;
  std::vector<int64_t> outputExtents;
  std::vector<size_t> outputRanks;

  /// Strings in the form that PJRT takes them.
  struct Texts {
    void assign(std::vector<std::string> strings);
    abi::Ragged<const char *> view() const { return {sizes.size(), starts.data(), sizes.data()}; }

    std::vector<std::string> storage;
    std::vector<const char *> starts;
    std::vector<size_t> sizes;
  };
  Texts outputMemoryKinds;
  Texts inputShardings;
  Texts outputShardings;
  std::string assignment;
};

struct Executable {
  std::shared_ptr<const Computation> computation;
};

struct LoadedExecutable {
  std::shared_ptr<const Computation> computation;
  std::atomic<bool> isDeleted = false;
};

Status execute(abi::Execute &call);

} // namespace ingot::pjrt
