// ONNX Runtime's GroupQueryAttention: attention over a key-value cache that the operator updates.
#include "compiler/onnx/Operators.h"
#include "compiler/onnx/Signature.h"
#include "compiler/onnx/operators/Attention.h"
#include "compiler/onnx/operators/Gathers.h"
#include "compiler/onnx/operators/Normalizations.h"

#include <array>
#include <optional>
#include <vector>

using namespace mlir;

namespace ingot::onnx {
namespace {

enum Input : uint8_t {
  Query,
  Key,
  Value,
  PastKey,
  PastValue,
  LastPositions,
  TotalLength,
  Cosines,
  Sines,
  PositionIds,
  ScoreBias,
  HeadSink,
  KeyScale,
  ValueScale,
  QueryNormWeight,
  KeyNormWeight,
  QueryLengths
};

/// A cache of `length` rows: for each batch entry, the rows of `past` before its start, then those
/// of `x`, then zeros.
Tensor appendToCache(Builder &b, const Tensor &past, const Tensor &x, const Tensor &starts,
                     const Dim &length) {
  Tensor old = b.pad(past, Shape(4, 0), {0, 0, max(length - past.shape[2], 0), 0},
                     b.getNumber(0, past.elementType));
  old.shape[2] = length;
  b.requireReadable(x.shape[2], old.shape);
  return b.generate(old.shape, {b.identity(old), b.identity(starts)}, [&](Point &point) {
    SmallVector<Scalar> index = point.indices(0, 4);
    Scalar offset = index[2] - convert(point[1], index[2].type);
    index[2] = clamp(offset, 0, point.get(x.shape[2] - 1));
    Scalar appended = where(equal(index[2], offset), point.extract(x, index), 0);
    return where(offset < 0, point[0], appended);
  });
}

/// Like `appendToCache`, but keeps the rows of `past` in place of the zeros, as ONNX Runtime's
/// shared buffer does. A carried cache is then updated in place.
Tensor scatterIntoCache(Builder &b, const Tensor &past, const Tensor &x, const Tensor &starts,
                        const Dim &length) {
  Shape addedShape = past.shape;
  addedShape[2] = max(length - past.shape[2], 0);
  Tensor rows = b.generate(x.shape, b.identity(starts), [](Point &point) {
    return point[0] + convert(point.index(2), point[0].type);
  });
  return b.scatter(b.concat({past, b.fill(addedShape, 0, past.elementType)}, 2), rows, x, 2);
}

/// Imports one node. A *position* counts the tokens of a batch entry's whole sequence, and a *row*
/// indexes its cache. The two are equal unless the cache holds only a sliding window.
class GroupQueryImporter {
public:
  GroupQueryImporter(const Node &node, Builder &b)
      : node(node), b(b), batch(node.getInput(Query, 3, 3).shape[0]),
        queryCount(node.getInput(Query).shape[1]), isCausal(node.getFlag("causal", true)),
        hasWindowCache(node.getFlag("sliding_window_cache")),
        windowSize(std::max<int64_t>(node.getInt("local_window_size", -1), -1)) {}

  Results run() {
    checkAttributes();
    readHeads();
    readLengths();
    normalizeHeads();
    rotateHeads();
    Cache keyCache = updateCache(keys, PastKey, KeyScale, "k_quant_type");
    Cache valueCache = updateCache(values, PastValue, ValueScale, "v_quant_type");

    Tensor scores = addBias(capScores(node, b, score(node, b, queries, keyCache.attended)));
    std::vector<Access> bounds = getKeyBounds();
    auto isVisible = [&](Point &point) {
      Scalar row = convert(point.index(3), point[1].type);
      return windowSize < 0 ? row <= point[1] : (row <= point[1]) & (row >= point[2]);
    };
    Tensor weights = getWeights(hideScores(b, scores, bounds, isVisible));
    Results results{joinHeads(b, mixValues(b, weights, valueCache.attended)), keyCache.present,
                    valueCache.present};

    enum ScoreOutput : uint8_t { None, BeforeSoftmax, AfterSoftmax };
    int64_t scoreOutput =
        node.getMode("qk_output", None, None, hasWindowCache ? None : AfterSoftmax);
    if (scoreOutput == AfterSoftmax)
      results.push_back(b.cast(weights, queries.elementType));
    if (scoreOutput == BeforeSoftmax) {
      // ONNX Runtime reports a masked score as 0.
      bounds.insert(bounds.begin(), b.identity(scores));
      results.push_back(b.generate(scores.shape, bounds, [&](Point &point) {
        return convert(where(isVisible(point), point[0], 0), queries.elementType);
      }));
    }
    return results;
  }

private:
  struct Cache {
    /// The operator's output.
    Tensor present;
    /// The rows that the queries read, in their element type.
    Tensor attended;
  };

