#include "passes/codegen/cpu/TileLibrary.h"

#include "dialects/Util/Storage.h"
#include "dialects/Util/UtilOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "passes/codegen/cpu/Arithmetic.h"

using namespace mlir;

namespace ingot::codegen {
namespace {

constexpr int64_t kMostUnrolled = 4;
constexpr int64_t kCacheLineBytes = 64;

int64_t getLanes(const CpuTraits &cpu, Type type, int64_t width) {
  bool halved = !cpu.interpreted && util::getElementBytes(type) == 8;
  return std::min(width, halved ? cpu.lanes / 2 : cpu.lanes);
}

int64_t countVectors(const CpuTraits &cpu, const PanelProduct &product) {
  int64_t lanes = getLanes(cpu, getElementTypeOrSelf(product.c.buffer), product.width);
  return llvm::divideCeilSigned(product.usedColumns.value_or(product.width), lanes);
}

/// Whether the additions are integer instructions of their own. LLVM would regroup those of an
/// unrolled loop, and then run out of registers.
bool sumsSeparately(const CpuTraits &cpu, const PanelProduct &product) {
  return !cpu.interpreted && getElementTypeOrSelf(product.c.buffer).isInteger() &&
         !(product.dot && product.dot->getGroup() == 4);
}

/// Writes the body of one product function.
class ProductWriter {
public:
  ProductWriter(KernelBuilder &builder, const CpuTraits &cpu, const PanelProduct &product,
                int64_t tileRows)
      : builder(builder), cpu(cpu), product(product), tileRows(tileRows),
        type(getElementTypeOrSelf(product.c.buffer)), bType(getElementTypeOrSelf(product.b.buffer)),
        lanes(getLanes(cpu, type, product.width)), vectors(countVectors(cpu, product)),
        group(product.dot ? product.dot->getGroup() : 1),
        unroll(sumsSeparately(cpu, product) ? 1 : kMostUnrolled) {}

  void write() {
    // Every tile of rows passes over the same chunk of the panel, which therefore stays in L1. If
    // only a short one would, the panel had better stream from L2.
    constexpr int64_t kShortestChunk = 256;
    constexpr int64_t kStreamedChunk = 512;
    int64_t rowBytes = product.width * group * util::getElementBytes(bType);
    int64_t longest = cpu.l1Bytes * 3 / 4 / rowBytes;
    if (longest < kShortestChunk)
      longest = kStreamedChunk;
    Polynomial steps = ceilDiv(product.depth, group);
    Polynomial chunks = max(ceilDiv(steps, longest), 1);
    Polynomial length = ceilDiv(ceilDiv(steps, chunks), unroll) * unroll;
    builder.loop(0, chunks, [&](const Polynomial &chunk) {
      start = chunk * length;
      depth = max(min(steps - start, length), 0);
      accumulate = arith::OrIOp::create(builder, product.accumulate, builder.less(0, chunk));
      Polynomial whole = floorDiv(product.rows, tileRows);
      builder.loop(0, whole, [&](const Polynomial &tile) { writeTile(tile, 0, tileRows); });
      writeLastRows(whole, product.rows - whole * tileRows);
    });
  }

private:
  /// A few rows have a tile for each count; more are split into powers of two.
  void writeLastRows(const Polynomial &tile, const Polynomial &left) {
    constexpr int64_t kFewRows = 6;
    if (tileRows <= kFewRows) {
      for (int64_t rows = 1; rows < tileRows; ++rows)
        builder.when(builder.equal(left, rows), [&] { writeTile(tile, 0, rows); });
      return;
    }
    for (auto rows = static_cast<int64_t>(llvm::bit_floor<uint64_t>(tileRows - 1)); rows > 0;
         rows /= 2)
      builder.when(builder.less(rows - 1, mod(left, 2 * rows)),
                   [&] { writeTile(tile, left - mod(left, 2 * rows), rows); });
  }

