#include "tools/client/Invocation.h"

#include "runtime/formats/ArrayFile.h"
#include "runtime/formats/ValueSyntax.h"
#include "tools/client/IreeFlags.h"
#include "tools/client/Report.h"

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <unistd.h>
#include <utility>

namespace ingot::client {

using runtime::Array;
using runtime::ElementType;

const char *const valueHelp = R"(A VALUE is one of:
  @file.npy         a NumPy file, or an ONNX tensor if it ends in .pb
  @file.npz[:NAME]  the arrays of an archive by their names, or one of them
  2x2xf32=1,2,3,4   a shape, an element type and the elements
  2x2xf32=7         filled with one element; 2x2xf32 alone is zeros
  4xf32=@raw.bin    raw little-endian bytes
  1.5               a scalar
Element types: i1 i8 i16 i32 i64 ui8 ui16 ui32 ui64 f16 bf16 f32 f64)";

void InvocationFlags::declare(CommandLine &commandLine) {
  commandLine.option("MODULE", "FILE", module,
                     "A module that ingot-compile wrote, or - for standard input");
  commandLine.option("--function", "NAME", function,
                     "The function to call (default: the only one, or main)");
  commandLine.option("--input", "[NAME=]VALUE", inputs, "An input, by name or in order");
  commandLine.option("--output", "[NAME=]@FILE.npy", outputs, "Write an output to a file",
                     [](const std::string &text) {
                       bool isFile = text.starts_with('@') || text.find("=@") != std::string::npos;
                       return isFile ? "" : "a file's name needs an @ before it";
                     });
  commandLine.option("--expected-output", "[NAME=]VALUE", expectedOutputs,
                     "Fail unless an output matches this");
  commandLine.option("--atol", "X", tolerance.absolute,
                     "Absolute tolerance (default: 1e-4; 1e-2 for f16 and bf16)");
  commandLine.option("--rtol", "X", tolerance.relative, "Relative tolerance (the same defaults)");
  commandLine.option("--device", "[NAME=]URI", devices,
                     "What runs a device of the module (default: the best at hand)");
  commandLine.option("--parameters", "[SCOPE=]FILE", parameters,
                     "Weights from a .safetensors, .gguf or .irpa file, or an index.json");
  commandLine.flag("--map-files", mapsFiles,
                   "Map the module and the weights instead of copying them");
  commandLine.flag("--mpi", isAcrossRanks,
                   "Share the module's devices among the ranks that mpirun started");
  commandLine.option("--threads", "N", threads, 1, "CPU threads (default: one per usable core)");
  commandLine.option("--calls", "N", calls, 1,
                     "Call N times in one context, and take the last outputs (default: 1)");
  commandLine.option("--seed", "N", seed,
                     "Seed for random operators (default: one from the system)");
  commandLine.flag("--trace-execution", traceExecution,
                   "Print each VM instruction to standard error as it runs");
  commandLine.flag("--list-devices", listDevices, "List this machine's devices and their targets");
  commandLine.requireAny({"MODULE", "--list-devices"});
  commandLine.translateWith(translateIreeFlags);
}

Status printDevices() {
  INGOT_TRY_ASSIGN(auto list, make<ingot_device_list_t>(ingot_device_list_create));
  std::vector<Row> rows;
  while (const ingot_device_info_t *device = ingot_device_list_get(list.get(), rows.size()))
    rows.push_back({device->uri,
                    *device->target ? concat("--target=", device->target) : "unsupported",
                    device->description});
  printTable(rows, "lll");
  for (size_t index = 0; const char *why = ingot_device_list_absence(list.get(), index); ++index)
    std::cerr << "note: " << why << '\n';
  return {};
}

using Texts = std::vector<std::optional<std::string>>;

/// An archive that is given without a name also fills the places that no other flag does.
static StatusOr<Texts> assignValues(const Slots &slots, const std::vector<std::string> &flags) {
  INGOT_TRY_ASSIGN(Texts texts, slots.assign(flags));
  for (const std::string &flag : flags)
    if (flag.starts_with('@') && flag.ends_with(".npz"))
      std::ranges::replace(texts, std::optional<std::string>(), flag);
  return texts;
}

/// `text` is `texts[index]`.
static StatusOr<Array> parseFor(const ingot_value_info_t &value, const std::string &text,
                                const Texts &texts, size_t index) {
  return runtime::parseValue(text, static_cast<ElementType>(value.element_type),
                             {value.name, index, std::ranges::count(texts, texts[index]) > 1});
}

static StatusOr<Array> toArray(ingot_tensor_t *tensor) {
  INGOT_TRY_ASSIGN(Array array,
                   Array::zeros(static_cast<ElementType>(ingot_tensor_element_type(tensor)),
                                {ingot_tensor_shape(tensor), ingot_tensor_rank(tensor)}));
  INGOT_TRY(check(ingot_tensor_read(tensor, array.data.data(), array.data.size())));
  return array;
}

