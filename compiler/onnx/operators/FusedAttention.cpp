// The attention operators that ONNX Runtime's optimizer and model builder write.
#include "compiler/onnx/Operators.h"
#include "compiler/onnx/operators/Attention.h"
#include "compiler/onnx/operators/Composites.h"
#include "compiler/onnx/operators/MatMuls.h"
#include "compiler/onnx/operators/Normalizations.h"

#include <array>
#include <limits>

using namespace mlir;

namespace ingot::onnx {
namespace {

/// The mask holds each entry's length, its end and start, or a flag for each key or score.
Tensor applyKeyMask(const Node &node, Builder &b, const Tensor &scores, const Tensor &mask) {
  const Dim &batch = scores.shape[0];
  Tensor isSeen;
  if (mask.getRank() == 1) {
    b.require(max(b.equal(mask.shape[0], batch), b.equal(mask.shape[0], batch * 2)),
              "its mask has {0} entries for a batch of {1}", {mask.shape[0], batch});
    Dim starts = max(mask.shape[0] - batch, 0);
    isSeen = b.generate({batch, 1, 1, scores.shape[3]}, {}, [&](Point &point) {
      Scalar entry = point.index(0), key = convert(point.index(3), mask.elementType);
      Scalar start =
          where(point.get(starts) > 0, point.extract(mask, entry + point.get(starts)), 0);
      return (key >= start) & (key < point.extract(mask, entry));
    });
  } else {
    isSeen = b.map({b.insertAxis(mask.getRank() == 2 ? b.insertAxis(mask, 1) : mask, 1)},
                   [](Scalar flag) { return flag > 0; });
  }
  Tensor penalty = b.getNumber(node.getFloat("mask_filter_value", -10000), scores.elementType);
  return addToScores(b, scores,
                     b.map({isSeen, b.getNumber(0, scores.elementType), penalty}, where));
}

/// Masks the keys after each query's position, which starts at `pastLength`. As in ONNX Runtime,
/// the last query attends to every key, even if there are more new keys than queries.
Tensor applyCausalMask(Builder &b, const Tensor &scores, const Dim &pastLength) {
  const Dim &queryCount = scores.shape[2];
  bool isSelfAttention = b.equal(pastLength + queryCount, scores.shape[3]) == 1;
  return hideScores(b, scores, {}, [&](Point &point) {
    Scalar isVisible = point.index(3) <= point.index(2) + point.get(pastLength);
    return isSelfAttention ? isVisible
                           : isVisible | equal(point.index(2), point.get(queryCount - 1));
  });
}

/// The scores that enter the softmax. `keys` has `pastLength` positions before the new ones.
Tensor getMaskedScores(const Node &node, Builder &b, const Tensor &queries, const Tensor &keys,
                       const Dim &pastLength, size_t maskInput, const std::optional<Tensor> &bias) {
  Tensor scores = score(node, b, queries, keys);
  if (bias)
    scores = addToScores(b, scores, *bias);
  if (node.hasInput(maskInput))
    scores = applyKeyMask(node, b, scores, node.getInput(maskInput, 1, 3));
  else
    node.ignoreAttributes({"mask_filter_value"});
  return node.getFlag("unidirectional") ? applyCausalMask(b, scores, pastLength) : scores;
}

Tensor attend(Builder &b, const Tensor &scores, const Tensor &values) {
  return joinHeads(b, mixValues(b, softmax(b, scores, 3), values));
}

Tensor addFeatureBias(Builder &b, const Tensor &x, const Tensor &bias) {
  return b.map({x, bias},
               [](Scalar sum, Scalar term) { return convert(widen(sum) + widen(term), sum.type); });
}

/// `projected` holds the queries, keys and values side by side.
Results attendProjected(const Node &node, Builder &b, const Tensor &projected, size_t maskInput,
                        size_t pastInput, const std::optional<Tensor> &bias) {
  node.requireDefault("do_rotary");
  node.requireDefault("past_present_share_buffer");
  // It applies only with do_rotary.
  node.ignoreAttributes({"rotary_embedding_dim"});
  Shape sizes(3, floorDiv(projected.shape[2], 3));
  if (node.findAttribute("qkv_hidden_sizes"))
    for (auto [size, given] : llvm::zip_equal(sizes, node.getInts("qkv_hidden_sizes", 3, 0)))
      size = b.requireExtent(given, "it has the negative hidden size {0}");
  b.requireEqual(sizes[0] + sizes[1] + sizes[2], projected.shape[2],
                 "its hidden sizes add up to {0}, but its weights have {1} columns");

  Results parts;
  Dim offset;
  for (const Dim &size : sizes) {
    parts.push_back(
        splitHeads(b, b.sliceAxis(projected, 2, offset, size), node.getCount("num_heads")));
    offset += size;
  }
  if (node.hasInput(pastInput)) {
    const Tensor &past = node.getInput(pastInput, 5, 5);
    b.requireEqual(past.shape[0], 2, "its past has {0} parts, but needs two: keys and values");
    for (int part : {1, 2})
      parts[part] = prependPast(b, b.pick(past, 0, part - 1), parts[part]);
  }
  Dim pastLength = parts[1].shape[2] - parts[0].shape[2];
  Tensor scores = getMaskedScores(node, b, parts[0], parts[1], pastLength, maskInput, bias);
  Results results{attend(b, scores, parts[2])};
  if (node.hasOutput(1) && sizes[1] == sizes[2])
    results.push_back(b.concat({b.insertAxis(parts[1], 0), b.insertAxis(parts[2], 0)}, 0));
  return results;
}

Results importAttention(const Node &node, Builder &b) {
  enum Input : uint8_t { X, Weights, Bias, Mask, Past, ScoreBias };
  const Tensor &x = node.getInput(X, 3, 3), &weights = node.getInput(Weights, 2, 2);
  node.requireMatchingType(Weights);
  Tensor projected = multiplyMatrices(b, x, weights);
  if (node.hasInput(Bias))
    projected = addFeatureBias(b, projected, node.getInputOfShape(Bias, weights.shape[1]));
  return attendProjected(node, b, b.cast(projected, x.elementType), Mask, Past,
                         node.findInput(ScoreBias));
}

Results importQAttention(const Node &node, Builder &b) {
  enum Input : uint8_t { X, Weights, Bias, XScale, Scale, Mask, XZero, Zero, Past };
  Tensor projected = multiplyQuantized(
      node, {node.getInput(X, 3, 3), node.getScalarInput(XScale), node.findInput(XZero)},
      {node.getInput(Weights, 2, 2), node.getInput(Scale, 0, 1), node.findInput(Zero)},
      node.getInput(Bias, 1, 1));
  return attendProjected(node, b, projected, Mask, Past, std::nullopt);
}

Results importMultiHeadAttention(const Node &node, Builder &b) {
  enum Input : uint8_t { Query, Key, Value, Bias, Mask, ScoreBias, PastKey, PastValue };
  Results parts;
  Dim offset;
  for (Input input : {Query, Key, Value}) {
    node.requireMatchingType(input);
    Tensor x = node.getInput(input, 3, input == Query ? 3 : 4);
    if (x.getRank() == 3 && node.hasInput(Bias)) {
      const Tensor &bias = node.getInput(Bias, 1, 1);
      b.requireAtMost(offset + x.shape[2], bias.shape[0], "it needs {0} biases, but has only {1}");
      x = addFeatureBias(b, x, b.sliceAxis(bias, 0, offset, x.shape[2]));
      offset += x.shape[2];
    }
    parts.push_back(x.getRank() == 3 ? splitHeads(b, x, node.getCount("num_heads")) : x);
  }
  Tensor keys = prependPast(node, b, PastKey, parts[Key]);
  Tensor values = prependPast(node, b, PastValue, parts[Value]);
  Tensor scores = getMaskedScores(node, b, parts[Query], keys, keys.shape[2] - parts[Key].shape[2],
                                  Mask, node.findInput(ScoreBias));
  Results results{attend(b, scores, values), keys, values};
  // ONNX Runtime reports a masked score as the lowest finite number.
  if (node.hasOutput(3))
    results.push_back(b.map({scores}, [&](Scalar x) {
      return convert(maximum(x, std::numeric_limits<float>::lowest()), values.elementType);
    }));
  return results;
}

} // namespace

ArrayRef<Operator> getFusedAttentionOperators() {
  static constexpr auto rows = std::to_array<Operator>({
      inMicrosoftDomain("Attention", importAttention),
      inMicrosoftDomain("QAttention", importQAttention, Operator::Integers),
      inMicrosoftDomain("MultiHeadAttention", importMultiHeadAttention),
  });
  return rows;
}

} // namespace ingot::onnx
