// Matrix products and convolutions.
//
// An item of work is one block of rows against a strip of panels. The left operand is read in
// place if its rows are plain memory. Otherwise the block is first evaluated into scratch, which
// unrolls a convolution's window and applies fused producers, and is kept while the panels go by.
// The product goes to a scratch tile, over which the epilogue then runs.
#include "dialects/Util/Storage.h"
#include "passes/codegen/common/Products.h"
#include "passes/codegen/cpu/Arithmetic.h"
#include "passes/codegen/cpu/Generators.h"
#include "passes/codegen/cpu/Packing.h"
#include "passes/codegen/cpu/TileLibrary.h"
#include "passes/codegen/cpu/Transposes.h"
#include "passes/structure/Panels.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot::codegen {
namespace {

class ContractionWriter {
public:
  ContractionWriter(Export &code, const CpuTraits &cpu, const Contraction &contraction,
                    TileLibrary &tiles)
      : code(code), builder(code.builder), evaluator(code.evaluator), cpu(cpu),
        contraction(contraction), tiles(tiles), type(contraction.getAccumulatorType()),
        dot(chooseDot(cpu.target, contraction)), group(dot ? dot->getGroup() : 1),
        factorType(dot ? dot->getStorageType() : type), rows(contraction.getSize(contraction.rows)),
        columns(contraction.getSize(contraction.columns)),
        depth(contraction.getSize(contraction.depth)),
        width(getPanelWidth(cpu.target, type, columns)), panels(ceilDiv(columns, width)),
        lhsRowStride(findLhsRowStride()), isRhsPacked(isPacked(contraction.rhs->get())) {}

  void write() {
    // Scratch memory is bounded by taking a depth that may be huge a slab at a time.
    constexpr int64_t kDeepestWhole = 32768;
    constexpr int64_t kSlab = 4096;
    bool whole = isAtMost(depth, kDeepestWhole);
    slabDepth = whole ? depth : min(depth, kSlab);
    slabs = whole ? 1 : max(ceilDiv(depth, kSlab), 1);
    slabStep = whole ? 0 : kSlab;

    int64_t mostRows = getMostBlockRows();
    int64_t tileRows = tiles.getTileRows(type, width);
    Polynomial blocks = ceilDiv(rows, mostRows);
    if (!isRhsPacked) {
      // One tall block costs less than making the panels again, or keeping them.
      constexpr int64_t kTallest = 240;
      blocks = max(blocks * min(floorDiv(rows, kTallest + 1), 1), min(rows, 1));
      mostRows = kTallest;
    }
    Polynomial blockRows = ceilDiv(ceilDiv(rows, blocks), tileRows) * tileRows;

    Polynomial heldRows = min(rows, mostRows);
    stripPanels = getStripPanels(blocks);
    Polynomial strips = ceilDiv(panels, stripPanels);
    tileSize = heldRows * width;
    tile = code.allocateScratch(type, stripPanels * tileSize);
    copiesLhs = lhsRowStride ? crowdsCaches(heldRows) : 1;
    lhsScratch = code.allocateScratch(
        factorType, copiesLhs * (heldRows * getScratchRowStride() + kMostOverhang));
    // Panels made here are kept for the next blocks, if there are any and all the panels fit.
    constexpr int64_t kMostKept = int64_t(1) << 22;
    Polynomial hasOneSlab = 2 - min(slabs, 2);
    keepsPanels = min(min(floorDiv(kMostKept, max(panels * depth * width, 1)), max(blocks - 1, 0)),
                      hasOneSlab);
    if (!isRhsPacked)
      rhsScratch = code.allocateScratch(factorType, (1 + (strips - 1) * keepsPanels) * stripPanels *
                                                        getPanelSize(slabDepth));

    constexpr int64_t kProductsPerOperation = 4;
    Shape items = {contraction.getSize(contraction.batch), blocks, strips};
    Polynomial cost =
        heldRows * (depth + 1) * stripPanels * std::max<int64_t>(width / kProductsPerOperation, 1);
    code.forEachItem(product(items), cost, [&](const Polynomial &item, const Polynomial &first) {
      Index index = delinearize(item, items);
      batch = index[0];
      firstRow = index[1] * blockRows;
      rowCount = min(rows - firstRow, blockRows);
      strip = index[2];
      // Scratch holds only what earlier items of this call, and of this block or batch, left there.
      Value isBlockStale = builder.less(min(item - first, strip) * hasOneSlab, 1);
      Value isPanelStale =
          builder.less(min(floorDiv(item - first, strips), index[1]) * keepsPanels, 1);
      builder.loop(0, slabs,
                   [&](const Polynomial &slab) { multiplySlab(slab, isBlockStale, isPanelStale); });
      writeEpilogue();
    });
  }

private:
  /// The distance between the left operand's rows, if the tiles can read them where they are.
  std::optional<Polynomial> findLhsRowStride() {
    AtomPool &pool = code.shapes.getPool();
    Polynomial anyBatch = pool.getIndex(Value(), contraction.getSize(contraction.batch));
    Polynomial anyRow = pool.getIndex(Value(), rows);
    Polynomial anyDepth = pool.getIndex(Value(), depth);
    std::optional<Address> address = findLhs(anyBatch, anyRow, anyDepth);
    if (!address || getElementTypeOrSelf(address->buffer) != factorType || mod(depth, group) != 0)
      return std::nullopt;
    auto line = (address->offset - anyDepth).splitLinear(*anyRow.getAtom());
    if (!line)
      return std::nullopt;
    for (const Polynomial &part : {line->first, line->second})
      if (part.dependsOn(*anyRow.getAtom()) || part.dependsOn(*anyDepth.getAtom()))
        return std::nullopt;
    return line->first.dependsOn(*anyBatch.getAtom()) ? std::nullopt : std::optional(line->first);
  }

