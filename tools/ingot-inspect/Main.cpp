#include "runtime/base/File.h"
#include "runtime/base/Shape.h"
#include "tools/client/CommandLine.h"
#include "tools/client/Handles.h"
#include "tools/client/Json.h"
#include "tools/client/Report.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <iostream>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

using namespace ingot::client;

namespace {

struct Flags {
  std::string module;
  std::string extractTo;
  bool json = false;
  bool disassemble = false;
  bool verify = false;
};

std::string describeMemory(const ingot_memory_info_t &peak) {
  auto part = [](int64_t bytes) { return bytes < 0 ? "an unknown size" : describeBytes(bytes); };
  if (std::min({peak.weights, peak.inputs, peak.outputs, peak.transients}) < 0)
    return concat(part(peak.weights), " of weights plus ",
                  *peak.formula ? concat("about ", printable(peak.formula), " bytes")
                                : "an amount that loops or the data decide");
  uint64_t total = 0;
  for (uint64_t bytes : {peak.weights, peak.inputs, peak.outputs, peak.transients})
    total += bytes;
  return concat(describeBytes(total), " (weights ", part(peak.weights), ", inputs ",
                part(peak.inputs), ", outputs ", part(peak.outputs), ", transients ",
                part(peak.transients), ')');
}

std::string describePlace(const ingot_module_info_t &module, const ingot_value_info_t &value) {
  return module.device_count > 1 ? "on " + printable(module.devices[value.device]->name) : "";
}

void printFunction(const ingot_module_info_t &module, const ingot_function_info_t &function) {
  std::cout << "\nfunction " << printable(function.name) << '\n';
  std::vector<Row> rows;
  auto add = [&](const char *role, std::span<const ingot_value_info_t *const> values) {
    for (size_t index = 0; index < values.size(); ++index) {
      const ingot_value_info_t &value = *values[index];
      rows.push_back({value.is_donated ? "donated input" : role,
                      *value.name ? printable(value.name) : concat(index), describeType(value),
                      describePlace(module, value)});
    }
  };
  add("input", inputsOf(function));
  add("output", outputsOf(function));
  printTable(rows, "llll", "  ");
  for (size_t index = 0; index < function.peak_memory_count; ++index)
    std::cout << "  peak memory"
              << (module.device_count > 1 ? " on " + printable(module.devices[index]->name) : "")
              << ": " << describeMemory(*function.peak_memory[index]) << '\n';
}

void printVariant(const ingot_variant_info_t &variant) {
  std::cout << "  target " << printable(variant.target) << ": "
            << countOf(variant.kernel_count, "kernel") << " in "
            << describeBytes(variant.binary_size) << " of " << printable(variant.format) << '\n';
  if (variant.feature_count != 0)
    std::cout << "    needs " << join(featuresOf(variant), " ", printable) << '\n';
  bool hasUsage = variant.kernel_count != 0 && variant.kernels[0]->usage.occupancy != 0;
  std::vector<Row> rows;
  if (hasUsage)
    rows.push_back(concatRows({{"kernel"}, usageHeadings(), {"source nodes"}}));
  for (const ingot_kernel_info_t *kernel : kernelsOf(variant))
    rows.push_back(concatRows({{printable(kernel->name)},
                               hasUsage ? describeUsage(*kernel, kernel->usage) : Row(),
                               {describeSources(*kernel)}}));
  printTable(rows, hasUsage ? "lrrrrl" : "ll", "    ");
}

void printState(const ingot_module_info_t &module) {
  std::vector<Row> rows;
  for (const ingot_state_info_t *state : stateOf(module))
    rows.push_back(
        {printable(state->value->name), describeType(*state->value),
         state->append_axis < 0 ? "" : concat("appended in place along axis ", state->append_axis),
         describePlace(module, *state->value)});
  if (!rows.empty())
    std::cout << "\nstate\n";
  printTable(rows, "llll", "  ");
}

void printParameters(const ingot_module_info_t &module) {
  std::vector<Row> rows;
  for (const ingot_parameter_info_t *parameter : parametersOf(module))
    rows.push_back({concat(printable(parameter->scope), *parameter->scope ? "::" : "",
                           printable(parameter->name)),
                    ingot::runtime::spellType(
                        static_cast<ingot::runtime::ElementType>(parameter->element_type),
                        {parameter->shape, parameter->rank})});
  if (!rows.empty())
    std::cout << "\nparameters\n";
  printTable(rows, "ll", "  ");
}

void printAsText(const ingot_module_info_t &module) {
  std::cout << "format version " << module.format_version << ", "
            << describeBytes(module.constant_bytes) << " of constants\n";
  for (const ingot_function_info_t *function : functionsOf(module))
    printFunction(module, *function);
  printState(module);
  printParameters(module);
  for (const ingot_requirement_info_t *device : devicesOf(module)) {
    std::cout << "\ndevice " << printable(device->name) << '\n';
    for (const ingot_variant_info_t *variant : variantsOf(*device))
      printVariant(*variant);
  }
}

void printAsJson(const ingot_module_info_t &module) {
  auto describeValue = [&](const ingot_value_info_t *value) {
    return Json{{"name", value->name},
                {"element_type", ingot_element_type_name(value->element_type)},
                {"shape", toJsonArray(std::span(value->shape, value->rank))},
                {"dimension_names", toJsonArray(std::span(value->dimension_names, value->rank))},
                {"device", module.devices[value->device]->name},
                {"donated", value->is_donated != 0}};
  };
  auto describeState = [&](const ingot_state_info_t *state) {
    Json entry = describeValue(state->value);
    entry.erase("donated");
    entry["append_axis"] = state->append_axis < 0 ? Json() : Json(state->append_axis);
    return entry;
  };
  auto describeFunction = [&](const ingot_function_info_t *function) {
    Json peaks = Json::array();
    for (size_t index = 0; index < function->peak_memory_count; ++index) {
      const ingot_memory_info_t &peak = *function->peak_memory[index];
      peaks.push_back({{"device", module.devices[index]->name},
                       {"weights", peak.weights},
                       {"inputs", peak.inputs},
                       {"outputs", peak.outputs},
                       {"transients", peak.transients},
                       {"formula", peak.formula}});
    }
    return Json{{"name", function->name},
                {"inputs", toJsonArray(inputsOf(*function), describeValue)},
                {"outputs", toJsonArray(outputsOf(*function), describeValue)},
                {"peak_memory", peaks}};
  };
  auto describeVariant = [](const ingot_variant_info_t *variant) {
    return Json{{"target", variant->target},
                {"format", variant->format},
                {"features", toJsonArray(featuresOf(*variant))},
                {"bytes", variant->binary_size}};
  };
  auto describeDevice = [&](const ingot_requirement_info_t *device) {
    return Json{{"name", device->name},
                {"targets", toJsonArray(variantsOf(*device),
                                        [](const auto *variant) { return variant->target; })},
                {"variants", toJsonArray(variantsOf(*device), describeVariant)}};
  };
  auto describeParameter = [](const ingot_parameter_info_t *parameter) {
    return Json{{"scope", parameter->scope},
                {"name", parameter->name},
                {"element_type", ingot_element_type_name(parameter->element_type)},
                {"shape", toJsonArray(std::span(parameter->shape, parameter->rank))}};
  };

  Json kernels = Json::array();
  for (const ingot_requirement_info_t *device : devicesOf(module))
    for (const ingot_variant_info_t *variant : variantsOf(*device))
      for (const ingot_kernel_info_t *kernel : kernelsOf(*variant))
        kernels.push_back(withUsage(
            kernel->usage, {{"name", kernel->name},
                            {"device", device->name},
                            {"target", variant->target},
                            {"workgroup_size", toJsonArray(kernel->workgroup_size)},
                            {"max_workgroup_count", toJsonArray(kernel->max_workgroup_count)},
                            {"workgroup_memory_bytes", kernel->workgroup_memory_bytes},
                            {"sources", toJsonArray(sourcesOf(*kernel))}}));

  printJson({{"format_version", module.format_version},
             {"constant_bytes", module.constant_bytes},
             {"functions", toJsonArray(functionsOf(module), describeFunction)},
             {"state", toJsonArray(stateOf(module), describeState)},
             {"parameters", toJsonArray(parametersOf(module), describeParameter)},
             {"devices", toJsonArray(devicesOf(module), describeDevice)},
             {"kernels", kernels}});
}

/// Names come from the module, and must not lead out of the folder.
std::string toFileName(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char letter) { return !std::isalnum(letter) && letter != '-'; }, '_');
  return name.substr(0, 100);
}

