// Products with very few rows, whose time goes into reading the right operand once.
//
// A workgroup takes a few columns. Its threads form a grid of columns by depth, in which neighbours
// read neighbouring vectors, and each keeps several loads in flight.
#include "passes/codegen/common/Products.h"
#include "passes/codegen/gpu/Generators.h"
#include "passes/codegen/gpu/Probes.h"
#include "passes/codegen/gpu/Product.h"
#include "passes/codegen/gpu/RegisterTile.h"

using namespace mlir;

namespace ingot::codegen {
namespace {

constexpr int64_t kLoadsInFlight = 4;

class MatrixVectorWriter {
public:
  /// The product has at most `rows` rows.
  MatrixVectorWriter(GpuDrafts &drafts, const Product &product, int64_t rows)
      : product(product), rows(rows), rhs(product.getSource(drafts, /*isLeft=*/false)),
        columnWidth(rhs.alongDepth ? 1 : rhs.width), depthWidth(rhs.alongDepth ? rhs.width : 1),
        threadsDown(chooseThreadsDown(drafts.gpu)),
        threadsAcross(drafts.gpu.workgroupSize / threadsDown),
        tileColumns(threadsAcross * columnWidth),
        code(drafts.write("matvec" + Twine(rows) + "x" + Twine(tileColumns))),
        builder(code.builder),
        down(rhs.alongDepth ? mod(code.thread, threadsDown) : floorDiv(code.thread, threadsAcross)),
        across(rhs.alongDepth ? floorDiv(code.thread, threadsDown)
                              : mod(code.thread, threadsAcross)) {}

  GpuExport &write() {
    code.require(rows - product.rows);
    code.require(product.rows - 1);
    Shape grid = {product.batches, ceilDiv(product.columns, tileColumns)};
    code.forEachWorkgroup(ingot::product(grid), [&](const Polynomial &item) {
      Index tile = code.split(item, grid);
      Polynomial first = tile[1] * tileColumns;
      store(multiply(tile[0], first + across * columnWidth), tile[0], first);
    });
    return code;
  }

private:
  /// Enough to fill the GPU, as long as accesses are coalesced and each thread has work.
  int64_t chooseThreadsDown(const GpuTraits &gpu) const {
    constexpr int64_t kThreadsInUnit = 1024;
    int64_t wanted = gpu.target.getInteger("compute_units") * kThreadsInUnit;
    int64_t lines = getTypicalExtent(product.batches * product.columns) / columnWidth;
    int64_t steps = product.depth.getConstant().value_or(wanted) / depthWidth;
    int64_t count = rhs.alongDepth ? 8 : 1;
    int64_t most = rhs.alongDepth ? gpu.workgroupSize : gpu.workgroupSize / 4;
    while (count < most && count * 2 <= steps &&
           (count * lines < wanted || (rhs.alongDepth && count < gpu.subgroupSize)))
      count *= 2;
    return count;
  }

  /// This thread's sums: `columnWidth` for each row.
  Values multiply(const Polynomial &batch, const Polynomial &column) {
    const Contraction &contraction = product.contraction;
    Index index = product.getBatchIndex(code, batch);
    index.append({column, 0});
    Polynomial steps = floorDiv(product.depth, depthWidth);
    Type type = rhs.width == 1 ? product.type : VectorType::get(rhs.width, product.type);
    Value zero = builder.getZero(type);

    auto addSteps = [&](const Polynomial &round, ValueRange before) {
      Shape own;
      Values rights;
      for (int64_t turn = 0; turn < kLoadsInFlight; ++turn) {
        own.push_back((round * kLoadsInFlight + turn) * threadsDown + down);
        index.back() = own.back() * depthWidth;
        rights.push_back(rhs.read(code, index));
      }
      Values sums(before);
      for (auto [step, right] : llvm::zip_equal(own, rights)) {
        sums = builder.when(builder.less(step, steps), sums, [&] {
          return builder.withLanes(rhs.width, rhs.width, [&](const Polynomial &lane) {
            Polynomial k = code.bound(step, steps) * depthWidth + (rhs.alongDepth ? lane : 0);
            Value wide = applyCast(builder, contraction.rhsCast, right);
            Values after;
            for (int64_t row = 0; row < rows; ++row) {
              Value left = evaluateFactor(code, contraction.lhs, contraction.lhsCast,
                                          contraction.getLoops(batch, row, 0, k));
              after.push_back(multiplyAdd(builder, builder.spread(left), wide, sums[row]));
            }
            return after;
          });
        });
      }
      return sums;
    };
    Values scalars;
    for (Value sum : builder.loop(0, ceilDiv(steps, threadsDown * kLoadsInFlight),
                                  Values(rows, zero), addSteps)) {
      for (int64_t lane = 0; lane < rhs.width; ++lane) {
        if (Value part = code.getLane(sum, lane); rhs.alongDepth && lane > 0)
          scalars.back() = add(builder, scalars.back(), part);
        else
          scalars.push_back(part);
      }
    }
    return scalars;
  }

  /// Adds up the threads' sums, within subgroups and then through workgroup memory.
  void store(Values sums, const Polynomial &batch, const Polynomial &firstColumn) {
    int64_t stride = rhs.alongDepth ? 1 : threadsAcross;
    int64_t joined = 1;
    for (; joined < threadsDown && joined * stride < code.gpu.subgroupSize; joined *= 2)
      for (Value &sum : sums)
        sum = add(builder, sum, code.exchange(sum, joined * stride));

    int64_t parts = threadsDown / joined;
    int64_t results = rows * tileColumns;
    Value shared = code.allocateWorkgroupMemory(product.type, parts * results);
    builder.when(builder.less(mod(down, joined), 1), [&] {
      for (int64_t number = 0; number < rows * columnWidth; ++number)
        builder.store({shared, linearize({floorDiv(down, joined), number / columnWidth, across,
                                          number % columnWidth},
                                         {parts, rows, threadsAcross, columnWidth})},
                      sums[number]);
    });
    code.barrier();
    auto storeResult = [&](const Polynomial &number, ValueRange) {
      Polynomial column = firstColumn + mod(number, tileColumns);
      builder.when(builder.less(column, product.columns), [&] {
        Value total = builder.load({shared, number}, product.type);
        for (int64_t part = 1; part < parts; ++part)
          total =
              add(builder, total, builder.load({shared, number + part * results}, product.type));
        Index loops = product.contraction.getLoops(batch, floorDiv(number, tileColumns),
                                                   code.bound(column, product.columns), 0);
        storeSum(code, product.contraction, loops, total);
      });
      return Values();
    };
    code.forEveryNth(results, code.thread, code.gpu.workgroupSize, {}, storeResult);
    code.barrier();
  }

  const Product &product;
  int64_t rows;
  TileSource rhs;
  /// The extents of one vector.
  int64_t columnWidth, depthWidth;
  int64_t threadsDown, threadsAcross, tileColumns;
  GpuExport &code;
  KernelBuilder &builder;
  Polynomial down, across;
};

} // namespace

GpuExport *generateMatrixVector(GpuDrafts &drafts, const Product &product) {
  constexpr int64_t kMostRows = 4;
  // A dynamic count is worth an export only if it can be one.
  int64_t rows = guessExtent(product.rows, 1);
  if (rows < 1 || rows > (product.rows.getConstant() ? kMostRows : 1) || product.type.isIndex() ||
      product.contraction.hasWindow() || product.batches * product.columns * product.depth == 0)
    return nullptr;
  return &MatrixVectorWriter(drafts, product, rows).write();
}

} // namespace ingot::codegen
