#pragma once

#include "runtime/base/Blob.h"

#include <cstdint>
#include <cstring>
#include <string_view>

namespace ingot::runtime {

inline std::string_view asText(Bytes bytes) {
  return {reinterpret_cast<const char *>(bytes.data()), bytes.size()};
}

/// Reads little-endian fields from a file that may be damaged. Past the end it gives zeros and
/// empty ranges, and remembers, so that a caller may check once after several reads.
class ByteReader {
public:
  explicit ByteReader(Bytes bytes) : bytes(bytes) {}

  bool ok() const { return !overran; }
  uint64_t position() const { return next; }

  /// Moves to `offset` from the start.
  ByteReader &at(uint64_t offset) {
    overran |= offset > bytes.size();
    next = overran ? bytes.size() : offset;
    return *this;
  }

  Bytes take(uint64_t size) {
    overran |= size > bytes.size() - next;
    if (overran)
      return {};
    next += size;
    return bytes.subspan(next - size, size);
  }

  template <typename T>
  T read() {
    T value = {};
    if (Bytes field = take(sizeof(T)); !field.empty())
      std::memcpy(&value, field.data(), sizeof(T));
    return value;
  }

private:
  Bytes bytes;
  uint64_t next = 0;
  bool overran = false;
};

} // namespace ingot::runtime
