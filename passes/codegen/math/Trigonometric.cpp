#include "passes/codegen/math/Coefficients.h"
#include "passes/codegen/math/Functions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <cmath>
#include <numbers>

using namespace mlir;
using std::numbers::pi;

namespace ingot::mathlib {
namespace {

/// An angle as quadrant * pi/2 + r, with |r| about pi/4 at most. Only the quadrant's last two bits
/// have a meaning.
struct Reduced {
  Term quadrant;
  Term r;
};

} // namespace

static Reduced convertReduced(const Reduced &angle, Term like) {
  return {toInteger(angle.quadrant, like.getWidth()), convert(angle.r, like.getElementType())};
}

/// Cody and Waite's reduction, which subtracts the multiple of pi/2 piece by piece.
static Reduced reduceModerate(Term a) {
  if (!a.isDouble() && !a.getEmitter().hasFma)
    return convertReduced(reduceModerate(toDouble(a)), a);
  double rounder = std::ldexp(1.5, a.getFractionBits());
  Term encoded = mulAdd(a, 2 / pi, rounder);
  Term n = encoded - rounder;
  Term r = a;
  for (double part : a.isDouble() ? ArrayRef(kHalfPiPartsF64) : ArrayRef(kHalfPiPartsF32))
    r = mulAdd(n, -part, r);
  return {toBits(encoded), r};
}

/// Payne and Hanek's reduction of a large f64 scalar. The leading bits of 2/pi only add whole
/// turns, so the significand is multiplied by the 192 bits that follow those.
static Reduced reduceLarge(Term a) {
  ImplicitLocOpBuilder &b = a.getBuilder();
  Term bits = toBits(a);
  Term significand = zeroExtend((bits & ((1LL << 52) - 1)) | (1LL << 52), 128);
  // The table starts with 64 zeros, and the product needs two bits before its binary point.
  Term start = atLeast((bits >> 52) - 1075 + 64 - 2, 0);

  auto tableType = VectorType::get({std::ssize(kTwoOverPiWords)}, b.getI64Type());
  Value table =
      arith::ConstantOp::create(b, DenseElementsAttr::get(tableType, ArrayRef(kTwoOverPiWords)));
  auto getTableWord = [&](int offset) {
    Value index =
        arith::IndexCastOp::create(b, b.getIndexType(), ((start >> 6) + offset).getValue());
    return zeroExtend(a.emit<vector::ExtractOp>(table, OpFoldResult(index)), 128);
  };
  auto multiplyWord = [&](int offset) {
    Term pair = (getTableWord(offset) << 64) | getTableWord(offset + 1);
    return significand * shiftRightUnsigned(pair << zeroExtend(start & 63, 128), 64);
  };
  Term turns = (multiplyWord(0) << 64) + multiplyWord(1) + shiftRightUnsigned(multiplyWord(2), 64);

  // Reading each part as signed rounds the part above it to nearest, so nothing cancels.
  Term fraction = turns << 2;
  Term quadrant = toInteger(turns >> 126, 64) - toInteger(fraction >> 127, 64);
  Term low = toInteger(fraction, 64);
  Term high = toInteger(fraction >> 64, 64) - (low >> 63);
  return {quadrant, mulAdd(toDouble(low), 0x1p-64, toDouble(high)) * (0x1p-65 * pi)};
}

static Reduced reduce(Term a) {
  Reduced moderate = reduceModerate(a);
  Term isLarge = (a > kModerateAngle) & (a < kInfinity);
  Terms parts = patchLanes(isLarge, a, {moderate.quadrant, moderate.r}, [](Term lane) -> Terms {
    Reduced large = convertReduced(reduceLarge(toDouble(lane)), lane);
    return {large.quadrant, large.r};
  });
  return {parts[0], parts[1]};
}

static Term sinNearZero(Term r) {
  Term square = r * r;
  return mulAdd(kSin(square), square * r, r);
}

static Term cosNearZero(Term r) {
  Term square = r * r;
  return mulAdd(kCos(square), square, 1);
}

static Term sinOfReduced(Term quadrant, Term r) {
  Term value = select((quadrant & 1) == 0, sinNearZero(r), cosNearZero(r));
  return fromBits(toBits(value) ^ ((quadrant & 2) << (r.getWidth() - 2)));
}

/// Extends to negative `x` an odd function whose value at |x| is `value`.
static Term makeOdd(Term value, Term x) {
  return fromBits(toBits(value) ^ (toBits(x) & toBits(x.like(-0.0))));
}

Term sin(Term x) {
  auto [quadrant, r] = reduce(abs(x));
  return makeOdd(sinOfReduced(quadrant, r), x);
}

Term cos(Term x) {
  auto [quadrant, r] = reduce(abs(x));
  return sinOfReduced(quadrant + 1, r);
}

Term tan(Term x) {
  auto [quadrant, r] = reduce(abs(x));
  Term sine = sinNearZero(r), cosine = cosNearZero(r);
  Term isEven = (quadrant & 1) == 0;
  return makeOdd(select(isEven, sine, -cosine) / select(isEven, cosine, sine), x);
}

/// asin(a) up to 1/2, and from there acos(a) / 2, which is asin(sqrt((1 - a) / 2)).
static Term foldedAsin(Term a) {
  Term isFolded = a > 0.5;
  Term square = select(isFolded, (1 - a) * 0.5, a * a);
  Term s = select(isFolded, sqrt(square), a);
  return mulAdd(kAsin(square), square * s, s);
}

Term asin(Term x) {
  Term a = abs(x);
  Term angle = foldedAsin(a);
  return copySign(select(a > 0.5, mulAdd(angle, -2, pi / 2), angle), x);
}

Term acos(Term x) {
  Term a = abs(x);
  Term angle = foldedAsin(a);
  Term folded = select(x < 0, mulAdd(angle, -2, pi), angle * 2);
  return select(a > 0.5, folded, pi / 2 - copySign(angle, x));
}

/// The angle of a point in the first quadrant, other than the origin and the far corner.
static Term angleOf(Term rise, Term run) {
  Term isSteep = rise > run;
  Term slope = select(isSteep, run, rise) / select(isSteep, rise, run);
  Term square = slope * slope;
  Term angle = mulAdd(kAtan(square), square * slope, slope);
  return select(isSteep, pi / 2 - angle, angle);
}

Term atan(Term x) { return copySign(angleOf(abs(x), 1), x); }

Term atan2(Term y, Term x) {
  Term rise = abs(y), run = abs(x);
  Term angle = select(rise == run, select(run == 0, run, pi / 4), angleOf(rise, run));
  return copySign(select(toBits(x) < 0, pi - angle, angle), y);
}

} // namespace ingot::mathlib
