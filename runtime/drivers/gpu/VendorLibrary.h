#pragma once

#include "runtime/base/Status.h"

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace ingot::runtime {

/// A shared library that is opened when first needed, so that the runtime starts without it. It is
/// never closed: such libraries keep threads of their own.
class VendorLibrary {
public:
  /// Opens the file that the environment's `variable` names, or else the first of `files` that it
  /// can. `product` is what provides them. A failure's words can follow "but".
  static StatusOr<VendorLibrary> open(const char *variable, std::span<const std::string> files,
                                      std::string_view product);

  /// Sets `function` to null if the library has none of that name.
  template <typename Function>
  Status find(const char *name, Function *&function) const {
    function = reinterpret_cast<Function *>(findSymbol(name));
    if (!function)
      return error(StatusCode::Unavailable, quote(file), " has no function ", name);
    return {};
  }

private:
  VendorLibrary(void *handle, std::string file) : handle(handle), file(std::move(file)) {}
  void *findSymbol(const char *name) const;

  void *handle;
  std::string file;
};

/// A vendor's table of functions, filled in on the first call and never destroyed: devices may be
/// released while the process exits.
template <typename Functions, StatusOr<Functions> (*Open)()>
StatusOr<const Functions *> openOnce() {
  static const auto *functions = new StatusOr<Functions>(Open());
  INGOT_TRY(functions->status());
  return &**functions;
}

/// For a `function` that returned `code`, which the library explains in `words`.
Status vendorError(bool isOutOfMemory, std::string_view function, std::string_view code,
                   std::string_view words);

/// Vendors define some keys and sizes as pointers.
inline void *asPointer(uintptr_t value) {
  return reinterpret_cast<void *>(value); // NOLINT(performance-no-int-to-ptr)
}

// These declare a member of such a table, fill in `functions` from `library`, and make a call that
// gives a Status.
// NOLINTNEXTLINE(bugprone-macro-parentheses): the name is a declarator.
#define INGOT_DECLARE_FUNCTION(name) decltype(&::name) name = nullptr;
#define INGOT_FIND_FUNCTION(name) INGOT_TRY(library.find(#name, functions.name));
#define INGOT_CALL(functions, name, ...) (functions).check((functions).name(__VA_ARGS__), #name)

} // namespace ingot::runtime
