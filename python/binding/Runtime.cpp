// ingot._runtime, over the runtime's C API. _runtime.pyi describes it.

#include "ingot/runtime.h"
#include "python/binding/Support.h"
#include "python/binding/Tensors.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <span>
#include <stdexcept>
#include <unistd.h>
#include <vector>

namespace ingot::python {
namespace {

/// Closing a device waits for its threads, which may need the GIL to let go of an array.
template <typename T, void (*Release)(T *)>
void releaseWithoutGil(T *handle) {
  withoutGil([&] { Release(handle); });
}

template <typename T, void (*Release)(T *)>
using DeviceHolder = Handle<T, releaseWithoutGil<T, Release>>;

/// Calls a function whose last parameter receives a new handle.
template <typename Owner, typename Function, typename... Arguments>
Owner create(Function function, Arguments... arguments) {
  typename Owner::pointer handle = nullptr;
  check(withoutGil([&] { return function(arguments..., &handle); }));
  return Owner(handle);
}

/// Python runs signal handlers only on the main thread. Unlike its API, this needs no GIL.
bool isMainThread() { return gettid() == getpid(); }

/// As ingot_tensor_wait, but runs signal handlers in the meantime, and throws what they raise.
ingot_status_t *waitInterruptibly(ingot_tensor_t *tensor, double timeoutSeconds = INFINITY) {
  using Seconds = std::chrono::duration<double>;
  constexpr Seconds kInterval(0.1);
  // Polling first keeps the GIL when the tensor is ready.
  ingot_status_t *status = ingot_tensor_wait(tensor, 0);
  auto start = std::chrono::steady_clock::now();
  Seconds remaining(timeoutSeconds);
  while (ingot_status_code(status) == INGOT_STATUS_TIMEOUT && remaining.count() > 0) {
    ingot_status_free(status);
    if (PyErr_CheckSignals() != 0)
      throw nb::python_error();
    auto timeout = std::chrono::ceil<std::chrono::nanoseconds>(std::min(remaining, kInterval));
    status = withoutGil([&] { return ingot_tensor_wait(tensor, timeout.count()); });
    remaining = Seconds(timeoutSeconds) - (std::chrono::steady_clock::now() - start);
  }
  return status;
}

nb::list describe(std::span<const ingot_value_info_t *const> values) {
  nb::list described;
  for (const ingot_value_info_t *value : values) {
    nb::list shape;
    for (size_t axis = 0; axis < value->rank; ++axis) {
      if (value->shape[axis] != INGOT_DYNAMIC_DIMENSION)
        shape.append(value->shape[axis]);
      else
        shape.append(*value->dimension_names[axis] ? toText(value->dimension_names[axis])
                                                   : nb::none());
    }
    described.append(
        nb::make_tuple(toText(value->name), static_cast<int>(value->element_type), shape));
  }
  return described;
}

struct Module {
  using Owner = Handle<ingot_module_t, ingot_module_release>;

  static Module fromFile(const nb::bytes &path, bool mapsFile) {
    return {
        create<Owner>(mapsFile ? ingot_module_map_file : ingot_module_load_file, toCString(path))};
  }

  static Module fromMemory(const Bytes &image) {
    return {create<Owner>(ingot_module_load_memory, image.data(), image.size(), destroy<Bytes>,
                          new Bytes(image))};
  }

  size_t getSize() const { return ingot_module_size(handle.get()); }

  nb::bytes toBytes() const { return nb::bytes(ingot_module_data(handle.get()), getSize()); }

  void save(const nb::bytes &path) const {
    const char *text = toCString(path);
    check(withoutGil([&] { return ingot_module_save(handle.get(), text); }));
  }

  size_t findDefaultFunction() const {
    size_t index = 0;
    check(ingot_module_find_function(handle.get(), nullptr, &index));
    return index;
  }

  nb::list listFunctions() const {
    const ingot_module_info_t &info = *ingot_module_info(handle.get());
    nb::list functions;
    for (const ingot_function_info_t *function : std::span(info.functions, info.function_count))
      functions.append(nb::make_tuple(toText(function->name),
                                      describe({function->inputs, function->input_count}),
                                      describe({function->outputs, function->output_count})));
    return functions;
  }

