#include "tools/ingot-pjrt/Executable.h"

#include "tools/ingot-pjrt/Messages.h"
#include "tools/ingot-pjrt/Types.h"

#include <algorithm>
#include <utility>

namespace ingot::pjrt {

void Computation::Texts::assign(std::vector<std::string> strings) {
  storage = std::move(strings);
  for (const std::string &text : storage) {
    starts.push_back(text.data());
    sizes.push_back(text.size());
  }
}

/// `pieces` are the inputs or the outputs of all the devices.
static std::vector<std::string> listShardings(std::span<const ingot_value_info_t *const> pieces,
                                              size_t deviceCount) {
  std::vector<std::string> shardings(pieces.size() / deviceCount);
  for (size_t index = 0; deviceCount > 1 && index < shardings.size(); ++index) {
    std::vector<std::string_view> names;
    for (size_t piece = index; piece < pieces.size(); piece += shardings.size())
      names.emplace_back(pieces[piece]->name);
    shardings[index] = writeSharding(names);
  }
  return shardings;
}

static Status describeOutputs(Computation &computation) {
  auto outputs = outputsOf(*computation.function);
  size_t count = outputs.size() / computation.devices.size();
  const std::vector<std::string> &declared = computation.compiled.resultTypes;
  for (size_t index = 0; index < count; ++index) {
    const ingot_value_info_t &output = *outputs[index];
    if (std::ranges::count(std::span(output.shape, output.rank), INGOT_DYNAMIC_DIMENSION))
      return invalidArgument("output ", index, " has a dynamic shape, which PJRT cannot describe");
    computation.outputRanks.push_back(output.rank);
    computation.outputExtents.insert(computation.outputExtents.end(), output.shape,
                                     output.shape + output.rank);
    // The module knows only that a narrow type is held in a byte.
    INGOT_TRY_ASSIGN(computation.outputTypes.emplace_back(), index < declared.size()
                                                                 ? findType(declared[index])
                                                                 : getType(output.element_type));
  }
  computation.outputMemoryKinds.assign({count, std::string(memoryKinds.front())});
  return {};
}

static Status compileAndLoad(abi::Compile &call) {
  auto made = std::make_shared<Computation>();
  INGOT_TRY_ASSIGN(std::vector<int64_t> ids, readDeviceIds(viewOf(call.options)));
  for (int64_t id : ids) {
    INGOT_TRY_ASSIGN(made->devices.emplace_back(), call.self->findDevice(id));
  }
  made->assignment = writeAssignment(ids);

  INGOT_TRY_ASSIGN(made->compiled, compile(*call.self, *call.program, made->devices));
  ingot_module_t *module = made->compiled.module.get();
  INGOT_TRY(check(ingot_module_find_function(module, "main", &made->functionIndex)));
  made->function = ingot_module_info(module)->functions[made->functionIndex];
  INGOT_TRY_ASSIGN(made->context,
                   make<ingot_context_t>(ingot_context_create, made->compiled.program.get()));
  INGOT_TRY(describeOutputs(*made));
  made->inputShardings.assign(listShardings(inputsOf(*made->function), ids.size()));
  made->outputShardings.assign(listShardings(outputsOf(*made->function), ids.size()));
  call.executable = new LoadedExecutable{std::move(made)};
  return {};
}

static int64_t measureCode(const Computation &computation) {
  return static_cast<int64_t>(
      ingot_program_variant(computation.compiled.program.get(), 0)->binary_size);
}

/// That of the first device.
static Status measureMemory(const Computation &computation, abi::MemoryUse &use) {
  const ingot_function_info_t &function = *computation.function;
  if (function.peak_memory_count == 0 || function.peak_memory[0]->transients < 0)
    return invalidArgument("the memory that the program takes is known only when it runs");
  const ingot_memory_info_t &peak = *function.peak_memory[0];
  int64_t total = peak.weights + peak.inputs + peak.outputs + peak.transients;
  use = {measureCode(computation), peak.inputs, peak.outputs, 0, peak.transients, {}, total, total};
  return {};
}

static void defineDescriptions(Table &table) {
  auto describe = [&]<typename Body>(std::string_view name, Body body) {
    table.query(name, [body](Executable &self) { return body(*self.computation); });
  };
  using Self = const Computation;
  table.destroy<Executable>("Executable_Destroy");
  describe("Executable_Name", [](Self &self) { return abi::listOf(self.compiled.name); });
  describe("Executable_Fingerprint", [](Self &self) { return abi::listOf(self.compiled.key); });
  describe("Executable_NumReplicas", [](Self &) { return size_t{1}; });
  describe("Executable_NumPartitions", [](Self &self) { return self.devices.size(); });
  describe("Executable_NumOutputs", [](Self &self) { return self.outputTypes.size(); });
  describe("Executable_SizeOfGeneratedCodeInBytes", measureCode);
  describe("Executable_OutputElementTypes",
           [](Self &self) { return abi::listOf(self.outputTypes); });
  describe("Executable_OutputDimensions", [](Self &self) {
    return abi::Ragged{self.outputRanks.size(), self.outputExtents.data(), self.outputRanks.data()};
  });
  describe("Executable_OutputMemoryKinds",
           [](Self &self) { return self.outputMemoryKinds.view(); });
  describe("Executable_OutputShardings", [](Self &self) { return self.outputShardings.view(); });
  describe("Executable_ParameterShardings", [](Self &self) { return self.inputShardings.view(); });
  table.define("Executable_GetCompiledMemoryStats",
               [](abi::Query<Executable, abi::MemoryUse> &call) {
                 return measureMemory(*call.self->computation, call.result);
               });
}

void defineExecutables(Table &table) {
  using Self = LoadedExecutable;
  defineDescriptions(table);
  table.define("Client_Compile", [](abi::Compile &call) { return compileAndLoad(call); });
  table.define("LoadedExecutable_Execute", [](abi::Execute &call) { return execute(call); });
  table.destroy<Self>("LoadedExecutable_Destroy");
  table.query("LoadedExecutable_Delete", [](Self &self) { self.isDeleted = true; });
  table.query("LoadedExecutable_IsDeleted", [](Self &self) { return self.isDeleted.load(); });
  table.query("LoadedExecutable_GetExecutable",
              [](Self &self) { return new Executable{self.computation}; });
  table.query("LoadedExecutable_AddressableDevices",
              [](Self &self) { return abi::listOf(self.computation->devices); });
  table.query("LoadedExecutable_Fingerprint",
              [](Self &self) { return abi::listOf(self.computation->compiled.key); });
  table.query("LoadedExecutable_GetDeviceAssignment", [](Self &self) {
    return abi::Loan<abi::Text>{abi::listOf(self.computation->assignment)};
  });
}

} // namespace ingot::pjrt
