// Depthwise convolutions and pools, with channels in the lanes.
//
// A few neighbouring pixels are reduced together. Their windows overlap and their weights are the
// same, and the evaluator loads each of those elements once.
#include "passes/codegen/common/Rows.h"
#include "passes/codegen/cpu/Generators.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot::codegen {
namespace {

constexpr int64_t kPixels = 4;
constexpr int64_t kWidestWindow = 9;
constexpr int64_t kMostUnrolledLines = 3;
/// With a stride, windows of so few taps share too little to gain from groups.
constexpr int64_t kSmallWindow = 9;

struct Window {
  OpOperand *input;
  /// Positions among the rows, and then among the columns, of the kernel's domain.
  size_t pixelDim, channelDim, tapDim;
  /// How far a step of the pixel and a step of the tap move in the input.
  int64_t stride, dilation;
};

/// The last dimension before `end` whose extent is not 1.
std::optional<size_t> findInnermost(ArrayRef<Polynomial> extents, size_t end) {
  while (end > 0 && extents[end - 1] == 1)
    --end;
  return end == 0 ? std::nullopt : std::optional(end - 1);
}

std::optional<Window> findWindow(const Domain &domain, GenericOp root, const CpuTraits &cpu) {
  auto channel = findInnermost(domain.rows, domain.rows.size());
  auto pixel = channel ? findInnermost(domain.rows, *channel) : std::nullopt;
  auto tap = findInnermost(domain.columns, domain.columns.size());
  if (!pixel || !tap || root.getNumResults() != 1 ||
      llvm::count_if(domain.steps, isReduction) != 1 ||
      !isAtMost(cpu.lanes, domain.rows[*channel]) || isLess(domain.rows[*pixel], kPixels) ||
      domain.columns[*tap].getConstant().value_or(kWidestWindow + 1) > kWidestWindow)
    return std::nullopt;
  auto getStep = [&](AffineMap map, size_t dim, int64_t loop) {
    Index loops(root.getNumLoops());
    Polynomial start = applyMap(map, loops)[dim];
    loops[loop] = 1;
    return (applyMap(map, loops)[dim] - start).getConstant().value_or(0);
  };
  for (OpOperand *input : root.getDpsInputOperands()) {
    AffineMap map = root.getMatchingIndexingMap(input);
    for (size_t dim : llvm::seq(map.getNumResults())) {
      int64_t stride = getStep(map, dim, getResultLoops(root)[*pixel]);
      int64_t dilation = getStep(map, dim, getReductionLoops(root)[*tap]);
      if (stride > 0 && dilation > 0 &&
          (stride == 1 || !isAtMost(product(domain.columns), kSmallWindow)))
        return Window{input, *pixel, *channel, *tap, stride, dilation};
    }
  }
  return std::nullopt;
}

class WindowWriter final : public RowWriter {
public:
  WindowWriter(Export &code, const Domain &domain, GenericOp root, const Window &window,
               int64_t width)
      : RowWriter(code, domain), code(code), root(root), window(window), width(width),
        type(getElementTypeOrSelf(root.getResult(0))),
        totals(code.allocateScratch(type, kPixels * width)),
        pad(window.input->get().getDefiningOp<tensor::PadOp>()) {}

  void write() {
    const Polynomial &pixels = domain.rows[window.pixelDim];
    const Polynomial &channels = domain.rows[window.channelDim];
    Shape items(ArrayRef(domain.rows).take_front(window.pixelDim));
    items.push_back(ceilDiv(pixels, kPixels));
    code.guard(pixels - kPixels);
    fillBorder();
    Polynomial cost = kPixels * channels * product(domain.columns);
    code.forEachItem(product(items), cost, [&](const Polynomial &item, const Polynomial &) {
      Index row = delinearize(item, items);
      // The last group moves back to stay inside, and stores only its own pixels.
      Polynomial own = row.back() * kPixels;
      Polynomial first = mod(pixels, kPixels) == 0 ? own : min(own, pixels - kPixels);
      row.resize(domain.rows.size());
      code.forEachVector(channels, width, [&](const Polynomial &channel) {
        row[window.channelDim] = channel;
        row[window.pixelDim] = first;
        for (auto [pixel, value] : llvm::enumerate(reduceGroup(row)))
          builder.store({totals, static_cast<int64_t>(pixel) * width + mod(channel, width)}, value);
        builder.loop(own - first, kPixels, [&](const Polynomial &pixel) {
          total = builder.load({totals, pixel * width + mod(channel, width)}, type);
          row[window.pixelDim] = first + pixel;
          enterRow(row);
          storeRow();
        });
      });
    });
  }

private:
  Values reduce(GenericOp, const Values &) override { return {total}; }

  Index getLoops(const Index &row, int64_t pixel, ArrayRef<Polynomial> taps) {
    Index loops(root.getNumLoops());
    for (auto [loop, index] : llvm::zip_equal(getResultLoops(root), row))
      loops[loop] = index;
    for (auto [loop, index] : llvm::zip(getReductionLoops(root), taps))
      loops[loop] = index;
    loops[getResultLoops(root)[window.pixelDim]] += pixel;
    return loops;
  }

