#include "dialects/NN/NNOps.h"
#include "passes/flow/Fusion.h"
#include "passes/global/Dialects.h"
#include "passes/global/Passes.h"
#include "passes/shapes/Guesses.h"
#include "passes/structure/Affinity.h"
#include "passes/structure/Contraction.h"
#include "passes/structure/DeviceTargets.h"
#include "passes/structure/Programs.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot::global {

#define GEN_PASS_DEF_SPLITREDUCTIONSPASS
#include "passes/global/Passes.h.inc"

namespace {

/// With this many rows, a workgroup for each keeps a GPU busy.
constexpr int64_t kManyRows = 256;
/// An image's channels share workgroups, so it takes more of them.
constexpr int64_t kManyChannels = 4096;
/// A CPU has fewer workers, and each has more to itself.
constexpr int64_t kManyRowsOnCpu = 8;
/// One workgroup passes over fewer columns in about the time that more launches take. Columns of
/// several loops are seldom next to each other, which makes that slower.
constexpr int64_t kLongRow = 65536;
constexpr int64_t kLongImage = 4096;
constexpr int64_t kShortestChunk = 32;
constexpr int64_t kChunk = 4096;

Value skipWidening(Value value) {
  auto widening = value.getDefiningOp<arith::ExtFOp>();
  return widening ? widening.getIn() : value;
}

/// What a reduction combines with its accumulator.
Value getTerm(GenericOp op) {
  Operation *combiner = getCombiner(op);
  return combiner->getOperand(combiner->getOperand(0) == op.getBody()->getArguments().back());
}

bool combinesElements(GenericOp op) {
  return op.getNumDpsInputs() == 1 && skipWidening(getTerm(op)) == op.getBody()->getArgument(0);
}

/// Whether `op` sums the squared distances of its first input from a value for each row.
bool isVariance(GenericOp op) {
  auto square = getTerm(op).getDefiningOp<arith::MulFOp>();
  auto distance = square && square.getLhs() == square.getRhs()
                      ? square.getLhs().getDefiningOp<arith::SubFOp>()
                      : nullptr;
  return distance && isa<arith::AddFOp>(getCombiner(op)) && op.getNumDpsInputs() == 2 &&
         skipWidening(distance.getLhs()) == op.getBody()->getArgument(0) &&
         distance.getRhs() == op.getBody()->getArgument(1) &&
         op.getIndexingMapsArray()[1] == getResultMap(op);
}

/// A reduction as two: one along the loop `within` of each chunk, and one over the chunks.
class Split {
public:
  Split(GenericOp op, int64_t within, ShapeAnalysis &shapes)
      : op(op), shapes(shapes), builder(op, &shapes), loc(op.getLoc()),
        extents(shapes.getLoopExtents(op)), inputs(op.getDpsInputs()),
        maps(op.getIndexingMapsArray()), within(within) {}

  /// Makes a new innermost loop of `length` steps out of the old one, and pads the input if that
  /// does not divide it.
  void cut(const Polynomial &length) {
    Polynomial chunks = ceilDiv(extents[within], length);
    if (std::optional<Polynomial> exact = divideExactly(extents[within], length))
      chunks = *exact;
    auto added = static_cast<int64_t>(extents.size());
    for (auto [number, map] : llvm::enumerate(maps)) {
      std::optional<unsigned> dim = map.getResultPosition(builder.getAffineDimExpr(within));
      map = AffineMap::get(added + 1, 0, map.getResults(), builder.getContext());
      if (!dim)
        continue;
      map = map.insertResult(builder.getAffineDimExpr(added), *dim + 1);
      Value &input = inputs[number];
      Shape shape = shapes.getShape(input);
      if (chunks * length != extents[within])
        input = pad(input, *dim, chunks * length);
      shape[*dim] = chunks;
      shape.insert(shape.begin() + *dim + 1, length);
      input = place(nn::ReshapeOp::create(builder, loc,
                                          getTensorType(shape, getElementTypeOrSelf(input)), input,
                                          Materializer().getDynamicDims(builder, loc, shape)));
    }
    extents[within] = chunks;
    extents.push_back(length);
    within = added;
  }

