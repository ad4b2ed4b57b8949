// Counter-based generators from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3",
// with their words in the order that gives XLA's bits. JAX's default keys need none of this: it
// spells Threefry in arithmetic.
#include "compiler/stablehlo/Handlers.h"
#include "compiler/stablehlo/ops/Conversions.h"

#include <array>

using namespace mlir;

namespace ingot::stablehlo {
namespace {

Type getWordType(Scalar like, unsigned width) { return like.builder->getIntegerType(width, false); }

Scalar getLow(Scalar x) { return convert(x, getWordType(x, 32)); }
Scalar getHigh(Scalar x) { return getLow(x >> 32); }
Scalar extend(Scalar x) { return convert(x, getWordType(x, 64)); }

/// Philox-4x32-10.
Scalars runPhilox(Scalar key, Scalar low, Scalar high) {
  Scalars x{getLow(low), getHigh(low), getLow(high), getHigh(high)};
  Scalar first = getLow(key), second = getHigh(key);
  for (int round = 0; round < 10; ++round) {
    Scalar a = extend(x[0]) * 0xD2511F53, c = extend(x[2]) * 0xCD9E8D57;
    x = {getHigh(c) ^ x[1] ^ first, getLow(c), getHigh(a) ^ x[3] ^ second, getLow(a)};
    first = first + 0x9E3779B9;
    second = second + 0xBB67AE85;
  }
  return x;
}

/// Threefry-2x32-20.
Scalars runThreefry(Scalar key, Scalar counter) {
  constexpr std::array kRotations{13, 15, 26, 6, 17, 29, 16, 24};
  std::array keys{getLow(key), getHigh(key), getLow(key) ^ getHigh(key) ^ 0x1BD11BDA};
  Scalar a = getLow(counter) + keys[0], c = getHigh(counter) + keys[1];
  for (int round = 0; round < 20; ++round) {
    int rotation = kRotations[round % kRotations.size()], injection = (round / 4) + 1;
    a = a + c;
    c = ((c << rotation) | (c >> (32 - rotation))) ^ a;
    if (round % 4 == 3) {
      a = a + keys[injection % 3];
      c = c + keys[(injection + 1) % 3] + injection;
    }
  }
  return {a, c};
}

/// Element `place` of the block that `words` make: each is one word, or two for 64 bits.
Scalar pickElement(ArrayRef<Scalar> words, Scalar place, Type type) {
  size_t length = type.getIntOrFloatBitWidth() == 64 ? 2 : 1;
  Scalar chosen;
  for (size_t first = 0; first < words.size(); first += length) {
    Scalar element = words[first];
    if (length == 2)
      element = extend(element) | (extend(words[first + 1]) << 32);
    chosen = first == 0 ? element : where(equal(place, first / length), element, chosen);
  }
  return bitcast(convert(chosen, getBitsType(type, /*isSigned=*/false)), type);
}

/// Threefry's two words are neighbours along the first even axis, or else the longest.
int64_t choosePairedAxis(ArrayRef<Dim> shape) {
  std::optional<Ints> extents = getStaticShape(shape);
  if (!extents)
    refuse("THREE_FRY orders its bits by the shape, which must not be symbolic; use PHILOX");
  auto *even = llvm::find_if(*extents, [](int64_t extent) { return extent % 2 == 0; });
  return (even != extents->end() ? even : llvm::max_element(*extents)) - extents->begin();
}

Results importBitGenerator(const Op &op, Builder &b) {
  bool isPhilox = op.getEnum("rng_algorithm", {"DEFAULT", "PHILOX", "THREE_FRY"}) != "THREE_FRY";
  Type word = b.host.getIntegerType(64, false), type = op.getElementType(1);
  bool hasLongCounter = isPhilox && op[0].shape == Shape{3};
  Tensor state = op.getOperand(0, Dim(hasLongCounter ? 3 : 2), word);
  if (isBool(type) || isNarrow(type))
    refuse("it cannot generate elements of type {0}", type);
  Shape result = op.isDynamicForm() ? op.readExtents(1, op.getRank(1)) : op.getShape(1);

  // A block of words serves this many neighbours along one axis.
  int64_t length = (isPhilox ? 4 : 2) / (type.getIntOrFloatBitWidth() == 64 ? 2 : 1);
  Shape shape = isPhilox || length == 1 || result.empty() ? Shape{product(result)} : result;
  int64_t axis = shape.size() == 1 ? 0 : choosePairedAxis(shape);
  Shape blocks = shape;
  blocks[axis] = ceilDiv(shape[axis], length);

  // With a state of two words, the key is the high half of Philox's counter too.
  std::vector<Access> reads;
  for (int64_t index : {0, 1, hasLongCounter ? 2 : 0})
    reads.push_back({state, {b.host.getAffineConstantExpr(index)}});
  auto advance = [&](Point &point, Scalar steps) {
    Scalar low = point[1] + convert(steps, word);
    return std::pair(low, point[2] + convert(low < point[1], word));
  };
  Tensor bits = b.generate(shape, reads, [&](Point &point) {
    Scalars block = point.indices(0, std::ssize(shape));
    Scalar place = block[axis] % length;
    block[axis] = block[axis] / length;
    auto [low, high] = advance(point, point.flatten(block, blocks));
    return pickElement(isPhilox ? runPhilox(point[0], low, high) : runThreefry(point[0], low),
                       place, type);
  });
  Tensor next = b.generate(state.shape, reads, [&](Point &point) {
    auto [low, high] = advance(point, point.get(product(blocks)));
    return where(equal(point.index(0), 0), point[0], where(equal(point.index(0), 1), low, high));
  });
  return {next, b.reshape(bits, result)};
}

Results importStatefulGenerator(const Op &, Builder &) {
  refuse("the op is not supported, since it has a hidden state; use jax.random, which takes a key");
}

} // namespace

ArrayRef<Handler> getRandomHandlers() {
  static constexpr auto rows = std::to_array<Handler>({
      {"stablehlo.rng_bit_generator", importBitGenerator},
      {"@stablehlo.dynamic_rng_bit_generator", importBitGenerator},
      {"stablehlo.rng", importStatefulGenerator},
  });
  return rows;
}

} // namespace ingot::stablehlo
