// Operators that read an image between its pixels, at coordinates which are data.
#include "compiler/onnx/Operators.h"
#include "compiler/onnx/operators/MatMuls.h"
#include "compiler/onnx/operators/Reductions.h"
#include "compiler/onnx/operators/Resize.h"
#include "compiler/onnx/operators/Windows.h"

#include <array>
#include <vector>

using namespace mlir;

namespace ingot::onnx {
namespace {

/// One of the pixels that a coordinate draws on, along one axis.
struct Tap {
  Scalar position, weight;
};

using Taps = SmallVector<Tap>;

/// The pixels around `coordinate`. Their positions are floats, and may be outside the image.
Taps findTaps(Point &point, Scalar coordinate, StringRef mode) {
  if (mode == "nearest")
    return {{roundEven(coordinate), point.constant(1, coordinate.type)}};
  int radius = mode.ends_with("cubic") ? 2 : 1;
  Taps taps;
  for (int tap = 1 - radius; tap <= radius; ++tap) {
    Scalar at = floor(coordinate) + tap, distance = abs(coordinate - at);
    taps.push_back({at, radius == 2 ? getCubicWeight(distance, -0.75) : 1 - distance});
  }
  return taps;
}

/// Combines the weighted pixels of one `plane` of `x`, over every choice of a tap for each axis.
/// Pixels outside the image are 0.
Scalar sample(Point &point, const Tensor &x, ArrayRef<Scalar> plane, ArrayRef<Taps> axes,
              const Combiner &combiner = Combiner::sum) {
  struct Corner {
    SmallVector<Scalar> position;
    Scalar weight;
  };
  Type type = axes.front().front().weight.type;
  std::vector<Corner> corners{{SmallVector<Scalar>(plane), point.constant(1, type)}};
  for (auto [taps, extent] : llvm::zip_equal(axes, ArrayRef(x.shape).drop_front(plane.size()))) {
    std::vector<Corner> longer;
    for (const Tap &tap : taps) {
      Scalar nearest = clamp(tap.position, 0, point.get(extent - 1, type));
      Scalar weight = where(equal(nearest, tap.position), tap.weight, 0);
      Scalar last = point.get(extent - 1), index = clamp(convert(nearest, last.type), 0, last);
      for (Corner corner : corners) {
        corner.position.push_back(index);
        longer.push_back({corner.position, corner.weight * weight});
      }
    }
    corners = std::move(longer);
  }
  Scalar result = point.constant(combiner.getIdentity(type), type);
  for (const Corner &corner : corners)
    result =
        combiner.combine(result, corner.weight * convert(point.extract(x, corner.position), type));
  return result;
}

Scalar reflect(Scalar x, Scalar low, Scalar high) {
  Scalar period = maximum((high - low) * 2, 1), offset = abs(x - low);
  Scalar phase = offset - floor(offset / period) * period;
  return low + minimum(phase, period - phase);
}

Results importGridSample(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 3, 5);
  int64_t rank = x.getRank(), count = rank - firstSpatialAxis;
  Shape output(ArrayRef(node.getInput(1, rank, rank).shape).slice(1, count));
  Tensor grid = node.getInputOfShape(1, join(x.shape[0], output, Dim(count)));
  if (!grid.elementType.isFloat())
    refuse("its grid has element type {0}; cast it to a float", grid.elementType);
  StringRef mode = node.getChoice("mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"});
  StringRef padding = node.getChoice("padding_mode", {"zeros", "border", "reflection"});
  double margin = node.getFlag("align_corners") ? 0 : 0.5;

  // The grid lists the last axis first.
  Shape shape = join(x.shape[0], x.shape[1], output);
  std::vector<Access> coordinates;
  for (int64_t axis = 0; axis < count; ++axis) {
    b.requireReadable(x.shape[firstSpatialAxis + axis], shape);
    coordinates.push_back({b.pick(grid, rank - 1, count - 1 - axis), b.loops(1, rank)});
    coordinates.back().indices[0] = b.loop(0);
  }
  return {b.generate(shape, coordinates, [&](Point &point) {
    SmallVector<Taps, 3> axes;
    for (int64_t axis = 0; axis < count; ++axis) {
      Scalar given = widen(point[axis]);
      Scalar last = point.get(x.shape[firstSpatialAxis + axis] - 1, given.type);
      axes.push_back(findTaps(point, (given + 1) * (last + 2 * margin) / 2 - margin, mode));
      for (Tap &tap : axes.back()) {
        if (padding == "reflection")
          tap.position = reflect(tap.position, point.constant(-margin, last.type), last + margin);
        if (padding != "zeros")
          tap.position = clamp(tap.position, 0, last);
      }
    }
    return convert(sample(point, x, point.indices(0, firstSpatialAxis), axes), x.elementType);
  })};
}

