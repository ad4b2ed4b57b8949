// Matrix products and convolutions, for types and GPUs that have no matrix unit.
//
// A workgroup computes one tile of the result. It walks the depth a slab at a time: its threads
// first evaluate a slab of each operand into workgroup memory, which unrolls a convolution's window
// and applies fused producers, and then multiply the slabs into their registers.
#include "passes/codegen/common/Products.h"
#include "passes/codegen/gpu/Generators.h"
#include "passes/codegen/gpu/Probes.h"
#include "passes/codegen/gpu/Product.h"
#include "passes/codegen/gpu/RegisterTile.h"
#include "passes/structure/Panels.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot::codegen {
namespace {

constexpr int64_t kSlabDepth = 16;

/// One operand, as a matrix of positions (rows or columns) by depth.
class Factor {
public:
  Factor(const Product &product, bool isLeft)
      : product(product), isLeft(isLeft),
        operand(isLeft ? product.contraction.lhs : product.contraction.rhs),
        cast(isLeft ? product.contraction.lhsCast : product.contraction.rhsCast),
        inPanels(isPacked(operand->get())) {}

  Polynomial getSize() const {
    if (inPanels)
      return ceilDiv(product.columns, product.panelWidth) * product.panelWidth;
    return isLeft ? product.rows : product.columns;
  }

  Index getLoops(const Polynomial &batch, const Polynomial &position, const Polynomial &k) const {
    return product.contraction.getLoops(batch, isLeft ? position : 0, isLeft ? 0 : position, k);
  }

  Value evaluate(GpuExport &code, const Polynomial &batch, const Polynomial &position,
                 const Polynomial &k) const {
    if (!inPanels)
      return evaluateFactor(code, operand, cast, getLoops(batch, position, k));
    Address address{code.evaluator.getBinding(llvm::cast<BlockArgument>(operand->get())),
                    product.getPackedOffset(batch, position, k)};
    Value element = code.builder.load(address, getElementTypeOrSelf(operand->get()));
    return applyCast(code.builder, cast, element);
  }

  /// Decides how threads read the operand, so that their loads are wide and coalesced.
  void chooseAccess(GpuDrafts &drafts) {
    const Contraction &contraction = product.contraction;
    alongDepth = inPanels ? product.panelWidth == 1
                          : countStridedLoads(drafts, operand, contraction.depth) <=
                                countStridedLoads(drafts, operand,
                                                  isLeft ? contraction.rows : contraction.columns);
    auto loadAnywhere = [&](GpuExport &trial, int64_t lanes) {
      width = lanes;
      auto any = [&](const Polynomial &extent) { return trial.bound(trial.thread, extent); };
      loadVector(trial, any(product.batches), any(countPositions()), any(countSteps()));
    };
    int64_t most = getAccessWidth(getElementTypeOrSelf(operand->get()));
    width = findVectorWidth(drafts, most, alongDepth ? product.depth : getSize(), loadAnywhere);
  }

  /// The extents of one vector, and of the operand in vectors.
  int64_t getPositionWidth() const { return alongDepth ? 1 : width; }
  int64_t getStepWidth() const { return alongDepth ? width : 1; }
  Polynomial countPositions() const { return floorDiv(getSize(), getPositionWidth()); }
  Polynomial countSteps() const { return floorDiv(product.depth, getStepWidth()); }

  Value loadVector(GpuExport &code, const Polynomial &batch, const Polynomial &position,
                   const Polynomial &step) const {
    return code.inVector(alongDepth ? step : position, width, [&](const Polynomial &lanes) {
      return Values{code.builder.spread(alongDepth ? evaluate(code, batch, position, lanes)
                                                   : evaluate(code, batch, lanes, step))};
    })[0];
  }

  const Product &product;
  bool alongDepth = true;
  int64_t width = 1;

private:
  bool isLeft;
  OpOperand *operand;
  Operation *cast;
  bool inPanels;
};

/// Copies one operand of one tile into workgroup memory, slab by slab.
class SlabLoader {
public:
  SlabLoader(GpuExport &code, Factor operand, int64_t tileSize, const Polynomial &batch,
             const Polynomial &tile)
      : code(code), builder(code.builder), factor(operand), batch(batch) {
    factor.width = std::min(factor.width, factor.alongDepth ? kSlabDepth : tileSize);
    // Vectors along the depth are stored transposed. Padding spreads their lanes over the banks.
    slab.stride = tileSize + (factor.alongDepth ? RegisterTile::kPieceWidth : 0);
    slab.buffer = code.allocateWorkgroupMemory(factor.product.type, kSlabDepth * slab.stride);

    int64_t positions = tileSize / factor.getPositionWidth();
    int64_t steps = kSlabDepth / factor.getStepWidth();
    Polynomial last = factor.countPositions() - 1;
    for (int64_t first = 0; first < positions * steps; first += code.gpu.workgroupSize) {
      Polynomial number = code.thread + first;
      Share share{.exists = builder.less(number, positions * steps)};
      share.position = factor.alongDepth ? floorDiv(number, steps) : mod(number, positions);
      share.step = factor.alongDepth ? mod(number, steps) : floorDiv(number, positions);
      // Sums past the edge are never stored, so any element will do for them.
      share.source = code.bound(min(tile * positions + share.position, last), last + 1);
      // This divides by dynamic extents here, and not once for each slab.
      for (const Polynomial &index :
           factor.getLoops(batch, share.source * factor.getPositionWidth(), 0))
        builder.get(index);
      shares.push_back(std::move(share));
    }
  }

