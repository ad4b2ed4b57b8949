#include "runtime/drivers/gpu/VendorLibrary.h"

#include <cstdlib>
#include <dlfcn.h>

namespace ingot::runtime {

StatusOr<VendorLibrary> VendorLibrary::open(const char *variable,
                                            std::span<const std::string> files,
                                            std::string_view product) {
  // In a privileged process, the environment must not choose code.
  if (const char *chosen = secure_getenv(variable); chosen && *chosen) {
    if (void *handle = dlopen(chosen, RTLD_NOW | RTLD_LOCAL))
      return VendorLibrary(handle, chosen);
    return error(StatusCode::Unavailable, "the library that ", variable,
                 " names cannot be opened: ", dlerror());
  }

  std::string name = files.front().substr(files.front().rfind('/') + 1);
  Status failure = error(StatusCode::Unavailable, name, " was not found; install ", product,
                         ", or set ", variable, " to the library's path");
  for (const std::string &file : files) {
    if (void *handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL))
      return VendorLibrary(handle, file);
    // A library that is there but cannot be loaded should not be reported as absent.
    if (std::string_view why = dlerror(); !why.starts_with(concat(file, ": cannot open")))
      failure = error(StatusCode::Unavailable, file, " cannot be opened: ", why);
  }
  return failure;
}

void *VendorLibrary::findSymbol(const char *name) const { return dlsym(handle, name); }

Status vendorError(bool isOutOfMemory, std::string_view function, std::string_view code,
                   std::string_view words) {
  return error(isOutOfMemory ? StatusCode::OutOfMemory : StatusCode::DeviceError, function,
               " gave ", code, words == code ? "" : concat(" (", words, ')'));
}

} // namespace ingot::runtime