Results importAffineGrid(const Node &node, Builder &b) {
  SmallVector<Dim> size = b.readIntegers(node.getInput(1, 1, 1));
  if (size.size() != 4 && size.size() != 5)
    refuse("its size has {0} entries, but must have 4 or 5", size.size());
  for (Dim &extent : size)
    extent = b.requireExtent(extent, "its size has the negative extent {0}");
  ArrayRef<Dim> image = ArrayRef(size).drop_front(firstSpatialAxis);
  int64_t count = std::ssize(image);
  Tensor theta = node.getInputOfShape(0, {size[0], count, count + 1});
  std::vector<Access> columns;
  for (int64_t column = 0; column <= count; ++column)
    columns.push_back({b.pick(theta, 2, column), {b.loop(0), b.loop(count + 1)}});
  return {b.generate(join(size[0], image, Dim(count)), columns, [&](Point &point) {
    Scalar sum = widen(point[count]);
    for (int64_t axis = 0; axis < count; ++axis) {
      Scalar twice = convert(point.index(1 + axis), sum.type) * 2;
      Scalar extent = point.get(image[axis], sum.type);
      Scalar at =
          node.getFlag("align_corners") ? twice / maximum(extent - 1, 1) : (twice + 1) / extent;
      sum = sum + (at - 1) * widen(point[count - 1 - axis]);
    }
    return convert(sum, theta.elementType);
  })};
}

/// How the regions divide into bins along one axis. Each tensor has an element for each region.
struct Bins {
  Dim count;
  Tensor start, size, samples;
  /// The most samples that any bin has.
  Dim mostSamples;
};

Bins divideRegions(const Node &node, Builder &b, const Tensor &regions, int64_t column,
                   int64_t count) {
  bool isCentred =
      node.getOpset() >= 16 && node.getChoice("coordinate_transformation_mode",
                                              {"half_pixel", "output_half_pixel"}) == "half_pixel";
  auto getEdge = [&](int64_t at) {
    return b.map({b.pick(regions, 1, at)}, [&](Scalar x) {
      return widen(x) * node.getFloat("spatial_scale", 1) - (isCentred ? 0.5 : 0);
    });
  };
  Bins bins{count, getEdge(column)};
  bins.size = b.map({bins.start, getEdge(column + 2)}, [&](Scalar start, Scalar end) {
    return (isCentred ? end - start : maximum(end - start, 1)) / count;
  });
  if (node.getInt("sampling_ratio", 0) > 0) {
    bins.mostSamples = node.getCount("sampling_ratio");
    bins.samples = b.fill(regions.shape[0], node.getCount("sampling_ratio"), bins.size.elementType);
    return bins;
  }
  bins.samples = b.map({bins.size}, ceil);
  Tensor most = reduceAxes(b, bins.samples, Axes(1, true), Combiner::max,
                           [&](Scalar x) { return convert(x, b.host.getI64Type()); });
  bins.mostSamples = max(b.readIntegers(most).front(), 0);
  return bins;
}

