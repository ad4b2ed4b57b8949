#include "passes/global/Precision.h"

#include "dialects/Util/Storage.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "passes/flow/Fusion.h"
#include "passes/global/Constants.h"
#include "passes/structure/Attention.h"
#include "passes/structure/Checks.h"
#include "passes/structure/Contraction.h"
#include "passes/structure/Programs.h"
#include "passes/structure/Views.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot::global {
namespace {

/// A shallower contraction is elementwise in spirit, such as positions times frequencies.
constexpr int64_t kLeastDepth = 8;
/// Smaller constants cost nothing to read.
constexpr int64_t kLeastWeights = 1024;

bool holdsF32(Value value) { return getElementTypeOrSelf(value).isF32(); }

SmallVector<OpOperand *> getF32Reads(Operation *op) {
  SmallVector<OpOperand *> reads =
      isa<scf::SCFDialect>(op->getDialect())
          ? llvm::to_vector(llvm::make_pointer_range(op->getOpOperands()))
          : getReads(op);
  llvm::erase_if(reads, [](OpOperand *read) {
    return !isa<RankedTensorType>(read->get().getType()) || !holdsF32(read->get());
  });
  return reads;
}

bool hasInBody(Operation *op, function_ref<bool(Operation *)> test) {
  auto visit = [&](Operation *inner) {
    return test(inner) ? WalkResult::interrupt() : WalkResult::advance();
  };
  return op->walk(visit).wasInterrupted();
}

/// A sum or extreme over whole rows, as opposed to a window or a contraction.
bool isStatistic(Operation *op) {
  auto generic = dyn_cast<GenericOp>(op);
  return generic && isReduction(generic) && generic.getNumDpsInputs() > 0 &&
         generic.getIndexingMapsArray().front().isPermutation();
}

/// Whether `op` turns a relative error in what it reads into an absolute one, or a step. The
/// maximum of a row stands for a softmax, whose masks must also stay finite.
bool magnifiesErrors(Operation *op) {
  bool statistic = isStatistic(op);
  return hasInBody(op, [&](Operation *inner) {
    return isa<math::SinOp, math::CosOp, math::TanOp, math::FloorOp, math::CeilOp, math::RoundOp,
               math::RoundEvenOp, math::TruncOp, arith::RemFOp, arith::FPToSIOp, arith::FPToUIOp>(
               inner) ||
           (statistic && isa<arith::MaxNumFOp, arith::MaximumFOp>(inner));
  });
}

/// Whether `op` multiplies a value by itself, as the variance of a norm does.
bool computesSquare(Operation *op) {
  auto generic = dyn_cast<GenericOp>(op);
  // The tensor and the indexing map behind an argument of the body, or else the value itself.
  auto getSource = [&](Value value) -> std::pair<Value, AffineMap> {
    auto argument = dyn_cast<BlockArgument>(value);
    if (!generic || !argument || argument.getOwner() != generic.getBody())
      return {value, AffineMap()};
    OpOperand *read = generic.getMatchingOpOperand(argument);
    return {read->get(), generic.getMatchingIndexingMap(read)};
  };
  return hasInBody(op, [&](Operation *inner) {
    return isa<math::PowFOp, math::FPowIOp>(inner) ||
           (isa<arith::MulFOp>(inner) &&
            getSource(inner->getOperand(0)) == getSource(inner->getOperand(1)));
  });
}

/// Whether `value` is a tensor with several rows and columns, as opposed to a bias or a scale.
bool isMatrix(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type && llvm::count_if(type.getShape(), [](int64_t extent) { return extent > 1; }) > 1;
}

class Chooser {
public:
  Chooser(Operation *program, FloatType narrow, ShapeAnalysis &shapes, const SymbolTable &symbols,
          const DeviceTargets &devices)
      : narrow(narrow), shapes(shapes), constants(program, symbols), ops(getHostOps(program)) {
    for (Block *block : getHostBlocks(program))
      llvm::append_range(
          groups, flow::planFusion(*block, shapes, flow::findAttentions(*block, shapes, devices)));
    for (const flow::FusionGroup &group : groups) {
      stored.insert_range(group.results);
      for (Operation *op : group.ops)
        if (!passesElementsOn(op))
          kernels[op] = &group;
    }
  }

  SmallVector<OpOperand *> choose() {
    for (Operation *op : ops) {
      classify(op);
      // bf16 has the range of f32.
      if (narrow.isF16())
        findRanges(op);
    }
    for (Operation *op : llvm::reverse(ops))
      findNormInputs(op);
    for (Operation *op : llvm::reverse(ops))
      noteNeeds(op);
    for (Operation *op : ops)
      decide(op);
    return std::move(narrowReads);
  }

private:
  /// A table or matrix of the model, as opposed to a bias or a scale.
  bool isWeight(Value value) {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    return type && type.hasStaticShape() && constants.contains(value) &&
           type.getNumElements() >= kLeastWeights && isMatrix(value);
  }