  void checkAttributes() const {
    if (!isCausal && windowSize >= 0)
      refuse("attribute 'local_window_size' is {0}, but must be -1 with causal=0", windowSize);
    if (!isCausal && node.hasInput(QueryLengths))
      refuse("input {0} ('{1}'), query_seqlens, is not supported with causal=0", int(QueryLengths),
             node.getInputName(QueryLengths));
    if (hasWindowCache && (windowSize < 1 || !node.hasInput(PastKey)))
      refuse("attribute 'sliding_window_cache' needs a positive local_window_size and a past_key");
    if (int64_t bits = node.getInt("kv_cache_bit_width", 0); bits != 0 && bits != 8)
      refuse(
          "attribute 'kv_cache_bit_width' is {0}, but only 8 is supported; export the model with "
          "an int8 or floating-point cache",
          bits);
  }

  /// Without a key input, the query input packs the queries, keys and values.
  void readHeads() {
    int64_t heads = node.getCount("num_heads"), keyHeads = node.getCount("kv_num_heads");
    bool isPacked = !node.hasInput(Key);
    Tensor packed = splitHeads(b, node.getInput(Query), isPacked ? heads + 2 * keyHeads : heads);
    Dim keyCount = isPacked ? queryCount : node.getInput(Key, 3, 3).shape[1];
    // A layer that shares the cache of another has no keys of its own.
    b.require(max(b.equal(keyCount, queryCount), b.equal(keyCount, 0)),
              "the key input has {0} positions, but must have none or as many as the {1} queries",
              {keyCount, queryCount});
    auto getHeads = [&](Input input) {
      if (isPacked)
        return b.sliceAxis(packed, 1, heads + (input - Key) * keyHeads, keyHeads);
      node.requireMatchingType(input);
      return splitHeads(
          b, node.getInputOfShape(input, {batch, keyCount, packed.shape[3] * keyHeads}), keyHeads);
    };
    keys = getHeads(Key);
    values = getHeads(Value);
    queries = b.sliceAxis(packed, 1, 0, heads);
  }

  Tensor getPerEntry(Input input) const {
    const Tensor &list = getIndices(node, input);
    b.requireEqual(product(list.shape), batch,
                   "input " + Twine(int(input)) + " has {0} lengths for a batch of {1}");
    return b.reshape(list, batch);
  }

  void readLengths() {
    totalLength = b.requireExtent(node.getIntegerInput(TotalLength), "its total length is {0}");
    capacity = node.hasInput(PastKey) ? node.getInput(PastKey, 4, 4).shape[2] : 0;
    if (hasWindowCache)
      b.requireAtMost(windowSize, capacity,
                      "local_window_size is {0}, but the cache has only {1} rows");
    // An entry with no tokens has the last position -1.
    lastPositions = checkRange(b, getPerEntry(LastPositions), -1, totalLength - 1, "seqlens_k");
    if (node.hasInput(QueryLengths))
      queryLengths = checkRange(b, getPerEntry(QueryLengths), 0, queryCount, "query_seqlens");
    firstPositions = getStarts(queryCount);
    if (hasWindowCache)
      firstCached = countEvicted(firstPositions);
  }

  /// The position of the first of `count` new tokens. A first prompt starts at 0 even if it is
  /// padded, and so shorter than `count`.
  Tensor getStarts(const Dim &count) const {
    if (queryLengths)
      return b.map({lastPositions, *queryLengths},
                   [](Scalar last, Scalar length) { return last + 1 - length; });
    return b.mapAll(lastPositions, [&](Point &point) {
      return maximum(point[0] + point.get(1 - count, point[0].type), 0);
    });
  }

  /// How many positions a window cache has dropped once it has been given `lengths` tokens. It
  /// drops `capacity - windowSize + 1` at a time.
  Tensor countEvicted(const Tensor &lengths) const {
    return b.mapAll(lengths, [&](Point &point) {
      Scalar step = point.get(max(capacity - windowSize + 1, 1), point[0].type);
      Scalar excess = maximum(point[0] - point.get(capacity, step.type), 0);
      return (excess + step - 1) / step * step;
    });
  }

  Tensor toRows(const Tensor &positions) const {
    return firstCached
               ? b.map({positions, *firstCached}, [](Scalar x, Scalar first) { return x - first; })
               : positions;
  }

  /// Zeroes the padding tokens of `x`, whose first axis is the batch and whose `axis` is the
  /// tokens.
  Tensor zeroPadding(const Tensor &x, int64_t axis) const {
    if (!queryLengths)
      return x;
    return b.generate(x.shape, {b.identity(x), b.identity(*queryLengths)}, [&](Point &point) {
      return where(convert(point.index(axis), point[1].type) < point[1], point[0], 0);
    });
  }