  nb::list listState() const {
    const ingot_module_info_t &info = *ingot_module_info(handle.get());
    std::vector<const ingot_value_info_t *> values;
    for (const ingot_state_info_t *state : std::span(info.state, info.state_count))
      values.push_back(state->value);
    return describe(values);
  }

  nb::list listDevices() const {
    const ingot_module_info_t &info = *ingot_module_info(handle.get());
    nb::list names;
    for (const ingot_requirement_info_t *device : std::span(info.devices, info.device_count))
      names.append(toText(device->name));
    return names;
  }

  Owner handle;
};

struct OpenDevice {
  OpenDevice(const nb::bytes &uri, uint32_t threads)
      : handle(create<decltype(handle)>(ingot_device_open, toCString(uri), threads)) {}

  nb::object getUri() const { return toText(ingot_device_uri(handle.get())); }

  DeviceHolder<ingot_device_t, ingot_device_release> handle;
};

struct Program {
  Program(const Module &module, const nb::list &uris, uint32_t threads, const nb::list &files,
          bool mapsFiles, bool isAcrossRanks)
      : info(ingot_module_info(module.handle.get())) {
    std::vector<OpenDevice> opened;
    std::vector<ingot_device_t *> devices(uris.size());
    for (size_t index = 0; index < devices.size(); ++index) {
      if (nb::object uri = uris[index]; nb::isinstance<OpenDevice>(uri))
        devices[index] = nb::cast<OpenDevice &>(uri).handle.get();
      else if (!uri.is_none())
        devices[index] = opened.emplace_back(nb::cast<nb::bytes>(uri), threads).handle.get();
    }
    auto parameters =
        create<Handle<ingot_parameters_t, ingot_parameters_release>>(ingot_parameters_create);
    auto *addFile = mapsFiles ? ingot_parameters_map_file : ingot_parameters_add_file;
    for (nb::handle file : files) {
      const char *scope = toCString(nb::cast<nb::bytes>(file[0]));
      const char *path = toCString(nb::cast<nb::bytes>(file[1]));
      check(withoutGil([&] { return addFile(parameters.get(), scope, path); }));
    }
    handle = create<decltype(handle)>(
        isAcrossRanks ? ingot_program_create_across_ranks : ingot_program_create_with_parameters,
        module.handle.get(), parameters.get(), devices.data(), devices.size(), threads);
  }

  /// The program keeps the module that this belongs to.
  const ingot_module_info_t *info;
  DeviceHolder<ingot_program_t, ingot_program_release> handle;
};

/// A tensor that stays where a function wants it or made it.
struct DeviceArray {
  static nb::object adopt(ingot_tensor_t *tensor) {
    return nb::cast(DeviceArray{decltype(handle)(tensor)});
  }

  nb::tuple getShape() const { return nb::tuple(listExtents(handle.get())); }

  nb::object getDtype() const {
    return nb::module_::import_("ingot._arrays")
        .attr("dtype_of")(static_cast<int>(ingot_tensor_element_type(handle.get())));
  }

  nb::object getDevice() const {
    const ingot_device_t *device = ingot_tensor_device(handle.get());
    return device ? toText(ingot_device_uri(device)) : nb::none();
  }

  void wait(nb::handle seconds) const {
    check(waitInterruptibly(
        handle.get(),
        seconds.is_none() ? INFINITY : std::fmax(static_cast<double>(nb::float_(seconds)), 0)));
  }

  nb::object read() const {
    check(waitInterruptibly(handle.get()));
    return toArray(handle.get(), nb::module_::import_("numpy").attr("empty"), getDtype());
  }

  /// NumPy's `__array__` protocol.
  nb::object convertToArray(nb::handle dtype, nb::handle copy) const {
    if (!copy.is_none() && !nb::bool_(copy))
      throw nb::value_error("a DeviceArray cannot become a NumPy array with copy=False");
    return nb::module_::import_("numpy").attr("asarray")(read(), dtype);
  }