  void load(const Polynomial &slabIndex) {
    for (const Share &share : shares)
      builder.when(share.exists, [&] { store(share, fetch(share, slabIndex)); });
  }

  Slab slab;

private:
  /// One vector of each slab that this thread copies.
  struct Share {
    Value exists;
    /// Its place in the slab, and its position in the operand, in vectors.
    Polynomial position, step, source;
  };

  Value fetch(const Share &share, const Polynomial &slabIndex) {
    Type type = factor.product.type;
    Value zero = builder.getZero(factor.width == 1 ? type : VectorType::get(factor.width, type));
    Polynomial step = slabIndex * (kSlabDepth / factor.getStepWidth()) + share.step;
    Polynomial steps = factor.countSteps();
    return builder.when(builder.less(step, steps), zero, [&]() -> Values {
      return {factor.loadVector(code, batch, share.source, code.bound(step, steps))};
    })[0];
  }

  void store(const Share &share, Value vector) {
    if (factor.alongDepth) {
      for (int64_t lane = 0; lane < factor.width; ++lane)
        builder.store(
            {slab.buffer, (share.step * factor.width + lane) * slab.stride + share.position},
            code.getLane(vector, lane));
      return;
    }
    code.inVector(share.position, factor.width, [&](const Polynomial &position) {
      builder.store({slab.buffer, share.step * slab.stride + position}, vector);
      return Values();
    });
  }

  GpuExport &code;
  KernelBuilder &builder;
  Factor factor;
  Polynomial batch;
  std::vector<Share> shares;
};

class ContractionWriter {
public:
  ContractionWriter(GpuDrafts &drafts, const Product &product)
      : drafts(drafts), product(product), lhs(product, /*isLeft=*/true),
        rhs(product, /*isLeft=*/false), tileColumns(getTileWidth(product.columns)) {
    lhs.chooseAccess(drafts);
    rhs.chooseAccess(drafts);
    storesVectors =
        product.findStoreWidth(drafts, RegisterTile::kPieceWidth) == RegisterTile::kPieceWidth;
  }

  /// Taller tiles load less for each product, as long as there are enough to fill the GPU.
  int64_t chooseRowsPerThread() const {
    constexpr int64_t kTallestTile = 256;
    int64_t rows = getTypicalExtent(product.rows);
    int64_t others = getTypicalExtent(product.batches * ceilDiv(product.columns, tileColumns));
    int64_t count = 8;
    for (; count > 1; count /= 2) {
      int64_t tileRows = RegisterTile::getRows(drafts.gpu, tileColumns, count);
      int64_t tiles = llvm::divideCeilSigned(rows, tileRows) * others;
      if (tileRows <= kTallestTile && tileRows / 2 < rows && tiles >= 8 * count * count)
        break;
    }
    return count;
  }

  GpuExport &writeTiled(int64_t rowsPerThread) {
    int64_t tileRows = RegisterTile::getRows(drafts.gpu, tileColumns, rowsPerThread);
    GpuExport &code = drafts.write("tile" + Twine(tileRows) + "x" + Twine(tileColumns));
    Shape grid = {product.batches, ceilDiv(product.rows, tileRows),
                  ceilDiv(product.columns, tileColumns)};
    code.forEachWorkgroup(ingot::product(grid), [&](const Polynomial &item) {
      Index tile = code.split(item, grid);
      SlabLoader left(code, lhs, tileRows, tile[0], tile[1]);
      SlabLoader right(code, rhs, tileColumns, tile[0], tile[2]);
      RegisterTile registers(code, product.type, tileColumns, rowsPerThread);
      auto addSlab = [&](const Polynomial &slab, ValueRange before) {
        left.load(slab);
        right.load(slab);
        code.barrier();
        Values after = registers.multiply(left.slab, right.slab, kSlabDepth, before);
        code.barrier();
        return after;
      };
      Values sums =
          code.builder.loop(0, ceilDiv(product.depth, kSlabDepth), registers.getZeros(), addSlab);
      registers.forEachPiece(sums, [&](const Polynomial &row, const Polynomial &piece, Value sum) {
        storePiece(code, tile[0], tile[1] * tileRows + row,
                   tile[2] * (tileColumns / RegisterTile::kPieceWidth) + piece, sum);
      });
    });
    return code;
  }

