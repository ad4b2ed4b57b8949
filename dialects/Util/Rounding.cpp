#include "dialects/Util/Rounding.h"

#include "llvm/Support/Endian.h"

#include <bit>

using namespace mlir;
using namespace llvm::support::endian;

namespace ingot::util {
namespace {

constexpr uint32_t kSign = 0x80000000;
constexpr uint32_t kInfinity = 0x7F800000;
/// The least magnitudes that round to infinity.
constexpr uint32_t kF16Overflow = std::bit_cast<uint32_t>(kF16OverflowThreshold);
constexpr uint32_t kBf16Overflow = 0x7F7F8000;

uint32_t shiftToNearestEven(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + ((bits >> count) & 1)) >> count;
}

uint32_t toBf16(uint32_t magnitude) {
  return magnitude > kInfinity ? 0x7FC0 : shiftToNearestEven(magnitude, 16);
}

uint32_t toF16(uint32_t magnitude) {
  if (magnitude >= kF16Overflow)
    return magnitude > kInfinity ? 0x7E00 : 0x7C00;
  if (magnitude >= std::bit_cast<uint32_t>(0x1p-14F))
    return shiftToNearestEven(magnitude - ((127 - 15) << 23), 13);
  // The last place of a half is that of a subnormal f16, so the addition does the rounding.
  return std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7FF;
}

} // namespace

std::vector<char> roundFloats(ArrayRef<char> floats, FloatType narrow) {
  std::vector<char> rounded(floats.size() / 2);
  bool isF16 = narrow.isF16();
  for (size_t offset = 0; offset < rounded.size(); offset += 2) {
    uint32_t bits = read32le(&floats[2 * offset]);
    uint32_t magnitude = isF16 ? toF16(bits & ~kSign) : toBf16(bits & ~kSign);
    write16le(&rounded[offset], magnitude | ((bits & kSign) >> 16));
  }
  return rounded;
}

bool staysFinite(ArrayRef<char> floats, FloatType narrow) {
  uint32_t overflow = narrow.isF16() ? kF16Overflow : kBf16Overflow;
  size_t overflowing = 0;
  for (size_t offset = 0; offset < floats.size(); offset += 4)
    overflowing += (read32le(&floats[offset]) & ~kSign) - overflow < kInfinity - overflow;
  return overflowing == 0;
}

bool underflows(ArrayRef<char> floats, FloatType narrow) {
  if (!narrow.isF16())
    return false;
  size_t nonzeroCount = 0, tinyCount = 0;
  for (size_t offset = 0; offset < floats.size(); offset += 4) {
    uint32_t magnitude = read32le(&floats[offset]) & ~kSign;
    nonzeroCount += magnitude != 0;
    tinyCount += magnitude - 1 < std::bit_cast<uint32_t>(0x1p-18F) - 1;
  }
  return 16 * tinyCount > nonzeroCount;
}

} // namespace ingot::util