  void apply() {
    Operation *combiner = getCombiner(op);
    Value partial = createChunkwise(inputs, ArrayRef(maps).drop_back(), 1, nullptr).getResult(0);
    joinChunks(op, partial, [&](OpBuilder &inner, ValueRange x) {
      return inner.create(loc, combiner->getName().getIdentifier(), {x[1], x[0]}, x[0].getType())
          ->getResult(0);
    });
  }

  /// One pass serves this sum and its `variance`. A chunk measures distances from its own first
  /// element, which is near enough to its mean that little cancels, and chunks join by Chan's rule.
  void applyWith(GenericOp variance) {
    AffineMap first = maps[0].replace(builder.getAffineDimExpr(within),
                                      builder.getAffineConstantExpr(0), extents.size(), 0);
    Type type = getElementTypeOrSelf(op.getResult(0));
    auto add = [&](OpBuilder &inner, Value a, Value b) -> Value {
      return arith::AddFOp::create(inner, loc, a, b);
    };
    auto square = [&](OpBuilder &inner, Value a) -> Value {
      return arith::MulFOp::create(inner, loc, a, a);
    };
    GenericOp sums = createChunkwise(
        {inputs[0], inputs[0]}, {maps[0], first}, 3, [&](OpBuilder &inner, Location, ValueRange x) {
          auto widen = [&](Value element) -> Value {
            return element.getType() == type ? element
                                             : arith::ExtFOp::create(inner, loc, type, element);
          };
          Value element = widen(x[0]);
          Value distance = arith::SubFOp::create(inner, loc, element, widen(x[1]));
          Value squared = square(inner, distance);
          linalg::YieldOp::create(inner, loc,
                                  ValueRange{add(inner, x[2], element), add(inner, x[3], distance),
                                             add(inner, x[4], squared)});
        });
    Value length = shapes.materialize(builder, loc, extents[within]);
    Value divisor = shapes.materialize(builder, loc, max(extents[within], 1));
    auto toFloat = [&](OpBuilder &inner, Value index) -> Value {
      Value integer = arith::IndexCastOp::create(inner, loc, inner.getI64Type(), index);
      return arith::SIToFPOp::create(inner, loc, type, integer);
    };
    Value spread =
        place(createElementwise(builder, loc, sums.getResults().drop_front(), createChunks(),
                                [&](OpBuilder &inner, ValueRange x) -> Value {
                                  Value squared = square(inner, x[0]);
                                  Value excess = arith::DivFOp::create(inner, loc, squared,
                                                                       toFloat(inner, divisor));
                                  return arith::SubFOp::create(inner, loc, x[1], excess);
                                }));
    joinChunks(op, sums.getResult(0),
               [&](OpBuilder &inner, ValueRange x) { return add(inner, x[1], x[0]); });
    joinChunks(
        variance, {sums.getResult(0), spread},
        [&](OpBuilder &inner, ValueRange x) {
          Value mean = arith::DivFOp::create(inner, loc, x[0], toFloat(inner, divisor));
          Value squared = square(inner, arith::SubFOp::create(inner, loc, mean, x[2]));
          Value between = arith::MulFOp::create(inner, loc, squared, toFloat(inner, length));
          return add(inner, x[3], add(inner, x[1], between));
        },
        variance.getDpsInputs()[1]);
  }

private:
  Value place(Value value) {
    setAffinity(value.getDefiningOp(), getAffinity(op));
    return value;
  }

  TypedAttr getNeutral() { return *arith::getNeutralElement(getCombiner(op)); }

  Value pad(Value input, unsigned dim, const Polynomial &extent) {
    Type type = getElementTypeOrSelf(input);
    TypedAttr neutral = getNeutral();
    if (auto real = dyn_cast<FloatAttr>(neutral))
      neutral = builder.getFloatAttr(type, real.getValueAsDouble());
    Shape shape = shapes.getShape(input);
    Shape low(shape.size());
    Shape high(shape.size());
    high[dim] = extent - std::exchange(shape[dim], extent);
    Materializer materializer;
    auto lowPads = materializer.getMixed(builder, loc, low);
    auto highPads = materializer.getMixed(builder, loc, high);
    Value padding = arith::ConstantOp::create(builder, loc, neutral);
    return place(tensor::PadOp::create(builder, loc, getTensorType(shape, type), input, lowPads,
                                       highPads, padding));
  }