  void normalizeHeads() {
    double sharedEpsilon = node.getFloat("qk_norm_epsilon", 1e-6F);
    auto normalize = [&](Tensor &x, Input weight, StringRef epsilonName) {
      AttributeProto epsilon{
          "epsilon", {}, {static_cast<float>(node.getFloat(epsilonName, sharedEpsilon))}};
      if (!node.hasInput(QueryNormWeight) && !node.hasInput(KeyNormWeight))
        return;
      node.requireMatchingType(weight);
      x = node.apply("RMSNormalization", {x, node.getInputOfShape(weight, x.shape[3])}, epsilon)[0];
    };
    normalize(queries, QueryNormWeight, "q_norm_epsilon");
    normalize(keys, KeyNormWeight, "k_norm_epsilon");
  }

  /// The rows of the cosine and sine tables, as [batch, query].
  Tensor getRotaryPositions() const {
    Shape shape{batch, queryCount};
    if (!node.hasInput(PositionIds))
      return b.generate(shape, b.identity(firstPositions), [](Point &point) {
        return point[0] + convert(point.index(1), point[0].type);
      });
    // A first prompt counts up from the first identifier, in every batch entry.
    Dim isFirstPrompt = queryLengths ? 0 : b.equal(totalLength, queryCount);
    Tensor ids = b.expand(getIndices(node, PositionIds, 2, 2), shape);
    return b.generate(shape, b.identity(ids), [&](Point &point) {
      Scalar first = point.extract(ids, {point.get(0), point.get(0)});
      return where(point.get(isFirstPrompt) > 0, first + convert(point.index(1), first.type),
                   point[0]);
    });
  }

  void rotateHeads() {
    bool isInterleaved = node.getFlag("rotary_interleaved");
    if (!node.getFlag("do_rotary")) {
      node.ignoreInputs({Cosines, Sines, PositionIds});
      return;
    }
    Tensor positions = zeroPadding(getRotaryPositions(), 1);
    Tensor cosines = lookUpRows(b, node.getInput(Cosines, 2, 2), positions, "position");
    Tensor sines = lookUpRows(b, node.getInput(Sines, 2, 2), positions, "position");
    for (Tensor *x : {&queries, &keys})
      *x = rotate(b, *x, b.sliceAxis(cosines, 1, 0, x->shape[2]),
                  b.sliceAxis(sines, 1, 0, x->shape[2]), isInterleaved);
  }

  /// The scale of a quantized cache of `x`, in a shape that broadcasts to the cache.
  std::optional<Tensor> findScale(const Tensor &x, Input input, StringRef attribute) const {
    StringRef mode = node.getChoice(attribute, {"NONE", "PER_TENSOR", "PER_CHANNEL"});
    if (mode == "NONE")
      return std::nullopt;
    Shape shape = mode == "PER_TENSOR" ? Shape() : Shape{x.shape[1], 1, x.shape[3]};
    const Tensor &scale = node.getInput(input);
    b.requireEqual(product(scale.shape), product(shape),
                   "input " + Twine(int(input)) + " has {0} scales, but " + attribute +
                       " needs {1}");
    return b.cast(b.reshape(scale, shape), b.host.getF32Type());
  }

  /// Moves the rows that a window cache keeps to the front of `staged`, and drops the rest.
  Tensor evictRows(const Tensor &staged) const {
    Tensor lengths = b.map({lastPositions}, [](Scalar last) { return last + 1; });
    Shape shape = staged.shape;
    shape[2] = capacity;
    return b.generate(shape, b.identity(toRows(countEvicted(lengths))), [&](Point &point) {
      SmallVector<Scalar> index = point.indices(0, 4);
      index[2] =
          clamp(index[2] + convert(point[0], index[2].type), 0, point.get(staged.shape[2] - 1));
      return point.extract(staged, index);
    });
  }

