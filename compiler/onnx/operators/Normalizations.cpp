// Softmax and the norms, spelled as reductions and maps that the flow phase fuses into one kernel.
#include "compiler/onnx/operators/Normalizations.h"

#include "compiler/onnx/Operators.h"
#include "compiler/onnx/operators/Reductions.h"
#include "dialects/NN/NNOps.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <array>
#include <vector>

using namespace mlir;

namespace ingot::onnx {

Tensor softmax(Builder &b, const Tensor &x, int64_t axis) {
  return {x.elementType, x.shape, nn::SoftmaxOp::create(b.host, b.getValue(x), axis)};
}

Tensor logSoftmax(Builder &b, const Tensor &x, int64_t axis) {
  Axes axes = getAxisRange(x.getRank(), axis, axis + 1);
  Access largest = b.readReduced(reduceAxes(b, x, axes, Combiner::max, itself), axes);
  // Each maximum adds exactly 1 to the sum of exponentials, which would absorb much smaller terms.
  // So the maxima are counted apart, and log1p takes the sum without one of them.
  auto sumTerms = [&](Formula term) {
    return b.reduce(x.shape, axes, {b.identity(x), largest}, Combiner::sum,
                    [&](Point &point) { return term(widen(point[0]) - point[1]); });
  };
  Tensor smallSums = sumTerms([](Scalar gap) { return where(equal(gap, 0), 0, exp(gap)); });
  Tensor maximumCounts = sumTerms([](Scalar gap) { return convert(equal(gap, 0), gap.type); });
  Tensor logSums = b.map({smallSums, maximumCounts}, [](Scalar sum, Scalar count) {
    return (sum + (count - 1)).apply<math::Log1pOp>();
  });
  Access logs = b.readReduced(logSums, axes);
  return b.generate(x.shape, {b.identity(x), largest, logs}, [&](Point &point) {
    return convert(widen(point[0]) - point[1] - point[2], x.elementType);
  });
}

namespace {

Tensor hardmax(Builder &b, const Tensor &x, int64_t axis) {
  Access largest = b.readReduced(findExtreme(b, x, axis, Combiner::max),
                                 getAxisRange(x.getRank(), axis, axis + 1));
  return b.generate(x.shape, largest, [&](Point &point) {
    return convert(equal(convert(point.index(axis), point[0].type), point[0]), x.elementType);
  });
}

/// Before opset 13, a row is all the axes from `axis` on.
template <Tensor (*Normalize)(Builder &, const Tensor &, int64_t)>
Results importSoftmax(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  if (node.getOpset() >= 13)
    return {Normalize(b, x, node.getAxis(-1, x.getRank()))};
  int64_t axis = node.getAxis(1, x.getRank());
  Shape rows(ArrayRef(x.shape).take_front(axis));
  rows.push_back(product(ArrayRef(x.shape).drop_front(axis)));
  return {b.reshape(Normalize(b, b.reshape(x, rows), axis), x.shape)};
}

double getEpsilon(const Node &node) { return node.getFloat("epsilon", 1e-5F); }

Type getStashType(const Node &node, Builder &b) {
  Type type = node.getType("stash_type", b.host.getF32Type());
  if (!type.isFloat() || isNarrow(type))
    refuse("attribute 'stash_type' is {0}, but must be a float of 16, 32 or 64 bits", type);
  return type;
}

/// The first input, widened if `stash_type` asks for more precision than the compute type has.
Tensor getStashedInput(const Node &node, Builder &b, int64_t minRank = 0) {
  const Tensor &x = node.getInput(0, minRank);
  Type type = getStashType(node, b);
  return type.isF64() ? b.cast(x, type) : x;
}

Tensor invertDeviation(Builder &b, const Tensor &variance, double epsilon) {
  return b.map({variance}, [&](Scalar x) { return 1 / sqrt(widen(x) + epsilon); });
}

struct Statistics {
  Tensor mean, variance, inverseDeviation;
};

/// The variance comes from centred values, which stays accurate when the mean is large.
Statistics measure(Builder &b, const Tensor &x, const Axes &axes, double epsilon) {
  Tensor mean = divideByCount(b, reduceAxes(b, x, axes, Combiner::sum, itself), x.shape, axes);
  Tensor squares =
      b.reduce(x.shape, axes, {b.identity(x), b.readReduced(mean, axes)}, Combiner::sum,
               [](Point &point) { return square(widen(point[0]) - point[1]); });
  Tensor variance = divideByCount(b, squares, x.shape, axes);
  return {mean, variance, invertDeviation(b, variance, epsilon)};
}

/// `(x - mean) * inverseDeviation * scale + bias`, where the statistics lack `axes`. `affine` holds
/// the scale and, if there is one, the bias.
Tensor normalize(Builder &b, const Tensor &x, const Statistics &statistics, const Axes &axes,
                 ArrayRef<Access> affine) {
  std::vector<Access> inputs{b.identity(x), b.readReduced(statistics.mean, axes),
                             b.readReduced(statistics.inverseDeviation, axes)};
  llvm::append_range(inputs, affine);
  return b.generate(x.shape, inputs, [&](Point &point) {
    Scalar element = widen(point[0]);
    auto get = [&](size_t input) { return convert(point[input], element.type); };
    Scalar scaled = (element - get(1)) * get(2) * get(3);
    return convert(affine.size() > 1 ? scaled + get(4) : scaled, x.elementType);
  });
}

const Tensor &getPerChannel(const Node &node, Builder &b, size_t index, const Dim &channels) {
  const Tensor &values = node.getInput(index, 1, 1);
  b.requireEqual(values.shape[0], channels,
                 "input " + Twine(index) + " has {0} elements, but there are {1} channels");
  return values;
}

std::vector<Access> readChannelAffine(const Node &node, Builder &b, const Dim &channels) {
  return {{getPerChannel(node, b, 1, channels), {b.loop(1)}},
          {getPerChannel(node, b, 2, channels), {b.loop(1)}}};
}

Results importBatchNormalization(const Node &node, Builder &b) {
  node.requireDefault("spatial", 1);
  if (node.getOpset() < 7)
    node.requireDefault("is_test", 1);
  double momentum = node.getFloat("momentum", 0.9F);
  const Tensor &x = node.getInput(0, 2);
  const Tensor &mean = getPerChannel(node, b, 3, x.shape[1]);
  const Tensor &variance = getPerChannel(node, b, 4, x.shape[1]);
  std::vector<Access> affine = readChannelAffine(node, b, x.shape[1]);
  Axes axes = ~getAxisRange(x.getRank(), 1, 2);
  if (!node.getFlag("training_mode"))
    return {normalize(b, x, {mean, variance, invertDeviation(b, variance, getEpsilon(node))}, axes,
                      affine)};

  Statistics batch = measure(b, x, axes, getEpsilon(node));
  auto blend = [&](Scalar running, Scalar current) {
    return convert(convert(running, current.type) * momentum + current * (1 - momentum),
                   running.type);
  };
  return {normalize(b, x, batch, axes, affine), b.map({mean, batch.mean}, blend),
          b.map({variance, batch.variance}, blend)};
}

Results importInstanceNormalization(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 2);
  std::vector<Access> affine = readChannelAffine(node, b, x.shape[1]);
  Axes axes = getAxisRange(x.getRank(), 2, x.getRank());
  return {normalize(b, x, measure(b, x, axes, getEpsilon(node)), axes, affine)};
}

/// Before opset 21, the scale and bias are for each group, not for each channel.
Results importGroupNormalization(const Node &node, Builder &b) {
  Tensor x = getStashedInput(node, b, 2);
  int64_t groups = node.getInt("num_groups");
  Dim members = floorDiv(x.shape[1], groups);
  b.require(groups > 0 ? b.equal(members * groups, x.shape[1]) : 0,
            "its {0} channels do not divide into {1} groups", {x.shape[1], groups});
  Shape shape = x.shape;
  shape[1] = members;
  shape.insert(shape.begin() + 1, groups);

  bool perGroup = node.getOpset() < 21;
  std::vector<Access> affine = readChannelAffine(node, b, perGroup ? groups : x.shape[1]);
  if (!perGroup)
    for (Access &read : affine)
      read = {b.reshape(read.tensor, {groups, members}), b.loops(1, 3)};
  Tensor grouped = b.reshape(x, shape);
  Axes axes = getAxisRange(grouped.getRank(), 2, grouped.getRank());
  Tensor result = normalize(b, grouped, measure(b, grouped, axes, getEpsilon(node)), axes, affine);
  return {b.reshape(b.cast(result, node.getInput(0).elementType), x.shape)};
}

Axes getTrailingAxes(const Node &node, const Tensor &x) {
  return getAxisRange(x.getRank(), node.getAxis(-1, x.getRank()), x.getRank());
}

/// The scale, which is input `first`, and the optional bias after it.
std::vector<Access> readAffine(const Node &node, Builder &b, size_t first, ArrayRef<Dim> shape) {
  std::vector<Access> affine{b.broadcastTo(node.getInput(first), shape)};
  if (node.hasInput(first + 1))
    affine.push_back(b.broadcastTo(node.getInput(first + 1), shape));
  return affine;
}

Results importLayerNormalization(const Node &node, Builder &b) {
  Tensor x = getStashedInput(node, b);
  Axes axes = getTrailingAxes(node, x);
  std::vector<Access> affine = readAffine(node, b, 1, x.shape);
  Statistics statistics = measure(b, x, axes, getEpsilon(node));
  Results results{b.cast(normalize(b, x, statistics, axes, affine), node.getInput(0).elementType)};
  if (node.hasOutput(1) || node.hasOutput(2)) {
    Type stashType = getStashType(node, b);
    for (const Tensor &statistic : {statistics.mean, statistics.inverseDeviation})
      results.push_back(keepAxes(b, b.cast(statistic, stashType), axes));
  }
  return results;
}

Tensor normalizeRMS(Builder &b, const Tensor &x, const Tensor &scale, const Axes &axes,
                    double epsilon) {
  Tensor power = divideByCount(b, reduceAxes(b, x, axes, Combiner::sum, square), x.shape, axes);
  Access inverse = b.readReduced(invertDeviation(b, power, epsilon), axes);
  return b.generate(
      x.shape, {b.identity(x), inverse, b.broadcastTo(scale, x.shape)}, [&](Point &point) {
        return convert(widen(point[0]) * point[1] * convert(point[2], power.elementType),
                       scale.elementType);
      });
}

Results importRMSNormalization(const Node &node, Builder &b) {
  Tensor x = getStashedInput(node, b);
  return {normalizeRMS(b, x, node.getInput(1), getTrailingAxes(node, x), getEpsilon(node))};
}

Results importLpNormalization(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  int64_t axis = node.getAxis(-1, x.getRank()), order = node.getMode("p", 2, 1, 2);
  Axes axes = getAxisRange(x.getRank(), axis, axis + 1);
  ScaledNorm norm = takeScaledNorm(b, x, axes, order);
  return {b.generate(
      x.shape, {b.identity(x), b.readReduced(norm.scaled, axes), b.readReduced(norm.scale, axes)},
      [&](Point &point) {
        return convert(where(equal(point[1], 0), 0, widen(point[0]) * point[2] / point[1]),
                       x.elementType);
      })};
}

Results importMeanVarianceNormalization(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  Axes axes = toAxisSet(node.findAttribute("axes") ? node.getInts("axes") : Node::Ints{0, 2, 3},
                        x.getRank());
  if (axes.none())
    axes.set();
  double epsilon = node.getOpset() < 29 ? 1e-9F : node.getFloat("epsilon", 1e-9F);
  Statistics statistics = measure(b, x, axes, 0);
  statistics.inverseDeviation =
      b.map({statistics.variance}, [&](Scalar variance) { return 1 / (sqrt(variance) + epsilon); });
  return {normalize(b, x, statistics, axes, Access{b.getNumber(1, x.elementType)})};
}

Results importLRN(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 2);
  int64_t rank = x.getRank(), size = node.getCount("size");
  Shape low(rank, 0), high(rank, 0);
  low[1] = (size - 1) / 2;
  high[1] = size / 2;
  Access read = b.identity(b.pad(x, low, high, b.getNumber(0, x.elementType)));
  read.indices[1] = b.loop(1) + b.loop(rank);
  Tensor sums = b.reduce(join(x.shape, Dim(size)), getAxisRange(rank + 1, rank, rank + 1), read,
                         Combiner::sum, [](Point &point) { return square(widen(point[0])); });
  return {b.map({x, sums}, [&](Scalar element, Scalar sum) {
    Scalar energy = sum * node.getFloat("alpha", 1e-4F) / size + node.getFloat("bias", 1);
    return convert(widen(element) / pow(energy, node.getFloat("beta", 0.75)), x.elementType);
  })};
}

