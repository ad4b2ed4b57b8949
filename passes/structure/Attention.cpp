#include "passes/structure/Attention.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "passes/structure/DeviceTargets.h"
#include "passes/structure/Softmax.h"

#include <cmath>

using namespace mlir;
using linalg::GenericOp;

namespace ingot {
namespace {

/// How far the matcher looks from the scores, or from an operand.
constexpr int kMostSteps = 12;

/// A contraction in f32 whose operands are neither packed nor read through a window.
std::optional<Contraction> matchPlainContraction(Operation *op, ShapeAnalysis &shapes) {
  auto isEncoded = [](Type type) {
    return isa<RankedTensorType>(type) && cast<RankedTensorType>(type).getEncoding();
  };
  if (llvm::any_of(op->getOperandTypes(), isEncoded))
    return std::nullopt;
  std::optional<Contraction> contraction = Contraction::match(op, shapes);
  bool isPlain = contraction && contraction->getAccumulatorType().isF32() &&
                 !contraction->hasWindow() && contraction->op.getNumDpsInputs() == 2;
  return isPlain ? contraction : std::nullopt;
}

class Matcher {
public:
  Matcher(const Contraction &mix, ShapeAnalysis &shapes) : shapes(shapes), found{mix} {}

  std::optional<Attention> match(OpOperand *weights, OpOperand *values) {
    if (!assignLoops(weights))
      return std::nullopt;
    std::optional<Softmax> softmax = Softmax::match(getRead(weights, found.mixLoops), found.keyLeaf,
                                                    found.keys, shapes, found.ops);
    if (!softmax || !reachesProduct(softmax->score, kMostSteps) || !isConsistent)
      return std::nullopt;
    found.score = softmax->score;
    found.zeroesNaNs = softmax->zeroesNaNs;
    found.zeroesMaskedRows = softmax->zeroesMaskedRows;
    found.value = getRead(values, found.mixLoops);
    if (!isSelfContained())
      return std::nullopt;

    found.query = skipScaling(found.query, &found.scale);
    found.key = skipScaling(found.key, &found.scale);
    found.value = skipScaling(found.value, nullptr);
    found.scoreScale = findScoreScale();
    findSharing();
    return std::move(found);
  }

private:
  /// Sorts the loops of the last contraction into the keys, the columns and the rest.
  bool assignLoops(OpOperand *weights) {
    const Contraction &mix = found.mix;
    GenericOp op = mix.op;
    AffineMap map = op.getMatchingIndexingMap(weights);
    found.mixLoops = getAnyIndex(shapes.getPool(), mix.extents);
    int reductions = 0;
    int columnLoops = 0;
    for (auto [loop, leaf, extent] : llvm::enumerate(found.mixLoops, mix.extents)) {
      if (extent == 1)
        continue;
      if (!leaf.getAtom())
        return false;
      if (llvm::is_contained(mix.depth, static_cast<int64_t>(loop))) {
        ++reductions;
        found.keyLeaf = leaf;
        found.keys = extent;
      } else if (map.isFunctionOfDim(loop)) {
        found.outerLoops.push_back({leaf, extent, 1});
      } else {
        ++columnLoops;
        found.columnLeaf = leaf;
        found.columns = extent.getConstant().value_or(0);
      }
    }
    return reductions == 1 && columnLoops == 1 && found.columns > 0 && found.keys != 0;
  }

  /// Whether `element` is the product or an elementwise function of it. Notes the ops on the way.
  bool reachesProduct(const Element &element, int steps) {
    Operation *op = element.value.getDefiningOp();
    if (!op || !element.isInTensor() || steps == 0)
      return false;
    if (auto earlier = seen.find(element.value); earlier != seen.end()) {
      // A kernel has the product at one index only.
      isConsistent &= !earlier->second || *earlier->second == element.index;
      return earlier->second.has_value();
    }

    bool reaches = false;
    auto generic = dyn_cast<GenericOp>(op);
    if (std::optional<Element> source = stepThroughView(element, shapes)) {
      reaches = reachesProduct(*source, steps - 1);
    } else if (generic && isReduction(generic)) {
      reaches = !found.product.value && matchProduct(generic, element);
    } else if (generic) {
      std::vector<Element> others;
      for (OpOperand *input : generic.getDpsInputOperands()) {
        Element read = getRead(input, getLoopsAt(generic, element.index));
        if (reachesProduct(read, steps - 1))
          reaches = true;
        else if (read.isInTensor())
          others.push_back(read);
      }
      if (reaches)
        llvm::append_range(found.modifiers, others);
    }
    seen[element.value] = reaches ? std::optional(element.index) : std::nullopt;
    if (reaches)
      found.ops.insert(op);
    return reaches;
  }

