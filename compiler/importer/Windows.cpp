#include "compiler/importer/Windows.h"

using namespace mlir;

namespace ingot::importer {

Tensor padForWindow(Builder &b, const Tensor &x, const Window &window, Operand filler) {
  Shape low(x.getRank() - window.size(), 0), high = low;
  for (const Slide &slide : window) {
    low.push_back(slide.low);
    high.push_back(slide.high + slide.overhang);
  }
  return b.pad(x, low, high, b.getNumber(filler, x.elementType));
}

void appendWindowIndices(Builder &b, Indices &indices, const Window &window, int64_t outputLoop,
                         int64_t kernelLoop) {
  for (const Slide &slide : window)
    indices.push_back(b.loop(outputLoop++) * slide.stride + b.loop(kernelLoop++) * slide.dilation);
}

Shape collect(const Window &window, Dim Slide::*member) {
  return llvm::map_to_vector<4>(window, [&](const Slide &slide) { return slide.*member; });
}

Scalar readSpread(Point &point, const Tensor &x, SmallVector<Scalar> position,
                  const Window &window) {
  size_t first = position.size() - window.size();
  Scalar isElement = point.constant(1, IntegerType::get(x.elementType.getContext(), 1));
  for (auto [axis, slide] : llvm::enumerate(window)) {
    Scalar spread = position[first + axis];
    Scalar nearest =
        minimum(maximum(spread, 0) / slide.stride, point.get(x.shape[first + axis] - 1));
    isElement = isElement & equal(nearest * slide.stride, spread);
    position[first + axis] = nearest;
  }
  return where(isElement, point.extract(x, position), 0);
}

/// The loops are (batch, group, filter, output..., channel, kernel...). An ordinary convolution
/// has no group loop, and a depthwise one has no filter or channel loop.
Tensor sumWindows(Builder &b, Tensor x, Tensor w, int64_t groups, const Window &window) {
  Dim batch = x.shape[0], filters = floorDiv(w.shape[0], groups), channels = w.shape[1];
  bool isDepthwise = groups > 1 && filters == 1 && channels == 1;
  Shape group(groups > 1, groups), filter(!isDepthwise, filters), channel(!isDepthwise, channels);
  Shape output = collect(window, &Slide::output), kernel = collect(window, &Slide::kernel);

  x = b.reshape(x, join(batch, group, channel, collect(window, &Slide::input)));
  w = b.reshape(w, join(group, filter, channel, kernel));
  int64_t filterLoop = 1 + std::ssize(group), outputLoop = filterLoop + std::ssize(filter);
  int64_t channelLoop = outputLoop + std::ssize(output);
  int64_t kernelLoop = channelLoop + std::ssize(channel);

  Access image{padForWindow(b, x, window, 0), b.loops(0, filterLoop)};
  image.indices.append(b.loops(channelLoop, kernelLoop));
  appendWindowIndices(b, image.indices, window, outputLoop, kernelLoop);
  Access weights{w, b.loops(1, outputLoop)};
  weights.indices.append(b.loops(channelLoop, kernelLoop + std::ssize(kernel)));
  Tensor sums =
      b.contract(join(batch, group, filter, output, channel, kernel), channelLoop, image, weights);
  return b.reshape(sums, join(batch, filters * groups, output));
}

namespace {

/// An ordinary convolution of the spread-out input with the mirrored kernel.
Tensor transposeBySpreading(Builder &b, const Tensor &x, const Tensor &w, int64_t groups,
                            const Window &window) {
  Dim channels = floorDiv(w.shape[0], groups);
  Window plain;
  for (const Slide &slide : window)
    plain.push_back({b.simplify(max(slide.output + slide.getReach() - 1, 0)), slide.kernel,
                     slide.output, 1, slide.dilation});

  Shape kernel = collect(window, &Slide::kernel);
  Tensor mirrored = b.moveAxis(b.reshape(w, join(Dim(groups), channels, w.shape[1], kernel)), 1, 2);
  mirrored = b.reshape(mirrored, join(w.shape[1] * groups, channels, kernel));
  for (int64_t axis = firstSpatialAxis; axis < x.getRank(); ++axis)
    mirrored = b.reverse(mirrored, axis);
  Tensor spread = b.generate(
      join(x.shape[0], x.shape[1], collect(plain, &Slide::input)), {}, [&](Point &point) {
        SmallVector<Scalar> position = point.indices(0, x.getRank());
        for (auto [index, slide] : llvm::zip(llvm::drop_begin(position, firstSpatialAxis), window))
          index = index + point.get(slide.low + 1 - slide.getReach());
        return readSpread(point, x, position, window);
      });
  return sumWindows(b, spread, mirrored, groups, plain);
}

/// An output's *phase* is its position modulo the stride, and decides which taps reach it. These
/// are the phases `[first, first + count)` of an axis, which have equally many.
struct Phases {
  int64_t first, count, taps;
};

/// The sums for some phases of each axis, as channels `(group, phases..., filter)` of an ordinary
/// convolution that takes one step for each stride of the output.
Tensor sumPhases(Builder &b, const Tensor &x, const Tensor &w, int64_t groups, const Window &window,
                 ArrayRef<Phases> phases) {
  Dim channels = floorDiv(w.shape[0], groups);
  Shape counts;
  Window plain;
  for (auto [slide, axis] : llvm::zip_equal(window, phases)) {
    Dim steps = b.simplify(ceilDiv(slide.low + slide.output, slide.stride));
    plain.push_back(
        {slide.input, axis.taps, steps, 1, 1, axis.taps - 1, max(steps - slide.input, 0)});
    counts.emplace_back(axis.count);
  }
  Shape taps = collect(plain, &Slide::kernel);
  int64_t filterLoop = 1 + std::ssize(window);
  Tensor filters =
      b.generate(join(Dim(groups), counts, w.shape[1], channels, taps), {}, [&](Point &point) {
        SmallVector<Scalar> position = {point.index(0) * point.get(channels) +
                                            point.index(filterLoop + 1),
                                        point.index(filterLoop)};
        for (int64_t axis : llvm::seq(std::ssize(window))) {
          Scalar tap = phases[axis].taps - 1 - point.index(filterLoop + 2 + axis);
          position.push_back(tap * window[axis].stride + phases[axis].first +
                             point.index(1 + axis));
        }
        return point.extract(w, position);
      });
  return sumWindows(b, x,
                    b.reshape(filters, join(w.shape[1] * groups * product(counts), channels, taps)),
                    groups, plain);
}

/// Multiplies none of the zeros that spreading would put between the elements.
Tensor transposeByPhases(Builder &b, const Tensor &x, const Tensor &w, int64_t groups,
                         const Window &window) {
  std::vector<SmallVector<Phases>> parts(1);
  for (const Slide &slide : window) {
    int64_t taps = *slide.kernel.getConstant() / slide.stride,
            longer = *slide.kernel.getConstant() % slide.stride;
    std::vector<SmallVector<Phases>> refined;
    for (Phases axis : {Phases{0, longer, taps + 1}, Phases{longer, slide.stride - longer, taps}})
      if (axis.count != 0 && axis.taps != 0)
        for (const SmallVector<Phases> &part : parts)
          refined.emplace_back(part).push_back(axis);
    parts = std::move(refined);
  }
  std::vector<Tensor> sums;
  sums.reserve(parts.size());
  for (ArrayRef<Phases> part : parts)
    sums.push_back(sumPhases(b, x, w, groups, window, part));

  Shape shape = join(x.shape[0], w.shape[1] * groups, collect(window, &Slide::output));
  return b.generate(shape, {}, [&](Point &point) {
    Scalar filters = point.get(w.shape[1]), group = point.index(1) / filters;
    Scalar result = point.constant(0, sums.front().elementType);
    for (auto [part, tensor] : llvm::zip_equal(parts, sums)) {
      SmallVector<Scalar> position = {point.index(0), group};
      Scalar isHere = point.constant(1, b.host.getI1Type());
      for (auto [slide, axis, index] :
           llvm::zip_equal(window, part, point.indices(firstSpatialAxis, x.getRank()))) {
        Scalar full = index + point.get(slide.low), phase = full % slide.stride - axis.first;
        Scalar nearest = clamp(phase, 0, axis.count - 1);
        isHere = isHere & equal(phase, nearest);
        position[1] = position[1] * axis.count + nearest;
        position.push_back(full / slide.stride);
      }
      position[1] = (position[1] - group) * filters + point.index(1);
      result = where(isHere, point.extract(tensor, position), result);
    }
    return result;
  });
}

} // namespace

Tensor sumTransposedWindows(Builder &b, const Tensor &x, const Tensor &w, int64_t groups,
                            const Window &window) {
  Dim channels = b.simplify(floorDiv(w.shape[0], groups));
  // Each axis may double the number of convolutions, and a depthwise one is too thin to gain.
  constexpr size_t kMostAxes = 3;
  bool hasPhases = window.size() <= kMostAxes && channels != 1 && isLess(0, w.shape[1]) &&
                   llvm::any_of(window, [](const Slide &slide) { return slide.stride > 1; }) &&
                   llvm::all_of(window, [](const Slide &slide) {
                     return slide.dilation == 1 && slide.kernel.getConstant();
                   });
  return (hasPhases ? transposeByPhases : transposeBySpreading)(b, x, w, groups, window);
}

} // namespace ingot::importer
