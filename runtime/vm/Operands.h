#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace ingot::runtime::vm {

/// Frames and bindings hold values of any type, so they are read and written as bytes.
template <typename T>
T readAt(const std::byte *start, size_t index = 0) {
  T value;
  std::memcpy(&value, start + index * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
void writeAt(std::byte *start, size_t index, T value) {
  std::memcpy(start + index * sizeof(T), &value, sizeof(T));
}

/// Reads the operands of a verified instruction, in the order of its signature.
struct Operands {
  const uint32_t *next;
  std::byte *frame;

  uint32_t word() { return *next++; }
  std::byte *place() { return frame + word(); }
  int64_t integer() { return readAt<int64_t>(place()); }
};

} // namespace ingot::runtime::vm
