// 3x3 convolutions by Winograd's method, in one kernel.
//
// The structure is the contraction generator's, with tiles of pixels for rows. A block of input
// tiles is transformed into scratch, as one matrix for each point of the transformed tile. For each
// panel, those are multiplied by the transformed weights, transformed back and given to the
// epilogue, all within the caches. The weights too are transformed here, a chunk of channels at a
// time: stored transformed, they would take four times the memory, and its bandwidth.
//
// The transforms mix all pixels of a tile, so in floating point an output's rounding error scales
// with the tile's largest input, and a NaN or an infinity reaches outputs whose windows lack it. A
// tile is therefore computed again, directly, if one of its windows may be much smaller than its
// largest input, or if its outputs are not finite or differ widely in size.
#include "dialects/Util/Storage.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "passes/codegen/common/Products.h"
#include "passes/codegen/cpu/Arithmetic.h"
#include "passes/codegen/cpu/Generators.h"
#include "passes/codegen/cpu/TileLibrary.h"
#include "passes/structure/Panels.h"
#include "passes/structure/Winograd.h"

using namespace mlir;

namespace ingot::codegen {
namespace {

constexpr int64_t kTaps = 3;
constexpr int64_t kLineElements = 16;
/// As powers of two: how much larger a tile's largest input may be than the largest in one of its
/// windows, and the largest output at one of its corners than the largest at another.
constexpr int64_t kMaxInputRange = 4;
constexpr int64_t kMaxOutputRange = 6;
constexpr int64_t kInfinityBits = 0x7F800000;

Value getConstant(KernelBuilder &builder, Value like, double number) {
  Type type = getElementTypeOrSelf(like);
  TypedAttr value = builder.getFloatAttr(builder.getF32Type(), number);
  if (type.isInteger())
    value = builder.getIntegerAttr(type, static_cast<int64_t>(number));
  return builder.spread(arith::ConstantOp::create(builder, value));
}

/// The bits of the magnitude of an f32. They order as the magnitudes do, with NaN above infinity.
Value getMagnitudeBits(KernelBuilder &builder, Value value) {
  Value bits = arith::BitcastOp::create(builder, builder.getLaneType(builder.getI32Type()),
                                        builder.spread(value));
  return arith::AndIOp::create(builder, bits, getConstant(builder, bits, INT32_MAX));
}

/// The sum of `factors[i] * terms[i]`.
Value combine(KernelBuilder &builder, ArrayRef<double> factors, ValueRange terms) {
  // Starting from a term that needs no factor makes each of the others one instruction. The rows
  // for opposite points have the same even terms, so those come first and are summed once.
  SmallVector<size_t> order = llvm::to_vector(llvm::seq(factors.size()));
  auto rank = [&](size_t i) { return std::tuple(i % 2, factors[i] != 1, i); };
  llvm::sort(order, [&](size_t a, size_t b) { return rank(a) < rank(b); });
  Value sum;
  for (size_t i : order) {
    if (factors[i] == 0)
      continue;
    Value scaled = terms[i];
    bool isSubtracted = sum && factors[i] == -1;
    if (factors[i] != 1 && !isSubtracted)
      scaled = multiply(builder, scaled, getConstant(builder, scaled, factors[i]));
    if (isSubtracted)
      sum = subtract(builder, sum, scaled);
    else
      sum = sum ? add(builder, sum, scaled) : scaled;
  }
  return sum;
}

/// Multiplies the vectors `read(i)` by `matrix`, and stores the products at `place(i)`.
void transform(KernelBuilder &builder, const WinogradMatrices::Matrix &matrix,
               function_ref<Value(int64_t)> read, function_ref<Address(int64_t)> place) {
  Values column;
  for (int64_t i : llvm::seq(std::ssize(matrix.front())))
    column.push_back(builder.spread(read(i)));
  for (auto [i, row] : llvm::enumerate(matrix))
    builder.store(place(static_cast<int64_t>(i)), combine(builder, row, column));
}

class WinogradWriter {
public:
  WinogradWriter(Export &code, const CpuTraits &cpu, const Contraction &contraction,
                 TileLibrary &library, int64_t edge)
      : code(code), builder(code.builder), cpu(cpu), contraction(contraction), library(library),
        dot(chooseDot(cpu.target, contraction)), matrices(edge, dot.has_value()), edge(edge),
        span(edge + kTaps - 1), type(contraction.getAccumulatorType()),
        factorType(dot ? dot->getStorageType() : type), group(dot ? dot->getGroup() : 1),
        factorLanes(cpu.lanes * group),
        pixels(select(contraction.extents, ArrayRef(contraction.rows).take_back(2))),
        tileGrid({contraction.getSize(ArrayRef(contraction.rows).drop_back(2)),
                  ceilDiv(pixels[0], edge), ceilDiv(pixels[1], edge)}),
        channels(*contraction.getSize(ArrayRef(contraction.depth).drop_front(2)).getConstant()),
        columns(contraction.getSize(contraction.columns)),
        width(getPanelWidth(cpu.target, type, columns)),
        weights(code.evaluator.getBinding(cast<BlockArgument>(contraction.rhs->get()))) {}