constexpr float skipEpsilon = 1e-12F;

/// The sum of the first two inputs and the optional `bias` input.
Tensor addSkip(const Node &node, Builder &b, size_t bias) {
  const Tensor &x = node.getInput(0, 1);
  std::vector<Access> terms{b.identity(x), b.broadcastTo(node.getMatchingInput(1), x.shape)};
  if (node.hasInput(bias))
    terms.push_back(b.broadcastTo(node.getMatchingInput(bias), x.shape));
  return b.generate(x.shape, terms, [&](Point &point) {
    Scalar sum = widen(point[0]) + widen(point[1]);
    return convert(terms.size() > 2 ? sum + widen(point[2]) : sum, x.elementType);
  });
}

Results importSkipLayerNormalization(const Node &node, Builder &b) {
  Tensor x = addSkip(node, b, 4);
  Axes axes = getTrailingAxes(node, x);
  Statistics statistics = measure(b, x, axes, node.getFloat("epsilon", skipEpsilon));
  return {normalize(b, x, statistics, axes, readAffine(node, b, 2, x.shape)),
          keepAxes(b, statistics.mean, axes), keepAxes(b, statistics.inverseDeviation, axes), x};
}

Results importSkipRMSNormalization(const Node &node, Builder &b) {
  Tensor x = addSkip(node, b, 3);
  return {normalizeRMS(b, x, node.getInput(2), getTrailingAxes(node, x),
                       node.getFloat("epsilon", skipEpsilon)),
          Tensor(), Tensor(), x};
}

} // namespace

ArrayRef<Operator> getNormalizationOperators() {
  using enum Operator::Types;
  static constexpr auto rows = std::to_array<Operator>({
      {"Softmax", importSoftmax<softmax>, Floats},
      {"LogSoftmax", importSoftmax<logSoftmax>, Floats},
      {"Hardmax", importSoftmax<hardmax>, Floats},
      {"BatchNormalization", importBatchNormalization, Floats},
      {"InstanceNormalization", importInstanceNormalization, Floats},
      {"GroupNormalization", importGroupNormalization, Floats, 18},
      {"LayerNormalization", importLayerNormalization, Floats},
      {"RMSNormalization", importRMSNormalization, Floats, 23},
      {"LpNormalization", importLpNormalization, Floats},
      {"MeanVarianceNormalization", importMeanVarianceNormalization, Floats, 9},
      {"LRN", importLRN, Floats},
      // ONNX Runtime puts this one of its own in the default domain.
      {"SimplifiedLayerNormalization", importRMSNormalization, Floats},
      inMicrosoftDomain("SkipLayerNormalization", importSkipLayerNormalization),
      inMicrosoftDomain("SkipSimplifiedLayerNormalization", importSkipRMSNormalization),
  });
  return rows;
}

} // namespace ingot::onnx