  GpuExport &writePlain() {
    GpuExport &code = drafts.write("plain");
    Shape shape = {product.batches, product.rows, product.columns};
    code.forEachThread(ingot::product(shape), [&](const Polynomial &item) {
      Index at = code.split(item, shape);
      auto add = [&](const Polynomial &k, ValueRange before) -> Values {
        Value left = lhs.evaluate(code, at[0], at[1], k);
        return {multiplyAdd(code.builder, left, rhs.evaluate(code, at[0], at[2], k), before[0])};
      };
      Value sum = code.builder.loop(0, product.depth, code.builder.getZero(product.type), add)[0];
      store(code, at[0], at[1], at[2], 1, sum);
    });
    return code;
  }

private:
  void store(GpuExport &code, const Polynomial &batch, const Polynomial &row,
             const Polynomial &vector, int64_t width, Value sums) const {
    code.inVector(vector, width, [&](const Polynomial &column) {
      storeSum(code, product.contraction, product.contraction.getLoops(batch, row, column, 0),
               sums);
      return Values();
    });
  }

  /// Stores the part of a piece that is inside the result.
  void storePiece(GpuExport &code, const Polynomial &batch, const Polynomial &row,
                  const Polynomial &piece, Value sums) const {
    constexpr int64_t kWidth = RegisterTile::kPieceWidth;
    KernelBuilder &builder = code.builder;
    int64_t width = storesVectors ? kWidth : 1;
    Polynomial vectors = floorDiv(product.columns, width);
    builder.when(builder.less(row, product.rows), [&] {
      Polynomial inside = code.bound(row, product.rows);
      for (int64_t part = 0; part < kWidth / width; ++part) {
        Polynomial vector = piece * (kWidth / width) + part;
        builder.when(builder.less(vector, vectors), [&] {
          store(code, batch, inside, code.bound(vector, vectors), width,
                storesVectors ? sums : code.getLane(sums, part));
        });
      }
    });
  }

  GpuDrafts &drafts;
  const Product &product;
  Factor lhs, rhs;
  int64_t tileColumns;
  bool storesVectors;
};

} // namespace

GpuSchedules generateGpuContraction(GpuDrafts &drafts, const Contraction &contraction) {
  Product product(contraction, drafts.gpu);
  ContractionWriter writer(drafts, product);
  GpuExport *plain = &writer.writePlain();
  GpuExport *thin = generateMatrixVector(drafts, product);
  if (thin && product.rows.getConstant())
    return {thin, thin, plain};

  GpuSchedules schedules = generateMatrixTiles(drafts, product);
  if (!schedules.fast) {
    int64_t rowsPerThread = writer.chooseRowsPerThread();
    schedules.fast = &writer.writeTiled(rowsPerThread);
    schedules.modest = rowsPerThread == 1 ? schedules.fast : &writer.writeTiled(rowsPerThread / 2);
  }
  schedules.plain = plain;
  if (thin)
    schedules.special.insert(schedules.special.begin(), thin);
  return schedules;
}

GpuSchedules generateGpuPacking(GpuDrafts &drafts, GenericOp copy) {
  Weight weight(copy, drafts.shapes);
  Type type = getElementTypeOrSelf(weight.source);
  int64_t width = getPanelWidth(drafts.gpu.target, type, weight.columns);
  Shape shape = {weight.batch, ceilDiv(weight.columns, width), weight.depth, width};

  GpuExport &code = drafts.write("plain");
  KernelBuilder &builder = code.builder;
  code.forEachThread(product(shape), [&](const Polynomial &item) {
    Index at = delinearize(item, shape);
    Polynomial column = at[1] * width + at[3];
    Value zero = builder.getZero(type);
    Values element = builder.when(builder.less(column, weight.columns), zero, [&]() -> Values {
      Index index = weight.getIndex(at[0], at[2], code.bound(column, weight.columns));
      return {code.evaluator.evaluate(weight.source, index)};
    });
    builder.store({code.evaluator.getResultBinding(0), item}, element[0]);
  });
  return {&code, &code, &code};
}

} // namespace ingot::codegen
