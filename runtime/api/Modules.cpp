// Modules, parameters, programs and contexts.
#include "ingot/runtime.h"
#include "runtime/api/Boundary.h"
#include "runtime/api/Reflection.h"
#include "runtime/base/File.h"
#include "runtime/module/Context.h"
#include "runtime/module/Module.h"
#include "runtime/module/Program.h"
#include "runtime/parameters/Parameters.h"
#include "runtime/vm/Disassembler.h"

#include <memory_resource>
#include <optional>
#include <string>
#include <utility>
#include <vector>

using namespace ingot::runtime;
using namespace ingot::runtime::api;

struct ingot_module_t final : RefCounted {
  explicit ingot_module_t(Ref<Module> loaded)
      : module(std::move(loaded)), info(reflect(*module, arena)) {}

  Ref<Module> module;
  std::pmr::monotonic_buffer_resource arena;
  ingot_module_info_t info;
};

struct ingot_program_t final : RefCounted {
  ingot_program_t(ingot_module_t *module, Ref<Program> program)
      : module(module), program(std::move(program)) {}

  /// Null past the end.
  const vm::DeviceBinding *binding(size_t index) const {
    return index < program->devices().size() ? &program->devices()[index] : nullptr;
  }

  Ref<ingot_module_t> module;
  Ref<Program> program;
};

static ingot_status_t *openModule(const char *path, FileAccess access, ingot_module_t **outModule) {
  return produce(outModule, [&]() -> StatusOr<Ref<ingot_module_t>> {
    INGOT_TRY(require(path, "path"));
    INGOT_TRY_ASSIGN(Ref<Module> module, Module::open(path, access));
    return makeRef<ingot_module_t>(std::move(module));
  });
}

ingot_status_t *ingot_module_load_file(const char *path, ingot_module_t **outModule) {
  return openModule(path, FileAccess::Copy, outModule);
}

ingot_status_t *ingot_module_map_file(const char *path, ingot_module_t **outModule) {
  return openModule(path, FileAccess::Map, outModule);
}

ingot_status_t *ingot_module_load_memory(const void *data, size_t size, ingot_release_fn release,
                                         void *userData, ingot_module_t **outModule) {
  Loan loan(release, userData);
  return produce(outModule, [&]() -> StatusOr<Ref<ingot_module_t>> {
    INGOT_TRY(requireArray(data, size, "data"));
    Ref<Blob> file = loan.take(data, size);
    if (!release || reinterpret_cast<uintptr_t>(data) % ingot::format::constantAlignment != 0) {
      INGOT_TRY_ASSIGN(file, copyToPages(file->bytes()));
    }
    INGOT_TRY_ASSIGN(Ref<Module> module, Module::load(std::move(file), "the data"));
    return makeRef<ingot_module_t>(std::move(module));
  });
}

void ingot_module_release(ingot_module_t *module) { release(module); }

const void *ingot_module_data(const ingot_module_t *module) {
  return module->module->bytes().data();
}

size_t ingot_module_size(const ingot_module_t *module) { return module->module->bytes().size(); }

ingot_status_t *ingot_module_save(const ingot_module_t *module, const char *path) {
  return guard([&]() -> Status {
    INGOT_TRY(require(module, "module"));
    INGOT_TRY(require(path, "path"));
    return writeFile(path, {module->module->bytes()});
  });
}

ingot_status_t *ingot_module_verify_constants(const ingot_module_t *module) {
  return guard([&]() -> Status {
    INGOT_TRY(require(module, "module"));
    return module->module->verifyConstants();
  });
}

const ingot_module_info_t *ingot_module_info(const ingot_module_t *module) { return &module->info; }

ingot_status_t *ingot_module_find_function(const ingot_module_t *module, const char *name,
                                           size_t *outIndex) {
  return guard([&]() -> Status {
    INGOT_TRY(require(module, "module"));
    INGOT_TRY(require(outIndex, "out_index"));
    INGOT_TRY_ASSIGN(*outIndex, module->module->findFunction(
                                    name ? std::optional<std::string_view>(name) : std::nullopt));
    return {};
  });
}

ingot_status_t *ingot_module_disassemble(const ingot_module_t *module, ingot_write_fn write,
                                         void *userData) {
  return guard([&]() -> Status {
    INGOT_TRY(require(module, "module"));
    INGOT_TRY(require(reinterpret_cast<void *>(write), "write"));
    const ingot::format::Module &header = module->module->header();
    INGOT_TRY_ASSIGN(vm::Program program,
                     vm::Program::verify(*header.program(), ingot::format::Group::Host,
                                         header.devices()->size()));
    std::string text = vm::disassemble(program);
    write(userData, text.data(), text.size());
    return {};
  });
}

