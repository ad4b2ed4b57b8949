// ingot._compiler, over the compiler's C API. _compiler.pyi describes it.

#include "ingot/compiler.h"
#include "python/binding/Support.h"

#include <nanobind/stl/optional.h>

#include <exception>
#include <optional>

namespace ingot::python {
namespace {

using Source = Handle<ingot_compiler_source_t, ingot_compiler_source_release>;
using Image = nb::ndarray<nb::numpy, const uint8_t, nb::ndim<1>>;

void check(ingot_compiler_error_t *result) {
  if (Handle<ingot_compiler_error_t, ingot_compiler_error_free> error{result})
    raiseError("from_compiler", static_cast<int>(ingot_compiler_error_code(result)),
               toText(ingot_compiler_error_message(result)));
}

/// One compile, with its own session.
class Compilation {
public:
  Compilation(const nb::list &options, nb::list diagnostics) : diagnostics(std::move(diagnostics)) {
    ingot_compiler_session_t *created = nullptr;
    check(ingot_compiler_session_create(&created));
    session.reset(created);
    for (nb::handle option : options)
      check(ingot_compiler_session_set_option(created, toCString(nb::cast<nb::bytes>(option))));
    ingot_compiler_session_on_diagnostic(created, onDiagnostic, this);
    ingot_compiler_session_on_progress(created, onProgress, this);
  }

  Image run(const Source &source) {
    ingot_compiler_output_t *output = nullptr;
    ingot_compiler_error_t *error = withoutGil(
        [&] { return ingot_compiler_compile_to_memory(session.get(), source.get(), &output); });
    if (interruption) {
      ingot_compiler_error_free(error);
      ingot_compiler_output_release(output);
      std::rethrow_exception(interruption);
    }
    check(error);
    nb::capsule owner(output, [](void *output) noexcept {
      ingot_compiler_output_release(static_cast<ingot_compiler_output_t *>(output));
    });
    return {ingot_compiler_output_data(output), {ingot_compiler_output_size(output)}, owner};
  }

private:
  /// Keeps an exception from unwinding through the compiler.
  template <typename Body>
  void runPython(Body body) noexcept {
    nb::gil_scoped_acquire locked;
    try {
      if (locked && !interruption)
        body();
    } catch (...) {
      interruption = std::current_exception();
    }
  }

  static void onDiagnostic(const ingot_compiler_diagnostic_t *diagnostic, void *data) {
    auto &self = *static_cast<Compilation *>(data);
    self.runPython([&] {
      self.diagnostics.append(nb::make_tuple(static_cast<int>(diagnostic->severity),
                                             toText(diagnostic->text), toText(diagnostic->message),
                                             toText(diagnostic->node), toText(diagnostic->file),
                                             diagnostic->line, diagnostic->column));
    });
  }

  /// Lets Ctrl-C end a compile at its next step.
  static int onProgress(const ingot_compiler_progress_t *, void *data) {
    auto &self = *static_cast<Compilation *>(data);
    self.runPython([] {
      if (PyErr_CheckSignals() != 0)
        throw nb::python_error();
    });
    return self.interruption ? 1 : 0;
  }

  Handle<ingot_compiler_session_t, ingot_compiler_session_release> session;
  nb::list diagnostics;
  std::exception_ptr interruption;
};

Image compileFile(const nb::bytes &path, const nb::list &options, const nb::list &diagnostics) {
  ingot_compiler_source_t *created = nullptr;
  check(ingot_compiler_source_from_file(toCString(path), &created));
  Source source(created);
  return Compilation(options, diagnostics).run(source);
}

Image compileMemory(const Bytes &model, const std::optional<nb::bytes> &dataFolder,
                    const nb::list &options, const nb::list &diagnostics) {
  ingot_compiler_source_t *created = nullptr;
  check(ingot_compiler_source_from_memory(model.data(), model.size(), "<model>",
                                          dataFolder ? toCString(*dataFolder) : nullptr, &created));
  Source source(created);
  return Compilation(options, diagnostics).run(source);
}

nb::list listTargets() {
  nb::list targets;
  for (size_t index = 0; const auto *target = ingot_compiler_target_get(index); ++index)
    targets.append(nb::make_tuple(target->name, target->family, target->description));
  return targets;
}

} // namespace
} // namespace ingot::python

// NOLINTNEXTLINE(readability-identifier-naming,performance-unnecessary-value-param)
NB_MODULE(_compiler, module) {
  using namespace ingot::python;
  module.def("compile_file", compileFile);
  module.def("compile_memory", compileMemory, nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  module.def("targets", listTargets);
}
