// Quantized numbers, and the products that work on them as integers.
#include "compiler/onnx/Operators.h"
#include "compiler/onnx/operators/MatMuls.h"
#include "compiler/onnx/operators/Reductions.h"
#include "compiler/onnx/operators/Windows.h"

#include <array>

using namespace mlir;

namespace ingot::onnx {
namespace {

/// Rounds `x`, which is in steps already, and adds the zero point, whose type the result has.
Scalar quantize(Scalar x, Scalar zero, bool saturates = true) {
  Type type = zero.type;
  if (type.isFloat()) {
    Scalar shifted = x + convert(zero, x.type);
    return isNarrow(type) ? encodeNarrow(shifted, type, {saturates}) : convert(shifted, type);
  }
  Scalar shifted = roundEven(x) + convert(zero, x.type);
  unsigned width = type.getIntOrFloatBitWidth();
  if (isUnsigned(type))
    return convert(clamp(shifted, 0, llvm::maxUIntN(width)), type);
  return convert(clamp(shifted, llvm::minIntN(width), llvm::maxIntN(width)), type);
}

const Tensor &getScale(const Node &node, size_t index) {
  const Tensor &scale = node.getInput(index);
  if (!scale.elementType.isFloat())
    refuse("its scale has element type {0}; cast it to a float", scale.elementType);
  return scale;
}

/// Gives each element along `axis` the value of the block that it is in.
Tensor spreadBlocks(Builder &b, const Tensor &values, ArrayRef<Dim> shape, int64_t axis,
                    int64_t blockSize) {
  return b.generate(shape, {}, [&](Point &point) {
    SmallVector<Scalar> position = point.indices(0, std::ssize(shape));
    position[axis] = position[axis] / blockSize;
    return point.extract(values, position);
  });
}

/// Reads a scale or zero point that is for the whole first input, for each slice or for each block.
Access readParameter(const Node &node, Builder &b, size_t index) {
  const Tensor &x = node.getInput(0);
  if (product(node.getInput(index).shape) == 1) {
    node.ignoreAttributes({"axis", "block_size"});
    return {node.getScalarInput(index)};
  }
  int64_t axis = node.getAxis(1, x.getRank());
  if (node.getInt("block_size", 0) == 0)
    return {node.getInputOfShape(index, x.shape[axis]), {b.loop(axis)}};
  int64_t blockSize = node.getCount("block_size");
  Shape blocks = x.shape;
  blocks[axis] = ceilDiv(blocks[axis], blockSize);
  return b.identity(spreadBlocks(b, node.getInputOfShape(index, blocks), x.shape, axis, blockSize));
}

Access readZeroPoint(const Node &node, Builder &b, Type type) {
  return node.hasInput(2) ? readParameter(node, b, 2) : Access{b.getNumber(0, type)};
}

Results importQuantizeLinear(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  Type real = getComputeType(getScale(node, 1).elementType);
  Type precision = node.getType("precision", real);
  if (!precision.isFloat() || isNarrow(precision))
    refuse("attribute 'precision' is {0}, but must be a float of 16, 32 or 64 bits", precision);
  Access zero =
      readZeroPoint(node, b, node.getType("output_dtype", b.host.getIntegerType(8, false)));
  if (Type type = zero.tensor.elementType; node.getType("output_dtype", type) != type)
    refuse("attribute 'output_dtype' must be {0}, the element type of the zero point", type);
  return {b.generate(x.shape, {b.identity(x), readParameter(node, b, 1), zero}, [&](Point &point) {
    auto round = [&](Scalar value) { return widen(convert(value, precision)); };
    return quantize(round(round(point[0]) / round(point[1])), point[2],
                    node.getFlag("saturate", true));
  })};
}

Results importDequantizeLinear(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0);
  Type type = node.getType("output_dtype", getScale(node, 1).elementType);
  Access zero = readZeroPoint(node, b, x.elementType);
  return {b.generate(x.shape, {b.identity(x), readParameter(node, b, 1), zero}, [&](Point &point) {
    Scalar scale = widen(point[1]);
    return convert((convert(point[0], scale.type) - convert(point[2], scale.type)) * scale, type);
  })};
}

Results importDynamicQuantizeLinear(const Node &node, Builder &b) {
  Tensor x = b.cast(node.getInput(0), b.host.getF32Type());
  auto findBound = [&](const Combiner &combiner) {
    return b.map({reduceAxes(b, x, Axes(x.getRank(), true), combiner, itself)},
                 [&](Scalar bound) { return combiner.combine(bound, 0); });
  };
  Tensor low = findBound(Combiner::min);
  Tensor scale = b.map({low, findBound(Combiner::max)}, [](Scalar least, Scalar most) {
    return where(equal(least, most), 1, (most - least) / UINT8_MAX);
  });
  Tensor zero = b.mapAll({low, scale}, [&](Point &point) {
    return quantize(-point[0] / point[1], point.constant(0, b.host.getIntegerType(8, false)));
  });
  Tensor y = b.map({x, scale, zero}, [](Scalar element, Scalar step, Scalar offset) {
    return quantize(element / step, offset);
  });
  return {y, scale, zero};
}

/// Input `index` in a shape that broadcasts: a list runs along the axis before the `trailing` last.
Tensor alignList(const Node &node, Builder &b, size_t index, int64_t trailing) {
  const Tensor &values = node.getInput(index);
  if (product(values.shape) == 1)
    return node.getScalarInput(index);
  return values.getRank() == 1 ? b.reshape(values, join(values.shape, Shape(trailing, 1))) : values;
}

/// `x` less the optional zero point in input `zero`, as i32.
Tensor centre(const Node &node, Builder &b, const Tensor &x, size_t zero, int64_t trailing) {
  if (!x.elementType.isInteger(8))
    refuse("it multiplies elements of type {0}, but takes only int8 and uint8", x.elementType);
  Type i32 = b.host.getI32Type();
  if (!node.hasInput(zero))
    return b.cast(x, i32);
  return b.generate(x.shape,
                    {b.identity(x), b.broadcastTo(alignList(node, b, zero, trailing), x.shape)},
                    [&](Point &point) { return convert(point[0], i32) - convert(point[1], i32); });
}

/// Where an integer product's operands are among its node's inputs. The first is input 0.
struct Operands {
  size_t firstZero, second, secondZero;
};

constexpr Operands integerOperands{2, 1, 3}, linearOperands{2, 3, 5};

Tensor multiplyCentred(const Node &node, Builder &b, const Operands &at) {
  Tensor x = centre(node, b, node.getInput(0, 1), at.firstZero, 1);
  return multiplyMatrices(b, x, centre(node, b, node.getInput(at.second, 1), at.secondZero, 0));
}

Tensor convolveCentred(const Node &node, Builder &b, const Operands &at) {
  Tensor x = centre(node, b, node.getInput(0, 3), at.firstZero, 0);
  int64_t rank = x.getRank();
  return convolve(node, b, x,
                  centre(node, b, node.getInput(at.second, rank, rank), at.secondZero, rank - 1));
}

/// Takes `sums` from the scales of a QLinear operator's operands to that of its result.
Tensor requantize(const Node &node, Builder &b, const Tensor &sums, int64_t firstTrailing,
                  int64_t secondTrailing) {
  Type f32 = b.host.getF32Type();
  Tensor factor = b.map({alignList(node, b, 1, firstTrailing),
                         alignList(node, b, 4, secondTrailing), node.getScalarInput(6)},
                        [&](Scalar first, Scalar second, Scalar result) {
                          return convert(first, f32) * convert(second, f32) / convert(result, f32);
                        });
  return b.map({sums, factor, node.getScalarInput(7)}, [&](Scalar sum, Scalar scale, Scalar zero) {
    return quantize(convert(sum, f32) * scale, zero);
  });
}

Results importMatMulInteger(const Node &node, Builder &b) {
  return {multiplyCentred(node, b, integerOperands)};
}

Results importQLinearMatMul(const Node &node, Builder &b) {
  return {requantize(node, b, multiplyCentred(node, b, linearOperands), 1, 0)};
}

Results importConvInteger(const Node &node, Builder &b) {
  return {convolveCentred(node, b, integerOperands)};
}

Results importQLinearConv(const Node &node, Builder &b) {
  Tensor sums = addBias(node, b, convolveCentred(node, b, linearOperands), 8, b.host.getI32Type());
  return {requantize(node, b, sums, 0, sums.getRank() - firstSpatialAxis)};
}

/// Input `index` as a matrix, whatever shape it is stored in.
Tensor getMatrix(const Node &node, Builder &b, size_t index, int64_t rows, int64_t columns) {
  const Tensor &values = node.getInput(index);
  b.requireEqual(product(values.shape), rows * columns,
                 "input " + Twine(index) + " has {0} elements, but its attributes call for {1}");
  return b.reshape(values, {rows, columns});
}

void requirePacked(const Tensor &bytes) {
  if (!bytes.elementType.isUnsignedInteger(8))
    refuse("its weights have element type {0}, but must be packed in uint8", bytes.elementType);
}

/// The first `columns` numbers of `bits` bits, low bits first, in each row of bytes.
Tensor unpackRows(Builder &b, const Tensor &bytes, int64_t columns, int64_t bits) {
  requirePacked(bytes);
  return b.generate({bytes.shape[0], columns}, {}, [&](Point &point) {
    Scalar column = point.index(1);
    Scalar byte = point.extract(bytes, {point.index(0), column / (8 / bits)});
    return (byte >> convert(column % (8 / bits) * bits, byte.type)) & ((1 << bits) - 1);
  });
}

/// Kernels decode a weight's codes as they multiply, with neighbouring columns in their lanes. So
/// what they read is rearranged, once, into panels of as many columns as the widest vector has.
constexpr int64_t kPanelColumns = 64;

/// `[columns / kPanelColumns][length][kPanelColumns]` of `element(column, position)`.
Tensor arrangeInPanels(Builder &b, int64_t columns, int64_t length,
                       function_ref<Scalar(Point &, Scalar column, Scalar position)> element) {
  return b.generate(
      {ceilDiv(columns, kPanelColumns), length, kPanelColumns}, {}, [&](Point &point) {
        return element(point, point.index(0) * kPanelColumns + point.index(2), point.index(1));
      });
}

Tensor arrangeInPanels(Builder &b, const Tensor &matrix, int64_t columns, int64_t length) {
  return arrangeInPanels(b, columns, length, [&](Point &point, Scalar column, Scalar position) {
    return point.extract(matrix, {column, position});
  });
}

Results importMatMulNBits(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 1);
  int64_t depth = node.getCount("K"), columns = node.getCount("N"), bits = node.getInt("bits", 4);
  int64_t blockSize = node.getCount("block_size"), blocks = (depth + blockSize - 1) / blockSize;
  if (!llvm::is_contained({2, 4, 8}, bits))
    refuse("attribute 'bits' is {0}; the supported values are 2, 4, 8", bits);
  if (node.hasInput(4))
    refuse("input 4 ('{0}'), g_idx, is not supported; quantize the model without activation order",
           node.getInputName(4));
  node.requireDefault("weight_prepacked");
  // It permits a lower precision than that of the input, but does not require one.
  node.ignoreAttributes({"accuracy_level"});
  auto finish = [&](Tensor sums) -> Results {
    if (node.hasInput(5))
      sums = b.map({sums, node.getInputOfShape(5, Dim(columns))},
                   [](Scalar sum, Scalar bias) { return sum + widen(bias); });
    return {b.cast(sums, x.elementType)};
  };
  // Empty weights stand for an omitted projection.
  if (product(node.getInput(1).shape) == 0) {
    node.ignoreInputs({2, 3});
    return finish(b.fill(join(ArrayRef(x.shape).drop_back(), Dim(columns)), 0,
                         getComputeType(x.elementType)));
  }
  auto countBytes = [&](int64_t numbers) { return (numbers * bits + 7) / 8; };
  node.requireMatchingType(2);