  void write() {
    Polynomial tiles = product(tileGrid);
    int64_t tileRows = library.getTileRows(type, width);
    Polynomial panels = ceilDiv(columns, width);
    // Each block transforms the weights again, which only a block that fits L2 can afford often.
    constexpr int64_t kFewChannels = 128;
    int64_t mostRows = (channels <= kFewChannels ? 48 : 96) / tileRows * tileRows;
    Polynomial blocks = ceilDiv(tiles, mostRows);
    Polynomial blockRows = ceilDiv(ceilDiv(tiles, blocks), tileRows) * tileRows;

    // A chunk of transformed weights shares L2 with the sums.
    int64_t channelBytes = span * span * width * util::getElementBytes(factorType);
    int64_t granule = std::max(kLineElements, factorLanes);
    int64_t longest = std::max(cpu.l2Bytes / 3 / channelBytes, 4 * kLineElements);
    int64_t chunks = llvm::divideCeilSigned(channels, longest);
    chunkLength = llvm::divideCeilSigned(channels, chunks * granule) * granule;
    chunks = llvm::divideCeilSigned(channels, chunkLength);

    // The extra line spreads the points over the cache's sets.
    int64_t line = kLineElements * group;
    Polynomial heldRows = min(tiles, mostRows);
    rowStride = (llvm::divideCeilSigned(channels, line) | 1) * line;
    inputStride = heldRows * chunkLength + line;
    sumStride = heldRows * width + kLineElements;
    filterStride = (chunkLength * width) + line;
    inputs = code.allocateScratch(factorType, chunks * span * span * inputStride);
    filters = code.allocateScratch(factorType, span * span * filterStride);
    sums = code.allocateScratch(type, span * span * sumStride);
    inputTile = code.allocateScratch(factorType, span * span * rowStride);
    outputTile = code.allocateScratch(type, span * span * width);
    if (!dot) {
      lanePeaks = code.allocateScratch(builder.getI32Type(), cpu.lanes);
      hasWideRange = code.allocateScratch(builder.getI1Type(), heldRows);
    }

    auto writeItem = [&](const Polynomial &item, const Polynomial &first) {
      Polynomial panel = mod(item, panels);
      Polynomial firstTile = floorDiv(item, panels) * blockRows;
      Polynomial count = min(tiles - firstTile, blockRows);
      auto forEachTile = [&](function_ref<void(const Polynomial &, const Index &)> body) {
        builder.loop(0, count, [&](const Polynomial &row) {
          body(row, delinearize(firstTile + row, tileGrid));
        });
      };
      builder.when(builder.less(min(item - first, panel), 1), [&] {
        forEachTile([&](const Polynomial &row, const Index &tile) { transformInput(row, tile); });
      });
      builder.loop(0, chunks, [&](const Polynomial &chunk) {
        Polynomial depth = min(channels - chunk * chunkLength, chunkLength);
        transformFilters(panel, chunk * chunkLength, depth);
        Value accumulate = builder.both(builder.less(0, chunk), builder.getBool(true));
        builder.loop(0, span * span, [&](const Polynomial &point) {
          library.call(builder, {{inputs, (chunk * span * span + point) * inputStride},
                                 chunkLength,
                                 {filters, point * filterStride},
                                 nullptr,
                                 {sums, point * sumStride},
                                 count,
                                 depth,
                                 width,
                                 accumulate,
                                 dot,
                                 getUpcoming(panel * chunks + chunk + 1, chunks, point)});
        });
      });
      forEachTile([&](const Polynomial &row, const Index &tile) {
        transformOutput(row);
        if (!dot)
          builder.when(needsDirectConvolution(row, tile), [&] { convolveDirectly(tile, panel); });
        storeTile(tile, panel);
      });
    };
    code.forEachItem(blocks * panels, span * span * tileRows * channels * width, writeItem);
  }

private:
  Value widen(Value element, Operation *cast) {
    return widenFactor(builder, element, cast, factorType);
  }