  std::optional<Address> findLhs(const Polynomial &batchIndex, const Polynomial &row,
                                 const Polynomial &k) {
    AffineMap map = GenericOp(contraction.op).getMatchingIndexingMap(contraction.lhs);
    return evaluator.findAddress(contraction.lhs->get(),
                                 applyMap(map, contraction.getLoops(batchIndex, row, 0, k)));
  }

  /// 1 if the left operand is worth copying although the tiles could read it in place: its rows
  /// come from beyond L2 for each of many panels, and would evict each other from one set of L1.
  Polynomial crowdsCaches(const Polynomial &heldRows) const {
    constexpr int64_t kWayBytes = 4096;
    constexpr int64_t kManyColumns = 256;
    if (cpu.interpreted || !isNonNegative(*lhsRowStride))
      return 0;
    int64_t bytes = util::getElementBytes(factorType);
    Polynomial sharesSet = 1 - min(mod(*lhsRowStride * bytes, kWayBytes), 1);
    Polynomial isFar = floorDiv(heldRows * slabDepth * bytes, cpu.l2Bytes / 2);
    return min(sharesSet, min(isFar, floorDiv(columns, kManyColumns)));
  }

  /// A strip is several cache lines wide, so that the hardware prefetches what the epilogue
  /// touches, as long as that leaves the threads enough items.
  int64_t getStripPanels(const Polynomial &blocks) const {
    constexpr int64_t kStripColumns = 64;
    constexpr int64_t kFewestItems = 12;
    int64_t count = std::max<int64_t>(kStripColumns / width, 1);
    if (!panels.getConstant())
      return count;
    // Most dynamic extents are batches, and most batches are small.
    Polynomial fewestBlocks = blocks.substitute([](const Atom &atom) {
      return atom.kind == Atom::Kind::Leaf ? std::optional<Polynomial>(1) : std::nullopt;
    });
    while (count > 1 && (isAtMost(panels, count / 2) ||
                         isLess(fewestBlocks * ceilDiv(panels, count), kFewestItems)))
      count /= 2;
    return count;
  }

  Polynomial getPanelSize(const Polynomial &panelDepth) const {
    return ceilDiv(panelDepth, group) * group * width;
  }

  /// Brings an element of an operand to the type that the tiles multiply.
  Value widen(Value element, Operation *cast) {
    return widenFactor(builder, element, cast, factorType);
  }

  /// A block should stay in L2 while the panels go by, yet be tall enough to pay for each panel's
  /// trip from memory.
  int64_t getMostBlockRows() const {
    constexpr int64_t kFewest = 60;
    constexpr int64_t kMost = 144;
    constexpr int64_t kTypicalDepth = 256;
    int64_t rowBytes =
        depth.getConstant().value_or(kTypicalDepth) * util::getElementBytes(factorType);
    int64_t fitting = std::clamp(cpu.l2Bytes / 2 / std::max<int64_t>(rowBytes, 1), kFewest, kMost);
    // Weights this small stay in cache anyway, and a short block finishes its rows of the result
    // while they do too.
    constexpr int64_t kShortBlock = 36;
    if (isAtMost(columns * rowBytes, cpu.l2Bytes / 8) && depth.getConstant())
      fitting = kShortBlock;
    int64_t tileRows = tiles.getTileRows(type, width);
    return fitting / tileRows * tileRows;
  }

  /// An odd number of cache lines, so that the rows of a tile fall in different cache sets.
  Polynomial getScratchRowStride() const {
    int64_t line = 64 / util::getElementBytes(factorType);
    return (2 * floorDiv(ceilDiv(slabDepth, line), 2) + 1) * line;
  }

