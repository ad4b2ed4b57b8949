#include "passes/stream/ArenaLayout.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/TypeSwitch.h"

#include <gtest/gtest.h>

#include <array>
#include <map>
#include <random>

using namespace mlir;

namespace ingot::stream {
namespace {

using Extents = std::array<int64_t, 3>;

/// Lays out transients whose sizes depend on three extents, and interprets the offsets' code.
class Arena {
public:
  Arena() {
    context.loadDialect<arith::ArithDialect, func::FuncDialect>();
    SmallVector<Type> extents(3, builder.getIndexType());
    function = func::FuncOp::create(loc, "layout", builder.getFunctionType(extents, {}));
    builder.setInsertionPointToEnd(function->addEntryBlock());
  }

  void add(int64_t coefficient, ArrayRef<unsigned> extents, unsigned first, unsigned last) {
    Value size = arith::ConstantIndexOp::create(builder, loc, coefficient);
    for (unsigned extent : extents)
      size = arith::MulIOp::create(builder, loc, size, function->getArgument(extent));
    transients.push_back({size, first, last});
  }

  /// Returns how many instructions the offsets take.
  int64_t layOut() {
    auto count = [&] {
      return llvm::count_if(function->front(), [](Operation &op) { return op.getNumOperands(); });
    };
    int64_t before = count();
    SizeAnalysis sizes(*function);
    layout = layOutArena(builder, loc, sizes, transients);
    return count() - before;
  }

  /// Checks the layout for these extents, and returns its size over the most that is ever live.
  double check(const Extents &extents) {
    DenseMap<Value, int64_t> values = evaluate(extents);
    std::map<unsigned, int64_t> live;
    for (auto [i, a] : llvm::enumerate(transients)) {
      int64_t begin = values[layout.offsets[i]];
      int64_t end = begin + values[a.size];
      EXPECT_TRUE(begin >= 0 && begin % kAlignment == 0 && end <= values[layout.size]);
      for (auto [j, b] : llvm::enumerate(ArrayRef(transients).take_front(i))) {
        int64_t other = values[layout.offsets[j]];
        if (std::max(a.first, b.first) <= std::min(a.last, b.last))
          EXPECT_GE(std::max(begin, other), std::min(end, other + values[b.size]));
      }
      for (unsigned step = a.first; step <= a.last; ++step)
        live[step] += end - begin;
    }
    int64_t peak = *llvm::max_element(llvm::make_second_range(live));
    return static_cast<double>(values[layout.size]) / static_cast<double>(peak);
  }

private:
  DenseMap<Value, int64_t> evaluate(const Extents &extents) {
    DenseMap<Value, int64_t> values;
    for (auto [argument, extent] : llvm::zip(function->getArguments(), extents))
      values[argument] = extent;
    for (Operation &op : function->front()) {
      if (auto constant = dyn_cast<arith::ConstantIndexOp>(op)) {
        values[constant] = constant.value();
        continue;
      }
      int64_t a = values[op.getOperand(0)];
      int64_t b = values[op.getOperand(1)];
      values[op.getResult(0)] = TypeSwitch<Operation *, int64_t>(&op)
                                    .Case([&](arith::AddIOp) { return a + b; })
                                    .Case([&](arith::MulIOp) { return a * b; })
                                    .Case([&](arith::AndIOp) { return a & b; })
                                    .Case([&](arith::MaxSIOp) { return std::max(a, b); })
                                    .Default(int64_t{-1});
    }
    return values;
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  OpBuilder builder{&context};
  Location loc = builder.getUnknownLoc();
  OwningOpRef<func::FuncOp> function;
  SmallVector<Transient> transients;
  ArenaLayout layout;
};

TEST(ArenaLayout, RandomLifetimesNeverOverlapAtAnyShape) {
  constexpr std::array<int64_t, 8> coefficients = {0, 1, 4, 48, 64, 100, 1536, 5000};
  for (unsigned seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Arena arena;
    // The larger cases have more live at once than the packer compares.
    unsigned count = seed % 10 == 0 ? 400 : 40;
    for (unsigned i = 0; i < count; ++i) {
      SmallVector<unsigned> extents(random() % 4);
      for (unsigned &extent : extents)
        extent = random() % 3;
      unsigned first = random() % 20;
      arena.add(coefficients[random() % coefficients.size()], extents, first,
                first + random() % 20);
    }
    arena.layOut();
    for (Extents extents : {Extents{0, 1, 2}, {1, 1, 1}, {3, 23, 7}, {5000, 1, 3}, {1, 9, 70000}})
      arena.check(extents);
  }
}

void addEncoderLayers(Arena &arena, unsigned count) {
  for (unsigned step = 0; step < 9 * count; step += 9) {
    arena.add(1536, {0, 1}, step, step + 5);      // the layer's input
    arena.add(1536, {0, 1}, step + 1, step + 2);  // queries
    arena.add(1536, {0, 1}, step + 1, step + 2);  // keys
    arena.add(1536, {0, 1}, step + 1, step + 4);  // values
    arena.add(48, {0, 1, 1}, step + 2, step + 4); // scores
    arena.add(1536, {0, 1}, step + 4, step + 5);  // context
    arena.add(1536, {0, 1}, step + 5, step + 6);  // projection
    arena.add(1536, {0, 1}, step + 6, step + 8);  // normalised
    arena.add(6144, {0, 1}, step + 7, step + 8);  // hidden
    arena.add(1536, {0, 1}, step + 8, step + 9);  // output
  }
}

TEST(ArenaLayout, TransformerStaysNearItsPeakAtEveryShape) {
  Arena arena;
  addEncoderLayers(arena, 12);
  arena.layOut();
  for (Extents extents : {Extents{1, 1}, {3, 23}, {1, 128}, {8, 512}, {1, 8192}})
    EXPECT_LE(arena.check(extents), 1.25) << extents[0] << "x" << extents[1];
}

TEST(ArenaLayout, MoreLayersTakeNoMoreArithmetic) {
  Arena shallow;
  Arena deep;
  addEncoderLayers(shallow, 4);
  addEncoderLayers(deep, 48);
  EXPECT_EQ(shallow.layOut(), deep.layOut());
}

} // namespace
} // namespace ingot::stream
