#include "ingot/compiler.h"

#include "compiler/Compile.h"
#include "compiler/Output.h"
#include "compiler/api/Version.h"
#include "target/Table.h"

#include "llvm/Support/raw_ostream.h"

#include <exception>
#include <memory>
#include <new>
#include <string>
#include <vector>

using namespace ingot;

// NOLINTBEGIN(readability-identifier-naming): the C header names these.

struct ingot_compiler_error_t {
  ingot_compiler_code_t code;
  std::string message;
};

struct ingot_compiler_session_t {
  Options options;
  ingot_compiler_diagnostic_fn onDiagnostic = nullptr;
  void *diagnosticData = nullptr;
  ingot_compiler_progress_fn onProgress = nullptr;
  void *progressData = nullptr;
};

struct ingot_compiler_source_t : Source {};

struct ingot_compiler_output_t final : llvm::raw_ostream {
  struct alignas(64) Line {
    char bytes[64];
  };
  std::vector<Line> lines;
  size_t size = 0;

  ingot_compiler_output_t() : raw_ostream(/*unbuffered=*/true) {}
  uint64_t current_pos() const override { return size; }
  void write_impl(const char *data, size_t count) override {
    lines.resize((size + count) / sizeof(Line) + 1);
    std::copy_n(data, count, reinterpret_cast<char *>(lines.data()) + size);
    size += count;
  }
};

// NOLINTEND(readability-identifier-naming)

/// Made in advance, since there may be no memory left to make it with.
static ingot_compiler_error_t outOfMemory{INGOT_COMPILER_OUT_OF_MEMORY, "error: out of memory"};

static ingot_compiler_error_t *makeError(ingot_compiler_code_t code, const llvm::Twine &message) {
  return new ingot_compiler_error_t{code, ("error: " + message).str()};
}

/// Runs `body` if none of `required` is null, and lets no exception out.
template <typename Body, typename... Pointers>
static ingot_compiler_error_t *guard(Body body, Pointers... required) noexcept {
  try {
    try {
      if ((!required || ...))
        return makeError(INGOT_COMPILER_INVALID_ARGUMENT, "a required argument is NULL");
      return body();
    } catch (const std::bad_alloc &) {
      return &outOfMemory;
    } catch (const std::exception &exception) {
      return makeError(INGOT_COMPILER_INTERNAL, exception.what());
    }
  } catch (...) {
    return &outOfMemory;
  }
}

/// As `guard`, for a function that returns a new handle, which `initialize` fills in.
template <typename Handle, typename Initialize, typename... Pointers>
static ingot_compiler_error_t *create(Handle **out, Initialize initialize,
                                      Pointers... required) noexcept {
  if (out)
    *out = nullptr;
  auto body = [&] {
    auto handle = std::make_unique<Handle>();
    ingot_compiler_error_t *error = initialize(*handle);
    if (!error)
      *out = handle.release();
    return error;
  };
  return guard(body, out, required...);
}

static ingot_compiler_severity_t convertSeverity(mlir::DiagnosticSeverity severity) {
  switch (severity) {
  case mlir::DiagnosticSeverity::Warning:
    return INGOT_COMPILER_SEVERITY_WARNING;
  case mlir::DiagnosticSeverity::Remark:
    return INGOT_COMPILER_SEVERITY_REMARK;
  case mlir::DiagnosticSeverity::Note:
    return INGOT_COMPILER_SEVERITY_NOTE;
  case mlir::DiagnosticSeverity::Error:
    break;
  }
  return INGOT_COMPILER_SEVERITY_ERROR;
}

static ingot_compiler_error_t *run(const ingot_compiler_session_t &session, const Source &source,
                                   Output &output) {
  ingot_compiler_error_t error{INGOT_COMPILER_FAILED, ""};
  bool isInError = false;
  auto onMessage = [&](const Message &message) {
    std::string text = message.render();
    if (message.severity != mlir::DiagnosticSeverity::Note)
      isInError = message.severity == mlir::DiagnosticSeverity::Error;
    if (isInError)
      error.message += (error.message.empty() ? "" : "\n") + text;
    ingot_compiler_diagnostic_t diagnostic{convertSeverity(message.severity),
                                           text.c_str(),
                                           message.body.c_str(),
                                           message.node.c_str(),
                                           message.file.c_str(),
                                           message.line,
                                           message.column};
    if (session.onDiagnostic)
      session.onDiagnostic(&diagnostic, session.diagnosticData);
  };
  auto onStep = [&](const char *step, unsigned index, unsigned count) {
    ingot_compiler_progress_t progress{step, index, count};
    if (!session.onProgress || session.onProgress(&progress, session.progressData) == 0)
      return true;
    error = {INGOT_COMPILER_CANCELLED, "error: the compile was cancelled"};
    return false;
  };
  Options options = session.options;
  llvm::Expected<std::vector<std::string>> warnings = options.settle();
  if (!warnings)
    return makeError(INGOT_COMPILER_INVALID_ARGUMENT, llvm::toString(warnings.takeError()));
  for (const std::string &warning : *warnings)
    onMessage({mlir::DiagnosticSeverity::Warning, warning});
  if (succeeded(compile(options, source, output, {onMessage, onStep})))
    return nullptr;
  return new ingot_compiler_error_t(std::move(error));
}

