// Convolution, and the operators that run a window backward.
#include "compiler/onnx/Operators.h"
#include "compiler/onnx/operators/Windows.h"

#include <array>

using namespace mlir;

namespace ingot::onnx {

ArrayRef<Dim> getKernel(const Node &node, Builder &b, const Tensor &w) {
  ArrayRef<Dim> kernel = ArrayRef(w.shape).drop_front(firstSpatialAxis);
  if (node.findAttribute("kernel_shape"))
    for (auto [stated, extent] : llvm::zip(node.getInts("kernel_shape", kernel.size(), 0), kernel))
      b.requireEqual(stated, extent, "its kernel_shape has {0} where its weights have {1}");
  return kernel;
}

Tensor convolve(const Node &node, Builder &b, const Tensor &x, const Tensor &w) {
  int64_t groups = node.getCount("group", 1);
  b.requireEqual(x.shape[1], w.shape[1] * groups,
                 "its input has {0} channels, but its weights are for {1}");
  b.requireMultiple(w.shape[0], groups, "its {0} filters do not divide into {1} groups");
  Window window = resolveWindow(node, b, x.shape, b.simplify(getKernel(node, b, w)));
  return sumWindows(b, b.refine(x), b.refine(w), groups, window);
}

Tensor addBias(const Node &node, Builder &b, const Tensor &sums, size_t index, Type type) {
  if (!node.hasInput(index))
    return b.cast(sums, type);
  const Tensor &bias = node.getInput(index, 1, 1);
  b.requireEqual(bias.shape[0], sums.shape[1], "it has {0} biases for {1} filters");
  return b.generate(sums.shape, {b.identity(sums), {bias, {b.loop(1)}}},
                    [&](Point &point) { return convert(point[0] + widen(point[1]), type); });
}

namespace {

Results importConv(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 3), &w = node.getInput(1, x.getRank(), x.getRank());
  node.requireMatchingType(1);
  return {addBias(node, b, convolve(node, b, x, w), 2, x.elementType)};
}

Window resolveTransposedWindow(const Node &node, Builder &b, const Tensor &x, const Tensor &w) {
  Window window = readWindow(node, x.shape, getKernel(node, b, w));
  Node::Ints extra = getBoundedInts(node, "output_padding", window.size(), 0), stated;
  if (node.findAttribute("output_shape"))
    stated = getBoundedInts(node, "output_shape",
                            std::max(node.getInts("output_shape").size(), window.size()), 0);
  StringRef autoPad = getAutoPad(node);
  for (auto [axis, slide] : llvm::enumerate(window)) {
    b.requireAtMost(1, min(slide.input, slide.kernel), "its input or its kernel is empty");
    Dim full = (slide.input - 1) * slide.stride + slide.getReach() + extra[axis];
    if (stated.empty() && !autoPad.starts_with("SAME")) {
      slide.output = b.requireExtent(full - slide.low - slide.high,
                                     "its pads leave the output an extent of {0}");
      continue;
    }
    slide.output = stated.empty() ? slide.input * slide.stride
                                  : ArrayRef(stated).take_back(window.size())[axis];
    Dim total = max(full - slide.output, 0);
    slide.low = autoPad == "SAME_UPPER" ? floorDiv(total, 2) : ceilDiv(total, 2);
  }
  return window;
}

Results importConvTranspose(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 3), &w = node.getInput(1, x.getRank(), x.getRank());
  node.requireMatchingType(1);
  int64_t groups = node.getCount("group", 1);
  b.requireEqual(x.shape[1], w.shape[0], "its input has {0} channels, but its weights are for {1}");
  b.requireMultiple(w.shape[0], groups, "its {0} channels do not divide into {1} groups");
  Window window = resolveTransposedWindow(node, b, x, w);
  return {addBias(node, b, sumTransposedWindows(b, x, w, groups, window), 2, x.elementType)};
}

Results importCol2Im(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 3, 3);
  Shape image, kernel;
  for (const Dim &extent : b.readIntegers(node.getInput(1, 1, 1)))
    image.push_back(b.requireExtent(extent, "its image has the negative extent {0}"));
  for (const Dim &extent : b.readIntegers(node.getInputOfShape(2, Dim(std::ssize(image)))))
    kernel.push_back(b.requireExtent(extent, "its block has the negative extent {0}"));
  Dim channels = b.requireMultiple(x.shape[1], product(kernel),
                                   "its {0} rows do not divide into blocks of {1} elements");
  Shape shape = join(x.shape[0], channels, image);
  Window window = resolveWindow(node, b, shape, kernel);
  Shape blocks = collect(window, &Slide::output);
  b.requireEqual(x.shape[2], product(blocks), "it has {0} columns, but the image has {1} blocks");

  Tensor columns = b.reshape(x, join(x.shape[0], channels, kernel, blocks));
  int64_t rank = std::ssize(shape), count = columns.getRank();
  Tensor sums = b.reduce(
      join(shape, kernel), getAxisRange(count, rank, count), {}, Combiner::sum, [&](Point &point) {
        SmallVector<Scalar> position = point.indices(0, firstSpatialAxis);
        SmallVector<Scalar> taps = point.indices(rank, count);
        position.append(taps);
        for (auto [slide, index, tap] :
             llvm::zip_equal(window, point.indices(firstSpatialAxis, rank), taps))
          position.push_back(index + point.get(slide.low) - tap * slide.dilation);
        return widen(readSpread(point, columns, position, window));
      });
  return {b.cast(sums, x.elementType)};
}

} // namespace

ArrayRef<Operator> getConvolutionOperators() {
  using enum Operator::Types;
  static constexpr auto rows = std::to_array<Operator>({
      {"Conv", importConv, Floats},
      {"ConvTranspose", importConvTranspose, Floats},
      {"Col2Im", importCol2Im, Numbers, 18},
  });
  return rows;
}

} // namespace ingot::onnx
