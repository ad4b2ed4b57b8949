#include "dialects/Flow/FlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/flow/Passes.h"
#include "passes/structure/Contraction.h"
#include "passes/structure/KernelKind.h"
#include "passes/structure/Programs.h"

#include <unordered_map>

using namespace mlir;

namespace ingot::flow {

#define GEN_PASS_DEF_DEDUPLICATEKERNELSPASS
#include "passes/flow/Passes.h.inc"

namespace {

llvm::hash_code hashKernel(KernelOp kernel) {
  llvm::hash_code hash = hash_value(kernel.getFunctionType());
  kernel.getBody().walk([&](Operation *op) {
    hash = llvm::hash_combine(
        hash, OperationEquivalence::computeHash(op, OperationEquivalence::ignoreHashValue,
                                                OperationEquivalence::ignoreHashValue,
                                                OperationEquivalence::IgnoreLocations));
  });
  return hash;
}

bool areEqual(KernelOp a, KernelOp b) {
  return a.getFunctionType() == b.getFunctionType() && a.getArgAttrs() == b.getArgAttrs() &&
         OperationEquivalence::isRegionEquivalentTo(&a.getBody(), &b.getBody(),
                                                    OperationEquivalence::IgnoreLocations);
}

StringRef getKindName(KernelOp kernel) {
  ShapeAnalysis shapes(kernel);
  KernelRoot root = findRoot(kernel, shapes);
  if (root.kind == KernelKind::Attention)
    return "attention";
  if (std::optional<Contraction> contraction = Contraction::match(root.op, shapes))
    return contraction->hasWindow() ? "conv" : "matmul";
  if (root.kind == KernelKind::Packing)
    return "pack";
  if (root.kind == KernelKind::Sequential)
    return root.op->getName().stripDialect();
  return root.kind == KernelKind::Reduction ? "reduction" : "elementwise";
}

/// A kernel's name becomes a symbol and a file name, so it keeps only plain characters.
std::string getPrefix(Operation *program) {
  constexpr size_t kLongest = 48;
  auto function = dyn_cast<func::FuncOp>(program);
  std::string prefix = function ? function.getName().take_front(kLongest).str() : "load";
  std::ranges::replace_if(prefix, [](char c) { return !llvm::isAlnum(c); }, '_');
  return prefix.empty() || llvm::isDigit(prefix.front()) ? "_" + prefix : prefix;
}

struct DeduplicateKernelsPass : impl::DeduplicateKernelsPassBase<DeduplicateKernelsPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    // Linalg may keep a cache among the attributes, which must not tell two ops apart.
    getOperation().walk([](linalg::GenericOp op) {
      op->removeAttr(linalg::LinalgDialect::kMemoizedIndexingMapsAttrName);
    });

    std::unordered_map<size_t, SmallVector<KernelOp, 1>> distinct;
    llvm::MapVector<KernelOp, Kept> kept;
    for (Operation *program : getPrograms(getOperation())) {
      program->walk([&](DispatchOp dispatch) {
        auto kernel = symbols.lookup<KernelOp>(dispatch.getKernel());
        SmallVector<KernelOp, 1> &alike = distinct[hashKernel(kernel)];
        auto *equal = llvm::find_if(alike, [&](KernelOp other) { return areEqual(kernel, other); });
        Kept &entry = kept[equal == alike.end() ? alike.emplace_back(kernel) : *equal];
        entry.dispatches.push_back(dispatch);
        if (entry.prefix.empty())
          entry.prefix = getPrefix(program);
        if (ArrayAttr sources = kernel.getSourcesAttr())
          entry.sources.insert_range(sources);
      });
    }

    for (KernelOp kernel : llvm::to_vector(getOperation().getOps<KernelOp>())) {
      symbols.remove(kernel);
      if (!kept.contains(kernel))
        kernel.erase();
    }
    int number = 0;
    for (auto &[kernel, entry] : kept) {
      kernel.setName(
          llvm::formatv("{0}_{1}_{2}", entry.prefix, number++, getKindName(kernel)).str());
      if (!entry.sources.empty())
        kernel.setSourcesAttr(ArrayAttr::get(&getContext(), entry.sources.getArrayRef()));
      StringAttr name = symbols.insert(kernel);
      for (DispatchOp dispatch : entry.dispatches)
        dispatch.setKernel(name);
    }
  }

  struct Kept {
    std::string prefix;
    SmallVector<DispatchOp> dispatches;
    llvm::SetVector<Attribute> sources;
  };
};

} // namespace
} // namespace ingot::flow
