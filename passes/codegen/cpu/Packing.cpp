#include "passes/codegen/cpu/Packing.h"

#include "dialects/Util/Storage.h"
#include "passes/codegen/common/Products.h"
#include "passes/codegen/cpu/Generators.h"
#include "passes/codegen/cpu/Transposes.h"
#include "passes/structure/Dots.h"
#include "passes/structure/Panels.h"

using namespace mlir;

namespace ingot::codegen {

void fillPanels(Export &code, const CpuTraits &cpu, const Panels &panels, const Polynomial &columns,
                function_ref<Value(const Polynomial &k, const Polynomial &column)> element) {
  KernelBuilder &builder = code.builder;
  const auto &[start, width, group, depth] = panels;
  int64_t lanes = std::min(width, cpu.getWidth(2));
  Polynomial size = ceilDiv(depth, group) * group * width;
  // Stale columns would be ignored too, but subnormal numbers are slow to multiply.
  Polynomial firstPadded = floorDiv(columns, width) * (1 - min(mod(depth, group), 1));
  builder.loop(firstPadded, ceilDiv(columns, width), [&](const Polynomial &panel) {
    code.forEachVector(size, lanes, [&](const Polynomial &offset) {
      builder.store({start.buffer, start.offset + panel * size + offset},
                    builder.getZero(getElementTypeOrSelf(start.buffer)));
    });
  });
  auto place = [&](const Polynomial &k, const Polynomial &column) {
    Polynomial row = start.offset + floorDiv(k, group) * group * width + mod(k, group);
    return Address{start.buffer, row + floorDiv(column, width) * size + mod(column, width) * group};
  };
  if (group == 1 && readsDownColumns(code, cpu, depth, columns, element))
    return copyTransposed(code, cpu, getElementTypeOrSelf(start.buffer), depth, columns, element,
                          place);
  builder.loop(0, depth, [&](const Polynomial &k) {
    code.forEachVector(columns, group == 1 ? lanes : 1, [&](const Polynomial &column) {
      builder.store(place(k, column), element(k, column));
    });
  });
}

/// Whether `value` is linear in each of `taps`, and falls with none.
static bool risesSteadily(const Polynomial &value, ArrayRef<Polynomial> taps) {
  return llvm::all_of(taps, [&](const Polynomial &tap) {
    const Atom *atom = tap.getAtom();
    auto line = atom ? value.splitLinear(*atom) : std::nullopt;
    return !atom || (line && isNonNegative(line->first) && !line->first.dependsOn(*atom) &&
                     !line->second.dependsOn(*atom));
  });
}

Value copyWindow(Export &code, const CpuTraits &cpu, const Contraction &contraction,
                 const Polynomial &batch, const Polynomial &row, const Address &place,
                 function_ref<Value(Value)> widen) {
  KernelBuilder &builder = code.builder;
  auto pad = contraction.lhs->get().getDefiningOp<tensor::PadOp>();
  Value source = pad ? pad.getSource() : contraction.lhs->get();
  Shape shape = code.shapes.getShape(source);
  Shape low = pad ? code.shapes.getValues(pad.getMixedLowPad()) : Shape(shape.size());
  Shape window = select(contraction.extents, contraction.depth);
  auto locate = [&](ArrayRef<Polynomial> taps) {
    Index loops = contraction.getLoops(batch, row, 0, 0);
    for (auto [loop, tap] : llvm::zip(contraction.depth, taps))
      loops[loop] = tap;
    Index index =
        applyMap(linalg::GenericOp(contraction.op).getMatchingIndexingMap(contraction.lhs), loops);
    for (auto [position, before] : llvm::zip_equal(index, low))
      position -= before;
    return index;
  };
  auto getAddress = [&](const Index &index) { return code.evaluator.findAddress(source, index); };
  auto getLast = [](ArrayRef<Polynomial> extents) {
    return llvm::map_to_vector<4>(extents, [](const Polynomial &extent) { return extent - 1; });
  };

  // Then the first and last taps bound all the others.
  Index anyTaps = getAnyIndex(code.shapes.getPool(), window);
  std::optional<Address> anyAddress = getAddress(locate(anyTaps));
  auto rises = [&](const Polynomial &value) { return risesSteadily(value, anyTaps); };
  if (!anyAddress || !rises(anyAddress->offset) || !llvm::all_of(locate(anyTaps), rises) ||
      product(window).getConstant().value_or(0) == 0)
    return {};

  // A run is the innermost taps that lie next to each other.
  auto isRun = [&](size_t dims) {
    Polynomial along =
        linearize(ArrayRef(anyTaps).take_back(dims), ArrayRef(window).take_back(dims));
    return anyAddress->offset ==
           getAddress(locate(ArrayRef(anyTaps).drop_back(dims)))->offset + along;
  };
  size_t runDims = 0;
  while (runDims < window.size() && isRun(runDims + 1))
    ++runDims;
  ArrayRef<Polynomial> runs = ArrayRef(window).drop_back(runDims);
  int64_t length = *product(ArrayRef(window).take_back(runDims)).getConstant();
  if (length == 1)
    return {};
  int64_t lanes = std::min<int64_t>(
      static_cast<int64_t>(llvm::PowerOf2Ceil(length)),
      std::min(cpu.lanes * 4 / util::getElementBytes(getElementTypeOrSelf(place.buffer)),
               kMostOverhang));
  int64_t vectors = llvm::divideCeilSigned(length, lanes);

  // What the last vector of a run reads too much must still be in the buffer.
  Value fits =
      builder.less(getAddress(locate(getLast(window)))->offset + (vectors * lanes - length) - 1,
                   getAddress(getLast(shape))->offset);
  for (auto [first, last, extent] : llvm::zip_equal(locate({}), locate(getLast(window)), shape))
    fits = builder.both(fits, builder.both(builder.less(-1, first), builder.less(last, extent)));

  constexpr int64_t kMostCopies = 32;
  Shape steps(runs);
  steps.emplace_back(vectors);
  builder.when(fits, [&] {
    code.forEachUnrolled(steps, kMostCopies, {}, [&](const Index &step, ValueRange) {
      ArrayRef<Polynomial> run = ArrayRef(step).drop_back();
      return builder.withLanes(lanes, lanes, [&](const Polynomial &lane) {
        Polynomial along = step.back() * lanes + lane;
        Address from = *getAddress(locate(run));
        from.offset += along;
        builder.store({place.buffer, place.offset + linearize(run, runs) * length + along},
                      widen(builder.load(from, getElementTypeOrSelf(source))));
        return Values();
      });
    });
  });
  return fits ? builder.createOrFold<arith::XOrIOp>(fits, builder.getBool(true))
              : builder.getBool(false);
}

Export &generatePacking(Drafts &drafts, const CpuTraits &cpu, linalg::GenericOp copy) {
  Export &code = drafts.start();
  Weight weight(copy, drafts.shapes);
  Type type = getElementTypeOrSelf(weight.source);
  int64_t width = getPanelWidth(cpu.target, type, weight.columns);
  int64_t group = getPanelGroup(cpu.target, type, weight.encoding.getDepthGroup());
  Polynomial panels = ceilDiv(weight.columns, width);
  Polynomial size = ceilDiv(weight.depth, group) * group * width;

  code.forEachItem(weight.batch * panels, size, [&](const Polynomial &item, const auto &) {
    Polynomial firstColumn = mod(item, panels) * width;
    auto element = [&](const Polynomial &k, const Polynomial &column) {
      return code.evaluator.evaluate(
          weight.source, weight.getIndex(floorDiv(item, panels), k, firstColumn + column));
    };
    fillPanels(code, cpu,
               {{code.evaluator.getResultBinding(0), item * size}, width, group, weight.depth},
               min(weight.columns - firstColumn, width), element);
  });
  return code;
}

} // namespace ingot::codegen