  void writeTile(const Polynomial &tile, const Polynomial &rowInTile, int64_t rows) {
    Polynomial firstRow = tile * tileRows + rowInTile;
    builder.withLanes(lanes, lanes, [&](const Polynomial &lane) {
      auto getC = [&](int64_t slot) {
        Polynomial row = firstRow + slot / vectors;
        return Address{product.c.buffer,
                       product.c.offset + row * product.width + slot % vectors * lanes + lane};
      };
      // Too few accumulators would leave the multiplier waiting for its own results.
      constexpr int64_t kInFlight = 8;
      int64_t slots = rows * vectors;
      int64_t sets = std::clamp<int64_t>(kInFlight / slots, 1, unroll);
      Value zero = builder.getZero(builder.getLaneType(type));
      Values sums(sets * slots, zero);

      Polynomial rounds = floorDiv(depth, unroll);
      sums = builder.loop(0, rounds, sums, [&](const Polynomial &round, ValueRange carried) {
        Values next(carried);
        prefetch(tile * rounds + round);
        for (int64_t step : llvm::seq(unroll))
          addProducts(MutableArrayRef(next).slice(step % sets * slots, slots), firstRow,
                      round * unroll + step, lane);
        return next;
      });
      sums =
          builder.loop(rounds * unroll, depth, sums, [&](const Polynomial &k, ValueRange carried) {
            Values next(carried);
            addProducts(MutableArrayRef(next).take_front(slots), firstRow, k, lane);
            return next;
          });

      for (int64_t slot = slots; slot < sets * slots; ++slot)
        sums[slot % slots] = add(builder, sums[slot % slots], sums[slot]);
      sums.truncate(slots);
      // Earlier chunks join last: in one running sum, a long depth's terms would be rounded away.
      sums = builder.when(accumulate, sums, [&] {
        Values totals;
        for (auto [slot, sum] : llvm::enumerate(sums))
          totals.push_back(add(builder, builder.load(getC(slot), type), sum));
        return totals;
      });
      for (auto [slot, sum] : llvm::enumerate(sums))
        builder.store(getC(slot), sum);
      return Values();
    });
  }

  /// Weights usually come from memory. While one chunk is in use the tiles fetch what follows it,
  /// one row of the panel for every few that they multiply.
  void prefetch(const Polynomial &round) {
    if (cpu.interpreted)
      return;
    int64_t row = product.width * group;
    Address next =
        product.upcoming.value_or(Address{product.b.buffer, product.b.offset + depth * row});
    next.offset += start * row + round * (row * unroll / kMostUnrolled);
    int64_t line = kCacheLineBytes / util::getElementBytes(getElementTypeOrSelf(next.buffer));
    for (int64_t column = 0; column < row; column += line)
      builder.prefetch({next.buffer, next.offset + column});
  }

  /// Adds the outer product of a column of `a` and a row of `b` to `sums`.
  void addProducts(MutableArrayRef<Value> sums, const Polynomial &firstRow, const Polynomial &k,
                   const Polynomial &lane) {
    if (product.dot)
      return addDots(sums, firstRow, k);
    Values b;
    for (int64_t vector : llvm::seq(vectors)) {
      Polynomial offset = product.b.offset + (start + k) * product.width + vector * lanes + lane;
      b.push_back(builder.load({product.b.buffer, offset}, bType));
      if (product.bCast)
        b.back() = builder.apply(product.bCast, {b.back()})[0];
    }
    for (int64_t row : llvm::seq(static_cast<int64_t>(sums.size()) / vectors)) {
      Polynomial offset = product.a.offset + (firstRow + row) * product.aRowStride + start + k;
      Value a = builder.spread(builder.load({product.a.buffer, offset}, type));
      for (auto [sum, column] : llvm::zip_equal(sums.slice(row * vectors, vectors), b))
        sum = add(builder, sum, multiply(builder, a, column));
    }
  }

  /// The same for the `step`-th group of columns of `a` and rows of `b`.
  void addDots(MutableArrayRef<Value> sums, const Polynomial &firstRow, const Polynomial &step) {
    Type element = getElementTypeOrSelf(product.a.buffer);
    auto loadWords = [&](const Address &address, int64_t count) -> Value {
      auto stored = VectorType::get(count * group, getElementTypeOrSelf(address.buffer));
      Value numbers =
          vector::LoadOp::create(builder, stored, address.buffer, builder.get(address.offset));
      return vector::BitCastOp::create(builder, VectorType::get(count, builder.getI32Type()),
                                       widenFactor(builder, numbers, product.bCast, element));
    };
    Values b;
    for (int64_t vector : llvm::seq(vectors)) {
      Polynomial offset = ((start + step) * product.width + vector * lanes) * group;
      b.push_back(loadWords({product.b.buffer, product.b.offset + offset}, lanes));
    }
    for (int64_t row : llvm::seq(static_cast<int64_t>(sums.size()) / vectors)) {
      Polynomial offset = (firstRow + row) * product.aRowStride + (start + step) * group;
      Value a = loadWords({product.a.buffer, product.a.offset + offset}, 1);
      a = builder.spread(vector::ExtractOp::create(builder, a, 0));
      for (auto [sum, column] : llvm::zip_equal(sums.slice(row * vectors, vectors), b))
        sum = util::DotOp::create(builder, sum.getType(), sum, a, product.dot->lhs, column,
                                  product.dot->rhs);
    }
  }