ingot_status_t *ingot_parameters_create(ingot_parameters_t **outParameters) {
  return produce(outParameters,
                 []() -> StatusOr<Ref<Parameters>> { return makeRef<Parameters>(); });
}

void ingot_parameters_release(ingot_parameters_t *parameters) {
  release(reinterpret_cast<Parameters *>(parameters));
}

static ingot_status_t *addParameterFile(ingot_parameters_t *parameters, const char *scope,
                                        const char *path, FileAccess access) {
  return guard([&]() -> Status {
    INGOT_TRY(require(parameters, "parameters"));
    INGOT_TRY(require(path, "path"));
    return reinterpret_cast<Parameters *>(parameters)->addFile(scope ? scope : "", path, access);
  });
}

ingot_status_t *ingot_parameters_add_file(ingot_parameters_t *parameters, const char *scope,
                                          const char *path) {
  return addParameterFile(parameters, scope, path, FileAccess::Copy);
}

ingot_status_t *ingot_parameters_map_file(ingot_parameters_t *parameters, const char *scope,
                                          const char *path) {
  return addParameterFile(parameters, scope, path, FileAccess::Map);
}

ingot_status_t *ingot_program_create(ingot_module_t *module, ingot_device_t *const *devices,
                                     size_t deviceCount, uint32_t threads,
                                     ingot_program_t **outProgram) {
  return ingot_program_create_with_parameters(module, nullptr, devices, deviceCount, threads,
                                              outProgram);
}

static ingot_status_t *createProgram(decltype(Program::create) *create, ingot_module_t *module,
                                     const ingot_parameters_t *parameters,
                                     ingot_device_t *const *devices, size_t deviceCount,
                                     uint32_t threads, ingot_program_t **outProgram) {
  return produce(outProgram, [&]() -> StatusOr<Ref<ingot_program_t>> {
    INGOT_TRY(require(module, "module"));
    INGOT_TRY(requireArray(devices, deviceCount, "devices"));
    INGOT_TRY_ASSIGN(Ref<Program> program,
                     create(module->module, unwrapAll(devices, deviceCount), {threads},
                            reinterpret_cast<const Parameters *>(parameters)));
    return makeRef<ingot_program_t>(module, std::move(program));
  });
}

ingot_status_t *ingot_program_create_with_parameters(ingot_module_t *module,
                                                     const ingot_parameters_t *parameters,
                                                     ingot_device_t *const *devices,
                                                     size_t deviceCount, uint32_t threads,
                                                     ingot_program_t **outProgram) {
  return createProgram(Program::create, module, parameters, devices, deviceCount, threads,
                       outProgram);
}

ingot_status_t *ingot_program_create_across_ranks(ingot_module_t *module,
                                                  const ingot_parameters_t *parameters,
                                                  ingot_device_t *const *devices,
                                                  size_t deviceCount, uint32_t threads,
                                                  ingot_program_t **outProgram) {
  return createProgram(Program::createAcrossRanks, module, parameters, devices, deviceCount,
                       threads, outProgram);
}

void ingot_program_release(ingot_program_t *program) { release(program); }

ingot_device_t *ingot_program_device(const ingot_program_t *program, size_t index) {
  const vm::DeviceBinding *binding = program->binding(index);
  return binding ? reinterpret_cast<ingot_device_t *>(binding->device.get()) : nullptr;
}

const ingot_variant_info_t *ingot_program_variant(const ingot_program_t *program, size_t index) {
  const vm::DeviceBinding *binding = program->binding(index);
  return binding ? program->module->info.devices[index]->variants[binding->variant] : nullptr;
}

void ingot_program_set_profiling(ingot_program_t *program, int enabled) {
  for (const vm::DeviceBinding &binding : program->program->devices())
    if (binding.executable)
      binding.executable->setProfiling(enabled != 0);
}

static StatusOr<const Executable::Profile *> findProfile(const ingot_program_t *program,
                                                         size_t device, size_t kernel) {
  INGOT_TRY(require(program, "program"));
  const ingot_variant_info_t *variant = ingot_program_variant(program, device);
  if (!variant || kernel >= variant->kernel_count)
    return invalidArgument("the program has no kernel ", kernel, " on device ", device);
  return &program->binding(device)->executable->profile(kernel);
}

ingot_status_t *ingot_program_kernel_profile(const ingot_program_t *program, size_t device,
                                             size_t kernel, uint64_t *outCalls,
                                             uint64_t *outNanoseconds) {
  return guard([&]() -> Status {
    INGOT_TRY_ASSIGN(const auto *profile, findProfile(program, device, kernel));
    INGOT_TRY(require(outCalls, "out_calls"));
    INGOT_TRY(require(outNanoseconds, "out_nanoseconds"));
    *outCalls = profile->calls;
    *outNanoseconds = profile->nanoseconds;
    return {};
  });
}