  Tensor bytes = getMatrix(node, b, 1, columns, countBytes(blocks * blockSize));
  requirePacked(bytes);
  int64_t perWord = 32 / bits;
  Type word = b.host.getIntegerType(32, false);
  Tensor words = arrangeInPanels(
      b, columns, (depth + perWord - 1) / perWord,
      [&](Point &point, Scalar column, Scalar position) {
        Scalar joined = point.constant(0, word);
        for (int byte : llvm::seq(4))
          joined = joined | (convert(point.extract(bytes, {column, position * 4 + byte}), word)
                             << (8 * byte));
        return joined;
      });
  auto read = [&](const Tensor &panels, int64_t step) {
    return Access{
        panels,
        {b.loop(1).floorDiv(kPanelColumns), b.loop(0).floorDiv(step), b.loop(1) % kPanelColumns}};
  };
  std::vector<Access> parts = {
      read(words, perWord),
      read(arrangeInPanels(b, getMatrix(node, b, 2, columns, blocks), columns, blocks), blockSize)};
  if (node.hasInput(3)) {
    Tensor zeros =
        node.getInput(3).elementType.isFloat()
            ? getMatrix(node, b, 3, columns, blocks)
            : unpackRows(b, getMatrix(node, b, 3, columns, countBytes(blocks)), blocks, bits);
    parts.push_back(read(arrangeInPanels(b, zeros, columns, blocks), blockSize));
  }
  Tensor weights = b.generate({depth, columns}, parts, [&](Point &point) {
    Scalar code = (point[0] >> convert(point.index(0) % perWord * bits, word)) & ((1 << bits) - 1);
    Scalar scale = widen(point[1]);
    Scalar zero = node.hasInput(3) ? convert(point[2], scale.type)
                                   : point.constant(1 << (bits - 1), scale.type);
    return convert((convert(code, scale.type) - zero) * scale, x.elementType);
  });
  return finish(multiplyMatrices(b, x, weights));
}

} // namespace

ArrayRef<Operator> getQuantizationOperators() {
  using enum Operator::Types;
  static constexpr auto rows = std::to_array<Operator>({
      {"QuantizeLinear", importQuantizeLinear, Stored, 10},
      {"DequantizeLinear", importDequantizeLinear, Stored, 10},
      {"DynamicQuantizeLinear", importDynamicQuantizeLinear, Floats, 11},
      {"MatMulInteger", importMatMulInteger, Integers, 10},
      {"QLinearMatMul", importQLinearMatMul, Integers, 10},
      {"ConvInteger", importConvInteger, Integers, 10},
      {"QLinearConv", importQLinearConv, Integers, 10},
      inMicrosoftDomain("MatMulNBits", importMatMulNBits),
  });
  return rows;
}

} // namespace ingot::onnx
