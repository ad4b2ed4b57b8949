#include "dialects/Util/Storage.h"
#include "passes/global/Constants.h"
#include "passes/global/Dialects.h"
#include "passes/global/Passes.h"
#include "passes/structure/Contraction.h"
#include "passes/structure/DeviceTargets.h"
#include "passes/structure/Dots.h"
#include "passes/structure/Panels.h"
#include "passes/structure/Programs.h"

using namespace mlir;

namespace ingot::global {

#define GEN_PASS_DEF_PACKWEIGHTSPASS
#include "passes/global/Passes.h.inc"

namespace {

/// The dimensions of the right operand in each role, or nothing if one has no single role.
std::optional<std::array<Loops, 3>> findRoles(const Contraction &contraction) {
  linalg::GenericOp op = contraction.op;
  AffineMap map = op.getMatchingIndexingMap(contraction.rhs);
  std::array<Loops, 3> roles;
  for (auto [dim, expr] : llvm::enumerate(map.getResults()))
    if (expr == 0 && op.getShape(contraction.rhs)[dim] == 1)
      roles[0].push_back(static_cast<int64_t>(dim));
  std::array<ArrayRef<int64_t>, 3> groups = {contraction.batch, contraction.depth,
                                             contraction.columns};
  for (auto [group, dims] : llvm::zip_equal(groups, roles)) {
    for (int64_t loop : group) {
      std::optional<unsigned> dim = map.getResultPosition(getAffineDimExpr(loop, op.getContext()));
      if (!dim)
        return std::nullopt;
      dims.push_back(*dim);
    }
  }
  if (roles[0].size() + roles[1].size() + roles[2].size() != map.getNumResults())
    return std::nullopt;
  return roles;
}

/// The largest group that each target resolves to one that it can multiply.
int64_t chooseDepthGroup(const Contraction &contraction, ArrayRef<hal::TargetAttr> targets) {
  Type stored = getElementTypeOrSelf(contraction.rhs->get());
  for (int64_t most : {4, 2}) {
    int64_t largest = 1;
    bool suitsAll = true;
    for (hal::TargetAttr target : targets) {
      int64_t group = getPanelGroup(target, stored, most);
      suitsAll &= group == 1 || findDot(target, contraction, group);
      largest = std::max(largest, group);
    }
    if (suitsAll)
      return largest;
  }
  return 1;
}

void pack(const Contraction &contraction, ArrayRef<hal::TargetAttr> targets) {
  std::optional<std::array<Loops, 3>> roles = findRoles(contraction);
  std::optional<int64_t> columns = contraction.getSize(contraction.columns).getConstant();
  if (!roles || !columns || targets.empty())
    return;
  // The kernel that packs at load time sees only the weight's type, so that must fix the width.
  Type stored = getElementTypeOrSelf(contraction.rhs->get());
  if (contraction.rhsCast && contraction.getAccumulatorType().getIntOrFloatBitWidth() == 64)
    return;
  int64_t mostGroup = chooseDepthGroup(contraction, targets);
  SmallVector<int64_t> widths;
  SmallVector<int64_t> groups;
  int64_t padded = 0;
  for (hal::TargetAttr target : targets) {
    widths.push_back(getPanelWidth(target, stored, *columns));
    groups.push_back(getPanelGroup(target, stored, mostGroup));
    padded = std::max(padded, static_cast<int64_t>(llvm::alignTo(*columns, widths.back())));
  }
  bool agreed = llvm::all_equal(widths) && llvm::all_equal(groups);

  Device affinity = getAffinity(contraction.op);
  OpBuilder builder(contraction.op);
  Value weight = contraction.rhs->get();
  Location loc = contraction.rhs->getOwner()->getLoc();
  auto role = [&](size_t which) { return builder.getDenseI64ArrayAttr((*roles)[which]); };
  RankedTensorType type =
      cast<RankedTensorType>(weight.getType())
          .cloneWithEncoding(flow::PackedAttr::get(builder.getContext(), role(0), role(1), role(2),
                                                   padded, mostGroup));
  if (Attribute value; agreed && matchPattern(weight, m_Constant(&value))) {
    auto panels = util::PanelsAttr::get(builder.getContext(), value, role(0), role(1), role(2),
                                        widths[0], groups[0]);
    contraction.rhs->set(flow::TensorConstantOp::create(builder, loc, type, panels, affinity));
    return;
  }
  Value empty = tensor::EmptyOp::create(builder, loc, type, ValueRange());
  contraction.rhs->set(createElementwise(builder, loc, weight, empty,
                                         [](OpBuilder &, ValueRange x) { return x[0]; }));
  setAffinity(contraction.rhs->get().getDefiningOp(), affinity);
}

struct PackWeightsPass : impl::PackWeightsPassBase<PackWeightsPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    DeviceTargets devices(getOperation());
    for (Operation *program : getPrograms(getOperation())) {
      ShapeAnalysis shapes(program);
      Constants constants(program, symbols);
      // Bytes are decoded once, at load. Narrower codes stay as they are, for kernels to decode.
      auto isWeight = [&](Value value) {
        return constants.isWorthStoring(value, util::getElementBytes(getElementTypeOrSelf(value)));
      };
      for (Operation *op : getHostOps(program)) {
        std::optional<Contraction> contraction = Contraction::match(op, shapes, isWeight);
        if (contraction && isWeight(contraction->rhs->get()) &&
            !constants.contains(op->getResult(0)))
          pack(*contraction, devices.getTargets(op));
      }
    }
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace ingot::global
