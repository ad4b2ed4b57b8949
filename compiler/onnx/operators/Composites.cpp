// The operators of ONNX Runtime's optimizer and quantizers that stand for a few standard ones.
#include "compiler/onnx/operators/Composites.h"

#include "compiler/onnx/Operators.h"
#include "compiler/onnx/operators/Gathers.h"
#include "compiler/onnx/operators/Reductions.h"

#include <array>
#include <vector>

using namespace mlir;

namespace ingot::onnx {

static Tensor addOptional(const Node &node, const Tensor &x, const std::optional<Tensor> &term) {
  return term ? node.apply("Add", {x, term})[0] : x;
}

static Tensor scaleSums(const Node &node, const Tensor &sums, const Tensor &scale) {
  return node.apply("Mul", {node.apply("CastLike", {sums, scale})[0], scale})[0];
}

Tensor multiplyQuantized(const Node &node, const Quantized &x, const Quantized &y,
                         const std::optional<Tensor> &bias) {
  Tensor sums = node.apply("MatMulInteger", {x.codes, y.codes, x.zero, y.zero})[0];
  return addOptional(node, scaleSums(node, sums, node.apply("Mul", {x.scale, y.scale})[0]), bias);
}

namespace {

Results importAsStandard(const Node &node, Builder &) {
  return node.delegate(node.getOpType(), {node.getInput(0), node.getInput(1), node.findInput(2)});
}

/// Inputs `first` and on are the codes, the scale and the optional zero point.
Tensor dequantize(const Node &node, size_t first) {
  return node.apply("DequantizeLinear", {node.getInput(first), node.getScalarInput(first + 1),
                                         node.findInput(first + 2)})[0];
}

/// Inputs `scale` and on are the scale and the optional zero point.
Results quantize(const Node &node, Builder &b, const Tensor &x, size_t scale, Type type) {
  return node.apply("QuantizeLinear", {x, node.getScalarInput(scale),
                                       node.findInput(scale + 1).value_or(b.getNumber(0, type))});
}

/// QLinearX is X between a dequantization of each operand and a quantization.
template <size_t OperandCount>
Results importQLinear(const Node &node, Builder &b) {
  node.requireDefault("channels_last");
  if (int64_t opset = node.getInt("opset", 13); opset < 13)
    refuse("attribute 'opset' is {0}, but must be at least 13; quantize the model in QDQ form",
           opset);
  std::array<std::optional<Tensor>, OperandCount> operands;
  for (auto [position, operand] : llvm::enumerate(operands))
    operand = dequantize(node, 3 * position);
  Tensor result =
      node.delegate(node.getOpType().drop_front(StringRef("QLinear").size()), operands)[0];
  return quantize(node, b, result, 3 * OperandCount, node.getInput(0).elementType);
}

Results importQLinearConcat(const Node &node, Builder &b) {
  std::vector<std::optional<Tensor>> parts;
  for (size_t first = 2; first < node.getInputCount(); first += 3)
    parts.emplace_back(dequantize(node, first));
  return quantize(node, b, node.delegate("Concat", parts)[0], 0, node.getInput(2).elementType);
}

/// Input `index`, whose last two axes trade places if the attribute `flag` says so.
Tensor getTransposed(const Node &node, Builder &b, size_t index, StringRef flag) {
  const Tensor &x = node.getInput(index, 1);
  return node.getInt(flag, 0) != 0 && x.getRank() > 1
             ? b.moveAxis(x, x.getRank() - 1, x.getRank() - 2)
             : x;
}

Tensor applyAlpha(const Node &node, Builder &b, const Tensor &x) {
  return b.map({x}, [&](Scalar element) { return element * node.getFloat("alpha", 1); });
}

Results importFusedMatMul(const Node &node, Builder &b) {
  node.requireDefault("transBatchA");
  node.requireDefault("transBatchB");
  Tensor x = getTransposed(node, b, 0, "transA"), y = getTransposed(node, b, 1, "transB");
  return {applyAlpha(node, b, node.apply("MatMul", {x, y})[0])};
}

/// Applies the operator that the attribute `activation` names, with these as its parameters.
Results activate(const Node &node, Builder &b, const Tensor &x, ArrayRef<float> parameters) {
  StringRef name =
      node.getChoice("activation", {"Identity", "Relu", "Tanh", "Sigmoid", "Softplus", "Softsign",
                                    "LeakyRelu", "Elu", "HardSigmoid", "ThresholdedRelu", "Clip"});
  if (parameters.size() > 2 || (name == "Clip" && parameters.size() != 2))
    refuse("the activation {0} cannot take {1} parameters", name, parameters.size());
  if (name == "Clip")
    return node.apply(name, {x, b.getNumber(parameters[0], x.elementType),
                             b.getNumber(parameters[1], x.elementType)});
  SmallVector<AttributeProto> attributes;
  for (auto [key, value] : llvm::zip(std::array<StringRef, 2>{"alpha", "beta"}, parameters))
    attributes.push_back({key, {}, {value}});
  return node.apply(name, {x}, attributes);
}

Results importFusedConv(const Node &node, Builder &b) {
  Tensor sums = node.delegate("Conv", {node.getInput(0), node.getInput(1), node.findInput(2)})[0];
  return activate(node, b, addOptional(node, sums, node.findInput(3)),
                  node.getFloatList("activation_params"));
}

Results importFusedGemm(const Node &node, Builder &b) {
  Tensor sums = node.delegate("Gemm", {node.getInput(0), node.getInput(1), node.findInput(2)})[0];
  // ONNX Runtime always writes the parameters that the activation has.
  SmallVector<float> parameters;
  for (StringRef name : {"activation_alpha", "activation_beta"}) {
    if (!node.findAttribute(name))
      break;
    parameters.push_back(static_cast<float>(node.getFloat(name, 0)));
  }
  return activate(node, b, sums, parameters);
}

Results importQGemm(const Node &node, Builder &b) {
  enum Input : uint8_t { X, XScale, XZero, Y, YScale, YZero, Bias, Scale };
  Tensor x = getTransposed(node, b, X, "transA"), y = getTransposed(node, b, Y, "transB");
  Tensor sums =
      node.apply("MatMulInteger", {x, y, node.findInput(XZero), node.findInput(YZero)})[0];
  Tensor scale = node.apply("Mul", {node.getInput(XScale), node.getInput(YScale)})[0];
  Tensor result =
      scaleSums(node, addOptional(node, sums, node.findInput(Bias)), applyAlpha(node, b, scale));
  return node.hasInput(Scale) ? quantize(node, b, result, Scale, x.elementType) : Results{result};
}

Results importMatMulIntegerToFloat(const Node &node, Builder &) {
  return {multiplyQuantized(node, {node.getInput(0), node.getInput(2), node.findInput(4)},
                            {node.getInput(1), node.getInput(3), node.findInput(5)},
                            node.findInput(6))};
}

Results importDynamicQuantizeMatMul(const Node &node, Builder &) {
  Results x = node.apply("DynamicQuantizeLinear", {node.getInput(0)}, {}, 3);
  return {multiplyQuantized(node, {x[0], x[1], x[2]},
                            {node.getInput(1), node.getInput(2), node.findInput(3)},
                            node.findInput(4))};
}

/// Splits each byte along the last axis into numbers of `bits` bits, and keeps the first `count`.
Tensor splitBytes(Builder &b, const Tensor &bytes, int64_t bits, const Dim &count, bool lowFirst) {
  int64_t last = bytes.getRank() - 1, perByte = 8 / bits;
  if (last < 0 || !bytes.elementType.isUnsignedInteger(8) || 8 % bits != 0)
    refuse("its codes must be of 2, 4 or 8 bits, and packed in a list of uint8");
  Shape shape = bytes.shape;
  shape[last] = shape[last] * perByte;
  b.requireAtMost(count, shape[last], "it needs {0} packed numbers, but has only {1}");
  Tensor codes = b.generate(join(bytes.shape, Dim(perByte)), b.identity(bytes), [&](Point &point) {
    Scalar part = convert(point.index(last + 1), bytes.elementType);
    return (point[0] >> (lowFirst ? part : perByte - 1 - part) * bits) & ((1 << bits) - 1);
  });
  return b.sliceAxis(b.reshape(codes, shape), last, 0, count);
}

/// What the codes of bitsandbytes stand for: its FP4, and the quantiles of NF4.
constexpr std::array<std::array<float, 16>, 2> bnbLevels{
    {{0, 1.F / 192, 2.F / 3, 1, 1.F / 3, 0.5, 1.F / 6, 0.25, -0.F, -1.F / 192, -2.F / 3, -1,
      -1.F / 3, -0.5, -1.F / 6, -0.25},
     {-1, -0.6961928, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.091050036, 0,
      0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1}}};

Results importMatMulBnb4(const Node &node, Builder &b) {
  int64_t depth = node.getCount("K"), rows = node.getCount("N");
  int64_t blockSize = node.getCount("block_size"), kind = node.getMode("quant_type", 0, 0, 1);
  node.requireAttribute("quant_type");
  node.requireDefault("transB", 1);
  // It affects only the gradient.
  node.ignoreAttributes({"training_mode"});
  Tensor levels = b.getConstant(
      b.host.getF32Type(), std::ssize(bnbLevels[kind]),
      HeapAsmResourceBlob::allocateAndCopyInferAlign(ArrayRef(bnbLevels[kind])), "levels");
  const Tensor &bytes = node.getInput(1);
  Tensor codes = splitBytes(b, b.reshape(bytes, product(bytes.shape)), 4, rows * depth, false);
  Tensor scales = node.getInputOfShape(2, ceilDiv(Dim(rows * depth), blockSize));
  Tensor weights = b.mapAll(codes, [&](Point &point) {
    Scalar level = point.extract(levels, convert(point[0], b.host.getIndexType()));
    Scalar scale = convert(point.extract(scales, point.index(0) / blockSize), level.type);
    return convert(level * scale, node.getInput(0).elementType);
  });
  return node.apply("MatMul",
                    {node.getInput(0), b.transpose(b.reshape(weights, {rows, depth}), {1, 0})});
}

/// Gathers first, so that only the rows that are asked for are ever expanded.
Results importGatherBlockQuantized(const Node &node, Builder &b) {
  const Tensor &data = node.getInput(0, 1), &indices = getIndices(node, 1);
  int64_t rank = data.getRank(), gathered = normalizeAxis(node.getInt("gather_axis", 0), rank);
  int64_t blocked = normalizeAxis(node.getInt("quantize_axis", 1), rank);
  bool isPacked = !isNarrow(data.elementType);
  if (gathered == blocked || (isPacked && blocked != rank - 1))
    refuse("its blocks must not lie along its gather_axis, and those of uint8 along the last axis");
  auto take = [&](size_t input) {
    return gather(b, node.getInput(input, rank, rank), indices, gathered);
  };
  Tensor codes = take(0), scales = take(2);
  std::optional<Tensor> zeros = node.hasInput(3) ? std::optional(take(3)) : std::nullopt;
  // A narrow element type gives its own width.
  int64_t bits = node.getCount("bits", 4);
  if (isPacked) {
    codes = splitBytes(b, codes, bits, codes.shape.back() * (8 / bits), true);
    zeros = zeros ? splitBytes(b, *zeros, bits, scales.shape.back(), true)
                  : b.getNumber(1 << (bits - 1), codes.elementType);
  }
  int64_t axis = blocked < gathered ? blocked : blocked + indices.getRank() - 1;
  return node.apply("DequantizeLinear", {codes, scales, zeros},
                    {{"axis", {axis}}, {"block_size", {node.getCount("block_size", 128)}}});
}

Results importEmbedLayerNormalization(const Node &node, Builder &b) {
  enum Input : uint8_t { Ids, SegmentIds, Words, Places, Segments, Scale, Bias, Mask, PlaceIds };
  const Tensor &ids = getIndices(node, Ids, 2, 2);
  auto embed = [&](Input table, Input at) {
    return lookUpRows(b, node.getInput(table, 2, 2), getIndices(node, at, 2, 2), "id");
  };
  const Tensor &places = node.getInput(Places, 2, 2);
  if (!node.hasInput(PlaceIds))
    b.requireAtMost(ids.shape[1], places.shape[0], "it has {0} tokens, but only {1} positions");
  Tensor sum = addOptional(node, embed(Words, Ids),
                           node.hasInput(PlaceIds) ? embed(Places, PlaceIds)
                                                   : b.sliceAxis(places, 0, 0, ids.shape[1]));
  if (node.hasInput(SegmentIds))
    sum = addOptional(node, sum, embed(Segments, SegmentIds));
  AttributeProto epsilon{"epsilon", {}, {static_cast<float>(node.getFloat("epsilon", 1e-12))}};
  Tensor normalized = node.apply("LayerNormalization",
                                 {sum, node.getInput(Scale), node.getInput(Bias)}, epsilon)[0];

  // It affects only shape inference.
  node.ignoreAttributes({"mask_index_type"});
  Type i32 = b.host.getI32Type();
  Tensor mask = node.hasInput(Mask) ? node.getInput(Mask, 2, 2) : b.fill(ids.shape, 0, i32);
  Tensor lengths = reduceAxes(b, mask, getAxisRange(2, 1, 2), Combiner::sum,
                              [&](Scalar flag) { return convert(equal(flag, 1), i32); });
  return {normalized, lengths, sum};
}

} // namespace

ArrayRef<Operator> getCompositeOperators() {
  using enum Operator::Types;
  static constexpr auto rows = std::to_array<Operator>({
      inMicrosoftDomain("QuantizeLinear", importAsStandard, Stored),
      inMicrosoftDomain("DequantizeLinear", importAsStandard, Stored),
      inMicrosoftDomain("QLinearAdd", importQLinear<2>, Integers),
      inMicrosoftDomain("QLinearMul", importQLinear<2>, Integers),
      inMicrosoftDomain("QLinearSigmoid", importQLinear<1>, Integers),
      inMicrosoftDomain("QLinearLeakyRelu", importQLinear<1>, Integers),
      inMicrosoftDomain("QLinearSoftmax", importQLinear<1>, Integers),
      inMicrosoftDomain("QLinearAveragePool", importQLinear<1>, Integers),
      inMicrosoftDomain("QLinearGlobalAveragePool", importQLinear<1>, Integers),
      inMicrosoftDomain("QLinearConcat", importQLinearConcat),
      inMicrosoftDomain("QGemm", importQGemm, Integers),
      inMicrosoftDomain("FusedConv", importFusedConv),
      inMicrosoftDomain("FusedGemm", importFusedGemm),
      inMicrosoftDomain("FusedMatMul", importFusedMatMul),
      inMicrosoftDomain("MatMulIntegerToFloat", importMatMulIntegerToFloat, Integers),
      inMicrosoftDomain("DynamicQuantizeMatMul", importDynamicQuantizeMatMul),
      inMicrosoftDomain("MatMulBnb4", importMatMulBnb4),
      inMicrosoftDomain("GatherBlockQuantized", importGatherBlockQuantized, Stored),
      inMicrosoftDomain("EmbedLayerNormalization", importEmbedLayerNormalization, Integers),
  });
  return rows;
}

} // namespace ingot::onnx
