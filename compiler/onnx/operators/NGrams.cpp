// Counts of runs of tokens.
#include "compiler/onnx/Operators.h"
#include "compiler/onnx/operators/Gathers.h"

#include <array>

using namespace mlir;

namespace ingot::onnx {
namespace {

/// How often each row of `grams` occurs in each row of `tokens`, with its own tokens evenly spaced
/// and at most `maxStride` apart.
Tensor countGrams(Builder &b, const Tensor &tokens, const Tensor &grams, int64_t maxStride) {
  const Dim &length = tokens.shape[1];
  int64_t size = *grams.shape[1].getConstant();
  Shape extents{tokens.shape[0], grams.shape[0], size == 1 ? 1 : maxStride, length};
  return b.reduce(extents, getAxisRange(4, 2, 4), {}, Combiner::sum, [&](Point &point) {
    Scalar stride = point.index(2) + 1, last = point.get(length - 1);
    Scalar matches = point.index(3) + stride * (size - 1) <= last;
    for (int64_t part = 0; part < size; ++part) {
      Scalar at = minimum(point.index(3) + stride * part, last);
      matches = matches & equal(point.extract(tokens, {point.index(0), at}),
                                point.extract(grams, {point.index(1), point.get(part)}));
    }
    return convert(matches, b.host.getF32Type());
  });
}

Results importTfIdfVectorizer(const Node &node, Builder &b) {
  Type i64 = b.host.getI64Type(), f32 = b.host.getF32Type();
  Tensor tokens = b.cast(getIndices(node, 0, 1, 2), i64);
  bool isOneRow = tokens.getRank() == 1;
  if (isOneRow)
    tokens = b.insertAxis(tokens, 0);
  Tensor pool = node.getIntegers("pool_int64s"), columns = node.getIntegers("ngram_indexes");
  Dim width = 0;
  for (int64_t column : node.getInts("ngram_indexes"))
    width = max(width, Dim(column) + 1);
  Node::Ints starts = node.getInts("ngram_counts");
  starts.push_back(*pool.shape[0].getConstant());
  if (starts.front() < 0 || !llvm::is_sorted(starts))
    refuse("its ngram_counts must rise, and stay within its pool");

  Tensor counts = b.fill({tokens.shape[0], width}, 0, f32);
  int64_t minSize = node.getInt("min_gram_length"), maxSize = node.getInt("max_gram_length");
  int64_t maxStride = std::clamp<int64_t>(node.getInt("max_skip_count"), 0, INT32_MAX) + 1;
  int64_t first = 0;
  for (int64_t size = 1; size < std::ssize(starts); ++size) {
    int64_t count = (starts[size] - starts[size - 1]) / size;
    b.requireAtMost(first + count, columns.shape[0], "it has {0} n-grams, but only {1} indexes");
    if (count > 0 && minSize <= size && size <= maxSize) {
      Tensor grams = b.reshape(b.sliceAxis(pool, 0, starts[size - 1], count * size), {count, size});
      Tensor found = countGrams(b, tokens, grams, maxStride);
      counts = b.scatter(counts, b.expand(b.sliceAxis(columns, 0, first, count), found.shape),
                         found, 1, &Combiner::sum);
    }
    first += count;
  }

  StringRef mode = node.getChoice("mode", {"TF", "IDF", "TFIDF"});
  Tensor weights = node.findAttribute("weights") && mode != "TF" ? node.getFloats("weights")
                                                                 : b.getNumber(1, f32);
  counts = b.map({counts, weights}, [&](Scalar count, Scalar weight) {
    return (mode == "IDF" ? minimum(count, 1) : count) * weight;
  });
  return {isOneRow ? b.pick(counts, 0, 0) : counts};
}

} // namespace

ArrayRef<Operator> getNGramOperators() {
  static constexpr std::array rows{
      Operator{"TfIdfVectorizer", importTfIdfVectorizer, Operator::Integers, 9}};
  return rows;
}

} // namespace ingot::onnx