  /// The loops that tell chunks apart, in the order of the input.
  AffineMap getChunkMap() {
    return maps[0].dropResult(*maps[0].getResultPosition(builder.getAffineDimExpr(within)));
  }

  Value createChunks() {
    return place(shapes.createEmpty(builder, loc, applyMap(getChunkMap(), extents),
                                    getElementTypeOrSelf(op.getResult(0))));
  }

  /// A reduction within each chunk, with the body of the whole one unless it is given another.
  GenericOp createChunkwise(ValueRange operands, ArrayRef<AffineMap> operandMaps, size_t results,
                            function_ref<void(OpBuilder &, Location, ValueRange)> body) {
    SmallVector<Value> starts(results,
                              place(createFill(builder, loc, createChunks(), getNeutral())));
    SmallVector<AffineMap> allMaps(operandMaps);
    allMaps.append(results, getChunkMap());
    SmallVector<utils::IteratorType> iterators(extents.size(), utils::IteratorType::parallel);
    iterators[within] = utils::IteratorType::reduction;
    auto chunkwise = GenericOp::create(builder, loc, ValueRange(starts).getTypes(), operands,
                                       starts, allMaps, iterators, body);
    if (IRMapping mapping; !body)
      op.getRegion().cloneInto(&chunkwise.getRegion(), mapping);
    place(chunkwise.getResult(0));
    return chunkwise;
  }

  /// Replaces `whole` with a reduction over the chunks. `body` takes the `partials`, then the value
  /// for the row if there is one, and the accumulator.
  void joinChunks(GenericOp whole, ValueRange partials, BodyBuilder body, Value perRow = {}) {
    AffineMap chunkMap = getChunkMap();
    AffineMap rowMap = maps.back().compose(inverseAndBroadcastProjectedPermutation(chunkMap));
    SmallVector<Value> operands(partials);
    SmallVector<AffineMap> joinMaps(partials.size(),
                                    builder.getMultiDimIdentityMap(chunkMap.getNumResults()));
    if (perRow)
      operands.push_back(perRow);
    joinMaps.resize(operands.size() + 1, rowMap);
    builder.setInsertionPoint(whole);
    whole.getResult(0).replaceAllUsesWith(place(
        createGeneric(builder, whole.getLoc(), operands, whole.getDpsInits()[0], joinMaps, body)));
  }

  GenericOp op;
  ShapeAnalysis &shapes;
  OpBuilder builder;
  Location loc;
  Shape extents;
  SmallVector<Value> inputs;
  SmallVector<AffineMap> maps;
  int64_t within;
};

bool canSplit(GenericOp op, ShapeAnalysis &shapes) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  return isReduction(op) && getCombiner(op) && maps.front().isPermutation() &&
         !op.hasIndexSemantics() && !Contraction::match(op, shapes) &&
         llvm::all_of(maps, [](AffineMap map) { return map.isProjectedPermutation(true); });
}

/// The variance that goes with a plain sum, or null.
GenericOp findVariance(GenericOp sum, ShapeAnalysis &shapes) {
  if (!isa<arith::AddFOp>(getCombiner(sum)) || !combinesElements(sum))
    return nullptr;
  for (Operation *user : sum.getDpsInputs()[0].getUsers())
    if (auto op = dyn_cast<GenericOp>(user);
        op && !op->use_empty() && op->getBlock() == sum->getBlock() && sum->isBeforeInBlock(op) &&
        canSplit(op, shapes) && isVariance(op) && op.getDpsInputs()[0] == sum.getDpsInputs()[0] &&
        op.getResultTypes() == sum.getResultTypes() && getResultMap(op) == getResultMap(sum) &&
        op.getIndexingMapsArray()[0] == sum.getIndexingMapsArray()[0])
      return op;
  return nullptr;
}

