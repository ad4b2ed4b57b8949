#pragma once

#include "runtime/base/Blob.h"
#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"

#include <string_view>
#include <unordered_map>

namespace ingot::runtime {

/// A self-contained native shared object, loaded from memory. Unlike `dlopen`, this needs no file,
/// takes no global lock, and checks every offset. No page is ever both writable and executable.
struct ElfImage {
  /// Refuses an object that has imports, thread-local storage or constructors.
  static StatusOr<ElfImage> load(Bytes file);

  Ref<Blob> pages;
  /// The exported functions. Names and addresses point into `pages`.
  std::unordered_map<std::string_view, void *> functions;
};

} // namespace ingot::runtime
