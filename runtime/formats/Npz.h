// NumPy's .npz files: zip archives of .npy files, stored or deflated.
#pragma once

#include "runtime/base/Blob.h"
#include "runtime/base/Status.h"
#include "runtime/formats/Array.h"

#include <cstdint>
#include <string_view>
#include <vector>

namespace ingot::runtime {

struct NpzMember {
  /// Without ".npy".
  std::string_view name;
  Bytes stored;
  uint64_t size;
  uint32_t checksum;
  uint16_t method;
};

/// The members refer to `file`.
StatusOr<std::vector<NpzMember>> listNpz(Bytes file);
StatusOr<Array> readNpzMember(const NpzMember &member);

} // namespace ingot::runtime