  Polynomial getWeightOffset(const Polynomial &panel, const Polynomial &tap,
                             const Polynomial &channel) const {
    return ((panel * kTaps * kTaps + tap) * channels + channel) * width;
  }

  void transformFilters(const Polynomial &panel, const Polynomial &firstChannel,
                        const Polynomial &count) {
    code.forEachVector(count * width, factorLanes, [&](const Polynomial &element) {
      std::array<Values, kTaps> taps;
      for (int64_t tap : llvm::seq(kTaps * kTaps)) {
        Value weight = builder.load({weights, getWeightOffset(panel, tap, firstChannel) + element},
                                    getElementTypeOrSelf(weights));
        taps[tap % kTaps].push_back(widen(weight, contraction.rhsCast));
      }
      for (int64_t y : llvm::seq(span))
        transform(
            builder, matrices.filter,
            [&](int64_t x) { return combine(builder, matrices.filter[y], taps[x]); },
            [&](int64_t x) { return Address{filters, (y * span + x) * filterStride + element}; });
    });
  }

  /// Each point's product fetches its share of the weights of a later chunk.
  Address getUpcoming(const Polynomial &later, int64_t chunks, const Polynomial &point) const {
    int64_t share = chunkLength / llvm::divideCeilSigned(span * span, kTaps * kTaps);
    Polynomial channel = mod(later, chunks) * chunkLength + floorDiv(point, kTaps * kTaps) * share;
    return {weights, getWeightOffset(floorDiv(later, chunks), mod(point, kTaps * kTaps), channel)};
  }

  /// The loops at a pixel of an image, for a channel and a column, and the window's first tap.
  Index getLoops(const Index &tile, const Polynomial &y, const Polynomial &x,
                 const Polynomial &channel, const Polynomial &column) const {
    Index loops = contraction.getLoops(0, tile[0] * product(pixels), column, channel);
    ArrayRef<int64_t> axes = ArrayRef(contraction.rows).take_back(2);
    loops[axes[0]] = tile[1] * edge + y;
    loops[axes[1]] = tile[2] * edge + x;
    return loops;
  }

  Address inInputTile(const Polynomial &y, const Polynomial &x, const Polynomial &channel) const {
    return {inputTile, (y * span + x) * rowStride + channel};
  }

  Address inOutputTile(const Polynomial &y, const Polynomial &x, const Polynomial &column) const {
    return {outputTile, (y * span + x) * width + column};
  }

  Value readInput(const Index &tile, const Polynomial &y, const Polynomial &x,
                  const Polynomial &channel) {
    // The last tiles of an image may reach past its padding.
    auto isInside = [&](size_t axis, const Polynomial &offset) {
      return builder.less(tile[axis + 1] * edge + offset, pixels[axis] + kTaps - 1);
    };
    Value zero = builder.getZero(builder.getLaneType(factorType));
    return builder.when(builder.both(isInside(0, y), isInside(1, x)), zero, [&]() -> Values {
      Index loops = getLoops(tile, y, x, channel, 0);
      return {builder.spread(
          widen(code.evaluator.evaluateOperand(contraction.lhs, loops), contraction.lhsCast))};
    })[0];
  }

  /// Raises `lanePeaks` to the magnitudes of `values`, which are in the lanes at `index`.
  void raisePeaks(const Polynomial &index, ValueRange values) {
    Value peak;
    for (Value value : values) {
      Value bits = getMagnitudeBits(builder, value);
      peak = peak ? arith::MaxSIOp::create(builder, peak, bits) : bits;
    }
    Address address{lanePeaks, mod(index, cpu.lanes)};
    Value previous = builder.spread(builder.load(address, builder.getI32Type()));
    builder.store(address, arith::MaxSIOp::create(builder, previous, peak));
  }

