// Fourier transforms and their windows.
#include "compiler/onnx/Operators.h"
#include "compiler/onnx/operators/MatMuls.h"

#include <array>
#include <numbers>

using namespace mlir;

namespace ingot::onnx {
namespace {

constexpr double fullTurn = 2 * std::numbers::pi;

/// The window `a0 - a1 cos(x) + a2 cos(2x)`.
Tensor buildWindow(const Node &node, Builder &b, double a0, double a1, double a2) {
  Dim size = b.requireExtent(node.getIntegerInput(0), "its size is {0}, which is negative");
  Dim period = node.getFlag("periodic", true) ? size : size - 1;
  Type f64 = b.host.getF64Type();
  return b.generate(size, {}, [&](Point &point) {
    Scalar angle = convert(point.index(0), f64) * fullTurn / point.get(period, f64);
    return convert(a0 - a1 * cos(angle) + a2 * cos(angle * 2),
                   node.getType("output_datatype", b.host.getF32Type()));
  });
}

Results importHannWindow(const Node &node, Builder &b) {
  return {buildWindow(node, b, 0.5, 0.5, 0)};
}

Results importHammingWindow(const Node &node, Builder &b) {
  if (node.getOpset() < 29)
    return {buildWindow(node, b, 25.0 / 46, 21.0 / 46, 0)};
  return {buildWindow(node, b, node.getFloat("alpha", 0.54F), node.getFloat("beta", 0.46F), 0)};
}

Results importBlackmanWindow(const Node &node, Builder &b) {
  return {buildWindow(node, b, 0.42, 0.5, 0.08)};
}

/// Triangles whose corners are evenly spaced in mels, and then rounded down to whole bins.
Results importMelWeightMatrix(const Node &node, Builder &b) {
  Dim bands = b.requireExtent(node.getIntegerInput(0), "it has {0} bands, which is negative");
  Dim length = b.requireExtent(node.getIntegerInput(1), "its length is {0}, which is negative");
  Dim rate = node.getIntegerInput(2);
  Type f64 = b.host.getF64Type();
  Access lowest{node.getScalarInput(3)}, highest{node.getScalarInput(4)};
  return {b.generate({floorDiv(length, 2) + 1, bands}, {lowest, highest}, [&](Point &point) {
    constexpr double cornerHertz = 700;
    Scalar low = log(1 + convert(point[0], f64) / cornerHertz);
    Scalar step = (log(1 + convert(point[1], f64) / cornerHertz) - low) / point.get(bands + 2, f64);
    auto findBin = [&](int corner) {
      Scalar hertz = (exp(low + convert(point.index(1) + corner, f64) * step) - 1) * cornerHertz;
      return floor(hertz * point.get(length + 1, f64) / point.get(rate, f64));
    };
    Scalar bin = convert(point.index(0), f64), peak = findBin(1);
    Scalar foot = where(bin < peak, findBin(0), findBin(2));
    Scalar weight = maximum(1 - abs(bin - peak) / maximum(abs(foot - peak), 1), 0);
    return convert(weight, node.getType("output_datatype", b.host.getF32Type()));
  })};
}

/// Transforms `x`, which is [..., sample, real and perhaps imaginary part], cut or padded to
/// `length`. It is one product with the transform's matrix, in f64 since that sums far more terms
/// than a fast transform does.
Tensor transform(Builder &b, Tensor x, const Dim &length, bool isInverse, bool isOneSided) {
  int64_t axis = x.getRank() - 2;
  Dim parts = x.shape.back(), samples = min(x.shape[axis], length);
  b.require(max(b.equal(parts, 1), b.equal(parts, 2)),
            "its input's last extent is {0}, but must be 1 for real numbers or 2 for complex",
            parts);
  Dim bins = isOneSided ? floorDiv(length, 2) + 1 : length;
  Type f64 = b.host.getF64Type();
  Tensor matrix = b.generate({samples, parts, bins, 2}, {}, [&](Point &point) {
    Scalar size = point.get(length, f64);
    Scalar turns = convert(point.index(0) * point.index(2) % point.get(length), f64) / size;
    Scalar quarters = convert(point.index(1) - point.index(3), f64);
    Scalar entry = cos(((isInverse ? turns : -turns) + quarters / 4) * fullTurn);
    return isInverse ? entry / size : entry;
  });
  Shape leading(ArrayRef(x.shape).take_front(axis));
  Tensor rows =
      b.reshape(b.sliceAxis(b.cast(x, f64), axis, 0, samples), join(leading, samples * parts));
  Tensor sums = multiplyMatrices(b, rows, b.reshape(matrix, {samples * parts, bins * 2}));
  return b.reshape(b.cast(sums, x.elementType), join(leading, bins, Dim(2)));
}

Dim getLength(const Node &node, Builder &b, size_t input, const Dim &fallback) {
  Dim length = node.hasInput(input) ? node.getIntegerInput(input) : fallback;
  b.requireAtMost(1, length, "it has a length or step of {1}, which must be positive");
  return b.simplify(max(length, 1));
}

Results importDFT(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 2);
  Dim listed = -2;
  if (node.getOpset() < 20)
    listed = node.getInt("axis", 1);
  else if (node.hasInput(2))
    listed = node.getIntegerInput(2);
  listed = b.where(b.less(listed, 0), listed + x.getRank(), listed);
  b.require(min(b.atMost(0, listed), b.less(listed, x.getRank() - 1)),
            "its axis must come before the last, which holds the real and imaginary parts");
  bool isInverse = node.getFlag("inverse"), isOneSided = node.getFlag("onesided");
  if (isInverse && isOneSided)
    refuse("attribute 'onesided' is not supported with 'inverse'; pass the whole spectrum");
  return {AxisList(b, listed, x.getRank() - 1).applyAlong(x, [&](const Tensor &y, int64_t axis) {
    Dim length = getLength(node, b, 1, y.shape[axis]);
    int64_t last = y.getRank() - 2;
    return b.moveAxis(transform(b, b.moveAxis(y, axis, last), length, isInverse, isOneSided), last,
                      axis);
  })};
}

Results importSTFT(const Node &node, Builder &b) {
  Tensor x = node.getInput(0, 2, 3);
  if (x.getRank() == 2)
    x = b.insertAxis(x, 2);
  Dim step = getLength(node, b, 1, 1);
  Dim length =
      getLength(node, b, 3, node.hasInput(2) ? node.getInput(2, 1, 1).shape[0] : x.shape[1]);
  b.requireAtMost(length, x.shape[1], "its frames have {0} samples, but the signal has only {1}");
  Access window{b.getNumber(1, x.elementType)};
  if (node.hasInput(2))
    window = {node.getInputOfShape(2, length), {b.loop(2)}};
  Dim count = floorDiv(max(x.shape[1] - length, 0), step) + 1;
  Tensor frames = b.generate({x.shape[0], count, length, x.shape[2]}, window, [&](Point &point) {
    Scalar time = point.index(1) * point.get(step) + point.index(2);
    return point.extract(x, {point.index(0), time, point.index(3)}) * point[0];
  });
  return {transform(b, frames, length, false, node.getFlag("onesided", true))};
}

} // namespace

ArrayRef<Operator> getSignalOperators() {
  using enum Operator::Types;
  static constexpr auto rows = std::to_array<Operator>({
      {"HannWindow", importHannWindow, Integers, 17},
      {"HammingWindow", importHammingWindow, Integers, 17},
      {"BlackmanWindow", importBlackmanWindow, Integers, 17},
      {"MelWeightMatrix", importMelWeightMatrix, Integers, 17},
      {"DFT", importDFT, Floats, 17},
      {"STFT", importSTFT, Floats, 17},
  });
  return rows;
}

} // namespace ingot::onnx