ingot_status_t *ingot_program_kernel_work(const ingot_program_t *program, size_t device,
                                          size_t kernel, double *outOperations, double *outBytes) {
  return guard([&]() -> Status {
    INGOT_TRY_ASSIGN(const auto *profile, findProfile(program, device, kernel));
    INGOT_TRY(require(outOperations, "out_operations"));
    INGOT_TRY(require(outBytes, "out_bytes"));
    *outOperations = profile->operations;
    *outBytes = profile->bytes;
    return {};
  });
}

ingot_status_t *ingot_program_kernel_usage(const ingot_program_t *program, size_t device,
                                           size_t kernel, ingot_kernel_usage_t *outUsage) {
  return guard([&]() -> Status {
    INGOT_TRY(findProfile(program, device, kernel).status());
    INGOT_TRY(require(outUsage, "out_usage"));
    KernelUsage usage = program->binding(device)->executable->usage(kernel);
    *outUsage = {usage.registers, usage.stackBytes, usage.occupancy};
    return {};
  });
}

ingot_status_t *ingot_context_create(ingot_program_t *program, ingot_context_t **outContext) {
  return produce(outContext, [&]() -> StatusOr<Ref<Context>> {
    INGOT_TRY(require(program, "program"));
    return makeRef<Context>(program->program);
  });
}

void ingot_context_release(ingot_context_t *context) {
  release(reinterpret_cast<Context *>(context));
}

void ingot_context_reset(ingot_context_t *context) {
  reinterpret_cast<Context *>(context)->reset();
}

int ingot_context_is_state_modified(ingot_context_t *context) {
  return reinterpret_cast<Context *>(context)->isStateModified() ? 1 : 0;
}

void ingot_context_set_seed(ingot_context_t *context, uint64_t seed) {
  reinterpret_cast<Context *>(context)->setSeed(seed);
}

void ingot_context_trace_execution(ingot_context_t *context, ingot_write_fn write, void *userData) {
  reinterpret_cast<Context *>(context)->traceExecution({write, userData});
}

void ingot_context_set_interrupt_check(ingot_context_t *context, ingot_interrupt_fn check,
                                       void *userData) {
  reinterpret_cast<Context *>(context)->setInterruptCheck({check, userData});
}

/// What both ways of calling share. `run` takes the Context and the Call.
template <typename Run>
static Status callWith(ingot_context_t *context, size_t function, ingot_tensor_t *const *inputs,
                       size_t inputCount, ingot_tensor_t **outputs, size_t outputCount, Run run) {
  // The outputs are written last, since a loop may pass one array as both.
  std::vector<Ref<Tensor>> results;
  Status status = catchExceptions([&]() -> Status {
    INGOT_TRY(require(context, "context"));
    INGOT_TRY(requireArray(inputs, inputCount, "inputs"));
    INGOT_TRY(requireArray(outputs, outputCount, "out_outputs"));
    results.resize(outputCount);
    return run(*reinterpret_cast<Context *>(context),
               Context::Call{function, unwrapAll(inputs, inputCount), results});
  });
  for (size_t index = 0; outputs && index < outputCount; ++index)
    outputs[index] =
        status.ok() ? reinterpret_cast<ingot_tensor_t *>(results[index].detach()) : nullptr;
  return status;
}

ingot_status_t *ingot_context_call(ingot_context_t *context, size_t function,
                                   ingot_tensor_t *const *inputs, size_t inputCount,
                                   ingot_tensor_t **outputs, size_t outputCount) {
  return toHandle(
      callWith(context, function, inputs, inputCount, outputs, outputCount,
               [](Context &self, const Context::Call &call) { return self.call(call); }));
}

ingot_status_t *ingot_context_submit(ingot_context_t *context, size_t function,
                                     ingot_tensor_t *const *inputs, size_t inputCount,
                                     ingot_fence_t *const *waits, size_t waitCount,
                                     ingot_fence_t *signal, int64_t timeout,
                                     ingot_tensor_t **outputs, size_t outputCount) {
  auto submit = [&](Context &self, const Context::Call &call) -> Status {
    INGOT_TRY(requireArray(waits, waitCount, "waits"));
    INGOT_TRY_ASSIGN(Ref<Fence> end,
                     self.submit(call, unwrapAll(waits, waitCount), deadlineAfter(timeout)));
    // The outputs keep a fence of their own, which the application cannot signal early.
    if (signal)
      unwrap(signal)->signalAfter(end.get());
    return {};
  };
  return guard([&] {
    Status status = callWith(context, function, inputs, inputCount, outputs, outputCount, submit);
    if (!status.ok() && signal)
      Ref(unwrap(signal))->signal(status);
    return status;
  });
}
