// Attention and rotary embeddings.
#include "compiler/onnx/operators/Attention.h"

#include "compiler/onnx/Operators.h"
#include "compiler/onnx/operators/Gathers.h"
#include "compiler/onnx/operators/MatMuls.h"
#include "compiler/onnx/operators/Normalizations.h"
#include "compiler/onnx/operators/Reductions.h"

#include <array>
#include <cmath>
#include <limits>
#include <vector>

using namespace mlir;

namespace ingot::onnx {

constexpr double hiddenScore = -std::numeric_limits<double>::infinity();

Tensor splitHeads(Builder &b, const Tensor &x, const Dim &heads) {
  Dim size = b.requireMultiple(x.shape[2], heads, "its {0} features do not divide into {1} heads");
  return b.moveAxis(b.reshape(x, {x.shape[0], x.shape[1], heads, size}), 2, 1);
}

Tensor joinHeads(Builder &b, const Tensor &x) {
  return b.reshape(b.moveAxis(x, 1, 2), {x.shape[0], x.shape[2], x.shape[1] * x.shape[3]});
}

Tensor prependPast(Builder &b, Tensor past, const Tensor &x) {
  for (int axis : {0, 1, 3})
    past.shape[axis] = b.requireEqual(past.shape[axis], x.shape[axis],
                                      "its past has the extent {0} where the present has {1}");
  return b.concat({b.cast(past, x.elementType), x}, 2);
}

Tensor prependPast(const Node &node, Builder &b, size_t past, const Tensor &x) {
  return node.hasInput(past) ? prependPast(b, node.getInput(past, 4, 4), x) : x;
}

/// Gives keys or values the batch and the heads of `queries`.
static Tensor repeatHeads(Builder &b, const Tensor &x, const Tensor &queries) {
  b.requireEqual(queries.shape[0], x.shape[0], "its inputs have batches of {0} and {1}");
  if (b.equal(queries.shape[1], x.shape[1]) == 1)
    return b.refine(x);
  Dim group = b.requireMultiple(queries.shape[1], x.shape[1],
                                "its {0} query heads do not divide among {1} key heads");
  Tensor repeated =
      b.expand(b.insertAxis(x, 2), {x.shape[0], x.shape[1], group, x.shape[2], x.shape[3]});
  return b.reshape(repeated, {x.shape[0], queries.shape[1], x.shape[2], x.shape[3]});
}

Tensor score(const Node &node, Builder &b, const Tensor &queries, const Tensor &keys) {
  Tensor products = multiplyMatrices(b, queries, b.moveAxis(repeatHeads(b, keys, queries), 3, 2));
  return b.mapAll(products, [&](Point &point) {
    double scale = node.getFloat("scale", 0);
    if (std::optional<int64_t> size = queries.shape[3].getConstant(); size && scale == 0)
      scale = 1 / std::sqrt(static_cast<double>(*size));
    return scale != 0 ? point[0] * scale
                      : point[0] * (1 / sqrt(point.get(queries.shape[3], point[0].type)));
  });
}

Tensor addToScores(Builder &b, const Tensor &scores, const Tensor &bias) {
  return b.generate(scores.shape, {b.identity(scores), b.broadcastTo(bias, scores.shape)},
                    [](Point &point) { return point[0] + convert(point[1], point[0].type); });
}

Tensor capScores(const Node &node, Builder &b, const Tensor &scores) {
  double cap = node.getFloat("softcap", 0);
  return cap > 0 ? b.map({scores}, [&](Scalar x) { return tanh(x / cap) * cap; }) : scores;
}

Tensor hideScores(Builder &b, const Tensor &scores, ArrayRef<Access> inputs, Builder::Body isSeen) {
  std::vector<Access> reads{b.identity(scores)};
  llvm::append_range(reads, inputs);
  return b.generate(scores.shape, reads,
                    [&](Point &point) { return where(isSeen(point), point[0], hiddenScore); });
}

Tensor softmaxOrZeros(Builder &b, const Tensor &scores) {
  // `Softmax::match` recognizes this guard, so it costs nothing in a fused attention kernel.
  Tensor largest = reduceAxes(b, scores, getAxisRange(4, 3, 4), Combiner::max, itself);
  return b.generate(scores.shape, {b.identity(softmax(b, scores, 3)), b.identity(largest)},
                    [](Point &point) { return where(equal(point[1], hiddenScore), 0, point[0]); });
}

Tensor mixValues(Builder &b, const Tensor &weights, const Tensor &values) {
  // In the values' own type, the product can use a GPU's matrix units even where it is not fused.
  Tensor rounded = b.cast(weights, values.elementType);
  return b.cast(multiplyMatrices(b, rounded, repeatHeads(b, values, weights)), values.elementType);
}

Tensor rotate(Builder &b, const Tensor &x, const Tensor &cosines, const Tensor &sines,
              bool interleaved) {
  Dim pairs = cosines.shape[2], features = x.shape[3];
  b.requireAtMost(pairs * 2, features, "it rotates {0} features, but a head has only {1}");
  Shape leading(ArrayRef(x.shape).drop_back()), halfShape = join(leading, pairs);
  int64_t memberAxis = interleaved ? 4 : 3;
  Shape paired = halfShape;
  paired.insert(paired.begin() + memberAxis, 2);
  Tensor members = b.reshape(b.sliceAxis(x, 3, 0, pairs * 2), paired);
  std::vector<Access> reads{b.identity(b.pick(members, memberAxis, 0)),
                            b.identity(b.pick(members, memberAxis, 1)),
                            b.broadcastTo(b.insertAxis(cosines, 1), halfShape),
                            b.broadcastTo(b.insertAxis(sines, 1), halfShape)};
  auto getMember = [&](bool isFirst) {
    Tensor member = b.generate(halfShape, reads, [&](Point &point) {
      Scalar u = widen(point[0]), v = widen(point[1]), c = widen(point[2]), s = widen(point[3]);
      return convert(isFirst ? u * c - v * s : u * s + v * c, x.elementType);
    });
    return b.insertAxis(member, memberAxis);
  };
  Tensor rotated = b.reshape(b.concat({getMember(true), getMember(false)}, memberAxis),
                             join(leading, pairs * 2));
  return b.concat({rotated, b.sliceAxis(x, 3, pairs * 2, max(features - pairs * 2, 0))}, 3);
}

namespace {

/// A mask with too few keys hides the rest.
Tensor applyMask(Builder &b, const Tensor &scores, Tensor mask) {
  bool isBoolean = isBool(mask.elementType);
  if (mask.getRank() > 0 && b.equal(mask.shape.back(), scores.shape[3]) != 1) {
    Shape low(mask.getRank(), 0), high = low;
    high.back() = b.requireExtent(scores.shape[3] - mask.shape.back(),
                                  "its mask is longer than its keys, which leaves {0}");
    mask = b.pad(mask, low, high,
                 b.getNumber(mask.elementType.isFloat() ? hiddenScore : 0, mask.elementType));
    mask.shape.back() = scores.shape[3];
  }
  if (!isBoolean)
    return addToScores(b, scores, mask);
  return hideScores(b, scores, b.broadcastTo(mask, scores.shape),
                    [](Point &point) { return point[1]; });
}

/// How far before and after its own position a query attends. An absent bound is unlimited.
struct KeyWindow {
  std::optional<int64_t> left, right;
};

KeyWindow getKeyWindow(const Node &node) {
  auto getBound = [&](StringRef name) -> std::optional<int64_t> {
    // Longer than any sequence, and small enough to add to a position.
    constexpr int64_t unlimited = int64_t(1) << 60;
    int64_t size = node.getOpset() < 25 ? -1 : node.getInt(name, -1);
    if (size < -1)
      refuse("attribute '{0}' is {1}, but must be at least -1", name, size);
    return size == -1 || size >= unlimited ? std::nullopt : std::optional(size);
  };
  KeyWindow window{getBound("left_window_size"), getBound("right_window_size")};
  if (node.getFlag("is_causal"))
    window.right = 0;
  return window;
}

/// Masks the keys outside `window`, and those beyond each batch entry's optional `lengths`. The
/// first query has the position `pastLength`; without that, the queries end at `lengths`.
Tensor applyKeyWindow(Builder &b, const Tensor &scores, const KeyWindow &window,
                      const std::optional<Dim> &pastLength, const std::optional<Tensor> &lengths) {
  if (!window.left && !window.right && !lengths)
    return scores;
  std::vector<Access> reads;
  if (lengths)
    reads.push_back(b.identity(*lengths));
  return hideScores(b, scores, reads, [&](Point &point) {
    Scalar key = point.index(3), position = point.index(2) + point.get(pastLength.value_or(0));
    Scalar isVisible = point.constant(1, b.host.getI1Type());
    if (lengths) {
      Scalar length = convert(point[1], key.type);
      isVisible = key < length;
      if (!pastLength)
        position = position + length - point.get(scores.shape[2]);
    }
    if (window.right)
      isVisible = (key <= position + *window.right) & isVisible;
    if (window.left)
      isVisible = isVisible & (key >= position - *window.left);
    return isVisible;
  });
}

Results importAttention(const Node &node, Builder &b) {
  enum Input : uint8_t { Query, Key, Value, Mask, PastKey, PastValue, Lengths };
  int64_t rank = node.getInput(Query, 3, 4).getRank();
  auto getHeads = [&](Input input, StringRef count) {
    const Tensor &x = node.getInput(input, rank, rank);
    if (rank == 3)
      return splitHeads(b, x, node.getCount(count));
    if (int64_t heads = node.getInt(count, 0))
      b.requireEqual(heads, x.shape[1],
                     "attribute '" + count + "' is {0}, but the input has {1} heads");
    return x;
  };
  node.requireMatchingType(Key);
  Tensor queries = getHeads(Query, "q_num_heads");
  Tensor keys = prependPast(node, b, PastKey, getHeads(Key, "kv_num_heads"));
  Tensor values = prependPast(node, b, PastValue, getHeads(Value, "kv_num_heads"));
  std::optional<Dim> pastLength;
  if (node.hasInput(PastKey))
    pastLength = node.getInput(PastKey).shape[2];
  std::optional<Tensor> lengths;
  if (node.getOpset() >= 24 && node.hasInput(Lengths))
    lengths = node.getInputOfShape(Lengths, queries.shape[0]);

  Tensor products = score(node, b, queries, keys), capped = capScores(node, b, products);
  Tensor masked = node.hasInput(Mask) ? applyMask(b, capped, node.getInput(Mask)) : capped;
  KeyWindow window = getKeyWindow(node);
  masked = applyKeyWindow(b, masked, window, pastLength, lengths);
  // The scores have at least the precision of f32, which satisfies every other choice.
  if (Type precision = node.getType("softmax_precision", masked.elementType); precision.isF64())
    masked = b.cast(masked, precision);
  bool mayMaskWholeRow = node.hasInput(Mask) || lengths || window.left;
  Tensor weights = mayMaskWholeRow ? softmaxOrZeros(b, masked) : softmax(b, masked, 3);
  Tensor output = b.cast(mixValues(b, weights, values), queries.elementType);

  std::array stages{products, capped, masked, weights};
  int64_t stage = node.getMode("qk_matmul_output_mode", 0, 0, stages.size() - 1);
  return {rank == 3 ? joinHeads(b, output) : output, keys, values,
          b.cast(stages[stage], queries.elementType)};
}

/// Rotates the node's first input, which has `heads` heads if its rank is 3.
Tensor embed(const Node &node, Builder &b, function_ref<Dim()> getHeads,
             function_ref<Tensor(size_t)> getAngles) {
  const Tensor &x = node.getInput(0, 3, 4);
  // An input of rank 4 has an axis for the heads.
  node.ignoreAttributes({"num_heads"});
  Tensor cosines = getAngles(0), sines = getAngles(1);
  if (int64_t pairs = node.getInt("rotary_embedding_dim", 0) / 2; pairs > 0)
    for (Tensor *angles : {&cosines, &sines}) {
      b.requireAtMost(pairs, angles->shape[2], "it rotates {0} pairs, but has angles for only {1}");
      *angles = b.sliceAxis(*angles, 2, 0, pairs);
    }
  Tensor rotated = rotate(b, x.getRank() == 3 ? splitHeads(b, x, getHeads()) : x, cosines, sines,
                          node.getFlag("interleaved"));
  return x.getRank() == 3 ? joinHeads(b, rotated) : rotated;
}

Results importRotaryEmbedding(const Node &node, Builder &b) {
  return {embed(
      node, b, [&] { return Dim(node.getCount("num_heads")); },
      [&](size_t table) {
        if (!node.hasInput(3))
          return node.getInput(1 + table, 3, 3);
        return lookUpRows(b, node.getInput(1 + table, 2, 2), getIndices(node, 3, 2, 2), "position");
      })};
}

/// One position stands for the first of a run.
Results importMicrosoftRotaryEmbedding(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 3, 4);
  node.requireDefault("is_packed_batching");
  if (double scale = node.getFloat("scale", 1); scale != 1)
    refuse("attribute 'scale' is {0}, but only 1 is supported; scale the cosines and sines instead",
           scale);
  Tensor positions = getIndices(node, 1, 0, 2);
  if (positions.getRank() < 2)
    positions =
        b.generate({1, x.shape[x.getRank() - 2]}, Access{node.getScalarInput(1)},
                   [](Point &point) { return point[0] + convert(point.index(1), point[0].type); });
  return {embed(
      node, b,
      [&] {
        return node.getInt("num_heads", 0) ? Dim(node.getCount("num_heads"))
                                           : floorDiv(x.shape[2], node.getInput(2).shape[1] * 2);
      },
      [&](size_t table) {
        return lookUpRows(b, node.getInput(2 + table, 2, 2), positions, "position");
      })};
}

} // namespace

ArrayRef<Operator> getAttentionOperators() {
  using enum Operator::Types;
  static constexpr auto rows = std::to_array<Operator>({
      {"Attention", importAttention, Floats, 23},
      {"RotaryEmbedding", importRotaryEmbedding, Floats, 23},
      inMicrosoftDomain("RotaryEmbedding", importMicrosoftRotaryEmbedding),
  });
  return rows;
}

} // namespace ingot::onnx
