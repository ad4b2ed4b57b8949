#include "passes/shapes/Indexing.h"

#include <gtest/gtest.h>

#include <random>

namespace ingot {
namespace {

class PolynomialTest : public testing::Test {
protected:
  Polynomial extent() { return pool.getExtent({}); }
  Polynomial index(const Polynomial &below) { return pool.getIndex({}, below); }

  AtomPool pool;
};

TEST_F(PolynomialTest, EqualValuesHaveOneForm) {
  Polynomial a = extent();
  Polynomial b = extent();
  EXPECT_EQ((a + b) * (a - b), a * a - b * b);
  EXPECT_EQ(min(a, b), min(b, a));
  EXPECT_EQ(floorDiv(floorDiv(a + 1, 2) + 1, 2), floorDiv(a + 3, 4));
  EXPECT_EQ(divideExactly(a * b * 6 + a * 6, b * 2 + 2), a * 3);
  EXPECT_EQ(divideExactly(a * b + 1, a), std::nullopt);
}

TEST_F(PolynomialTest, SplittingAnOffsetAndJoiningItCancels) {
  Shape shape = {extent(), extent(), 12, extent()};
  Polynomial offset = index(product(shape));
  EXPECT_EQ(linearize(delinearize(offset, shape), shape), offset);
  Index position = getAnyIndex(pool, shape);
  EXPECT_EQ(delinearize(linearize(position, shape), shape), position);
}

TEST_F(PolynomialTest, AlignedLanesStayTogetherInAReshape) {
  Polynomial rows = extent();
  Polynomial row = index(rows);
  Polynomial vector = index(24);
  Polynomial lane = index(16);
  Index split = reshapeIndex({row, vector * 16 + lane}, {rows, 384}, {rows, 12, 32});
  EXPECT_EQ(split, (Index{row, floorDiv(vector, 2), mod(vector, 2) * 16 + lane}));
}

TEST_F(PolynomialTest, ProvesWholeVectorsInBounds) {
  Polynomial length = extent();
  Polynomial position = index(floorDiv(length, 8)) * 8 + index(8);
  EXPECT_TRUE(isLess(position, length));
  EXPECT_FALSE(isLess(position + 1, length));
}

TEST_F(PolynomialTest, TheEndOfASliceIsBeyondAnyExtent) {
  Polynomial length = extent();
  EXPECT_EQ(min(std::numeric_limits<int64_t>::max(), length), length);
  EXPECT_EQ(max(std::numeric_limits<int64_t>::min(), length - 1), length - 1);
}

TEST_F(PolynomialTest, DividingByAHugeNumberDoesNotWrap) {
  constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
  Polynomial length = extent();
  for (int64_t value : {0, 1, 2, 7}) {
    EXPECT_EQ(ceilDiv(value, kMost), value > 0);
    EXPECT_EQ(ceilDiv(length, kMost).substitute(*length.getAtom(), value), value > 0);
    EXPECT_EQ(floorDiv(length - 1, kMost).substitute(*length.getAtom(), value), -(value == 0));
  }
}

TEST_F(PolynomialTest, DivisionsThatMightWrapAreNotSimplified) {
  Polynomial a = extent();
  Polynomial b = extent();
  Polynomial wrapped = b * std::numeric_limits<int64_t>::min();
  Polynomial third = floorDiv(a, 3);
  for (const auto &[dividend, divisor] :
       {std::pair(a * 6, wrapped), std::pair(third, wrapped),
        std::pair(third + (int64_t(1) << 62), b),
        std::pair(floorDiv(a, max(pool.getLeaf({}), 1)), Polynomial(4096))})
    EXPECT_EQ(floorDiv(dividend, divisor),
              pool.getCompound(Atom::Kind::FloorDiv, dividend, divisor));
}

/// Builds random formulas both symbolically and on numbers, so that a simplification or a proof
/// that is wrong shows as a different value.
TEST_F(PolynomialTest, SimplifyingKeepsTheValue) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): failures must repeat.
  auto draw = [&](int64_t low, int64_t high) {
    return std::uniform_int_distribution<int64_t>(low, high)(random);
  };
  struct Known {
    Polynomial formula;
    int64_t value;
  };
  for (int trial = 0; trial < 4000; ++trial) {
    std::vector<Known> known = {{extent(), draw(1, 40)}, {extent(), draw(0, 6)}};
    known.push_back({index(known[0].formula), draw(0, known[0].value - 1)});
    known.push_back({index(4), draw(0, 3)});
    const std::vector<Known> leaves = known;
    auto evaluate = [&](const Polynomial &formula) {
      return formula.substitute([&](const Atom &atom) -> std::optional<Polynomial> {
        for (const Known &leaf : leaves)
          if (leaf.formula.getAtom() == &atom)
            return leaf.value;
        return std::nullopt;
      });
    };
    auto pick = [&] {
      int64_t constant = draw(-4, 16);
      return draw(0, 2) == 0 ? Known{constant, constant} : known[draw(0, std::ssize(known) - 1)];
    };

    for (int step = 0; step < 8; ++step) {
      Known a = known[draw(std::ssize(known) / 2, std::ssize(known) - 1)];
      Known b = pick();
      std::vector<Known> choices = {{a.formula + b.formula, a.value + b.value},
                                    {a.formula - b.formula, a.value - b.value},
                                    {min(a.formula, b.formula), std::min(a.value, b.value)},
                                    {max(a.formula, b.formula), std::max(a.value, b.value)}};
      if (step < 3)
        choices.push_back({a.formula * b.formula, a.value * b.value});
      if (b.value > 0 && isNonNegative(b.formula)) {
        choices.push_back(
            {floorDiv(a.formula, b.formula), llvm::divideFloorSigned(a.value, b.value)});
        choices.push_back({mod(a.formula, b.formula), llvm::mod(a.value, b.value)});
      }
      for (const Known &choice : choices) {
        ASSERT_EQ(evaluate(choice.formula).getConstant(), choice.value) << "trial " << trial;
        ASSERT_TRUE(choice.value >= 0 || !isNonNegative(choice.formula)) << "trial " << trial;
      }
      known.push_back(choices[draw(0, std::ssize(choices) - 1)]);
    }
  }
}

} // namespace
} // namespace ingot