  bool matchProduct(GenericOp op, const Element &element) {
    std::optional<Contraction> product = matchPlainContraction(op, shapes);
    int64_t depth = product ? product->getSize(product->depth).getConstant().value_or(0) : 0;
    Index loops = getLoopsAt(op, element.index);
    if (depth == 0 || traceConstant(getRead(op.getDpsInitOperand(0), loops), shapes) != 0)
      return false;
    Polynomial leaf = shapes.getPool().getIndex(Value(), depth);
    Index steps = delinearize(leaf, select(product->extents, product->depth));
    for (auto [loop, step] : llvm::zip_equal(product->depth, steps))
      loops[loop] = step;
    Element query = getRead(product->lhs, loops);
    Element key = getRead(product->rhs, loops);
    bool isSwapped = query.dependsOn(found.keyLeaf);
    if (isSwapped)
      std::swap(query, key);
    if (query.dependsOn(found.keyLeaf) || !key.dependsOn(found.keyLeaf))
      return false;
    found.product = element;
    found.queryRead = isSwapped ? product->rhs : product->lhs;
    found.query = query;
    found.key = key;
    found.depth = depth;
    found.depthLeaf = leaf;
    return true;
  }

  /// Whether only the weights leave the ops, and only for the last contraction.
  bool isSelfContained() {
    Operation *last = found.mix.op;
    auto isInside = [&](Operation *op) { return op == last || found.ops.contains(op); };
    auto staysInside = [&](Operation *op) {
      return op->getBlock() == last->getBlock() && llvm::all_of(op->getUsers(), isInside);
    };
    auto comesFromInside = [&](Value value) { return found.ops.contains(value.getDefiningOp()); };
    return llvm::all_of(found.ops, staysInside) && !comesFromInside(found.value.value) &&
           !comesFromInside(found.mix.op.getDpsInits().front());
  }

  /// The element of a tensor that `element` only widens, or multiplies by constants if there is a
  /// `scale` to take them. Matrix instructions and bulk copies want operands as they are in memory.
  Element skipScaling(Element element, double *scale) {
    Element current = element;
    double factor = 1;
    for (int steps = 0; steps < 3 * kMostSteps; ++steps) {
      std::optional<Element> earlier;
      if (current.isResultOf<arith::MulFOp, arith::DivFOp>() && scale)
        earlier = skipFactor(current, factor);
      else if (!current.isResultOf<arith::TruncFOp>())
        earlier = stepBack(current, shapes);
      if (!earlier)
        break;
      auto op = current.isInTensor() ? nullptr : current.value.getParentBlock()->getParentOp();
      current = std::move(*earlier);
      if (!current.isInTensor())
        continue;
      Type type = getElementTypeOrSelf(current.value);
      if (!type.isF32() && !type.isF16() && !type.isBF16())
        break;
      if (op)
        found.skipped.insert(op);
      element = current;
      if (scale)
        *scale *= std::exchange(factor, 1);
    }
    return element;
  }

  std::optional<double> findScoreScale() {
    double factor = 1;
    std::optional<Element> current = found.score;
    for (int steps = 0; current && steps < kMostSteps; ++steps) {
      current = trace(*current, shapes);
      if (current == found.product)
        return factor;
      current = skipFactor(*current, factor);
    }
    return std::nullopt;
  }

  /// The other operand of a multiplication or division by a constant of moderate size.
  std::optional<Element> skipFactor(const Element &element, double &factor) {
    constexpr double kLargest = 1024;
    bool divides = element.isResultOf<arith::DivFOp>();
    if (!divides && !element.isResultOf<arith::MulFOp>())
      return std::nullopt;
    for (unsigned side = divides ? 1 : 0; side < 2; ++side) {
      double constant = traceConstant(element.getOperand(side), shapes).value_or(0);
      if (constant >= 1 / kLargest && constant <= kLargest) {
        factor *= divides ? 1 / constant : constant;
        return element.getOperand(1 - side);
      }
    }
    return std::nullopt;
  }