  /// Whether `op` brings in a number that the narrow type may not hold.
  bool exceedsNarrow(Operation *op) {
    return hasInBody(op, [&](Operation *inner) {
      if (isa<arith::SIToFPOp, arith::UIToFPOp>(inner))
        return inner->getOperand(0).getType().getIntOrFloatBitWidth() > 8;
      auto overflows = [&](Value value) {
        Attribute constant;
        return holdsF32(value) && matchPattern(value, m_Constant(&constant)) &&
               !util::staysFinite(constant, narrow);
      };
      auto underflows = [&](Value value) {
        Attribute constant;
        return holdsF32(value) && isMatrix(value) && matchPattern(value, m_Constant(&constant)) &&
               util::underflows(constant, narrow);
      };
      auto isScalar = [](Value value) { return value.getType().isF32(); };
      return llvm::any_of(inner->getResults(), overflows) ||
             llvm::any_of(inner->getResults(), underflows) ||
             llvm::any_of(llvm::make_filter_range(inner->getOperands(), isScalar), overflows);
    });
  }

  /// The forward pass, which tells activations from positions, masks and statistics.
  void classify(Operation *op) {
    if (isa<scf::SCFDialect>(op->getDialect()))
      return;
    SmallVector<OpOperand *> reads = getF32Reads(op);
    auto readsAny = [&](const DenseSet<Value> &values) {
      return llvm::any_of(reads, [&](OpOperand *read) { return values.contains(read->get()); });
    };
    std::optional<Contraction> contraction = Contraction::match(op, shapes);
    if (contraction && holdsF32(op->getResult(0)) && !readsAny(demanding) &&
        !readsAny(outOfRange) && !isLess(contraction->getSize(contraction->depth), kLeastDepth))
      products.insert(op);
    bool gathersWeights = llvm::any_of(reads, [&](OpOperand *read) {
      return read->getOwner() != op && isWeight(read->get()) && !demanding.contains(read->get());
    });
    bool isActivation = products.contains(op) || gathersWeights || readsAny(activations);
    if (products.contains(op) || (isActivation && !isStatistic(op)))
      activations.insert_range(op->getResults());
    else if (!isActivation && (readsAny(demanding) || exceedsNarrow(op)))
      demanding.insert_range(op->getResults());
  }

  /// Follows the range of activations forward: which are bounded by a norm, and which are scaled
  /// by weights outside the range of f16.
  void findRanges(Operation *op) {
    if (isa<scf::SCFDialect>(op->getDialect()))
      return;
    auto reads = llvm::map_to_vector(getF32Reads(op), [](OpOperand *read) { return read->get(); });
    auto readsAny = [&](const DenseSet<Value> &values) {
      return llvm::any_of(reads, [&](Value read) { return values.contains(read); });
    };
    auto readsOnly = [&](const DenseSet<Value> &values) {
      return readsAny(values) && llvm::all_of(reads, [&](Value read) {
               return values.contains(read) || !activations.contains(read);
             });
    };
    if (Contraction::match(op, shapes)) {
      if (llvm::any_of(reads, [&](Value read) {
            return demanding.contains(read) && constants.contains(read);
          }))
        outOfRange.insert_range(op->getResults());
      return;
    }
    // A constant that padding or concatenation joins to an activation would be rounded unchecked.
    if (passesElementsOn(op) && readsAny(activations) &&
        (readsAny(demanding) || readsAny(outOfRange) || exceedsNarrow(op)))
      outOfRange.insert_range(op->getResults());
    else if (!isStatistic(op) && readsAny(activations) && readsAny(variances))
      normalized.insert_range(op->getResults());
    else if (readsAny(variances) || (isStatistic(op) && (computesSquare(op) || readsAny(squares))))
      variances.insert_range(op->getResults());
    else if (computesSquare(op) || (passesElementsOn(op) && readsAny(squares)))
      squares.insert_range(op->getResults());
    else if (readsOnly(normalized))
      normalized.insert_range(op->getResults());
    else if (readsOnly(outOfRange))
      outOfRange.insert_range(op->getResults());
  }

  /// A norm makes the scale of its input irrelevant, so training leaves that scale unbounded.
  void findNormInputs(Operation *op) {
    auto isNormInput = [&](Value result) {
      return !normalized.contains(result) &&
             (normInputs.contains(result) || variances.contains(result));
    };
    if (llvm::any_of(op->getResults(), isNormInput) && !Contraction::match(op, shapes))
      for (OpOperand *read : getF32Reads(op))
        if (!normalized.contains(read->get()) && !constants.contains(read->get()))
          normInputs.insert(read->get());
  }

