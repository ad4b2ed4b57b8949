// Noise. Each element is a hash of its position and a key from the context.
#include "compiler/onnx/Operators.h"
#include "dialects/Util/UtilOps.h"
#include "llvm/Support/xxhash.h"

#include <array>
#include <bit>
#include <cstdint>
#include <numbers>

using namespace mlir;

namespace ingot::onnx {
namespace {

/// A key that differs each time that the node runs. The calls of a function share its node's
/// stream.
Value drawKey(const Node &node, Builder &b) {
  auto getAttribute = [&](auto bits) {
    return b.host.getI64IntegerAttr(std::bit_cast<int64_t>(bits));
  };
  IntegerAttr seed = node.findAttribute("seed") ? getAttribute(node.getFloat("seed", 0)) : nullptr;
  return util::RandomKeyOp::create(b.host, b.host.getI64Type(),
                                   getAttribute(llvm::xxh3_64bits(node.getName())), seed);
}

/// The `position`-th number of a SplitMix64 sequence, as an f32 strictly between 0 and 1.
Scalar draw(Value key, Scalar position) {
  Scalar x = convert(position + 1, position.builder->getIntegerType(64, /*isSigned=*/false));
  x = x * 0x9e3779b97f4a7c15 + Scalar{key, x.type, x.builder};
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  constexpr int bits = 23;
  return (convert(x >> (64 - bits), position.builder->getF32Type()) + 0.5) / (1 << bits);
}

Scalar uniform(const Node &node, Value key, Scalar position) {
  double low = node.getFloat("low", 0);
  return draw(key, position) * (node.getFloat("high", 1) - low) + low;
}

/// The Box-Muller transform.
Scalar normal(const Node &node, Value key, Scalar position) {
  Scalar radius = sqrt(log(draw(key, position * 2)) * -2);
  Scalar angle = draw(key, position * 2 + 1) * (2 * std::numbers::pi);
  return radius * cos(angle) * node.getFloat("scale", 1) + node.getFloat("mean", 0);
}

template <Scalar (*Distribution)(const Node &, Value, Scalar)>
Results importNoise(const Node &node, Builder &b) {
  Shape shape;
  if (node.hasInput(0))
    shape = node.getInput(0).shape;
  else
    for (int64_t extent : node.getInts("shape"))
      shape.push_back(b.requireExtent(extent, "its shape has the negative extent {0}"));
  Type type =
      node.getType("dtype", node.hasInput(0) ? node.getInput(0).elementType : b.host.getF32Type());
  if (!type.isFloat())
    refuse("it would give numbers of type {0}; set its dtype to a float", type);
  Value key = drawKey(node, b);
  Tensor noise = b.generate(product(shape), {}, [&](Point &point) {
    return convert(Distribution(node, key, point.index(0)), type);
  });
  return {b.reshape(noise, shape)};
}

} // namespace

ArrayRef<Operator> getRandomOperators() {
  using enum Operator::Types;
  static constexpr auto rows = std::to_array<Operator>({
      {"RandomUniform", importNoise<uniform>, Any},
      {"RandomUniformLike", importNoise<uniform>, Any},
      {"RandomNormal", importNoise<normal>, Any},
      {"RandomNormalLike", importNoise<normal>, Any},
  });
  return rows;
}

} // namespace ingot::onnx