  int64_t getLanes() const { return std::min(width, cpu.getWidth(2)); }

  void multiplySlab(const Polynomial &slab, Value isBlockStale, Value isPanelStale) {
    Polynomial firstK = slab * slabStep;
    Polynomial count = slabs == 1 ? depth : min(depth - firstK, slabStep);
    Value accumulate = builder.both(builder.less(0, slab), builder.getBool(true));
    PanelProduct product{{lhsScratch, 0}, getScratchRowStride(),
                         {rhsScratch, 0}, nullptr,
                         {tile, 0},       rowCount,
                         count,           width,
                         accumulate,      dot};
    Value isCopied = builder.less(0, copiesLhs);
    builder.when(builder.both(isCopied, isBlockStale), [&] { fillLhs(firstK, count); });

    Polynomial firstPanel = strip * stripPanels;
    Polynomial panelSize = getPanelSize(isRhsPacked ? depth : count);
    if (isRhsPacked) {
      product.b = {evaluator.getBinding(cast<BlockArgument>(contraction.rhs->get())),
                   (batch * panels + firstPanel) * panelSize + firstK * width};
      product.bCast = contraction.rhsCast;
    } else {
      product.b.offset = firstPanel * keepsPanels * panelSize;
      builder.when(isPanelStale, [&] { fillRhs({product.b, width, group, count}, firstK); });
    }
    Polynomial panelCount = stripPanels == 1 ? 1 : min(panels - firstPanel, stripPanels);
    if (streamsRows()) {
      Polynomial isStreamed = floorDiv(panelCount, stripPanels) * (1 - min(max(rows - 1, 0), 1));
      builder.when(builder.less(0, isStreamed), [&] {
        PanelProduct row = product;
        if (lhsRowStride)
          row.a = *findLhs(batch, 0, 0);
        tiles.callForRow(builder, row, stripPanels);
      });
      panelCount *= 1 - isStreamed;
    }
    builder.loop(0, panelCount, [&](const Polynomial &number) {
      product.b.offset += number * panelSize;
      product.c.offset = number * tileSize;
      auto multiply = [&] {
        builder.when(isCopied, [&] { tiles.call(builder, product); });
        builder.when(builder.less(copiesLhs, 1), [&] {
          PanelProduct inPlace = product;
          inPlace.a = *findLhs(batch, 0, 0);
          inPlace.a.offset += firstRow * *lhsRowStride + firstK;
          inPlace.aRowStride = *lhsRowStride;
          tiles.call(builder, inPlace);
        });
      };
      if (!columns.getConstant())
        return multiply();
      code.forEachPanelShape(firstPanel + number, width, columns,
                             [&](const Polynomial &, const Polynomial &used) {
                               product.usedColumns = used.getConstant();
                               multiply();
                             });
    });
  }

  /// Whether there may be just one row, against weights that are too large to stay in a cache.
  bool streamsRows() const {
    return isRhsPacked && !cpu.interpreted && !dot && type.isF32() && slabs == 1 &&
           !isLess(1, rows) && isAtMost(cpu.l2Bytes / 8, columns * depth) &&
           (!contraction.rhsCast || getElementTypeOrSelf(contraction.rhs->get()).isFloat());
  }

  void fillRhs(const Panels &place, const Polynomial &firstK) {
    auto fill = [&](const Polynomial &firstColumn, const Polynomial &columnCount) {
      auto getLoops = [&](const Polynomial &k, const Polynomial &column) {
        return contraction.getLoops(batch, 0, firstColumn + column, firstK + k);
      };
      fillPanels(code, cpu, place, columnCount, [&](const Polynomial &k, const Polynomial &column) {
        constexpr int64_t kRowsAhead = 8;
        prefetchRhs(getLoops(k + kRowsAhead, column));
        return widen(evaluator.evaluateOperand(contraction.rhs, getLoops(k, column)),
                     contraction.rhsCast);
      });
    };
    code.forEachPanelShape(strip, stripPanels * width, columns, fill);
  }

  /// The rows of a strip are too far apart for the hardware to see a pattern.
  void prefetchRhs(const Index &laterLoops) {
    AffineMap map = GenericOp(contraction.op).getMatchingIndexingMap(contraction.rhs);
    std::optional<Address> later =
        evaluator.findAddress(contraction.rhs->get(), applyMap(map, laterLoops));
    const Atom *lane = builder.getLanes().atom;
    if (later && lane && !cpu.interpreted &&
        !builder.variesByLane(later->offset - Polynomial(*lane)))
      builder.prefetch({later->buffer, later->offset - Polynomial(*lane)});
  }