  KernelBuilder &builder;
  const CpuTraits &cpu;
  const PanelProduct &product;
  int64_t tileRows;
  Type type;
  Type bType;
  int64_t lanes;
  int64_t vectors;
  int64_t group;
  int64_t unroll;
  /// The current chunk of the depth, counted in groups.
  Polynomial start;
  Polynomial depth;
  Value accumulate;
};

} // namespace

int64_t TileLibrary::getTileRows(Type type, int64_t width) const {
  // Beside the sums, a tile holds a row of the panel and up to two broadcast elements.
  constexpr int64_t kMostRows = 12;
  int64_t vectors = width / getLanes(cpu, type, width);
  return std::clamp<int64_t>((cpu.vectorRegisters - vectors - 2) / vectors, 1, kMostRows);
}

func::FuncOp TileLibrary::getFunction(const PanelProduct &product, TypeRange argumentTypes) {
  Type type = getElementTypeOrSelf(product.c.buffer);
  int64_t columns = countVectors(cpu, product) * getLanes(cpu, type, product.width);
  bool isNative = cpu.interpreted && type.isF32() && !product.bCast;
  std::string name = "vmvx.matmul";
  if (!isNative) {
    name = llvm::formatv("product_{0}x{1}", product.width, type);
    if (columns != product.width)
      name += llvm::formatv("_first_{0}", columns);
    if (product.bCast)
      name += llvm::formatv("_{0}_{1}", product.bCast->getName().stripDialect(),
                            getElementTypeOrSelf(product.b.buffer));
    if (product.dot)
      name += llvm::formatv("_dot_{0}_{1}", product.dot->lhs, product.dot->rhs);
    if (product.upcoming)
      name += llvm::formatv("_fetching_{0}", getElementTypeOrSelf(product.upcoming->buffer));
  }
  func::FuncOp &function = functions[name];
  if (function)
    return function;

  AtomPool pool;
  KernelBuilder builder(variant.getLoc(), pool);
  builder.setInsertionPointToStart(variant.getBody());
  function = func::FuncOp::create(builder, name, builder.getFunctionType(argumentTypes, {}));
  function.setPrivate();
  if (isNative)
    return function;

  builder.setInsertionPointToStart(function.addEntryBlock());
  auto get = [&](unsigned position) { return function.getArgument(position); };
  auto getIndex = [&](unsigned position) { return pool.getExtent(get(position)); };
  PanelProduct general{{get(0), getIndex(1)},
                       pool.getLeaf(get(2)),
                       {get(3), getIndex(4)},
                       product.bCast,
                       {get(5), getIndex(6)},
                       getIndex(7),
                       getIndex(9),
                       product.width,
                       get(10),
                       product.dot};
  if (product.upcoming)
    general.upcoming = {get(11), getIndex(12)};
  general.usedColumns = columns;
  ProductWriter(builder, cpu, general, getTileRows(type, columns)).write();
  func::ReturnOp::create(builder);
  return function;
}

void TileLibrary::call(KernelBuilder &builder, const PanelProduct &product) {
  SmallVector<Value> arguments = {product.a.buffer,
                                  builder.get(product.a.offset),
                                  builder.get(product.aRowStride),
                                  product.b.buffer,
                                  builder.get(product.b.offset),
                                  product.c.buffer,
                                  builder.get(product.c.offset),
                                  builder.get(product.rows),
                                  builder.get(product.width),
                                  builder.get(product.depth),
                                  product.accumulate};
  if (product.upcoming)
    arguments.append({product.upcoming->buffer, builder.get(product.upcoming->offset)});
  func::CallOp::create(builder, getFunction(product, ValueRange(arguments).getTypes()), arguments);
}

} // namespace ingot::codegen
