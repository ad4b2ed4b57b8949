#include "passes/codegen/gpu/TileSource.h"

#include "dialects/Util/Storage.h"
#include "passes/codegen/common/Products.h"
#include "passes/codegen/gpu/Probes.h"
#include "passes/structure/Checks.h"
#include "passes/structure/Work.h"

#include <limits>

using namespace mlir;

namespace ingot::codegen {

TileSource::TileSource(GpuDrafts &drafts, Value tensor, Shape extents, IndexMap toTensor,
                       Type element)
    : shape(std::move(extents)), tensor(tensor),
      element(element ? element : getElementTypeOrSelf(tensor)), toTensor(std::move(toTensor)) {
  if (needsScalarCode(drafts.kernel) || product(shape) == 0)
    return;
  int64_t depthWidth = findWidth(drafts, getDepthAxis());
  int64_t most = getAccessWidth(getElementType());
  int64_t positionWidth = depthWidth == most ? 1 : findWidth(drafts, getPositionAxis());
  width = std::max(depthWidth, positionWidth);
  alongDepth = width == depthWidth;
  if (width == 1) {
    // Two lanes stand for two neighbouring threads.
    auto read = [&](GpuExport &trial, const Index &index) { evaluate(trial, index); };
    alongDepth = probe(drafts, getDepthAxis(), 2, read).builder.getScatteredAccesses() == 0;
  }
  if (width != most || rounds())
    return;
  probe(drafts, getFastAxis(), width, [&](GpuExport &trial, const Index &index) {
    std::optional<PaddedAddress> found = findAddress(trial, index);
    auto varies = [&](const Polynomial &value) { return trial.builder.variesByLane(value); };
    isInMemory = found && llvm::none_of(found->slacks, varies) &&
                 mod(found->address.offset, width) == Polynomial(*trial.builder.getLanes().atom);
  });
}

GpuExport &TileSource::probe(GpuDrafts &drafts, size_t axis, int64_t lanes,
                             function_ref<void(GpuExport &, const Index &)> use) const {
  GpuExport &trial = drafts.write();
  Index index;
  for (auto [number, extent] : llvm::enumerate(shape))
    index.push_back(trial.bound(trial.thread, number == axis ? ceilDiv(extent, lanes) : extent));
  trial.inVector(Polynomial(index[axis]), lanes, [&](const Polynomial &position) {
    index[axis] = position;
    use(trial, index);
    return Values();
  });
  return trial;
}

int64_t TileSource::findWidth(GpuDrafts &drafts, size_t axis) const {
  auto read = [&](GpuExport &trial, const Index &index) { evaluate(trial, index); };
  int64_t lanes = getAccessWidth(getElementType());
  while (lanes > 1 &&
         (mod(shape[axis], lanes) != 0 || !probe(drafts, axis, lanes, read).hasWholeVectors()))
    lanes /= 2;
  return lanes;
}

std::optional<PaddedAddress> TileSource::findAddress(GpuExport &code, const Index &index) const {
  if (isPacked(tensor))
    return PaddedAddress{
        {code.evaluator.getBinding(cast<BlockArgument>(tensor)), toTensor(index).front()}, {}};
  return code.evaluator.findPaddedAddress(tensor, toTensor(index));
}

Value TileSource::evaluate(GpuExport &code, const Index &index) const {
  if (isPacked(tensor))
    return code.builder.load(locate(code, index).address, getElementType());
  Value value = code.evaluator.evaluate(tensor, toTensor(index));
  if (!rounds())
    return value;
  for (Operation &op : llvm::reverse(code.kernel.front()))
    if (op.hasAttr(kChecksOverflowAttr)) {
      code.evaluator.checkOverflow(&op, value);
      break;
    }
  auto vector = dyn_cast<VectorType>(value.getType());
  return arith::TruncFOp::create(code.builder, vector ? vector.clone(element) : element, value);
}

PaddedAddress TileSource::locate(GpuExport &code, const Index &index) const {
  PaddedAddress found = findAddress(code, index).value_or(PaddedAddress());
  for (size_t axis : {getPositionAxis(), getDepthAxis()})
    found.slacks.push_back(shape[axis] - 1 - index[axis]);
  return found;
}

Value TileSource::read(GpuExport &code, const Index &index) const {
  KernelBuilder &builder = code.builder;
  Value inside;
  for (size_t axis : {getPositionAxis(), getDepthAxis()})
    inside = builder.both(inside, builder.less(index[axis], shape[axis]));
  return builder.withLanes(width, width, [&](const Polynomial &lane) {
    Index own = index;
    own[getFastAxis()] += lane;
    return builder.when(inside, builder.getZero(builder.getLaneType(getElementType())),
                        [&]() -> Values { return {builder.spread(evaluate(code, own))}; });
  })[0];
}

void TileSource::prepare(GpuExport &code, const Index &index) const {
  for (const Polynomial &part : toTensor(index))
    code.builder.get(part);
}

static StringAttr spell(GpuExport &code, const Polynomial &value) {
  std::string formula = isNonNegative(value) ? getFormula(value, code.kernel) : "";
  return formula.empty() ? nullptr : code.builder.getStringAttr(formula);
}

std::optional<TileSource::BulkView> TileSource::findBulkView(GpuExport &code, int64_t boxWidth,
                                                             int64_t boxHeight) const {
  constexpr size_t kHighestRank = 5;
  Index any = getAnyIndex(code.shapes.getPool(), shape);
  std::optional<PaddedAddress> found = isInMemory ? findAddress(code, any) : std::nullopt;
  if (!found || !found->slacks.empty())
    return std::nullopt;

  SmallVector<size_t> order = {getFastAxis(), alongDepth ? getPositionAxis() : getDepthAxis()};
  llvm::append_range(order, llvm::reverse(llvm::seq(getPositionAxis())));
  BulkView view;
  SmallVector<Attribute> extents, strides;
  SmallVector<int64_t> box = {boxWidth, boxHeight};
  Polynomial offset = found->address.offset;
  for (size_t axis : order) {
    Polynomial stride;
    if (const Atom *leaf = any[axis].getAtom())
      std::tie(stride, offset) = offset.splitLinear(*leaf).value_or(std::pair(0, offset));
    // A dimension of the box is needed even if it is never stepped along.
    if (view.axes.size() < box.size() && shape[axis] == 1)
      stride = shape[getFastAxis()];
    if (view.axes.empty() ? stride != 1 : stride == 0 && view.axes.size() < box.size())
      return std::nullopt;
    if (stride == 0)
      continue;
    if (!view.axes.empty())
      strides.push_back(spell(code, stride));
    extents.push_back(spell(code, shape[axis]));
    view.axes.push_back(axis);
  }
  // An index that is left in any of them is no scalar.
  StringAttr start = spell(code, offset);
  if (!start || llvm::is_contained(extents, Attribute()) ||
      llvm::is_contained(strides, Attribute()) || view.axes.size() > kHighestRank)
    return std::nullopt;
  // A box's corner has 32 bits.
  for (size_t axis : view.axes)
    code.require(std::numeric_limits<int32_t>::max() - boxHeight - shape[axis]);
  box.resize(view.axes.size(), 1);
  KernelBuilder &builder = code.builder;
  view.descriptor = simt::DescriptorAttr::get(
      builder.getContext(), cast<BlockArgument>(found->address.buffer).getArgNumber(),
      util::getElementBytes(getElementType()), start, builder.getDenseI64ArrayAttr(box),
      builder.getArrayAttr(extents), builder.getArrayAttr(strides));
  return view;
}

} // namespace ingot::codegen
