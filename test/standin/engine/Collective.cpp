#include "test/standin/engine/Collective.h"

#include "test/standin/engine/Workgroup.h"

#include "llvm/ADT/APFloat.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace ingot::standin {

void runCollective(void (*function)(Wave), uint64_t site, LaneCall own) {
  Workgroup &group = Workgroup::getRunning();
  const Meeting &meeting = group.meet(site, reinterpret_cast<uintptr_t>(&own));
  // The first lane to go on finds all the others still waiting.
  if (own.isDone)
    return;
  std::array<LaneCall *, 64> lanes{};
  unsigned count = group.getLaunch().waveSize;
  for (unsigned lane = 0; lane < count; ++lane) {
    if (!meeting.isActive(lane))
      group.stop("runs a matrix instruction without lane %u of its wave", lane);
    lanes[lane] = std::bit_cast<LaneCall *>(meeting.values[lane]);
    lanes[lane]->isDone = true;
  }
  function(std::span(lanes).first(count));
}

static float decodeHalf(uint32_t bits) {
  float magnitude = std::bit_cast<float>((bits & 0x7fff) << 13) * 0x1p112F;
  if ((bits & 0x7c00) == 0x7c00)
    magnitude = bits & 0x3ff ? NAN : INFINITY;
  return bits & 0x8000 ? -magnitude : magnitude;
}

static float decodeByte(uint32_t bits, Element element) {
  using llvm::APFloat;
  bool isFnuz = Workgroup::getRunning().getLaunch().hasFnuzFloats;
  const llvm::fltSemantics &format =
      element == Element::E4M3 ? (isFnuz ? APFloat::Float8E4M3FNUZ() : APFloat::Float8E4M3FN())
                               : (isFnuz ? APFloat::Float8E5M2FNUZ() : APFloat::Float8E5M2());
  return APFloat(format, llvm::APInt(8, bits)).convertToFloat();
}

float MatrixProduct::decode(const std::byte *bits) const {
  uint32_t word = 0;
  std::memcpy(&word, bits, getBytes(element));
  switch (element) {
  case Element::I8:
    return static_cast<int8_t>(word);
  case Element::E4M3:
  case Element::E5M2:
    return decodeByte(word, element);
  case Element::F16:
    return decodeHalf(word);
  case Element::BF16:
    return std::bit_cast<float>(word << 16);
  case Element::F32:
    break;
  }
  return std::bit_cast<float>(word);
}

void MatrixProduct::addTo(std::byte *after, const std::byte *before, unsigned row, unsigned column,
                          unsigned depth, int keptBits) const {
  uint32_t sum = 0;
  std::memcpy(&sum, before, sizeof(sum));
  auto getTerm = [&](unsigned k) { return static_cast<double>(left[row][k]) * right[column][k]; };
  double quantum = 0;
  if (keptBits != 0) {
    double largest = std::abs(std::bit_cast<float>(sum));
    for (unsigned k = 0; k < depth; ++k)
      largest = std::max(largest, std::abs(getTerm(k)));
    if (std::isnormal(largest))
      quantum = std::ldexp(1.0, std::ilogb(largest) + 1 - keptBits);
  }
  double dot = 0;
  for (unsigned k = 0; k < depth; ++k)
    dot += quantum == 0 ? getTerm(k) : std::trunc(getTerm(k) / quantum) * quantum;
  sum = element == Element::I8
            ? sum + static_cast<int32_t>(dot)
            : std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<float>(sum) + dot));
  std::memcpy(after, &sum, sizeof(sum));
}

} // namespace ingot::standin