Results importRoiAlign(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 4, 4), &images = node.getInput(2, 1, 1);
  node.requireMatchingType(1);
  Tensor regions = node.getInputOfShape(1, {images.shape[0], 4});
  std::array axes{divideRegions(node, b, regions, 1, node.getCount("output_height", 1)),
                  divideRegions(node, b, regions, 0, node.getCount("output_width", 1))};
  bool averages = node.getChoice("mode", {"avg", "max"}) == "avg";
  const Combiner &combiner = averages ? Combiner::sum : Combiner::max;
  Shape extents{images.shape[0], x.shape[1],          axes[0].count,
                axes[1].count,   axes[0].mostSamples, axes[1].mostSamples};
  b.requireReadable(product(x.shape), extents);

  Tensor pooled =
      b.reduce(extents, getAxisRange(6, 4, 6), b.identity(images), combiner, [&](Point &point) {
        Type type = getComputeType(x.elementType);
        Scalar region = point.index(0), isSample = point.constant(1, b.host.getI1Type());
        Scalar count = point.constant(1, type);
        SmallVector<Taps, 2> taps;
        for (int64_t axis : {0, 1}) {
          Scalar samples = point.extract(axes[axis].samples, region);
          Scalar index = convert(point.index(4 + axis), type);
          Scalar at = point.extract(axes[axis].start, region) +
                      (convert(point.index(2 + axis), type) + (index + 0.5) / samples) *
                          point.extract(axes[axis].size, region);
          // A sample within a pixel of the image takes the edge.
          Scalar extent = point.get(x.shape[2 + axis], type);
          taps.push_back(findTaps(
              point, where((at < -1) | (at > extent), -2, clamp(at, 0, extent - 1)), "linear"));
          isSample = isSample & (index < samples);
          count = count * samples;
        }
        Scalar value =
            sample(point, x,
                   {point.checkRange(point[0], 0, x.shape[0] - 1, "batch index"), point.index(1)},
                   taps, combiner);
        return where(isSample, averages ? value / count : value, combiner.getIdentity(type));
      });
  return {b.cast(pooled, x.elementType)};
}

/// Samples every window into a column, and multiplies those by the weights.
Results importDeformConv(const Node &node, Builder &b) {
  const Tensor &x = node.getInput(0, 4, 5), &w = node.getInput(1, x.getRank(), x.getRank());
  node.requireMatchingType(1);
  node.requireMatchingType(2);
  int64_t rank = x.getRank(), count = rank - firstSpatialAxis;
  Dim groups = node.getCount("group", 1), offsetGroups = node.getCount("offset_group", 1);
  Dim batch = x.shape[0],
      channels = b.requireEqual(x.shape[1], w.shape[1] * groups,
                                "its input has {0} channels, but its weights are for {1}");
  Dim filters =
      b.requireMultiple(w.shape[0], groups, "its {0} filters do not divide into {1} groups");
  Dim members = b.requireMultiple(channels, offsetGroups,
                                  "its {0} channels do not divide into {1} offset groups");
  Shape kernel(getKernel(node, b, w));
  Window window = resolveWindow(node, b, x.shape, kernel);
  Shape output = collect(window, &Slide::output);

  // The loops are (batch, offset group, channel, kernel..., output...).
  Shape extents = join(batch, offsetGroups, members, kernel, output);
  b.requireReadable(product(x.shape), extents);
  auto readPerTap = [&](size_t input, int64_t parts, int64_t part) {
    Tensor all =
        node.getInputOfShape(input, join(batch, offsetGroups * product(kernel) * parts, output));
    all = b.reshape(all, join(batch, offsetGroups, Dim(1), kernel, Dim(parts), output));
    return b.broadcastTo(b.pick(all, 3 + count, part), extents);
  };
  std::vector<Access> reads;
  reads.reserve(count + 1);
  for (int64_t axis = 0; axis < count; ++axis)
    reads.push_back(readPerTap(2, count, axis));
  reads.push_back(node.hasInput(4) ? readPerTap(4, 1, 0) : Access{b.getNumber(1, x.elementType)});
  Tensor columns = b.generate(extents, reads, [&](Point &point) {
    SmallVector<Taps, 3> taps;
    for (int64_t axis = 0; axis < count; ++axis) {
      Scalar at = window[axis].locate(point, point.index(3 + count + axis), point.index(3 + axis));
      Scalar offset = widen(point[axis]);
      taps.push_back(findTaps(point, convert(at, offset.type) + offset, "linear"));
    }
    Scalar channel = point.index(1) * point.get(members) + point.index(2);
    return sample(point, x, {point.index(0), channel}, taps) * widen(point[count]);
  });

  Dim depth = w.shape[1] * product(kernel);
  Tensor sums = multiplyMatrices(b, b.reshape(w, {groups, filters, depth}),
                                 b.reshape(columns, {batch, groups, depth, product(output)}));
  return {addBias(node, b, b.reshape(sums, join(batch, w.shape[0], output)), 3, x.elementType)};
}

} // namespace

ArrayRef<Operator> getSamplingOperators() {
  using enum Operator::Types;
  static constexpr auto rows = std::to_array<Operator>({
      {"GridSample", importGridSample, Numbers, 16},
      {"AffineGrid", importAffineGrid, Floats, 20},
      {"RoiAlign", importRoiAlign, Floats, 10},
      {"DeformConv", importDeformConv, Floats, 19},
  });
  return rows;
}

} // namespace ingot::onnx