StatusOr<Invocation> Invocation::prepare(const InvocationFlags &flags) {
  Invocation self;
  self.calls = flags.calls;
  INGOT_TRY_ASSIGN(self.module, loadModule(flags.module, flags.mapsFiles));
  const char *name = flags.function.empty() ? nullptr : flags.function.c_str();
  INGOT_TRY(check(ingot_module_find_function(self.module.get(), name, &self.function)));
  INGOT_TRY_ASSIGN(std::vector<Array> arrays, self.readInputs(flags));
  INGOT_TRY(self.readOutputFlags(flags));
  INGOT_TRY(self.loadProgram(flags));
  INGOT_TRY(self.placeInputs(arrays));
  return self;
}

Slots Invocation::slotsOf(std::span<const ingot_value_info_t *const> values,
                          std::string_view noun) const {
  Slots slots = {concat("function ", quote(functionInfo().name)), noun, {}};
  for (const ingot_value_info_t *value : values)
    slots.names.emplace_back(value->name);
  return slots;
}

StatusOr<std::vector<Array>> Invocation::readInputs(const InvocationFlags &flags) const {
  auto values = inputsOf(functionInfo());
  Slots slots = slotsOf(values, "input");
  INGOT_TRY_ASSIGN(auto texts, assignValues(slots, flags.inputs));

  std::vector<Array> arrays;
  std::vector<std::string> missing;
  for (size_t index = 0; index < values.size(); ++index) {
    if (const std::optional<std::string> &text = texts[index]) {
      INGOT_TRY_ASSIGN(Array array,
                       parseFor(*values[index], *text, texts, index).within(slots.describe(index)));
      arrays.push_back(std::move(array));
    } else {
      missing.push_back(concat(slots.describe(index), " (", describeType(*values[index]), ')'));
    }
  }
  if (!missing.empty())
    return invalidArgument(slots.owner, " has ", countOf(values.size(), "input"), ", but ",
                           arrays.size(), arrays.size() == 1 ? " is" : " are",
                           " given; add --input for ", join(missing, ", "));
  return arrays;
}

Status Invocation::readOutputFlags(const InvocationFlags &flags) {
  auto values = outputsOf(functionInfo());
  Slots slots = slotsOf(values, "output");
  INGOT_TRY_ASSIGN(outputFiles, slots.assign(flags.outputs).within("--output"));
  INGOT_TRY_ASSIGN(auto texts,
                   assignValues(slots, flags.expectedOutputs).within("--expected-output"));
  tolerance = flags.tolerance;
  expected.resize(values.size());
  for (size_t index = 0; index < values.size(); ++index) {
    const std::optional<std::string> &file = outputFiles[index];
    if (file && !file->starts_with('@'))
      return invalidArgument("--output: ", quote(*file), " is not of the form @FILE.npy");
    if (file && file->ends_with(".npz"))
      return invalidArgument("--output: archives are not written; give each output a .npy file");
    if (const std::optional<std::string> &text = texts[index]) {
      INGOT_TRY_ASSIGN(
          expected[index],
          parseFor(*values[index], *text, texts, index).within("expected ", slots.describe(index)));
    }
  }
  return {};
}

static void writeToStandardError(void *, const char *text, size_t size) {
  std::cerr << std::string_view(text, size);
}

/// Gives each device a URI without a name that is of its kind, so that the flags for a CPU and a
/// GPU may come in either order: the one that its ordinal picks, or else the first that is free.
static std::vector<std::string> nameByKind(const std::vector<std::string> &uris,
                                           const ingot_module_info_t &module) {
  std::vector<std::string> result;
  std::vector<bool> isTaken(uris.size()), isPassedOver(uris.size());
  for (const ingot_requirement_info_t *device : devicesOf(module)) {
    std::string label = concat(device->name, '=');
    if (std::ranges::any_of(uris, [&](const std::string &uri) { return uri.starts_with(label); }))
      continue;
    std::vector<size_t> suitable;
    for (size_t index = 0; index < uris.size(); ++index)
      if (uris[index].find('=') == std::string::npos &&
          std::ranges::any_of(variantsOf(*device), [&](const ingot_variant_info_t *variant) {
            return ingot_device_uri_handles_format(uris[index].c_str(), variant->format) != 0;
          }))
        suitable.push_back(index);
    auto chosen =
        static_cast<size_t>(device->ordinal) < suitable.size()
            ? suitable.begin() + device->ordinal
            : std::ranges::find_if(suitable, [&](size_t index) { return !isTaken[index]; });
    if (device->ordinal >= 0)
      for (size_t index : suitable)
        isPassedOver[index] = true;
    if (chosen != suitable.end()) {
      isTaken[*chosen] = true;
      result.push_back(label + uris[*chosen]);
    }
  }
  for (size_t index = 0; index < uris.size(); ++index)
    if (!isTaken[index] && !isPassedOver[index])
      result.push_back(uris[index]);
  return result;
}