  DeviceHolder<ingot_tensor_t, ingot_tensor_release> handle;
};

struct Context {
  explicit Context(const Program &program)
      : info(program.info), allocate(nb::module_::import_("numpy").attr("empty")),
        handle(create<decltype(handle)>(ingot_context_create, program.handle.get())) {
    for (size_t index = 0; index < info->device_count; ++index)
      devices.push_back(ingot_program_device(program.handle.get(), index));
    ingot_context_set_interrupt_check(handle.get(), runSignalHandlers, this);
  }
  Context(Context &&) = delete;

  /// An ingot_interrupt_fn. If a handler raises, the exception stays set for `call` to propagate.
  static int runSignalHandlers(void *context) {
    if (!isMainThread())
      return 0;
    nb::gil_scoped_acquire locked;
    bool &isInSignalHandler = static_cast<Context *>(context)->isInSignalHandler;
    isInSignalHandler = true;
    int result = PyErr_CheckSignals();
    isInSignalHandler = false;
    return result;
  }

  /// The interrupted call holds the context's lock, so taking it again would deadlock.
  void rejectReentry() const {
    if (isInSignalHandler && isMainThread())
      throw std::runtime_error("a signal handler cannot use the module whose call it interrupted; "
                               "use module.clone()");
  }

  bool isStateModified() const {
    rejectReentry();
    return withoutGil([&] { return ingot_context_is_state_modified(handle.get()); }) != 0;
  }

  void reset() const {
    rejectReentry();
    withoutGil([&] { ingot_context_reset(handle.get()); });
  }

  void setSeed(uint64_t seed) const {
    withoutGil([&] { ingot_context_set_seed(handle.get(), seed); });
  }

  /// Copies each input to the device on which the function takes it, unless it is on one already.
  nb::tuple place(size_t index, const nb::tuple &values) const {
    if (index >= info->function_count || values.size() != info->functions[index]->input_count)
      throw nb::value_error("the call does not match a function of the module");
    const ingot_function_info_t &function = *info->functions[index];
    nb::list arrays;
    for (size_t i = 0; i < values.size(); ++i) {
      if (nb::isinstance<DeviceArray>(values[i])) {
        arrays.append(values[i]);
        continue;
      }
      Tensor host = toTensor(values[i], function, i);
      const void *data = nullptr;
      check(ingot_tensor_map(host.get(), &data));
      arrays.append(DeviceArray::adopt(
          create<Tensor>(ingot_tensor_create, devices[function.inputs[i]->device],
                         ingot_tensor_element_type(host.get()), ingot_tensor_shape(host.get()),
                         ingot_tensor_rank(host.get()), data, ingot_tensor_byte_size(host.get()))
              .release()));
    }
    return nb::tuple(arrays);
  }

  nb::list call(size_t index, const nb::tuple &values, const nb::tuple &dtypes, bool keepsResults,
                bool waits) const {
    if (index >= info->function_count || values.size() != info->functions[index]->input_count ||
        dtypes.size() != info->functions[index]->output_count)
      throw nb::value_error("the call does not match a function of the module");

    rejectReentry();

    // The inputs, and then the outputs.
    std::vector<ingot_tensor_t *> tensors(values.size() + dtypes.size());
    std::vector<Tensor> owners;
    owners.reserve(tensors.size());
    std::span inputs = std::span(tensors).first(values.size());
    std::span outputs = std::span(tensors).last(dtypes.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!nb::isinstance<DeviceArray>(values[i])) {
        inputs[i] = owners.emplace_back(toTensor(values[i], *info->functions[index], i)).get();
        continue;
      }
      inputs[i] = nb::cast<DeviceArray &>(values[i]).handle.get();
      // The runtime's own wait for pending CPU work cannot be interrupted.
      if (waits && !ingot_tensor_device(inputs[i]))
        ingot_status_free(waitInterruptibly(inputs[i]));
    }
    Handle<ingot_status_t, ingot_status_free> status(withoutGil([&] {
      if (!waits)
        return ingot_context_submit(handle.get(), index, inputs.data(), inputs.size(), nullptr, 0,
                                    nullptr, INGOT_NO_TIMEOUT, outputs.data(), outputs.size());
      return ingot_context_call(handle.get(), index, inputs.data(), inputs.size(), outputs.data(),
                                outputs.size());
    }));
    for (ingot_tensor_t *output : outputs)
      owners.emplace_back(output);
    if (PyErr_Occurred())
      throw nb::python_error();
    check(status.release());

