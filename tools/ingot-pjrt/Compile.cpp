#include "tools/ingot-pjrt/Compile.h"

#include "ingot/compiler.h"

#include <dlfcn.h>
#include <memory>
#include <sys/stat.h>
#include <utility>

namespace ingot::pjrt {
namespace {

template <auto Function>
struct ReleaseWith {
  void operator()(auto *handle) const { Function(handle); }
};

using Session =
    std::unique_ptr<ingot_compiler_session_t, ReleaseWith<ingot_compiler_session_release>>;
using Source = std::unique_ptr<ingot_compiler_source_t, ReleaseWith<ingot_compiler_source_release>>;
using Output = std::unique_ptr<ingot_compiler_output_t, ReleaseWith<ingot_compiler_output_release>>;

Status checkCompiler(ingot_compiler_error_t *result) {
  std::unique_ptr<ingot_compiler_error_t, ReleaseWith<ingot_compiler_error_free>> error(result);
  if (!error)
    return {};
  bool lacksMemory = ingot_compiler_error_code(result) == INGOT_COMPILER_OUT_OF_MEMORY;
  return {lacksMemory ? runtime::StatusCode::OutOfMemory : runtime::StatusCode::InvalidArgument,
          ingot_compiler_error_message(result)};
}

/// Calls a function of the compiler whose last parameter receives what an `Owner` holds.
template <typename Owner, typename Function, typename... Arguments>
StatusOr<Owner> obtain(Function function, Arguments... arguments) {
  typename Owner::pointer handle = nullptr;
  INGOT_TRY(checkCompiler(function(arguments..., &handle)));
  return Owner(handle);
}

StatusOr<Session> openSession(std::span<const std::string> flags) {
  INGOT_TRY_ASSIGN(auto session, obtain<Session>(ingot_compiler_session_create));
  for (const std::string &flag : flags)
    INGOT_TRY(checkCompiler(ingot_compiler_session_set_option(session.get(), flag.c_str())));
  return session;
}

StatusOr<Output> runCompiler(const Program &program, std::span<const std::string> flags) {
  INGOT_TRY_ASSIGN(Session session, openSession(flags));
  INGOT_TRY_ASSIGN(auto source,
                   obtain<Source>(ingot_compiler_source_from_memory, program.text.data(),
                                  program.text.size(), program.name.c_str(), nullptr));
  return obtain<Output>(ingot_compiler_compile_to_memory, session.get(), source.get());
}

/// Two builds of one release may generate different code, so this goes by the library's file.
const std::string &identifyCompiler() {
  static const std::string identity = [] {
    Dl_info library = {};
    struct stat file = {};
    if (dladdr(ingot_compiler_version(), &library))
      stat(library.dli_fname, &file);
    return concat(ingot_compiler_version(), ' ', file.st_size, ' ', file.st_mtim.tv_sec, '.',
                  file.st_mtim.tv_nsec);
  }();
  return identity;
}

std::string getKey(const Program &program, std::span<const std::string> flags,
                   std::span<Device *const> devices) {
  std::vector<std::string_view> pieces = {identifyCompiler(), program.text};
  pieces.insert(pieces.end(), flags.begin(), flags.end());
  // What "host" means depends on the processor, and machines may share a home folder.
  for (const Device *device : devices)
    pieces.emplace_back(device->description);
  return makeKey(pieces);
}

StatusOr<Handle<ingot_program_t>> load(ingot_module_t *module, std::span<Device *const> devices) {
  std::vector<ingot_device_t *> handles;
  for (const Device *device : devices)
    handles.push_back(device->handle.get());
  return make<ingot_program_t>(ingot_program_create, module, handles.data(), handles.size(), 0U);
}

} // namespace

Status checkFlags(std::span<const std::string> flags) {
  for (std::string_view flag : flags)
    if (flag.starts_with("--target=") || flag.starts_with("--compile-"))
      return invalidArgument(quote(flag), " is not for JAX: the plugin compiles a whole module, "
                                          "for the devices that will run it");
  return openSession(flags).status();
}

StatusOr<Compiled> compile(Client &client, const abi::Program &source,
                           std::span<Device *const> devices) {
  std::vector<std::string> flags = client.flags;
  for (size_t index = 0; index < devices.size(); ++index)
    flags.push_back(concat("--target=d", index, '=', devices[index]->target));

  // Without locations, a program keeps its entry when the lines around it are edited.
  INGOT_TRY_ASSIGN(Program program, readProgram(source, client.reader, /*withLocations=*/false));
  Compiled compiled{program.name, program.resultTypes, getKey(program, flags, devices)};
  if ((compiled.module = client.cache.load(compiled.key))) {
    if (auto loaded = load(compiled.module.get(), devices); loaded.ok()) {
      compiled.program = std::move(*loaded);
      return compiled;
    }
  }

  StatusOr<Output> output = runCompiler(program, flags);
  if (!output.ok()) {
    // Once more, so that the message names the line of Python.
    INGOT_TRY_ASSIGN(program, readProgram(source, client.reader, /*withLocations=*/true));
    output = runCompiler(program, flags);
    INGOT_TRY(output.status().within("Ingot cannot compile ", quote(program.name)));
  }
  const auto *data = static_cast<const std::byte *>(ingot_compiler_output_data(output->get()));
  size_t size = ingot_compiler_output_size(output->get());
  client.cache.store(compiled.key, {data, size});

  ingot_release_fn release = [](void *owner) {
    ingot_compiler_output_release(static_cast<ingot_compiler_output_t *>(owner));
  };
  INGOT_TRY_ASSIGN(compiled.module, make<ingot_module_t>(ingot_module_load_memory, data, size,
                                                         release, output->release()));
  INGOT_TRY_ASSIGN(compiled.program, load(compiled.module.get(), devices));
  return compiled;
}

} // namespace ingot::pjrt
