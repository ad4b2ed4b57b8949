// The runtime's C API, made comfortable for C++.
#pragma once

#include "ingot/runtime.h"
#include "runtime/base/Status.h"

#include <memory>
#include <span>
#include <string>

namespace ingot::client {

using runtime::concat;
using runtime::countOf;
using runtime::invalidArgument;
using runtime::join;
using runtime::printable;
using runtime::quote;
using runtime::Status;
using runtime::StatusOr;

struct Release {
  void operator()(ingot_context_t *context) const { ingot_context_release(context); }
  void operator()(ingot_device_list_t *list) const { ingot_device_list_release(list); }
  void operator()(ingot_device_t *device) const { ingot_device_release(device); }
  void operator()(ingot_fence_t *fence) const { ingot_fence_release(fence); }
  void operator()(ingot_module_t *module) const { ingot_module_release(module); }
  void operator()(ingot_parameters_t *parameters) const { ingot_parameters_release(parameters); }
  void operator()(ingot_program_t *program) const { ingot_program_release(program); }
  void operator()(ingot_status_t *status) const { ingot_status_free(status); }
  void operator()(ingot_tensor_t *tensor) const { ingot_tensor_release(tensor); }
  void operator()(ingot_trace_t *trace) const { ingot_trace_release(trace); }
};

template <typename T>
using Handle = std::unique_ptr<T, Release>;

/// Takes over what a function of the C API returned.
inline Status check(ingot_status_t *result) {
  Handle<ingot_status_t> status(result);
  if (!status)
    return {};
  return {static_cast<runtime::StatusCode>(ingot_status_code(result)),
          ingot_status_message(result)};
}

/// Calls a function whose last parameter receives a new `T`.
template <typename T, typename Function, typename... Arguments>
StatusOr<Handle<T>> make(Function function, Arguments... arguments) {
  T *handle = nullptr;
  INGOT_TRY(check(function(arguments..., &handle)));
  return Handle<T>(handle);
}

/// "-" is standard input.
inline StatusOr<Handle<ingot_module_t>> loadModule(const std::string &path, bool mapsFile = false) {
  return make<ingot_module_t>(mapsFile ? ingot_module_map_file : ingot_module_load_file,
                              path == "-" ? "/dev/stdin" : path.c_str());
}

inline auto functionsOf(const ingot_module_info_t &module) {
  return std::span(module.functions, module.function_count);
}
inline auto devicesOf(const ingot_module_info_t &module) {
  return std::span(module.devices, module.device_count);
}
inline auto parametersOf(const ingot_module_info_t &module) {
  return std::span(module.parameters, module.parameter_count);
}
inline auto stateOf(const ingot_module_info_t &module) {
  return std::span(module.state, module.state_count);
}
inline auto inputsOf(const ingot_function_info_t &function) {
  return std::span(function.inputs, function.input_count);
}
inline auto outputsOf(const ingot_function_info_t &function) {
  return std::span(function.outputs, function.output_count);
}
inline auto variantsOf(const ingot_requirement_info_t &device) {
  return std::span(device.variants, device.variant_count);
}
inline auto featuresOf(const ingot_variant_info_t &variant) {
  return std::span(variant.features, variant.feature_count);
}
inline auto kernelsOf(const ingot_variant_info_t &variant) {
  return std::span(variant.kernels, variant.kernel_count);
}
inline auto sourcesOf(const ingot_kernel_info_t &kernel) {
  return std::span(kernel.sources, kernel.source_count);
}

} // namespace ingot::client