    nb::list arrays;
    for (size_t i = 0; i < outputs.size(); ++i)
      arrays.append(keepsResults
                        ? DeviceArray::adopt(owners[owners.size() - outputs.size() + i].release())
                    : ingot_device_is_remote(ingot_tensor_device(outputs[i]))
                        ? nb::none()
                        : toArray(outputs[i], allocate, dtypes[i]));
    return arrays;
  }

  const ingot_module_info_t *info;
  nb::object allocate;
  bool isInSignalHandler = false;
  /// The context keeps these too.
  std::vector<ingot_device_t *> devices;
  DeviceHolder<ingot_context_t, ingot_context_release> handle;
};

uint32_t getRank() {
  uint32_t rank = 0;
  check(withoutGil([&] { return ingot_mpi_rank(&rank); }));
  return rank;
}

struct Trace {
  explicit Trace(size_t mostEvents)
      : handle(create<decltype(handle)>(ingot_trace_start, mostEvents)) {}

  void finish(const nb::bytes &path) {
    decltype(handle) ending = std::move(handle);
    const char *text = toCString(path);
    check(withoutGil([&] { return ingot_trace_save(ending.get(), text); }));
  }

  Handle<ingot_trace_t, ingot_trace_release> handle;
};

nb::list listDevices() {
  auto list =
      create<Handle<ingot_device_list_t, ingot_device_list_release>>(ingot_device_list_create);
  nb::list devices;
  for (size_t index = 0; const auto *device = ingot_device_list_get(list.get(), index); ++index)
    devices.append(
        nb::make_tuple(toText(device->uri), toText(device->description), toText(device->target)));
  return devices;
}

} // namespace
} // namespace ingot::python

// NOLINTNEXTLINE(readability-identifier-naming,performance-unnecessary-value-param)
NB_MODULE(_runtime, module) {
  using namespace ingot::python;
  // A module that a daemon thread or a traceback holds at exit is no fault.
  nb::set_leak_warnings(false);
  module.def("version", ingot_runtime_version);
  module.def("devices", listDevices);
  module.def("mpi_rank", getRank, "Which of the ranks that mpirun started this process is.");
  nb::class_<Module>(module, "Module")
      .def_static("from_file", Module::fromFile)
      .def_static("from_memory", Module::fromMemory)
      .def("size", &Module::getSize)
      .def("to_bytes", &Module::toBytes)
      .def("save", &Module::save)
      .def("default_function", &Module::findDefaultFunction)
      .def("functions", &Module::listFunctions)
      .def("state", &Module::listState)
      .def("devices", &Module::listDevices);
  nb::class_<OpenDevice>(module, "OpenDevice", "A queue and a cache of memory on a device.")
      .def(nb::init<const nb::bytes &, uint32_t>())
      .def_prop_ro("uri", &OpenDevice::getUri);
  nb::class_<Trace>(module, "Trace").def(nb::init<size_t>()).def("finish", &Trace::finish);
  nb::class_<Program>(module, "Program")
      .def(nb::init<const Module &, const nb::list &, uint32_t, const nb::list &, bool, bool>());
  nb::class_<Context>(module, "Context")
      .def(nb::init<const Program &>())
      .def("is_state_modified", &Context::isStateModified)
      .def("reset", &Context::reset)
      .def("set_seed", &Context::setSeed)
      .def("place", &Context::place)
      .def("call", &Context::call);
  nb::class_<DeviceArray>(module, "DeviceArray", "An array that stays on its device between calls.")
      .def_prop_ro("shape", &DeviceArray::getShape)
      .def_prop_ro("dtype", &DeviceArray::getDtype)
      .def_prop_ro("device", &DeviceArray::getDevice)
      .def("wait", &DeviceArray::wait, nb::arg("timeout") = nb::none(),
           "Waits for the elements, for at most `timeout` seconds.")
      .def("__array__", &DeviceArray::convertToArray, nb::arg("dtype") = nb::none(),
           nb::arg("copy") = nb::none())
      .def("numpy", &DeviceArray::read, "Copies the elements into a new NumPy array.");
}