  /// Whether all runs of `length` steps of the loop have one key and one value.
  bool isShared(const Attention::OuterLoop &loop, const Polynomial &length) {
    AtomPool &pool = shapes.getPool();
    Polynomial step = pool.getIndex(Value(), length);
    Polynomial run = pool.getIndex(Value(), floorDiv(loop.extent, length));
    return llvm::none_of(llvm::concat<Polynomial>(found.key.index, found.value.index),
                         [&](const Polynomial &position) {
                           return position.substitute(*loop.leaf.getAtom(), run * length + step)
                               .dependsOn(*step.getAtom());
                         });
  }

  void findSharing() {
    constexpr int64_t kLargestGroup = 128;
    found.rows = 1;
    for (Attention::OuterLoop &loop : found.outerLoops) {
      if (!found.key.dependsOn(loop.leaf) && !found.value.dependsOn(loop.leaf)) {
        loop.shared = loop.extent;
        found.rows *= loop.extent;
        found.batch.emplace_back(1);
        continue;
      }
      int64_t group = std::min(loop.extent.getConstant().value_or(1) / 2, kLargestGroup);
      while (group > 1 && (mod(loop.extent, group) != 0 || !isShared(loop, group)))
        --group;
      loop.shared = std::max<int64_t>(group, 1);
      found.rows *= loop.shared;
      found.batch.push_back(floorDiv(loop.extent, loop.shared));
    }
  }

  ShapeAnalysis &shapes;
  Attention found;
  /// The index at which each tensor that reaches the product is read. Nothing for the others.
  DenseMap<Value, std::optional<Index>> seen;
  bool isConsistent = true;
};

} // namespace

std::optional<Attention> Attention::match(Operation *op, ShapeAnalysis &shapes) {
  std::optional<Contraction> mix = matchPlainContraction(op, shapes);
  if (!mix)
    return std::nullopt;
  if (std::optional<Attention> found = Matcher(*mix, shapes).match(mix->lhs, mix->rhs))
    return found;
  return Matcher(*mix, shapes).match(mix->rhs, mix->lhs);
}

bool Attention::suits(hal::TargetAttr target) const {
  // A CPU keeps the queries and sums of a block of rows in its cache.
  constexpr int64_t kLargestCpuHead = 1024;
  // A GPU keeps them in registers.
  constexpr int64_t kLargestGpuHead = 256;
  if (std::max(depth, columns) > (isGpu(target) ? kLargestGpuHead : kLargestCpuHead))
    return false;
  // Matrix units take no f32, and without them a GPU's large products are quicker apart. That is
  // worth their memory only if it is known to be moderate.
  constexpr int64_t kLong = 512;
  constexpr int64_t kMostStoredScores = int64_t(1) << 24;
  return !isGpu(target) || !getElementTypeOrSelf(key.value).isF32() || !isAtMost(kLong, rows) ||
         !isAtMost(kLong, keys) || !isAtMost(rows * keys, kMostStoredScores);
}

Type Attention::findOperandType() const {
  auto allowed = mix.op->getAttrOfType<TypeAttr>(kMayRoundAttr);
  auto getType = [&](const Element &operand) {
    Type type = getElementTypeOrSelf(operand.value);
    return allowed && type.isF32() ? allowed.getValue() : type;
  };
  return llvm::all_equal({getType(query), getType(key), getType(value)}) ? getType(query) : nullptr;
}

std::optional<int64_t> Attention::getFewRows() const {
  constexpr int64_t kFew = 8;
  std::optional<Polynomial> few = rows;
  if (!rows.getConstant())
    few = divideExactly(rows, outerLoops.back().shared);
  std::optional<int64_t> count = few ? few->getConstant() : std::nullopt;
  return count && *count > 0 && *count <= kFew ? count : std::nullopt;
}

Index Attention::place(ArrayRef<Polynomial> index, const Point &point) const {
  Shape lengths;
  for (const OuterLoop &loop : llvm::reverse(outerLoops))
    lengths.push_back(loop.shared);
  // The last loop is the queries'. It is outermost in the rows, so that a block of rows is a few
  // queries, which a causal mask treats much alike.
  Index step = delinearize(point.row, lengths);
  auto lookUp = [&](const Atom &atom) -> std::optional<Polynomial> {
    if (&atom == keyLeaf.getAtom())
      return point.key;
    if (&atom == depthLeaf.getAtom() || &atom == columnLeaf.getAtom())
      return point.feature;
    for (auto [number, loop] : llvm::enumerate(outerLoops))
      if (&atom == loop.leaf.getAtom())
        return point.batch[number] * loop.shared + step[step.size() - 1 - number];
    return std::nullopt;
  };
  return llvm::map_to_vector<4>(index, [&](const Polynomial &i) { return i.substitute(lookUp); });
}

} // namespace ingot
