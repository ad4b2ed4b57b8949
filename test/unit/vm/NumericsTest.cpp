#include "runtime/vm/Numerics.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

namespace ingot::runtime::vm {
namespace {

TEST(Numerics, RoundsToTheNearestHalfAndTiesToEven) {
  constexpr uint16_t infinity = 0x7C00;
  EXPECT_EQ(fromHalf(1), 0x1p-24F);
  EXPECT_EQ(fromHalf(0xC500), -5);
  EXPECT_EQ(fromHalf(infinity), std::numeric_limits<float>::infinity());
  for (uint16_t bits = 0; bits < infinity; ++bits) {
    float low = fromHalf(bits), high = bits + 1 == infinity ? 0x1p16F : fromHalf(bits + 1);
    float tie = (low + high) / 2;
    ASSERT_EQ(toHalf(low), bits);
    ASSERT_EQ(toHalf(std::nextafter(tie, low)), bits);
    ASSERT_EQ(toHalf(tie), bits + bits % 2);
    ASSERT_EQ(toHalf(std::nextafter(tie, high)), bits + 1);
  }
  EXPECT_TRUE(std::isnan(fromHalf(toHalf(std::numeric_limits<float>::quiet_NaN()))));
}

TEST(Numerics, RoundsADoubleOnlyOnce) {
  double aboveTie = 1 + 0x1p-11 + 0x1p-40;
  EXPECT_EQ(fromHalf(toHalf(narrowToOdd(aboveTie))), 1 + 0x1p-10F);
}

TEST(Numerics, SaturatesConversionsToIntegers) {
  EXPECT_EQ(saturate<int64_t>(0x1p63), std::numeric_limits<int64_t>::max());
  EXPECT_EQ(saturate<int64_t>(-1e30F), std::numeric_limits<int64_t>::min());
  EXPECT_EQ(saturate<uint64_t>(-1.0), 0U);
  EXPECT_EQ(saturate<int64_t>(std::nan("")), 0);
}

} // namespace
} // namespace ingot::runtime::vm
