// Activation functions.
#include "compiler/onnx/Operators.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <array>
#include <limits>
#include <numbers>
#include <vector>

using namespace mlir;

namespace ingot::onnx {
namespace {

/// Narrow floats go through `Formula` as f32, and are rounded once.
template <Scalar (*Formula)(const Node &, Scalar)>
Results importActivation(const Node &node, Builder &b) {
  return {b.map({node.getInput(0)},
                [&](Scalar x) { return convert(Formula(node, widen(x)), x.type); })};
}

Scalar expm1(Scalar x) { return x.apply<math::ExpM1Op>(); }
Scalar logistic(Scalar x) { return 1 / (1 + exp(-x)); }

Scalar relu(const Node &, Scalar x) { return maximum(x, 0); }
Scalar sigmoid(const Node &, Scalar x) { return logistic(x); }
Scalar swish(const Node &node, Scalar x) { return x * logistic(x * node.getFloat("alpha", 1)); }
Scalar softsign(const Node &, Scalar x) { return x / (1 + abs(x)); }
Scalar hardSwish(const Node &, Scalar x) { return x * clamp(x * (1.0 / 6) + 0.5, 0, 1); }

Scalar hardSigmoid(const Node &node, Scalar x) {
  return clamp(x * node.getFloat("alpha", 0.2) + node.getFloat("beta", 0.5), 0, 1);
}

/// Spelled so that the exponential cannot overflow.
Scalar softplus(const Node &, Scalar x) {
  return maximum(x, 0) + exp(-abs(x)).apply<math::Log1pOp>();
}

Scalar mish(const Node &node, Scalar x) { return x * tanh(softplus(node, x)); }

Scalar leakyRelu(const Node &node, Scalar x) {
  return where(x < 0, x * node.getFloat("alpha", 0.01), x);
}

Scalar thresholdedRelu(const Node &node, Scalar x) {
  return where(x > node.getFloat("alpha", 1), x, 0);
}

Scalar elu(const Node &node, Scalar x) {
  return where(x < 0, expm1(x) * node.getFloat("alpha", 1), x);
}

Scalar celu(const Node &node, Scalar x) {
  double alpha = node.getFloat("alpha", 1);
  return maximum(x, 0) + minimum(expm1(x / alpha) * alpha, 0);
}

Scalar selu(const Node &node, Scalar x) {
  double alpha = node.getFloat("alpha", 1.67326319217681884765625);
  return where(x > 0, x, expm1(x) * alpha) * node.getFloat("gamma", 1.05070102214813232421875);
}

Scalar shrink(const Node &node, Scalar x) {
  double limit = node.getFloat("lambd", 0.5), bias = node.getFloat("bias", 0);
  return where(x < -limit, x + bias, where(x > limit, x - bias, 0));
}

Scalar exactGelu(Scalar x) {
  Scalar gate = (x * (1 / std::numbers::sqrt2)).apply<math::ErfOp>();
  return x * 0.5 * (gate + 1);
}

Scalar tanhGelu(Scalar x) {
  Scalar gate = tanh((x + x * x * x * 0.044715) * (std::numbers::sqrt2 * std::numbers::inv_sqrtpi));
  return x * 0.5 * (gate + 1);
}

Scalar gelu(const Node &node, Scalar x) {
  return node.getChoice("approximate", {"none", "tanh"}) == "tanh" ? tanhGelu(x) : exactGelu(x);
}

Scalar quickGelu(const Node &node, Scalar x) {
  return x * logistic(x * node.getFloat("alpha", 1.702F));
}

Scalar microsoftGelu(const Node &, Scalar x) { return exactGelu(x); }

/// The second input, if there is one, is a bias.
template <Scalar (*Formula)(Scalar)>
Results importBiased(const Node &node, Builder &b) {
  std::vector<Tensor> terms{node.getInput(0)};
  if (node.hasInput(1))
    terms.push_back(node.getMatchingInput(1));
  return {b.mapAll(terms, [&](Point &point) {
    Scalar x = widen(point[0]);
    return convert(Formula(terms.size() > 1 ? x + widen(point[1]) : x), point[0].type);
  })};
}

Results importPRelu(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  Tensor slope = node.getInput(1);
  // Before opset 7, a list of slopes has one for each channel.
  if (node.getOpset() < 7 && slope.getRank() == 1 && x.getRank() > 2) {
    Shape shape = slope.shape;
    shape.resize(x.getRank() - 1, 1);
    slope = b.reshape(slope, shape);
  }
  return {b.generate(x.shape, {b.identity(x), b.broadcastTo(slope, x.shape)}, [](Point &point) {
    return where(point[0] < 0, point[0] * point[1], point[0]);
  })};
}

Results importClipWithAttributes(const Node &node, Builder &b) {
  constexpr double largest = std::numeric_limits<float>::max();
  return {b.map({node.getInput(0)}, [&](Scalar x) {
    return clamp(x, node.getFloat("min", -largest), node.getFloat("max", largest));
  })};
}

Results importClip(const Node &node, Builder &b) {
  Tensor result = node.getInput(0);
  if (node.hasInput(1) && node.hasInput(2))
    return {b.map({result, node.getScalarInput(1), node.getScalarInput(2)}, clamp)};
  if (node.hasInput(1))
    return {b.map({result, node.getScalarInput(1)}, maximum)};
  if (node.hasInput(2))
    return {b.map({result, node.getScalarInput(2)}, minimum)};
  return {result};
}

Results importDropout(const Node &node, Builder &b) {
  auto isZero = [&](size_t input) {
    return b.equal(b.toDim(equal(b.readScalars(node.getScalarInput(input)).front(), 0)), 1);
  };
  // Inference drops nothing, whatever the ratio and the seed.
  node.ignoreAttributes({"ratio", "seed"});
  if (node.getOpset() >= 12)
    node.ignoreInputs(1);
  if (node.getOpset() < 7)
    node.requireDefault("is_test", 1);
  if (node.hasInput(2))
    b.require(max(isZero(2), node.hasInput(1) ? isZero(1) : 0),
              "training mode is not supported; export the model for inference");
  const Tensor &x = node.getInput(0);
  Type maskType = node.getOpset() < 10 ? x.elementType : b.host.getI1Type();
  return {x, b.expand(b.getNumber(1, maskType), x.shape)};
}

} // namespace

ArrayRef<Operator> getActivationOperators() {
  using enum Operator::Types;
  static constexpr auto rows = std::to_array<Operator>({
      {"Relu", importActivation<relu>, Numbers},
      {"LeakyRelu", importActivation<leakyRelu>, Floats},
      {"ThresholdedRelu", importActivation<thresholdedRelu>, Floats, 10},
      {"PRelu", importPRelu, Numbers},
      {"Elu", importActivation<elu>, Floats},
      {"Celu", importActivation<celu>, Floats, 12},
      {"Selu", importActivation<selu>, Floats, 6},
      {"Gelu", importActivation<gelu>, Floats, 20},
      {"Sigmoid", importActivation<sigmoid>, Floats},
      {"HardSigmoid", importActivation<hardSigmoid>, Floats},
      {"Swish", importActivation<swish>, Floats, 24},
      {"HardSwish", importActivation<hardSwish>, Floats, 14},
      {"Softplus", importActivation<softplus>, Floats},
      {"Softsign", importActivation<softsign>, Floats},
      {"Mish", importActivation<mish>, Floats, 18},
      {"Shrink", importActivation<shrink>, Floats, 9},
      {"Clip", importClipWithAttributes, Floats, 1, 10},
      {"Clip", importClip, Numbers, 11},
      {"Dropout", importDropout, Floats},
      inMicrosoftDomain("Gelu", importActivation<microsoftGelu>),
      inMicrosoftDomain("BiasGelu", importBiased<exactGelu>),
      inMicrosoftDomain("FastGelu", importBiased<tanhGelu>),
      inMicrosoftDomain("QuickGelu", importActivation<quickGelu>),
  });
  return rows;
}

} // namespace ingot::onnx