  Cache updateCache(Tensor x, Input pastInput, Input scaleInput, StringRef quantization) const {
    std::optional<Tensor> scale = findScale(x, scaleInput, quantization);
    x = zeroPadding(x, 2);
    if (scale) {
      Tensor steps = b.map({x, *scale}, [](Scalar element, Scalar step) {
        return convert(element, step.type) / step;
      });
      x = node.apply("QuantizeLinear", {steps, b.getNumber(1, steps.elementType),
                                        b.getNumber(0, b.host.getI8Type())})[0];
    }
    Shape shape = x.shape;
    shape[2] = capacity;
    Tensor past = node.hasInput(pastInput) ? node.getInputOfShape(pastInput, shape)
                                           : b.fill(shape, 0, x.elementType);
    if (past.elementType != x.elementType)
      refuse("input '{0}' has element type {1}, but with this {2} it must be {3}",
             node.getInputName(pastInput), past.elementType, quantization, x.elementType);

    Tensor starts = toRows(getStarts(x.shape[2]));
    // A window cache is staged with room for the new rows, since the queries may read rows that
    // this call evicts.
    Dim length = b.simplify(hasWindowCache ? capacity + queryCount : max(totalLength, capacity));
    Cache cache;
    if (isCarried(past) && !hasWindowCache) {
      cache.present = scatterIntoCache(b, past, x, starts, length);
    } else {
      // A row of zeros stands in for no rows at all.
      if (b.equal(x.shape[2], queryCount) != 1)
        x = b.pad(x, Shape(4, 0), {0, 0, 1, 0}, b.getNumber(0, x.elementType));
      cache.present = appendToCache(b, past, x, starts, length);
    }
    cache.attended = hasWindowCache ? cache.present : b.sliceAxis(cache.present, 2, 0, totalLength);
    if (hasWindowCache)
      cache.present = evictRows(cache.present);
    if (scale)
      cache.attended = b.map({cache.attended, *scale}, [&](Scalar code, Scalar step) {
        return convert(convert(code, step.type) * step, queries.elementType);
      });
    return cache;
  }

  /// The bias has a column for each position, also beside a window cache.
  Tensor addBias(const Tensor &scores) const {
    if (!node.hasInput(ScoreBias))
      return scores;
    if (!firstCached)
      return addToScores(b, scores, node.getInput(ScoreBias));
    Tensor bias =
        b.expand(node.getInput(ScoreBias), join(ArrayRef(scores.shape).drop_back(), totalLength));
    b.requireReadable(totalLength, scores.shape);
    return addToScores(
        b, scores, b.generate(scores.shape, b.identity(*firstCached), [&](Point &point) {
          SmallVector<Scalar> index = point.indices(0, 4);
          index[3] =
              clamp(index[3] + convert(point[0], index[3].type), 0, point.get(totalLength - 1));
          return point.extract(bias, index);
        }));
  }

  /// The last row that each query attends to and, with a local window, the first.
  std::vector<Access> getKeyBounds() const {
    std::vector<Access> reads{b.identity(toRows(firstPositions)),
                              b.identity(toRows(lastPositions))};
    auto getBound = [&](function_ref<Scalar(Scalar ownRow, Scalar lastRow)> formula) {
      Tensor bound = b.generate({batch, queryCount}, reads, [&](Point &point) {
        return formula(point[0] + convert(point.index(1), point[0].type), point[1]);
      });
      return Access{bound, {b.loop(0), b.loop(2)}};
    };
    std::vector<Access> bounds{getBound([&](Scalar ownRow, Scalar lastRow) {
      return isCausal ? minimum(ownRow, lastRow) : lastRow;
    })};
    if (windowSize >= 0)
      bounds.push_back(getBound([&](Scalar ownRow, Scalar) {
        return ownRow - (std::min<int64_t>(windowSize, INT32_MAX) - 1);
      }));
    return bounds;
  }

  /// A sink is one more score in each row, which has no value. `smooth_softmax` is a sink of 0.
  Tensor getWeights(const Tensor &scores) const {
    bool isSmooth = node.getMode("smooth_softmax", -1, -1, 1) == 1;
    if (!isSmooth && !node.hasInput(HeadSink))
      return windowSize < 0 ? softmax(b, scores, 3) : softmaxOrZeros(b, scores);
    const Dim &heads = scores.shape[1];
    Tensor sinks = node.hasInput(HeadSink)
                       ? b.cast(node.getInputOfShape(HeadSink, heads), scores.elementType)
                       : b.fill(heads, 0, scores.elementType);
    sinks = b.expand(b.reshape(sinks, {heads, 1, 1}), {batch, heads, queryCount, 1});
    return b.sliceAxis(softmax(b, b.concat({scores, sinks}, 3), 3), 3, 0, scores.shape[3]);
  }

  const Node &node;
  Builder &b;
  Dim batch, queryCount;
  bool isCausal, hasWindowCache;
  /// How many keys a query attends to, its own included, or -1 for all.
  int64_t windowSize;
  /// An upper bound on the sequence lengths, and the number of rows of the past.
  Dim totalLength, capacity;
  Tensor queries, keys, values;
  /// For each batch entry, the positions of the first query and of the last valid key.
  Tensor firstPositions, lastPositions;
  /// For each batch entry, how many queries are not padding.
  std::optional<Tensor> queryLengths;
  /// For each batch entry, the position in row 0 of a window cache's past.
  std::optional<Tensor> firstCached;
};

Results importGroupQueryAttention(const Node &node, Builder &b) {
  return GroupQueryImporter(node, b).run();
}

} // namespace

ArrayRef<Operator> getGroupQueryAttentionOperators() {
  static constexpr std::array rows{
      inMicrosoftDomain("GroupQueryAttention", importGroupQueryAttention)};
  return rows;
}

} // namespace ingot::onnx
