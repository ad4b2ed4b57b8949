#include "passes/codegen/cpu/Transposes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "passes/codegen/common/Rows.h"
#include "passes/codegen/cpu/Generators.h"

using namespace mlir;

namespace ingot::codegen {

// Each round swaps one bit of an element's vector with that bit of its lane.
void transposeSquare(KernelBuilder &builder, Values &vectors) {
  int64_t edge = std::ssize(vectors);
  for (int64_t bit = 1; bit < edge; bit *= 2) {
    SmallVector<int64_t> low, high;
    for (int64_t lane : llvm::seq(edge)) {
      low.push_back((lane & bit) != 0 ? edge + lane - bit : lane);
      high.push_back(low.back() + bit);
    }
    for (int64_t row : llvm::seq(edge)) {
      if ((row & bit) != 0)
        continue;
      Value a = vectors[row];
      Value b = vectors[row + bit];
      vectors[row] = vector::ShuffleOp::create(builder, a, b, low);
      vectors[row + bit] = vector::ShuffleOp::create(builder, a, b, high);
    }
  }
}

bool readsDownColumns(Export &code, const CpuTraits &cpu, const Polynomial &rows,
                      const Polynomial &columns, ReadElement read) {
  if (cpu.interpreted || needsScalarCode(code.kernel))
    return false;
  // The trials are written in a branch that is never taken.
  KernelBuilder &builder = code.builder;
  auto gathers = [&](bool downColumns) {
    int before = builder.getScatteredAccesses();
    builder.loop(0, ceilDiv(rows, downColumns ? cpu.lanes : 1), [&](const Polynomial &row) {
      builder.loop(0, ceilDiv(columns, downColumns ? 1 : cpu.lanes), [&](const Polynomial &column) {
        builder.withLanes(cpu.lanes, cpu.lanes, [&](const Polynomial &lane) -> Values {
          return {downColumns ? read(row * cpu.lanes + lane, column)
                              : read(row, column * cpu.lanes + lane)};
        });
      });
    });
    return builder.getScatteredAccesses() != before;
  };
  auto never = scf::IfOp::create(builder, builder.getBool(false));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(never.thenBlock());
  return gathers(/*downColumns=*/false) && !gathers(/*downColumns=*/true);
}

void copyTransposed(Export &code, const CpuTraits &cpu, Type type, const Polynomial &rows,
                    const Polynomial &columns, ReadElement read, FindElement place) {
  KernelBuilder &builder = code.builder;
  int64_t edge = cpu.lanes;
  Polynomial down = floorDiv(rows, edge);
  Polynomial across = floorDiv(columns, edge);
  // Going through memory lets `read` be emitted once.
  Value square = code.allocateScratch(type, edge * edge);
  builder.loopNest({down, across}, {}, [&](const Index &corner, ValueRange) {
    return builder.withLanes(edge, edge, [&](const Polynomial &lane) {
      builder.loop(0, edge, [&](const Polynomial &column) {
        builder.store({square, column * edge + lane},
                      read(corner[0] * edge + lane, corner[1] * edge + column));
      });
      Values vectors;
      for (int64_t column : llvm::seq(edge))
        vectors.push_back(builder.load({square, column * edge + lane}, type));
      transposeSquare(builder, vectors);
      for (int64_t row : llvm::seq(edge))
        builder.store(place(corner[0] * edge + row, corner[1] * edge + lane), vectors[row]);
      return Values();
    });
  });
  builder.loop(0, rows, [&](const Polynomial &row) {
    Polynomial first = across * edge * min(max(down * edge - row, 0), 1);
    builder.loop(first, columns, [&](const Polynomial &column) {
      builder.store(place(row, column), read(row, column));
    });
  });
}

Export *generateTranspose(Drafts &drafts, const CpuTraits &cpu) {
  Domain domain(drafts.kernel, drafts.shapes, nullptr);
  if (drafts.kernel.getReturned().front() != domain.source)
    return nullptr;
  bool isCheap = llvm::none_of(drafts.kernel.getOps<linalg::GenericOp>(), isExpensive);
  // The rows are one dimension, and the columns are all those after it.
  for (size_t dim = 0; dim + 1 < domain.rows.size(); ++dim) {
    const Polynomial &rows = domain.rows[dim];
    ArrayRef<Polynomial> inner = ArrayRef(domain.rows).drop_front(dim + 1);
    Polynomial columns = product(inner);
    // What is left over from whole squares is done one element at a time.
    if (rows == 1 || isLess(columns, cpu.lanes) || (!isCheap && isLess(rows, 4 * cpu.lanes)))
      continue;
    Export &code = drafts.start();
    auto getIndex = [&](Index index, const Polynomial &row, const Polynomial &column) {
      index.push_back(row);
      index.append(delinearize(column, inner));
      return index;
    };
    if (!readsDownColumns(
            code, cpu, rows, columns, [&](const Polynomial &row, const Polynomial &column) {
              return code.evaluator.evaluate(domain.source, getIndex(Index(dim), row, column));
            }))
      continue;

    constexpr int64_t kBlock = 64;
    Shape items(ArrayRef(domain.rows).take_front(dim));
    items.append({ceilDiv(rows, kBlock), ceilDiv(columns, kBlock)});
    code.forEachItem(product(items), min(rows, kBlock) * kBlock,
                     [&](const Polynomial &item, const Polynomial &) {
                       Index outer = delinearize(item, items);
                       Polynomial left = outer.pop_back_val() * kBlock;
                       Polynomial top = outer.pop_back_val() * kBlock;
                       auto at = [&](const Polynomial &row, const Polynomial &column) {
                         return getIndex(outer, top + row, left + column);
                       };
                       copyTransposed(
                           code, cpu, getElementTypeOrSelf(domain.source), min(rows - top, kBlock),
                           min(columns - left, kBlock),
                           [&](const Polynomial &row, const Polynomial &column) {
                             return code.evaluator.evaluate(domain.source, at(row, column));
                           },
                           [&](const Polynomial &row, const Polynomial &column) {
                             return code.evaluator.getResultAddress(0, at(row, column));
                           });
                     });
    return &code;
  }
  return nullptr;
}

} // namespace ingot::codegen