  /// The `getMagnitudeBits` of the largest value that `body` gives to `raisePeaks`.
  Value findPeak(function_ref<void()> body) {
    Type i32 = builder.getI32Type();
    builder.withLanes(cpu.lanes, cpu.lanes, [&](const Polynomial &lane) {
      builder.store({lanePeaks, lane}, builder.getZero(i32));
      return Values();
    });
    body();
    return builder.withLanes(cpu.lanes, cpu.lanes, [&](const Polynomial &lane) {
      return Values{vector::ReductionOp::create(builder, vector::CombiningKind::MAXSI,
                                                builder.load({lanePeaks, lane}, i32))};
    })[0];
  }

  /// Whether `small * 2^range < large`, for two results of `findPeak`.
  Value isFarBelow(Value small, Value large, int64_t range) {
    constexpr int kFractionBits = 23;
    Value bound = arith::SubIOp::create(
        builder, large, arith::ConstantIntOp::create(builder, range << kFractionBits, 32));
    return arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, small, bound);
  }

  /// Whether some window of the tile may hold nothing near `tilePeak`. Every window holds one of
  /// the tile's central pixels, so only those are examined.
  Value exceedsRange(const Index &tile, Value tilePeak) {
    int64_t half = edge / 2;
    auto examine = [&](const Index &centre, ValueRange exceeds) {
      // In a partial tile, the centre of the last window takes the place of any pixel after it.
      auto clamp = [&](size_t axis) {
        return min(half + centre[axis], pixels[axis] - tile[axis + 1] * edge);
      };
      Value peak = findPeak([&] {
        code.forEachVector(channels, cpu.lanes, [&](const Polynomial &channel) {
          raisePeaks(channel, readInput(tile, clamp(0), clamp(1), channel));
        });
      });
      Value isSmall = isFarBelow(peak, tilePeak, kMaxInputRange);
      return Values{arith::OrIOp::create(builder, exceeds[0], isSmall)};
    };
    return builder.loopNest({half, half}, builder.getBool(false), examine)[0];
  }

  /// The windows of the four corner outputs cover the tile, so those outputs show any infinity or
  /// NaN, and any input that is an outlier only once the weights have scaled it.
  Value needsDirectConvolution(const Polynomial &row, const Index &tile) {
    auto getLast = [&](size_t axis) { return min(pixels[axis] - tile[axis + 1] * edge, edge) - 1; };
    auto examine = [&](const Index &corner, ValueRange bounds) {
      Value peak = findPeak([&] {
        code.forEachVector(width, cpu.lanes, [&](const Polynomial &column) {
          Address output = inOutputTile(corner[0] * getLast(0), corner[1] * getLast(1), column);
          raisePeaks(column, builder.load(output, type));
        });
      });
      return Values{arith::MinSIOp::create(builder, bounds[0], peak),
                    arith::MaxSIOp::create(builder, bounds[1], peak)};
    };
    Value infinity = arith::ConstantIntOp::create(builder, kInfinityBits, 32);
    Values bounds =
        builder.loopNest({2, 2}, {infinity, builder.getZero(infinity.getType())}, examine);
    Value isNotFinite =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::sge, bounds[1], infinity);
    Value isSuspect = arith::OrIOp::create(builder, isNotFinite,
                                           isFarBelow(bounds[0], bounds[1], kMaxOutputRange));
    return arith::OrIOp::create(builder, isSuspect,
                                builder.load({hasWideRange, row}, builder.getI1Type()));
  }

  /// Fills `outputTile` by one product for each tap. The tile's pixels are the rows, including
  /// those between the end of one line of outputs and the start of the next.
  void convolveDirectly(const Index &tile, const Polynomial &panel) {
    builder.loopNest({span, span}, {}, [&](const Index &pixel, ValueRange) {
      code.forEachVector(channels, factorLanes, [&](const Polynomial &channel) {
        builder.store(inInputTile(pixel[0], pixel[1], channel),
                      readInput(tile, pixel[0], pixel[1], channel));
      });
      return Values();
    });
    builder.loop(0, kTaps * kTaps, [&](const Polynomial &tap) {
      library.call(builder, {.a = inInputTile(floorDiv(tap, kTaps), mod(tap, kTaps), 0),
                             .aRowStride = rowStride,
                             .b = {weights, getWeightOffset(panel, tap, 0)},
                             .bCast = contraction.rhsCast,
                             .c = inOutputTile(0, 0, 0),
                             .rows = ((edge - 1) * span) + edge,
                             .depth = channels,
                             .width = width,
                             .accumulate = builder.less(0, tap)});
    });
  }

