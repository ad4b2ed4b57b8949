#include "target/gpu/GpuCompiler.h"

#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/Threading.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FormatVariadic.h"

#include <deque>
#include <optional>
#include <vector>

using namespace mlir;

namespace ingot::target {

static int64_t getWorkgroupSize(hal::ExportOp op) { return op.getWorkgroupSizeAttr()[0]; }

static bool alwaysApplies(hal::ExportOp op) {
  return matchPattern(cast<hal::LaunchOp>(op.getLaunch().front().getTerminator()).getGuard(),
                      m_One());
}

/// Why a kernel that needs these resources should not be launched, or nothing. Only the last resort
/// may use the stack: any other has spilled its registers, and is no longer fast.
static std::string findMisfit(const Resources &needs, hal::ExportOp op, hal::TargetAttr target,
                              bool isLastResort) {
  struct Limit {
    StringRef what;
    int64_t needed;
    int64_t allowed;
  };
  const Limit limits[] = {
      {"threads in a workgroup", getWorkgroupSize(op),
       std::min(needs.workgroupSize, target.getInteger("max_workgroup_size"))},
      {"bytes of workgroup memory", needs.workgroupMemoryBytes,
       target.getInteger("max_workgroup_memory_bytes")},
      {"bytes of arguments", needs.argumentBytes, target.getInteger("max_argument_bytes")},
      {"registers", needs.registers, target.getInteger("max_registers")},
      {"bytes of stack", needs.stackBytes,
       isLastResort ? target.getInteger("max_stack_bytes") : 0}};
  for (const Limit &limit : limits)
    if (limit.needed > limit.allowed)
      return llvm::formatv("it needs {0} {1}, and may have {2} on {3}", limit.needed, limit.what,
                           limit.allowed, target.getName());
  return needs.hasUnboundedStack ? "its stack has no bound" : "";
}

namespace {

/// Compiles each kernel's exports in their order, until one fits and always applies. Exports that
/// do not fit are erased, and so are those that the host would never reach.
class ExportSelector {
public:
  ExportSelector(hal::VariantOp variant, const GpuCompiler &compiler, const DumpFolder &dumps)
      : variant(variant), symbols(variant), compiler(compiler), dumps(dumps) {
    for (auto op : variant.getOps<hal::ExportOp>())
      waiting[op.getKernelAttr()].push_back(op);
  }

  /// Returns the objects of the exports that remain, in their order.
  FailureOr<std::vector<KernelObject>> run() {
    while (!waiting.empty())
      if (failed(runRound()))
        return failure();
    std::vector<KernelObject> objects;
    for (auto op : llvm::make_early_inc_range(variant.getOps<hal::ExportOp>())) {
      if (auto found = kept.find(op); found != kept.end())
        objects.push_back(std::move(found->second));
      else
        op.erase();
    }
    return objects;
  }

private:
  struct Attempt {
    KernelUnit unit;
    bool isLastResort;
    /// Set if it fits.
    std::optional<KernelObject> object;
  };

  /// Tries the next export of every kernel that is not settled.
  LogicalResult runRound() {
    OwningOpRef<ModuleOp> container = ModuleOp::create(variant.getLoc());
    std::vector<Attempt> attempts;
    for (auto &[kernel, exports] : waiting) {
      attempts.push_back({KernelUnit(exports.front(), symbols, *container), exports.size() == 1});
      exports.pop_front();
    }
    if (failed(lower(*container)) ||
        failed(failableParallelForEach(variant.getContext(), attempts,
                                       [&](Attempt &attempt) { return compile(attempt); })))
      return failure();

    for (Attempt &attempt : attempts) {
      if (!attempt.object)
        continue;
      kept[attempt.unit.op] = std::move(*attempt.object);
      if (alwaysApplies(attempt.unit.op))
        waiting[attempt.unit.op.getKernelAttr()].clear();
    }
    waiting.remove_if([](const auto &entry) { return entry.second.empty(); });
    return success();
  }

  LogicalResult lower(ModuleOp container) const {
    PassManager passes(container.getContext());
    passes.enableVerifier(false);
    OpPassManager &unit = passes.nest<ModuleOp>();
    compiler.addLowering(unit);
    unit.addPass(createReconcileUnrealizedCastsPass());
    return passes.run(container);
  }

  LogicalResult compile(Attempt &attempt) const {
    hal::ExportOp op = attempt.unit.op;
    std::optional<KernelObject> object = compiler.compile(attempt.unit, dumps);
    if (!object)
      return failure();
    llvm::Expected<Resources> needs = compiler.measure(*object, op);
    if (!needs)
      return attempt.unit.refuse(llvm::toString(needs.takeError()));
    if (std::string misfit = findMisfit(*needs, op, compiler.target, attempt.isLastResort);
        !misfit.empty())
      return attempt.isLastResort
                 ? attempt.unit.refuse(misfit)
                 : dumps.write(op.getLoc(), op.getName() + ".rejected", misfit + "\n");
    op.setWorkgroupMemoryBytes(needs->workgroupMemoryBytes);
    if (needs->occupancy != 0)
      op->setAttr(kUsageAttr,
                  Builder(op).getDenseI32ArrayAttr({static_cast<int32_t>(needs->registers),
                                                    static_cast<int32_t>(needs->stackBytes),
                                                    static_cast<int32_t>(needs->occupancy)}));
    attempt.object = std::move(*object);
    return success();
  }

  hal::VariantOp variant;
  SymbolTable symbols;
  const GpuCompiler &compiler;
  const DumpFolder &dumps;
  /// By kernel, the exports not yet tried.
  llvm::MapVector<StringAttr, std::deque<hal::ExportOp>> waiting;
  DenseMap<Operation *, KernelObject> kept;
};

} // namespace

FailureOr<std::string> GpuCompiler::serialize(hal::VariantOp variant, StringRef format,
                                              const DumpFolder &dumps) const {
  std::optional<std::vector<KernelObject>> objects = ExportSelector(variant, *this, dumps).run();
  if (!objects)
    return failure();
  if (objects->empty())
    return std::string();
  llvm::Expected<std::string> linked = link(*objects);
  if (!linked)
    return emitError(variant.getLoc())
           << "cannot link the kernels: " << llvm::toString(linked.takeError());
  if (failed(dumps.write(variant.getLoc(), "kernels." + format, *linked)))
    return failure();
  return std::move(*linked);
}

} // namespace ingot::target