static StatusOr<Handle<ingot_parameters_t>> openParameters(const InvocationFlags &flags) {
  INGOT_TRY_ASSIGN(auto parameters, make<ingot_parameters_t>(ingot_parameters_create));
  auto *addFile = flags.mapsFiles ? ingot_parameters_map_file : ingot_parameters_add_file;
  for (const std::string &text : flags.parameters) {
    // A path may hold a '=' too.
    std::error_code ignored;
    size_t equals = text.find('=');
    bool hasScope = equals != std::string::npos && !std::filesystem::exists(text, ignored);
    INGOT_TRY(check(addFile(parameters.get(), text.substr(0, hasScope ? equals : 0).c_str(),
                            text.substr(hasScope ? equals + 1 : 0).c_str())));
  }
  return parameters;
}

Status Invocation::loadProgram(const InvocationFlags &flags) {
  INGOT_TRY_ASSIGN(auto parameters, openParameters(flags));
  Slots slots = {"the module", "device", {}};
  for (const ingot_requirement_info_t *device : devicesOf(moduleInfo()))
    slots.names.emplace_back(device->name);
  INGOT_TRY_ASSIGN(auto uris, slots.assign(nameByKind(flags.devices, moduleInfo())));

  std::vector<Handle<ingot_device_t>> opened(uris.size());
  std::vector<ingot_device_t *> devices(uris.size());
  for (size_t index = 0; index < uris.size(); ++index) {
    if (const std::optional<std::string> &uri = uris[index]) {
      INGOT_TRY_ASSIGN(opened[index],
                       make<ingot_device_t>(ingot_device_open, uri->c_str(), flags.threads));
    }
    devices[index] = opened[index].get();
  }
  auto *create = flags.isAcrossRanks ? ingot_program_create_across_ranks
                                     : ingot_program_create_with_parameters;
  INGOT_TRY_ASSIGN(loaded, make<ingot_program_t>(create, module.get(), parameters.get(),
                                                 devices.data(), devices.size(), flags.threads));
  INGOT_TRY_ASSIGN(context, make<ingot_context_t>(ingot_context_create, loaded.get()));
  if (flags.seed)
    ingot_context_set_seed(context.get(), *flags.seed);
  if (flags.traceExecution)
    ingot_context_trace_execution(context.get(), writeToStandardError, nullptr);
  return {};
}

Status Invocation::placeInputs(const std::vector<Array> &arrays) {
  for (const Array &array : arrays) {
    size_t device = functionInfo().inputs[inputs.size()]->device;
    INGOT_TRY_ASSIGN(
        auto tensor,
        make<ingot_tensor_t>(ingot_tensor_create, ingot_program_device(loaded.get(), device),
                             static_cast<ingot_element_type_t>(array.type), array.shape.data(),
                             array.shape.size(), array.data.data(), array.data.size()));
    inputs.push_back(std::move(tensor));
  }
  return {};
}

void Invocation::restart() const {
  for (const ingot_state_info_t *state : stateOf(moduleInfo()))
    if (std::span shape(state->value->shape, state->value->rank);
        std::ranges::count(shape, INGOT_DYNAMIC_DIMENSION) != 0)
      return ingot_context_reset(context.get());
}

StatusOr<Invocation::Tensors> Invocation::call() const {
  for (unsigned call = 1; call < calls; ++call)
    INGOT_TRY(callOnce().status());
  return callOnce();
}

StatusOr<Invocation::Tensors> Invocation::callOnce() const {
  std::vector<ingot_tensor_t *> given;
  Tensors copies;
  for (const Handle<ingot_tensor_t> &input : inputs) {
    if (!functionInfo().inputs[given.size()]->is_donated) {
      given.push_back(input.get());
      continue;
    }
    INGOT_TRY_ASSIGN(copies.emplace_back(), make<ingot_tensor_t>(ingot_tensor_transfer, input.get(),
                                                                 ingot_tensor_device(input.get())));
    given.push_back(copies.back().get());
  }
  std::vector<ingot_tensor_t *> outputs(outputFiles.size());
  INGOT_TRY(check(ingot_context_call(context.get(), function, given.data(), given.size(),
                                     outputs.data(), outputs.size())));
  return Tensors(outputs.begin(), outputs.end());
}

Status Invocation::deliver(const Tensors &outputs, bool printRest) const {
  size_t maxElements = isatty(STDOUT_FILENO) ? 1024 : SIZE_MAX;
  Slots slots = slotsOf(outputsOf(functionInfo()), "output");
  std::vector<std::string> mismatches;
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (ingot_device_is_remote(ingot_tensor_device(outputs[index].get())))
      continue;
    INGOT_TRY_ASSIGN(Array array, toArray(outputs[index].get()));
    if (const std::optional<std::string> &file = outputFiles[index])
      INGOT_TRY(runtime::writeArrayFile(file->substr(1), array));
    else if (printRest)
      std::cout << runtime::printValue(array, maxElements) << '\n';

    if (const std::optional<Array> &wanted = expected[index])
      if (Status status = compare(array, *wanted, tolerance); !status.ok())
        mismatches.push_back(concat(slots.describe(index), ' ', status.message()));
  }
  return mismatches.empty() ? Status() : invalidArgument(join(mismatches, "\nerror: "));
}

} // namespace ingot::client
