// Classification losses.
#include "compiler/onnx/Operators.h"
#include "compiler/onnx/operators/Gathers.h"
#include "compiler/onnx/operators/Normalizations.h"
#include "compiler/onnx/operators/Reductions.h"

#include <array>

using namespace mlir;

namespace ingot::onnx {
namespace {

Tensor measureLoss(const Node &node, Builder &b, const Tensor &logs) {
  getIndices(node, 1);
  Tensor labels = node.getInputOfShape(1, dropAxes(logs.shape, getAxisRange(logs.getRank(), 1, 2)));
  auto unlessIgnored = [&](Scalar label, Scalar x) {
    if (!node.findAttribute("ignore_index"))
      return x;
    return where(equal(convert(label, b.host.getI64Type()), node.getInt("ignore_index")), 0, x);
  };
  // A label that is ignored may be out of range.
  Tensor classes =
      checkRange(b, b.map({labels, labels}, unlessIgnored), 0, logs.shape[1] - 1, "label");
  Tensor weights = node.hasInput(2) ? gather(b, node.getInputOfShape(2, logs.shape[1]), classes, 0)
                                    : b.getNumber(1, logs.elementType);
  Tensor picked = b.reshape(gatherElements(b, logs, b.insertAxis(classes, 1), 1), labels.shape);
  Tensor losses = b.map({labels, picked, weights}, [&](Scalar label, Scalar x, Scalar weight) {
    return unlessIgnored(label, -widen(x) * widen(weight));
  });

  StringRef reduction = node.getChoice("reduction", {"mean", "sum", "none"});
  auto sum = [&](const Tensor &x) {
    return reduceAxes(b, x, Axes(x.getRank(), true), Combiner::sum, itself);
  };
  if (reduction != "none")
    losses = sum(losses);
  if (reduction == "mean")
    losses = b.map({losses, sum(b.map({labels, weights}, unlessIgnored))},
                   [](Scalar loss, Scalar weight) { return loss / weight; });
  return b.cast(losses, logs.elementType);
}

Results importLikelihoodLoss(const Node &node, Builder &b) {
  return {measureLoss(node, b, node.getInput(0, 2))};
}

Results importCrossEntropyLoss(const Node &node, Builder &b) {
  Type type = node.getInput(0).elementType;
  Tensor logs = logSoftmax(b, b.cast(node.getInput(0, 2), getComputeType(type)), 1);
  return {b.cast(measureLoss(node, b, logs), type), b.cast(logs, type)};
}

} // namespace

ArrayRef<Operator> getLossOperators() {
  using enum Operator::Types;
  static constexpr auto rows = std::to_array<Operator>({
      {"NegativeLogLikelihoodLoss", importLikelihoodLoss, Floats, 12},
      {"SoftmaxCrossEntropyLoss", importCrossEntropyLoss, Floats, 12},
  });
  return rows;
}

} // namespace ingot::onnx