  /// The backward pass, which finds what must stay as it is.
  void noteNeeds(Operation *op) {
    auto generic = dyn_cast<GenericOp>(op);
    auto resultIn = [&](const DenseSet<Value> &values) {
      return llvm::any_of(op->getResults(), [&](Value result) { return values.contains(result); });
    };
    bool isPassing = passesElementsOn(op);
    bool needsExact =
        !products.contains(op) && (resultIn(exact) || (generic && magnifiesErrors(op)));
    for (OpOperand *read : getF32Reads(op)) {
      if (needsExact)
        exact.insert(read->get());
      bool isInit = generic && read->getOwner() == op && generic.isDpsInit(read);
      if (isPassing ? resultIn(fixed) : !generic || isInit)
        fixed.insert(read->get());
      if (isPassing ? resultIn(usedWhole) : !isStatistic(op))
        usedWhole.insert(read->get());
    }
  }

  /// Attention's kernel, which has two contractions, rounds their operands itself.
  bool wantsNarrowOperands(Operation *op) {
    const flow::FusionGroup *kernel = kernels.lookup(op);
    return products.contains(op) && (!kernel || llvm::count_if(kernel->ops, [&](Operation *member) {
                                                  return products.contains(member);
                                                }) == 1);
  }

  void decide(Operation *op) {
    SmallVector<OpOperand *> reads = getF32Reads(op);
    auto mayNarrow = [&](Value value) {
      return holdsF32(value) && !exact.contains(value) && !fixed.contains(value) &&
             !demanding.contains(value) && !normInputs.contains(value) &&
             !outOfRange.contains(value);
    };
    if (passesElementsOn(op)) {
      for (OpOperand *read : reads)
        if (narrowed.contains(read->get()) && mayNarrow(op->getResult(0)))
          narrowed.try_emplace(op->getResult(0), narrowed.lookup(read->get()));
      return;
    }

    const flow::FusionGroup *kernel = kernels.lookup(op);
    if (products.contains(op) && !wantsNarrowOperands(op)) {
      op->setAttr(kMayRoundAttr, TypeAttr::get(narrow));
      if (narrow.isF16())
        op->setAttr(kChecksOverflowAttr, UnitAttr::get(op->getContext()));
    }
    if (auto generic = dyn_cast<GenericOp>(op))
      for (OpOperand *read : reads) {
        auto source = narrowed.find(read->get());
        bool isOperand = read->getOwner() == op && generic.isDpsInput(read);
        if ((isOperand && wantsNarrowOperands(op)) ||
            (source != narrowed.end() && source->second != kernel))
          narrowReads.push_back(read);
      }
    // What only a statistic reads may be a square, which needs twice the range.
    for (Value result : op->getResults())
      if (mayNarrow(result) && usedWhole.contains(result) &&
          (kernel ? stored.contains(result) && activations.contains(result) : isWeight(result)))
        narrowed[result] = kernel;
  }

  FloatType narrow;
  ShapeAnalysis &shapes;
  Constants constants;
  SmallVector<Operation *> ops;
  SmallVector<flow::FusionGroup> groups;
  DenseMap<Operation *, const flow::FusionGroup *> kernels;
  DenseSet<Value> stored;

  /// The contractions that may take narrow operands.
  DenseSet<Operation *> products;
  /// What comes from one of them, or from an embedding.
  DenseSet<Value> activations;
  /// What comes instead from integers, or from constants that would overflow or underflow.
  DenseSet<Value> demanding;
  /// For f16 only: squares, the statistics that sum them, and what a norm gives by means of those.
  DenseSet<Value> squares, variances, normalized;
  /// For f16 only: what reaches a norm with no contraction in between, such as a residual stream.
  DenseSet<Value> normInputs;
  /// For f16 only: what comes from a contraction whose weights would overflow or underflow, or
  /// holds such constants.
  DenseSet<Value> outOfRange;
  /// What reaches an op that `magnifiesErrors` with no product in between.
  DenseSet<Value> exact;
  /// What is needed in f32 anyway: results, state, and the operands of ops other than generics.
  DenseSet<Value> fixed;
  /// What is read by more than statistics.
  DenseSet<Value> usedWhole;
  /// What is narrow in memory, with the kernel that makes it, where it is still wide.
  DenseMap<Value, const flow::FusionGroup *> narrowed;
  SmallVector<OpOperand *> narrowReads;
};

} // namespace

bool passesElementsOn(Operation *op) {
  if (auto generic = dyn_cast<GenericOp>(op))
    return getCopiedInput(generic) != nullptr;
  if (auto pad = dyn_cast<tensor::PadOp>(op))
    return pad.getConstantPaddingValue() &&
           matchPattern(pad.getConstantPaddingValue(), m_Constant());
  return isView(op) && !isa<tensor::EmptyOp>(op);
}

SmallVector<OpOperand *> findNarrowReads(Operation *program, FloatType narrow,
                                         ShapeAnalysis &shapes, const SymbolTable &symbols,
                                         const DeviceTargets &devices) {
  return Chooser(program, narrow, shapes, symbols, devices).choose();
}

} // namespace ingot::global