/// A length of chunk that divides `extent`, if one is at hand.
std::optional<Polynomial> findFactor(const Polynomial &extent) {
  constexpr int64_t kVector = 16;
  if (!extent.getConstant()) {
    const Polynomial::Term &term = extent.getTerms().back();
    bool isProduct = extent.getTerms().size() == 1 && term.factors.size() > 1;
    return isProduct ? std::optional(Polynomial(*term.factors.back())) : std::nullopt;
  }
  for (int64_t length = kChunk; length >= kChunk / kVector; length -= kVector)
    if (*extent.getConstant() % length == 0)
      return length;
  return std::nullopt;
}

/// Whether the elements that lie side by side in a row are too few to fill a CPU's vectors, as in a
/// group of channels that are stored last.
bool endsInShortRun(GenericOp op, ArrayRef<Polynomial> extents) {
  AffineMap map = op.getIndexingMapsArray().front();
  unsigned innermost = map.getDimPosition(map.getNumResults() - 1);
  return llvm::is_contained(getReductionLoops(op), innermost) &&
         isLess(extents[innermost], kShortestChunk);
}

void split(GenericOp op, bool isOnGpu, ShapeAnalysis &shapes) {
  Shape extents = shapes.getLoopExtents(op);
  Loops loops = getReductionLoops(op);
  llvm::erase_if(loops, [&](int64_t loop) { return extents[loop] == 1; });
  Polynomial columns = product(select(extents, loops));
  // A dynamic extent that only the rows have is taken for the batch, which may be 1.
  Polynomial rows = product(select(extents, getResultLoops(op)));
  Polynomial fewest = rows.substitute([&](const Atom &atom) -> std::optional<Polynomial> {
    bool isBatch = atom.kind == Atom::Kind::Leaf && !columns.dependsOn(atom);
    return isBatch ? std::optional<Polynomial>(1) : std::nullopt;
  });
  bool isUnbounded = isOnGpu && rows == 1 && !columns.getConstant();
  bool isImage = loops.size() > 1;
  bool isLong = getTypicalExtent(columns) >= (isImage ? kLongImage : kLongRow);
  int64_t manyRows = isImage ? kManyChannels : kManyRows;
  if (!isOnGpu && !(isImage && endsInShortRun(op, extents)))
    manyRows = kManyRowsOnCpu;
  bool areFew = getTypicalExtent(fewest) < manyRows;
  if (!isUnbounded && !(isLong && areFew))
    return;

  auto inwards = llvm::reverse(loops);
  auto found = llvm::find_if(
      inwards, [&](int64_t loop) { return getTypicalExtent(extents[loop]) >= kShortestChunk; });
  if (found == inwards.end())
    return;
  Split parts(op, *found, shapes);
  GenericOp variance = findVariance(op, shapes);
  if (loops.size() == 1 || getTypicalExtent(extents[*found]) >= kLongRow) {
    std::optional<Polynomial> length = findFactor(extents[*found]);
    if (!length && (variance || !combinesElements(op)))
      return;
    parts.cut(length.value_or(kChunk));
  }
  if (variance)
    parts.applyWith(variance);
  else
    parts.apply();
}

struct SplitReductionsPass : impl::SplitReductionsPassBase<SplitReductionsPass> {
  void runOnOperation() override {
    DeviceTargets devices(getOperation());
    auto isOnGpu = [&](Operation *op) {
      return !devices.getTargets(op).empty() && isGpu(devices.getTargets(op).front());
    };
    for (Operation *program : getPrograms(getOperation())) {
      ShapeAnalysis shapes(program);
      OpSet attending;
      for (Block *block : getHostBlocks(program))
        for (const Attention &attention : flow::findAttentions(*block, shapes, devices))
          attending.insert_range(attention.ops);
      for (Operation *op : getHostOps(program))
        if (auto generic = dyn_cast<GenericOp>(op);
            generic && !op->use_empty() && !attending.contains(op) && canSplit(generic, shapes))
          split(generic, isOnGpu(op), shapes);
    }
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace ingot::global