  Index getUnpaddedIndex(const Index &loops) {
    Index index = applyMap(root.getMatchingIndexingMap(window.input), loops);
    for (auto [position, low] : llvm::zip_equal(index, code.shapes.getValues(pad.getMixedLowPad())))
      position -= low;
    return index;
  }

  /// Makes one pixel of padding, if the input is padded pixels in plain memory. Reading that in
  /// place of a branch keeps LLVM from moving the arithmetic away from its loads, and spilling
  /// them.
  void fillBorder() {
    if (!pad || llvm::count(root.getDpsInputs(), pad.getResult()) != 1)
      return;
    Index loops = getAnyIndex(code.shapes.getPool(), code.shapes.getLoopExtents(root));
    Index index = getUnpaddedIndex(loops);
    Polynomial channel = std::exchange(loops[getChannelLoop()], 0);
    std::optional<Address> any = evaluator.findAddress(pad.getSource(), index);
    std::optional<Address> first = evaluator.findAddress(pad.getSource(), getUnpaddedIndex(loops));
    if (!any || any->offset != first->offset + channel)
      return;
    for (auto [position, extent] : llvm::zip_equal(index, code.shapes.getShape(pad.getSource())))
      if (position.dependsOn(*channel.getAtom()) &&
          !(isNonNegative(position) && isLess(position, extent)))
        return;
    const Polynomial &channels = domain.rows[window.channelDim];
    border = code.allocateScratch(getElementTypeOrSelf(pad.getType()), channels);
    code.forEachVector(channels, width, [&](const Polynomial &offset) {
      builder.store({border, offset}, evaluator.getPadding(pad));
    });
  }

  Value loadPadded(Index loops) {
    Polynomial channel = std::exchange(loops[getChannelLoop()], 0);
    Index index = getUnpaddedIndex(loops);
    Value inside = builder.getBool(true);
    for (auto [position, extent] : llvm::zip_equal(index, code.shapes.getShape(pad.getSource())))
      inside = builder.both(
          inside, builder.both(builder.less(-1, position), builder.less(position, extent)));
    Address pixel = *evaluator.findAddress(pad.getSource(), index);
    Value start = builder.choose(inside, builder.get(pixel.offset), builder.get(0));
    return builder.load(
        {builder.choose(inside, pixel.buffer, border), builder.getLeaf(start) + channel},
        getElementTypeOrSelf(pad.getType()));
  }

  int64_t getChannelLoop() { return getResultLoops(root)[window.channelDim]; }

  Values reduceGroup(const Index &row) {
    // In the order of the input, each of its elements is done with before the next is loaded.
    SmallVector<std::tuple<int64_t, int64_t, int64_t>> steps;
    Values start;
    for (int64_t pixel : llvm::seq(kPixels)) {
      for (int64_t tap : llvm::seq(*domain.columns[window.tapDim].getConstant()))
        steps.emplace_back((pixel * window.stride) + (tap * window.dilation), pixel, tap);
      start.push_back(builder.spread(
          evaluator.evaluateOperand(root.getDpsInitOperand(0), getLoops(row, pixel, {}))));
    }
    llvm::sort(steps);
    ArrayRef<Polynomial> outerTaps = ArrayRef(domain.columns).take_front(window.tapDim);
    return code.forEachUnrolled(
        outerTaps, kMostUnrolledLines, start, [&](Index taps, ValueRange before) {
          Values sums(before);
          taps.emplace_back();
          int64_t loaded = -1;
          for (auto [position, pixel, tap] : steps) {
            taps.back() = tap;
            if (border && std::exchange(loaded, position) != position)
              evaluator.pin(pad, loadPadded(getLoops(row, pixel, taps)));
            sums[pixel] = builder.spread(
                evaluator.evaluateBody(root, getLoops(row, pixel, taps), sums[pixel])[0]);
          }
          evaluator.pin(window.input->get(), Value());
          return sums;
        });
  }

  Export &code;
  GenericOp root;
  Window window;
  int64_t width;
  Type type;
  /// The group's results wait here, so that the epilogue is emitted once.
  Value totals;
  Value total;
  tensor::PadOp pad;
  Value border;
};

} // namespace

Export *generateWindow(Drafts &drafts, const CpuTraits &cpu, GenericOp root) {
  if (cpu.interpreted || needsScalarCode(drafts.kernel))
    return nullptr;
  Domain domain(drafts.kernel, drafts.shapes, root);
  std::optional<Window> window = findWindow(domain, root, cpu);
  if (!window)
    return nullptr;
  Export &code = drafts.start();
  WindowWriter(code, domain, root, *window, cpu.getWidth(2)).write();
  return code.builder.getScatteredAccesses() == 0 ? &code : nullptr;
}

} // namespace ingot::codegen
