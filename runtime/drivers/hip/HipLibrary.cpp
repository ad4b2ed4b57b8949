#include "runtime/drivers/hip/HipLibrary.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <glob.h>
#include <string>
#include <vector>

namespace ingot::runtime {

/// The name without a version comes only with the development package.
static constexpr std::array libraryNames = {"libamdhip64.so", "libamdhip64.so.7",
                                            "libamdhip64.so.6", "libamdhip64.so.5"};

/// Appends the library's possible paths in the ROCm installation at `root`: in `lib`, and then in
/// each `core-VERSION/lib` from the newest version.
static void appendInstalledPaths(std::vector<std::string> &paths, const std::string &root) {
  std::vector<std::string> prefixes;
  if (glob_t matches; glob(concat(root, "/core-*").c_str(), 0, nullptr, &matches) == 0) {
    prefixes.assign(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
    globfree(&matches);
  }
  std::ranges::sort(prefixes, [](const std::string &left, const std::string &right) {
    return strverscmp(left.c_str(), right.c_str()) > 0;
  });
  prefixes.insert(prefixes.begin(), root);
  for (const std::string &prefix : prefixes)
    for (const char *name : libraryNames)
      paths.push_back(concat(prefix, "/lib/", name));
}

static std::vector<std::string> listLibraryPaths() {
  // A second HIP runtime beside the one that the process already uses would conflict with it.
  for (const char *name : libraryNames)
    if (dlopen(name, RTLD_LAZY | RTLD_NOLOAD))
      return {name};
  std::vector<std::string> paths;
  if (const char *root = secure_getenv("ROCM_PATH"); root && *root)
    appendInstalledPaths(paths, root);
  paths.insert(paths.end(), libraryNames.begin(), libraryNames.end());
  appendInstalledPaths(paths, "/opt/rocm");
  return paths;
}

static StatusOr<HipLibrary> openLibrary() {
  INGOT_TRY_ASSIGN(VendorLibrary library,
                   VendorLibrary::open("INGOT_HIP_LIBRARY", listLibraryPaths(), "ROCm 5, 6 or 7"));
  HipLibrary functions;
  INGOT_HIP_FUNCTIONS(INGOT_FIND_FUNCTION)
  // Since ROCm 6, the layout that the plain name fills depends on the release.
  if (!library.find("hipGetDevicePropertiesR0600", functions.hipGetDevicePropertiesR0600).ok())
    INGOT_FIND_FUNCTION(hipGetDeviceProperties)
  return functions;
}

StatusOr<const HipLibrary *> HipLibrary::get() { return openOnce<HipLibrary, openLibrary>(); }

Status HipLibrary::check(hipError_t result, const char *name) const {
  if (result == hipSuccess)
    return {};
  return vendorError(result == hipErrorOutOfMemory, name, hipGetErrorName(result),
                     hipGetErrorString(result));
}

} // namespace ingot::runtime