uint32_t ingot_compiler_api_version() { return INGOT_COMPILER_API_VERSION; }

const char *ingot_compiler_version() { return INGOT_VERSION; }

ingot_compiler_code_t ingot_compiler_error_code(const ingot_compiler_error_t *error) {
  return error ? error->code : INGOT_COMPILER_OK;
}

const char *ingot_compiler_error_message(const ingot_compiler_error_t *error) {
  return error ? error->message.c_str() : "";
}

void ingot_compiler_error_free(ingot_compiler_error_t *error) {
  if (error != &outOfMemory)
    delete error;
}

const ingot_compiler_target_info_t *ingot_compiler_target_get(size_t index) {
  static const auto descriptions = llvm::map_to_vector(
      target::getTargets(), [](const target::Target &target) { return target.describe(); });
  static const auto infos = llvm::map_to_vector(
      llvm::zip_equal(target::getTargets(), descriptions), [](const auto &pair) {
        const auto &[target, description] = pair;
        return ingot_compiler_target_info_t{target.name.c_str(), target.family.c_str(),
                                            description.c_str()};
      });
  return index < infos.size() ? &infos[index] : nullptr;
}

const ingot_compiler_option_info_t *ingot_compiler_option_get(size_t index) {
  static const auto infos = llvm::map_to_vector(getFlags(), [](const Flag &flag) {
    return ingot_compiler_option_info_t{flag.name, flag.value, flag.help};
  });
  return index < infos.size() ? &infos[index] : nullptr;
}

ingot_compiler_error_t *ingot_compiler_session_create(ingot_compiler_session_t **out) {
  return create(out, [](ingot_compiler_session_t &) { return nullptr; });
}

void ingot_compiler_session_release(ingot_compiler_session_t *session) { delete session; }

ingot_compiler_error_t *ingot_compiler_session_set_option(ingot_compiler_session_t *session,
                                                          const char *option) {
  auto body = [&]() -> ingot_compiler_error_t * {
    if (llvm::Error error = session->options.set(option))
      return makeError(INGOT_COMPILER_INVALID_ARGUMENT, llvm::toString(std::move(error)));
    return nullptr;
  };
  return guard(body, session, option);
}

void ingot_compiler_session_on_diagnostic(ingot_compiler_session_t *session,
                                          ingot_compiler_diagnostic_fn callback, void *userData) {
  session->onDiagnostic = callback;
  session->diagnosticData = userData;
}

void ingot_compiler_session_on_progress(ingot_compiler_session_t *session,
                                        ingot_compiler_progress_fn callback, void *userData) {
  session->onProgress = callback;
  session->progressData = userData;
}

ingot_compiler_error_t *ingot_compiler_source_from_file(const char *path,
                                                        ingot_compiler_source_t **out) {
  auto initialize = [&](Source &source) {
    source.name = path;
    return nullptr;
  };
  return create(out, initialize, path);
}

ingot_compiler_error_t *ingot_compiler_source_from_memory(const void *data, size_t size,
                                                          const char *name, const char *dataFolder,
                                                          ingot_compiler_source_t **out) {
  auto initialize = [&](Source &source) {
    source.name = name;
    source.bytes = llvm::StringRef(static_cast<const char *>(data), size);
    source.dataFolder = dataFolder ? dataFolder : "";
    return nullptr;
  };
  return create(out, initialize, data || size == 0, name);
}

void ingot_compiler_source_release(ingot_compiler_source_t *source) { delete source; }

ingot_compiler_error_t *ingot_compiler_compile_to_file(const ingot_compiler_session_t *session,
                                                       const ingot_compiler_source_t *source,
                                                       const char *path) {
  auto body = [&] {
    OutputFile file(path);
    return run(*session, *source, file);
  };
  return guard(body, session, source, path);
}

ingot_compiler_error_t *ingot_compiler_compile_to_memory(const ingot_compiler_session_t *session,
                                                         const ingot_compiler_source_t *source,
                                                         ingot_compiler_output_t **out) {
  auto initialize = [&](llvm::raw_ostream &os) {
    OutputStream stream(os);
    return run(*session, *source, stream);
  };
  return create(out, initialize, session, source);
}

const void *ingot_compiler_output_data(const ingot_compiler_output_t *output) {
  return output->lines.data();
}

size_t ingot_compiler_output_size(const ingot_compiler_output_t *output) { return output->size; }

void ingot_compiler_output_release(ingot_compiler_output_t *output) { delete output; }
