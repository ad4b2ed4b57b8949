// Resampling.
#include "compiler/onnx/operators/Resize.h"

#include "compiler/onnx/Operators.h"
#include "compiler/onnx/operators/Reductions.h"

#include <array>
#include <vector>

using namespace mlir;

namespace ingot::onnx {

Scalar getCubicWeight(Scalar distance, double a) {
  Scalar near = (distance * (a + 2) - (a + 3)) * distance * distance + 1;
  Scalar far = ((distance * a - 5 * a) * distance + 8 * a) * distance - 4 * a;
  return where(distance <= 1, near, far);
}

namespace {

/// How one axis is resized.
struct Stretch {
  int64_t axis;
  Dim input, output;
  /// The scale is `numerator / denominator`, unless the node gives `scale`, as one f32.
  Dim numerator, denominator;
  std::optional<Tensor> scale;
  /// The start and end of the part to crop, as fractions of the input.
  std::optional<Tensor> region;
};

struct Modes {
  StringRef interpolation, coordinates, rounding;

  bool crops() const { return coordinates == "tf_crop_and_resize"; }
  int getRadius() const { return interpolation == "cubic" ? 2 : 1; }
};

Modes getModes(const Node &node) {
  Modes modes{node.getChoice("mode", {"nearest", "linear", "cubic"}), "asymmetric", "legacy"};
  if (node.getOpset() < 11)
    return modes;
  // Each of these applies to only some modes, but exporters write them for all.
  node.ignoreAttributes({"antialias", "cubic_coeff_a", "exclude_outside", "extrapolation_value"});
  node.ignoreInputs(1);
  modes.coordinates =
      node.getChoice("coordinate_transformation_mode",
                     {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                      "tf_half_pixel_for_nn", "align_corners", "asymmetric", "tf_crop_and_resize"});
  modes.rounding =
      node.getChoice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  return modes;
}

Stretch stretchByScale(Builder &b, const Tensor &x, int64_t axis, const Tensor &scale) {
  Scalar factor = b.readScalars(scale).front();
  b.require(b.equal(b.toDim(factor > 0), 1), "the scale of axis {0} is not positive", Dim(axis));
  const Dim &input = x.shape[axis];
  Dim whole = b.toDim(factor);
  if (whole.getConstant() && b.toDim(equal(factor, floor(factor))) == 1)
    return {axis, input, input * whole, whole, 1};
  Dim output = b.toDim(convert(b.toScalar(input), factor.type) * factor);
  return {axis, input, max(output, 0), 1, 1, scale};
}

/// Gives every axis the least or the greatest of their scales.
void keepAspectRatio(Builder &b, MutableArrayRef<Stretch> stretches, bool takesLeast) {
  Dim numerator = stretches.front().numerator, denominator = stretches.front().denominator;
  for (const Stretch &stretch : stretches.drop_front()) {
    Dim own = stretch.numerator * denominator, chosen = numerator * stretch.denominator;
    Dim replaces = takesLeast ? b.less(own, chosen) : b.less(chosen, own);
    numerator = b.where(replaces, stretch.numerator, numerator);
    denominator = b.where(replaces, stretch.denominator, denominator);
  }
  for (Stretch &stretch : stretches) {
    stretch.numerator = numerator;
    stretch.denominator = denominator;
    Dim nearest = floorDiv(stretch.input * numerator * 2 + denominator, max(denominator * 2, 1));
    stretch.output = b.simplify(max(nearest, 0));
  }
}

/// The axes that change.
std::vector<Stretch> resolveStretches(const Node &node, Builder &b, const Tensor &x,
                                      const Modes &modes) {
  Node::Ints axes = node.findAttribute("axes") ? normalizeAxes(node.getInts("axes"), x.getRank())
                                               : llvm::to_vector(llvm::seq(x.getRank()));
  auto isGiven = [&](size_t input) {
    return node.hasInput(input) && product(node.getInput(input).shape) != 0;
  };
  size_t scalesInput = node.getOpset() < 11 ? 1 : 2, sizesInput = 3;
  bool bySize = node.getOpset() >= 11 && isGiven(sizesInput);
  if (node.getOpset() >= 9 && isGiven(scalesInput) == bySize)
    refuse("it must have either scales or sizes, and not both");
  Tensor given = node.getOpset() < 9 ? node.getFloats("scales")
                                     : node.getInput(bySize ? sizesInput : scalesInput, 1, 1);
  int64_t count = std::ssize(axes);
  b.requireEqual(given.shape[0], count, "it has {0} scales or sizes for {1} axes");

  Type f32 = b.host.getF32Type();
  std::vector<Stretch> stretches;
  for (int64_t position = 0; position < count; ++position) {
    Tensor entry = b.pick(given, 0, position);
    Stretch &stretch = stretches.emplace_back(Stretch{axes[position], x.shape[axes[position]]});
    if (bySize) {
      stretch.output = b.requireExtent(b.readIntegers(entry)[0], "it has the negative size {0}");
      stretch.numerator = stretch.output;
      stretch.denominator = stretch.input;
    } else {
      stretch = stretchByScale(b, x, stretch.axis, b.cast(entry, f32));
    }
    b.requireReadable(stretch.input, stretch.output);
    if (modes.crops()) {
      Tensor bounds = b.cast(node.getInputOfShape(1, Dim(2 * count)), f32);
      stretch.region = b.pick(b.reshape(bounds, {2, count}), 1, position);
    }
  }
  StringRef policy =
      node.getChoice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (bySize && policy != "stretch" && !stretches.empty())
    keepAspectRatio(b, stretches, policy == "not_larger");
  std::erase_if(stretches, [](const Stretch &stretch) {
    return stretch.numerator == stretch.denominator && !stretch.scale && !stretch.region;
  });
  return stretches;
}

Scalar getScale(Point &point, const Stretch &stretch, Type f32) {
  if (stretch.scale)
    return point.extract(*stretch.scale, {});
  return point.get(stretch.numerator, f32) / point.get(stretch.denominator, f32);
}

/// Where in the input this point's output element lies. As in ONNX Runtime the arithmetic is f32.
Scalar getCoordinate(Point &point, const Stretch &stretch, StringRef mode, Type f32) {
  auto get = [&](const Dim &value) { return convert(point.get(value), f32); };
  Scalar x = convert(point.index(stretch.axis), f32), scale = getScale(point, stretch, f32);
  Scalar input = get(stretch.input), output = get(stretch.output);
  if (mode == "asymmetric")
    return x / scale;
  if (mode == "align_corners")
    return x * (input - 1) / maximum(output - 1, 1);
  if (stretch.region) {
    Scalar start = point.extract(*stretch.region, point.get(0));
    Scalar span = point.extract(*stretch.region, point.get(1)) - start;
    return start * (input - 1) +
           where(output > 1, x * span * (input - 1) / (output - 1), span * (input - 1) / 2);
  }
  Scalar centre = (x + 0.5) / scale;
  if (mode == "tf_half_pixel_for_nn")
    return centre;
  if (mode == "pytorch_half_pixel")
    return where(output > 1, centre - 0.5, 0);
  if (mode == "half_pixel_symmetric")
    return input / 2 * (1 - output / (scale * input)) + centre - 0.5;
  return centre - 0.5;
}

Scalar toPosition(Point &point, const Stretch &stretch, Scalar coordinate) {
  Scalar last = point.get(stretch.input - 1);
  return clamp(convert(coordinate, last.type), 0, last);
}

struct Fraction {
  Scalar numerator, denominator;
};

/// The exact value of `getCoordinate`, for a `stretch` with neither an f32 scale nor a region.
Fraction getExactCoordinate(Point &point, const Stretch &stretch, StringRef mode) {
  Scalar x = point.index(stretch.axis), output = point.get(stretch.output);
  Scalar up = point.get(max(stretch.numerator, 1)), down = point.get(stretch.denominator);
  if (mode == "asymmetric")
    return {x * down, up};
  if (mode == "align_corners")
    return {x * point.get(stretch.input - 1), maximum(output - 1, 1)};
  Scalar centre = (x * 2 + 1) * down;
  if (mode == "tf_half_pixel_for_nn")
    return {centre, up * 2};
  if (mode == "pytorch_half_pixel")
    return {where(output > 1, centre - up, 0), up * 2};
  if (mode == "half_pixel_symmetric")
    return {point.get(stretch.input) * up - output * down + centre - up, up * 2};
  return {centre - up, up * 2};
}

/// Rounds in integers, so that a tie is seen as one. A result below 0 may be too high, but is at
/// most 0.
Scalar roundFraction(const Fraction &x, StringRef rounding) {
  auto [numerator, denominator] = x;
  if (rounding == "round_prefer_floor")
    return (numerator * 2 + denominator - 1) / (denominator * 2);
  if (rounding == "round_prefer_ceil")
    return (numerator * 2 + denominator) / (denominator * 2);
  return (rounding == "ceil" ? numerator + denominator - 1 : numerator) / denominator;
}

Scalar roundCoordinate(Scalar x, StringRef rounding) {
  // An f32 scale such as 7/26 is itself rounded, so ONNX Runtime counts what is this near as a tie.
  constexpr double tieTolerance = 1e-6;
  Scalar below = floor(x);
  if (rounding == "round_prefer_floor")
    return where(x - below > 0.5 + tieTolerance, below + 1, below);
  if (rounding == "round_prefer_ceil")
    return where(x - below >= 0.5 - tieTolerance, below + 1, below);
  return rounding == "ceil" ? ceil(x) : below;
}

Scalar findNearest(Point &point, const Stretch &stretch, const Modes &modes, Type f32) {
  // The usual upsampling by a whole factor repeats each element.
  std::optional<Dim> factor = divideExactly(stretch.numerator, stretch.denominator);
  bool roundsDown = modes.rounding == "floor" || modes.rounding == "legacy";
  bool repeats = modes.coordinates == "asymmetric"
                     ? roundsDown
                     : modes.coordinates == "half_pixel" && modes.rounding.starts_with("round");
  if (repeats && factor && !stretch.scale)
    return point.index(stretch.axis) / point.get(max(*factor, 1));
  if (!stretch.scale && !stretch.region)
    return toPosition(
        point, stretch,
        roundFraction(getExactCoordinate(point, stretch, modes.coordinates), modes.rounding));

  Scalar x = getCoordinate(point, stretch, modes.coordinates, f32);
  if (modes.rounding == "legacy")
    return toPosition(point, stretch, where(getScale(point, stretch, f32) < 1, ceil(x), floor(x)));
  return toPosition(point, stretch, roundCoordinate(x, modes.rounding));
}

/// The weight of the element at `position`, which is `distance` away in the kernel's own units.
Scalar getWeight(const Node &node, Point &point, const Stretch &stretch, const Modes &modes,
                 Scalar position, Scalar distance) {
  Scalar weight = modes.interpolation == "cubic"
                      ? getCubicWeight(distance, node.getFloat("cubic_coeff_a", -0.75))
                      : 1 - distance;
  if (!node.getFlag("exclude_outside"))
    return weight;
  return where(equal(convert(toPosition(point, stretch, position), position.type), position),
               weight, 0);
}

/// When shrinking, antialiasing widens the kernel by the inverse of the scale.
Tensor filter(const Node &node, Builder &b, const Tensor &x, const Stretch &stretch,
              const Modes &modes) {
  Type f32 = b.host.getF32Type();
  int radius = modes.getRadius();
  // The output's extent is rounded, so the scale is at least (output - 1/2) / input.
  Dim reach =
      b.simplify(max(ceilDiv(stretch.input * 2 * radius, max(stretch.output * 2 - 1, 1)), radius));
  Stretch alone = stretch;
  alone.axis = 0;
  auto locate = [&](Point &point, Scalar coordinate, int64_t tapLoop) {
    return floor(coordinate) + convert(point.index(tapLoop) + point.get(1 - reach), f32);
  };
  Tensor weights = b.generate({stretch.output, reach * 2}, {}, [&](Point &point) {
    Scalar coordinate = getCoordinate(point, alone, modes.coordinates, f32);
    Scalar at = locate(point, coordinate, 1);
    Scalar distance = abs(coordinate - at) * minimum(getScale(point, alone, f32), 1);
    Scalar weight = getWeight(node, point, alone, modes, at, distance);
    return convert(where(distance < radius, weight, 0), x.elementType);
  });
  Tensor totals = reduceAxes(b, weights, getAxisRange(2, 1, 2), Combiner::sum, itself);

  int64_t rank = x.getRank();
  Shape extents = join(x.shape, reach * 2);
  extents[stretch.axis] = stretch.output;
  AffineExpr output = b.loop(stretch.axis);
  return b.reduce(
      extents, getAxisRange(rank + 1, rank, rank + 1),
      {{weights, {output, b.loop(rank)}}, {totals, {output}}}, Combiner::sum, [&](Point &point) {
        Scalar coordinate = getCoordinate(point, stretch, modes.coordinates, f32);
        SmallVector<Scalar> position = point.indices(0, rank);
        position[stretch.axis] = toPosition(point, stretch, locate(point, coordinate, rank));
        return point[0] / point[1] * point.extract(x, position);
      });
}

/// Linear and cubic interpolation are separable, so they take one axis at a time.
Tensor interpolate(const Node &node, Builder &b, const Tensor &x, const Stretch &stretch,
                   const Modes &modes) {
  int radius = modes.getRadius();
  Shape shape = x.shape;
  shape[stretch.axis] = stretch.output;
  return b.generate(shape, {}, [&](Point &point) {
    Scalar coordinate = getCoordinate(point, stretch, modes.coordinates, b.host.getF32Type());
    Scalar base = floor(coordinate);
    Scalar sum = point.constant(0, x.elementType), total = sum;
    SmallVector<Scalar> position = point.indices(0, x.getRank());
    for (int tap = 1 - radius; tap <= radius; ++tap) {
      Scalar at = base + tap, distance = convert(abs(coordinate - at), x.elementType);
      Scalar weight = getWeight(node, point, stretch, modes, at, distance);
      position[stretch.axis] = toPosition(point, stretch, at);
      sum = sum + weight * point.extract(x, position);
      total = total + weight;
    }
    return node.getFlag("exclude_outside") ? sum / total : sum;
  });
}

/// Converts an interpolated `x` to the integer `type`, rounding to nearest and saturating.
Scalar roundToInteger(Scalar x, Type type) {
  Operand lowest = Combiner::max.getIdentity(type), highest = Combiner::min.getIdentity(type);
  auto toFloat = [&](const Operand &bound) {
    return convert(bound.build(*x.builder, type), x.type);
  };
  Scalar rounded = maximum(roundEven(x), toFloat(lowest));
  return where(rounded >= toFloat(highest), highest, convert(rounded, type));
}

Tensor resample(const Node &node, Builder &b, const Tensor &x, ArrayRef<Stretch> stretches,
                const Modes &modes) {
  if (modes.interpolation != "nearest") {
    bool isFloat = x.elementType.isFloat();
    Type type = getByteWidth(x.elementType) > 2 ? Type(b.host.getF64Type()) : b.host.getF32Type();
    if (isFloat)
      type = getComputeType(x.elementType);
    Tensor result = b.cast(x, type);
    for (const Stretch &stretch : stretches)
      result = (node.getFlag("antialias") ? filter : interpolate)(node, b, result, stretch, modes);
    if (isFloat)
      return b.cast(result, x.elementType);
    return b.map({result}, [&](Scalar element) { return roundToInteger(element, x.elementType); });
  }

  Shape shape = x.shape;
  for (const Stretch &stretch : stretches)
    shape[stretch.axis] = stretch.output;
  return b.generate(shape, {}, [&](Point &point) {
    SmallVector<Scalar> position = point.indices(0, x.getRank());
    for (const Stretch &stretch : stretches)
      position[stretch.axis] = findNearest(point, stretch, modes, b.host.getF32Type());
    return point.extract(x, position);
  });
}

Results importResize(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  Modes modes = getModes(node);
  std::vector<Stretch> stretches = resolveStretches(node, b, x, modes);
  Tensor result = resample(node, b, x, stretches, modes);
  if (!modes.crops())
    return {result};
  return {b.generate(result.shape, b.identity(result), [&](Point &point) {
    Scalar element = point[0];
    for (const Stretch &stretch : stretches) {
      Scalar at = getCoordinate(point, stretch, modes.coordinates, b.host.getF32Type());
      Scalar isOutside = (at < 0) | (at > point.get(stretch.input - 1, at.type));
      element = where(isOutside, node.getFloat("extrapolation_value", 0), element);
    }
    return element;
  })};
}

} // namespace

ArrayRef<Operator> getResizeOperators() {
  static constexpr auto rows = std::to_array<Operator>({
      {"Resize", importResize, Operator::Any, 10},
      {"Upsample", importResize, Operator::Any, 7, 9},
  });
  return rows;
}

} // namespace ingot::onnx