  /// Visits the block's rows along each line of an image, so that an index is divided up only once
  /// for the line.
  void forEachRow(function_ref<void(const Polynomial &row)> body) {
    Shape extents = select(contraction.extents, contraction.rows);
    if (!contraction.hasWindow()) {
      builder.loop(0, rowCount, [&](const Polynomial &row) { body(firstRow + row); });
      return;
    }
    const Polynomial &length = extents.back();
    Polynomial end = firstRow + rowCount;
    builder.loop(floorDiv(firstRow, length), ceilDiv(end, length), [&](const Polynomial &line) {
      Polynomial start = line * length;
      builder.loop(max(firstRow - start, 0), min(end - start, length),
                   [&](const Polynomial &pixel) { body(start + pixel); });
    });
  }

  void fillLhs(const Polynomial &firstK, const Polynomial &count) {
    auto read = [&](const Polynomial &row, const Polynomial &k) {
      Index loops = contraction.getLoops(batch, firstRow + row, 0, firstK + k);
      return widen(evaluator.evaluateOperand(contraction.lhs, loops), contraction.lhsCast);
    };
    if (group == 1 && readsDownColumns(code, cpu, rowCount, count, read))
      return copyTransposed(code, cpu, factorType, rowCount, count, read,
                            [&](const Polynomial &row, const Polynomial &k) {
                              return Address{lhsScratch, row * getScratchRowStride() + k};
                            });
    forEachRow([&](const Polynomial &row) {
      Address place{lhsScratch, (row - firstRow) * getScratchRowStride()};
      Value isLeft;
      if (contraction.hasWindow() && slabs == 1)
        isLeft = copyWindow(code, cpu, contraction, batch, row, place,
                            [&](Value element) { return widen(element, contraction.lhsCast); });
      builder.when(isLeft, [&] { evaluateLhsRow(row, place, firstK, count); });
      builder.loop(count, ceilDiv(count, group) * group, [&](const Polynomial &k) {
        builder.store({lhsScratch, place.offset + k}, builder.getZero(factorType));
      });
    });
  }

  /// Vectors run along the innermost dimension of the depth, which is where they are contiguous.
  void evaluateLhsRow(const Polynomial &row, const Address &place, const Polynomial &firstK,
                      const Polynomial &count) {
    Shape extents = select(contraction.extents, contraction.depth);
    llvm::erase(extents, 1);
    if (slabs != 1 || extents.empty())
      extents = {count};
    builder.loopNest(ArrayRef(extents).drop_back(), {}, [&](Index index, ValueRange) {
      index.emplace_back();
      code.forEachVector(extents.back(), cpu.getWidth(std::max<int64_t>(group, 2)),
                         [&](const Polynomial &inner) {
                           index.back() = inner;
                           Polynomial k = linearize(index, extents);
                           Index loops = contraction.getLoops(batch, row, 0, firstK + k);
                           builder.store({place.buffer, place.offset + k},
                                         widen(evaluator.evaluateOperand(contraction.lhs, loops),
                                               contraction.lhsCast));
                         });
      return Values();
    });
  }

  void writeEpilogue() {
    auto store = [&](const Polynomial &firstColumn, const Polynomial &columnCount) {
      builder.loop(0, rowCount, [&](const Polynomial &row) {
        code.forEachVector(columnCount, getLanes(), [&](const Polynomial &column) {
          Index loops = contraction.getLoops(batch, firstRow + row, firstColumn + column, 0);
          Polynomial offset = floorDiv(column, width) * tileSize + row * width + mod(column, width);
          storeSum(code, contraction, loops, builder.load({tile, offset}, type));
        });
      });
    };
    code.forEachPanelShape(strip, stripPanels * width, columns, store);
  }

  Export &code;
  KernelBuilder &builder;
  Evaluator &evaluator;
  const CpuTraits &cpu;
  const Contraction &contraction;
  TileLibrary &tiles;

  Type type;
  std::optional<Dot> dot;
  int64_t group;
  Type factorType;
  Polynomial rows, columns, depth;
  int64_t width;
  Polynomial panels;
  std::optional<Polynomial> lhsRowStride;
  bool isRhsPacked;
  Polynomial slabs, slabStep, slabDepth;
  /// 1 or 0.
  Polynomial copiesLhs, keepsPanels;
  int64_t stripPanels = 1;
  Polynomial tileSize;
  Value tile, lhsScratch, rhsScratch;

  /// The current item.
  Polynomial batch, firstRow, rowCount, strip;
};

} // namespace

Export &generateContraction(Drafts &drafts, const CpuTraits &cpu, const Contraction &contraction,
                            TileLibrary &tiles) {
  Export &code = drafts.start();
  ContractionWriter(code, cpu, contraction, tiles).write();
  return code;
}

} // namespace ingot::codegen
