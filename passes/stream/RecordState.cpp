#include "dialects/Util/StateAttrs.h"
#include "dialects/Util/UtilOps.h"
#include "passes/stream/Passes.h"

using namespace mlir;

namespace ingot::stream {

#define GEN_PASS_DEF_RECORDSTATEPASS
#include "passes/stream/Passes.h.inc"

namespace {

struct RecordStatePass : impl::RecordStatePassBase<RecordStatePass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SmallVector<Attribute> state;
    for (auto global : module.getOps<util::GlobalOp>()) {
      if (!global.getIsMutable() || !isa<RankedTensorType>(global.getType()))
        continue;
      NamedAttrList entry(global->getDiscardableAttrDictionary());
      entry.set(util::kTypeAttr, global.getTypeAttr());
      if (!entry.get(util::kNameAttr))
        entry.set(util::kNameAttr, global.getSymNameAttr());
      if (global.getAffinity())
        entry.set(util::kAffinityAttr, global.getAffinityAttr());
      state.push_back(entry.getDictionary(&getContext()));
    }
    if (!state.empty())
      module->setAttr(util::kStateAttr, ArrayAttr::get(&getContext(), state));
  }
};

} // namespace
} // namespace ingot::stream
