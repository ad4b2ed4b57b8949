// Instructions that all the lanes of a wave run as one, such as matrix products.
#pragma once

#include "test/standin/engine/Intrinsic.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace ingot::standin {

/// One lane's side of a call to an `Intrinsic::Buffers`.
struct LaneCall {
  template <typename T>
  T read(size_t offset) const {
    T value;
    std::memcpy(&value, operands + offset, sizeof(T));
    return value;
  }

  const std::byte *operands;
  size_t operandBytes;
  std::byte *result;
  bool isDone = false;
};

using Wave = std::span<LaneCall *const>;

/// Waits for the whole wave, and has one of its lanes run `function`.
void runCollective(void (*function)(Wave), uint64_t site, LaneCall own);

template <void (*Function)(Wave)>
Intrinsic modelCollective(std::string_view name) {
  auto call = [](uint64_t site, std::byte *result, const std::byte *operands, uint64_t bytes) {
    runCollective(Function, site, {operands, bytes, result});
  };
  return {name, Intrinsic::Buffers, eraseType(+call)};
}

enum class Element : uint8_t { I8, E4M3, E5M2, F16, BF16, F32 };

constexpr size_t getBytes(Element element) {
  return element < Element::F16 ? 1 : element == Element::F32 ? 4 : 2;
}

/// The operands of a matrix product, gathered from the lanes.
class MatrixProduct {
public:
  explicit MatrixProduct(Element element) : element(element) {}

  void setLeft(unsigned row, unsigned k, const std::byte *bits) { left[row][k] = decode(bits); }
  void setRight(unsigned k, unsigned column, const std::byte *bits) {
    right[column][k] = decode(bits);
  }
  /// Writes `before`, an f32 or i32, plus one element of the product. Unless `keptBits` is zero,
  /// each product is first truncated to that many bits of the largest term.
  void addTo(std::byte *after, const std::byte *before, unsigned row, unsigned column,
             unsigned depth, int keptBits = 0) const;

private:
  float decode(const std::byte *bits) const;

  Element element;
  // NOLINTNEXTLINE(modernize-avoid-c-arrays)
  float left[32][64], right[32][64];
};

} // namespace ingot::standin