  void transformInput(const Polynomial &row, const Index &tile) {
    auto transformColumns = [&] {
      builder.loop(0, span, [&](const Polynomial &x) {
        code.forEachVector(channels, factorLanes, [&](const Polynomial &channel) {
          Values column;
          for (int64_t y : llvm::seq(span))
            column.push_back(readInput(tile, y, x, channel));
          if (!dot)
            raisePeaks(channel, column);
          transform(
              builder, matrices.input, [&](int64_t y) { return column[y]; },
              [&](int64_t y) { return inInputTile(y, x, channel); });
        });
      });
    };
    if (dot)
      transformColumns();
    else
      builder.store({hasWideRange, row}, exceedsRange(tile, findPeak(transformColumns)));
    builder.loop(0, span, [&](const Polynomial &y) {
      code.forEachVector(channels, factorLanes, [&](const Polynomial &channel) {
        transform(
            builder, matrices.input,
            [&](int64_t x) { return builder.load(inInputTile(y, x, channel), factorType); },
            [&](int64_t x) {
              Polynomial matrix = (floorDiv(channel, chunkLength) * span + y) * span + x;
              return Address{inputs,
                             matrix * inputStride + row * chunkLength + mod(channel, chunkLength)};
            });
      });
    });
  }

  /// Leaves the tile's outputs in the corner of `outputTile`.
  void transformOutput(const Polynomial &row) {
    int64_t lanes = std::min(width, cpu.getWidth(2));
    builder.loop(0, span, [&](const Polynomial &x) {
      code.forEachVector(width, lanes, [&](const Polynomial &column) {
        transform(
            builder, matrices.output,
            [&](int64_t y) {
              return builder.load({sums, (y * span + x) * sumStride + row * width + column}, type);
            },
            [&](int64_t y) { return inOutputTile(y, x, column); });
      });
    });
    builder.loop(0, edge, [&](const Polynomial &y) {
      code.forEachVector(width, lanes, [&](const Polynomial &column) {
        auto place = [&](int64_t x) { return inOutputTile(y, x, column); };
        transform(
            builder, matrices.output, [&](int64_t x) { return builder.load(place(x), type); },
            place);
      });
    });
  }

  void storeTile(const Index &tile, const Polynomial &panel) {
    auto store = [&](const Polynomial &firstColumn, const Polynomial &count) {
      Shape extents = {min(pixels[0] - tile[1] * edge, edge),
                       min(pixels[1] - tile[2] * edge, edge)};
      builder.loopNest(extents, {}, [&](const Index &pixel, ValueRange) {
        code.forEachVector(count, std::min(width, cpu.getWidth(2)), [&](const Polynomial &column) {
          Value sum = builder.load(inOutputTile(pixel[0], pixel[1], column), type);
          if (dot)
            sum = arith::ShRSIOp::create(builder, sum, getConstant(builder, sum, 2));
          storeSum(code, contraction, getLoops(tile, pixel[0], pixel[1], 0, firstColumn + column),
                   sum);
        });
        return Values();
      });
    };
    code.forEachPanelShape(panel, width, columns, store);
  }

  Export &code;
  KernelBuilder &builder;
  const CpuTraits &cpu;
  const Contraction &contraction;
  TileLibrary &library;
  /// Bytes are transformed in 16 bits, and multiplied in pairs.
  std::optional<Dot> dot;
  WinogradMatrices matrices;
  /// The edge of a tile of outputs, and of the inputs that it reads.
  int64_t edge, span;
  Type type, factorType;
  int64_t group, factorLanes;
  Shape pixels;
  /// Images, and tiles down and across.
  Shape tileGrid;
  int64_t channels;
  Polynomial columns;
  int64_t width;
  Value weights;

  Polynomial inputStride, sumStride;
  int64_t chunkLength = 0, rowStride = 0, filterStride = 0;
  Value inputs, filters, sums;
  /// One tile each, that has been transformed along one axis.
  Value inputTile, outputTile;
  /// For floats only: a running maximum for each lane, and a flag for each tile of the block.
  Value lanePeaks, hasWideRange;
};

} // namespace

Export &generateWinograd(Drafts &drafts, const CpuTraits &cpu, const Contraction &contraction,
                         TileLibrary &tiles, int64_t edge) {
  Export &code = drafts.start();
  WinogradWriter(code, cpu, contraction, tiles, edge).write();
  return code;
}

} // namespace ingot::codegen