Status extract(const ingot_module_info_t &module, const std::filesystem::path &folder) {
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure)
    return invalidArgument("cannot create ", quote(folder.string()), ": ", failure.message());

  std::set<std::string> stems;
  for (const ingot_requirement_info_t *device : devicesOf(module)) {
    for (const ingot_variant_info_t *variant : variantsOf(*device)) {
      if (variant->binary_size == 0)
        continue;
      std::string stem = toFileName(concat(device->name, '-', variant->target));
      while (!stems.insert(stem).second)
        stem += concat('-', stems.size());
      std::string format = variant->format;
      std::string name = concat(stem, '.', format.starts_with("elf-") ? "so" : toFileName(format));
      INGOT_TRY(ingot::runtime::writeFile(
          folder / name,
          {{static_cast<const std::byte *>(variant->binary), variant->binary_size}}));
    }
  }
  return {};
}

Status inspect(const Flags &flags) {
  // The module may be for a machine with more memory than this one.
  INGOT_TRY_ASSIGN(Handle<ingot_module_t> module, loadModule(flags.module, /*mapsFile=*/true));
  const ingot_module_info_t &info = *ingot_module_info(module.get());
  if (flags.verify) {
    auto discard = [](void *, const char *, size_t) {};
    INGOT_TRY(check(ingot_module_disassemble(module.get(), discard, nullptr)));
  }
  if (!flags.extractTo.empty())
    INGOT_TRY(extract(info, flags.extractTo));
  if (flags.disassemble) {
    auto print = [](void *, const char *text, size_t size) {
      std::cout << std::string_view(text, size);
    };
    return check(ingot_module_disassemble(module.get(), print, nullptr));
  }
  if (flags.json)
    printAsJson(info);
  else
    printAsText(info);
  return {};
}

} // namespace

int main(int argc, char **argv) {
  CommandLine commandLine("ingot-inspect",
                          "Checks a compiled module, and shows its functions, devices and kernels.",
                          "Example:\n  ingot-inspect model.ingot --extract=kernels");
  Flags flags;
  commandLine.option("MODULE", "FILE", flags.module, "A module that ingot-compile wrote");
  commandLine.flag("--json", flags.json, "Print JSON");
  commandLine.option("--extract", "DIR", flags.extractTo,
                     "Write each executable to DIR, as DEVICE-TARGET.so, .vmvx, .hsaco or .ptx");
  commandLine.flag("--disassemble", flags.disassemble, "Print only the host program's bytecode");
  commandLine.flag("--verify", flags.verify,
                   "Also check the weights, which reads them all, and the host program's bytecode");
  commandLine.requireAny({"MODULE"});
  return commandLine.run(argc, argv, [&] { return inspect(flags); });
}
