#include "compiler/onnx/operators/Windows.h"

using namespace mlir;

namespace ingot::onnx {

Node::Ints getBoundedInts(const Node &node, StringRef name, size_t count, int64_t least) {
  Node::Ints values = node.getInts(name, count, least);
  for (int64_t value : values)
    if (value < least || value > INT32_MAX)
      refuse("attribute '{0}' has the value {1}, but must be from {2} to {3}", name, value, least,
             INT32_MAX);
  return values;
}

Shape getKernelShape(const Node &node, size_t count) {
  node.requireAttribute("kernel_shape");
  return llvm::to_vector_of<Dim, 4>(getBoundedInts(node, "kernel_shape", count, 1));
}

StringRef getAutoPad(const Node &node) {
  return node.getChoice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

Window readWindow(const Node &node, ArrayRef<Dim> input, ArrayRef<Dim> kernel) {
  size_t count = kernel.size();
  Node::Ints strides = getBoundedInts(node, "strides", count, 1);
  Node::Ints dilations = getBoundedInts(node, "dilations", count, 1);
  Node::Ints pads = getBoundedInts(node, "pads", 2 * count, 0);
  if (getAutoPad(node) != "NOTSET")
    pads.assign(2 * count, 0);
  Window window;
  for (size_t axis = 0; axis < count; ++axis)
    window.push_back({input[firstSpatialAxis + axis], kernel[axis], 0, strides[axis],
                      dilations[axis], pads[axis], pads[axis + count]});
  return window;
}

Window resolveWindow(const Node &node, Builder &b, ArrayRef<Dim> input, ArrayRef<Dim> kernel,
                     bool roundsUp) {
  StringRef autoPad = getAutoPad(node);
  Window window = readWindow(node, input, kernel);
  for (Slide &slide : window) {
    b.requireAtMost(1, slide.kernel, "its kernel has an extent of 0");
    Dim reach = slide.getReach();
    auto getShortfall = [&] {
      return max((slide.output - 1) * slide.stride + reach - (slide.low + slide.input + slide.high),
                 0);
    };

    if (autoPad.starts_with("SAME")) {
      slide.output = ceilDiv(slide.input, slide.stride);
      Dim total = getShortfall();
      slide.low = autoPad == "SAME_UPPER" ? floorDiv(total, 2) : ceilDiv(total, 2);
      slide.high = total - slide.low;
    } else {
      Dim padded = slide.low + slide.input + slide.high;
      Dim travel = padded - reach + (roundsUp ? slide.stride - 1 : 0);
      b.requireAtMost(0, travel, "its window spans {0} elements, but the padded input has only {1}",
                      {reach, padded});
      slide.output = b.simplify(floorDiv(travel, slide.stride) + 1);
      // The last window must start before the trailing padding does.
      if (roundsUp)
        slide.output = min(slide.output, ceilDiv(slide.low + slide.input, slide.stride));
      slide.output = b.simplify(max(slide.output, 0));
      slide.overhang = roundsUp ? getShortfall() : 0;
    }
  }
  return window;
}

} // namespace ingot::onnx
