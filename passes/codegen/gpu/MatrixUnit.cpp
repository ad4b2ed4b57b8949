#include "passes/codegen/gpu/MatrixUnit.h"

#include "dialects/Util/Storage.h"
#include "passes/structure/ByteFloats.h"

using namespace mlir;

namespace ingot::codegen {

using Digit = LaneLayout::Digit;
using enum MatrixUnit::Feature;

static constexpr Digit rows(int64_t count, int64_t step) { return {count, step, 0}; }
static constexpr Digit columns(int64_t count, int64_t step) { return {count, 0, step}; }

// AMD's instructions give each lane part of a column. The back end swaps their operands, so that it
// is part of a row, as stores and the next product want it.
static constexpr LaneLayout kCdna{{rows(16, 1), columns(4, 4)}, {columns(4, 1)}};
static constexpr LaneLayout kRdna3{{rows(16, 1), columns(2, 1)}, {columns(8, 2)}};
static constexpr LaneLayout kRdna4{{rows(16, 1), columns(2, 8)}, {columns(8, 1)}};
static constexpr LaneLayout kNvidia{{columns(4, 2), rows(8, 1)},
                                    {columns(2, 1), rows(2, 8), columns(2, 8)}};

// clang-format off
static constexpr MatrixUnit kUnits[] = {
    {"cdna1",  64, 16, kCdna,   0},
    {"cdna2",  64, 16, kCdna,   0},
    {"cdna3",  64, 16, kCdna,   0},
    {"cdna4",  64, 16, kCdna,   0},
    {"rdna3",  32, 32, kRdna3,  0},
    {"rdna4",  32, 16, kRdna4,  0},
    {"ampere", 32, 16, kNvidia, LoadsFragments | CopiesAsync},
    {"ada",    32, 16, kNvidia, LoadsFragments | CopiesAsync},
    {"hopper", 32, 16, kNvidia, LoadsFragments | CopiesAsync | CopiesInBulk | MultipliesInTeams |
                                FormsClusters},
};
// clang-format on

static Polynomial walk(ArrayRef<Digit> digits, Polynomial number, int64_t Digit::*step) {
  Polynomial distance;
  for (const Digit &digit : digits) {
    distance += mod(number, digit.count) * (digit.*step);
    number = floorDiv(number, digit.count);
  }
  return distance;
}

Polynomial LaneLayout::getRow(const Polynomial &lane, int64_t element) const {
  return walk(lanes, lane, &Digit::rowStep) + walk(elements, element, &Digit::rowStep);
}

Polynomial LaneLayout::getColumn(const Polynomial &lane, int64_t element) const {
  return walk(lanes, lane, &Digit::columnStep) + walk(elements, element, &Digit::columnStep);
}

int64_t LaneLayout::countElements() const {
  return elements[0].count * elements[1].count * elements[2].count;
}

SmallVector<int64_t> LaneLayout::getRowDistances() const {
  SmallVector<int64_t> distances;
  for (int64_t bit = 1; bit < lanes[0].count * lanes[1].count; bit *= 2)
    if (getRow(bit, 0) == 0)
      distances.push_back(bit);
  return distances;
}

const MatrixUnit *MatrixUnit::find(hal::TargetAttr target, Type element) {
  if (!element.isF16() && !element.isBF16() && !element.isInteger(8) &&
      !multipliesByteFloats(target, element))
    return nullptr;
  StringRef family = target.getString("matrix_family");
  // An exact fp8 product widens its operands in registers, but wgmma reads workgroup memory.
  if (family == "hopper" && element.isFloat(8) && target.getInteger("fast_fp8") == 0)
    family = "ada";
  const auto *unit = std::ranges::find(kUnits, family, &MatrixUnit::family);
  return unit == std::end(kUnits) ? nullptr : unit;
}

MatrixUnit MatrixUnit::without(Feature feature) const {
  MatrixUnit lesser = *this;
  lesser.features &= ~feature;
  return lesser;
}

int64_t MatrixUnit::getDepth(Type element) const {
  return depthBytes / util::getElementBytes(element);
}

bool MatrixUnit::readsTransposed(Type element) const {
  return has(LoadsFragments) && util::getElementBytes(element) == 2;
}

Type getSumType(Type element) {
  Builder builder(element.getContext());
  return isa<FloatType>(element) ? Type(builder.getF32Type()) : builder.getI32Type();
}

} // namespace ingot::codegen
