// One row against weights that are `(code - zero) * scale`, with several codes in each word.
//
// Decoding a weight would take five instructions beside its product. Two are enough: a code is only
// masked and converted, which leaves it too large by a power of two, and the row is made smaller by
// the same. The zero and the scale are applied once, to the sum of each block that shares them.
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "passes/codegen/common/LaneReduction.h"
#include "passes/codegen/common/Products.h"
#include "passes/codegen/cpu/Arithmetic.h"
#include "passes/codegen/cpu/Generators.h"

#include <cmath>

using namespace mlir;
using linalg::GenericOp;

namespace ingot::codegen {
namespace {

constexpr int64_t kWordBits = 32;

/// The right operand of a contraction, in terms of the body that decodes it.
class Codes {
public:
  static std::optional<Codes> match(const Contraction &contraction, ShapeAnalysis &shapes) {
    Codes codes(contraction);
    return codes.matchBody() && codes.matchIndices(shapes) ? std::optional(codes) : std::nullopt;
  }

  /// `term`, which is one of the three below, for one weight.
  Value evaluate(Export &code, Value term, const Polynomial &k, const Polynomial &column) const {
    if (auto argument = dyn_cast<BlockArgument>(term))
      return code.evaluator.evaluateOperand(decoder.getMatchingOpOperand(argument),
                                            getLoops(k, column));
    Values operands;
    for (Value operand : term.getDefiningOp()->getOperands())
      operands.push_back(evaluate(code, operand, k, column));
    return code.builder.apply(term.getDefiningOp(), operands)[0];
  }

  int64_t perWord() const { return kWordBits / bits; }

  Value word, zero, scale;
  int64_t bits = 0;
  /// How many weights in a row of the depth share a zero and a scale.
  int64_t block = 0;

private:
  explicit Codes(const Contraction &contraction)
      : contraction(&contraction), decoder(contraction.rhs->get().getDefiningOp<GenericOp>()) {}

  Index getLoops(const Polynomial &k, const Polynomial &column) const {
    return getLoopsAt(decoder,
                      getRead(contraction->rhs, contraction->getLoops(0, 0, column, k)).index);
  }

  bool matchBody() {
    if (!decoder || isReduction(decoder))
      return false;
    using matchers::m_Any;
    APInt mask;
    auto code = m_Op<arith::AndIOp>(m_Op<arith::ShRUIOp>(m_Any(&word), m_Any(&shift)),
                                    m_ConstantInt(&mask));
    auto weight = m_Op<arith::MulFOp>(
        m_Op<arith::SubFOp>(m_Op<arith::UIToFPOp>(code), m_Any(&zero)), m_Any(&scale));
    Operation *last = decoder.getBody()->getTerminator()->getOperand(0).getDefiningOp();
    if (!last || !weight.match(last) || !word.getType().isInteger(kWordBits) || !mask.isMask())
      return false;
    bits = mask.countr_one();
    return bits == 2 || bits == 4 || bits == 8;
  }

  bool matchIndices(ShapeAnalysis &shapes) {
    AtomPool &pool = shapes.getPool();
    Polynomial depth = contraction->getSize(contraction->depth);
    Polynomial column = pool.getIndex(Value(), contraction->getSize(contraction->columns));
    // Calls `test` with the loops at any step of any run of that length.
    auto holdsInRuns = [&](int64_t length, auto test) {
      if (mod(depth, length) != 0)
        return false;
      Polynomial step = pool.getIndex(Value(), length);
      Polynomial run = pool.getIndex(Value(), floorDiv(depth, length));
      return test(getLoops(run * length + step, column), step);
    };
    auto sharesWord = [&](const Index &loops, const Polynomial &step) {
      return isSame(word, loops, step) && findIndex(shift, loops) == step * bits;
    };
    auto sharesScale = [&](const Index &loops, const Polynomial &step) {
      return isSame(zero, loops, step) && isSame(scale, loops, step);
    };
    constexpr int64_t kLongestBlock = 128;
    for (block = kLongestBlock; block >= perWord(); block /= 2)
      if (holdsInRuns(block, sharesScale))
        return holdsInRuns(perWord(), sharesWord);
    return false;
  }

  /// Whether `term` is a constant, or a converted input that does not depend on `step`.
  bool isSame(Value term, const Index &loops, const Polynomial &step) const {
    if (auto argument = dyn_cast<BlockArgument>(term))
      return argument.getOwner() == decoder.getBody() &&
             !getRead(decoder.getMatchingOpOperand(argument), loops).dependsOn(step);
    Operation *op = term.getDefiningOp();
    return isa<arith::ConstantOp>(op) ||
           (isa<arith::UIToFPOp, arith::ExtFOp>(op) && isSame(op->getOperand(0), loops, step));
  }

  /// An integer of the body that is a formula of the loops. Narrowing cannot change one that turns
  /// out to be less than `kWordBits`, if it is to no fewer than that many bits.
  static std::optional<Polynomial> findIndex(Value value, const Index &loops) {
    Operation *op = value.getDefiningOp();
    if (APInt constant; matchPattern(value, m_ConstantInt(&constant)))
      return constant.getSExtValue();
    if (auto index = dyn_cast_if_present<linalg::IndexOp>(op))
      return loops[index.getDim()];
    if (isa_and_present<arith::IndexCastOp, arith::TruncIOp>(op) && !value.getType().isIndex())
      return findIndex(op->getOperand(0), loops);
    if (!isa_and_present<arith::MulIOp, arith::RemSIOp>(op) || !value.getType().isIndex() ||
        !matchPattern(op->getOperand(1), m_Constant()))
      return std::nullopt;
    std::optional<Polynomial> lhs = findIndex(op->getOperand(0), loops);
    return lhs ? evaluateIndexOp(op, *lhs, *findIndex(op->getOperand(1), loops)) : std::nullopt;
  }

  const Contraction *contraction;
  mutable GenericOp decoder;
  Value shift;
};

class CodesWriter {
public:
  CodesWriter(Export &code, const CpuTraits &cpu, const Contraction &contraction,
              const Codes &codes)
      : code(code), builder(code.builder), contraction(contraction), codes(codes),
        f32(builder.getF32Type()), lanes(std::min(cpu.getWidth(4), kPanel)),
        depth(contraction.getSize(contraction.depth)), blocks(floorDiv(depth, codes.block)),
        wordsInBlock(codes.block / codes.perWord()) {}

  void write() {
    row = code.allocateScratch(f32, depth);
    rowSums = code.allocateScratch(f32, blocks);
    totals = code.allocateScratch(f32, kPanel);
    Polynomial columns = contraction.getSize(contraction.columns);
    Polynomial items = ceilDiv(columns, kPanel) * contraction.getSize(contraction.rows);
    code.forEachItem(items, depth * kPanel, [&](const Polynomial &item, const Polynomial &first) {
      builder.when(builder.less(item, first + 1), [&] { prepareRow(); });
      code.forEachPanelShape(item, kPanel, columns, [&](const auto &start, const auto &count) {
        writePanel(start, count);
      });
    });
  }

private:
  /// As wide as the importer's panels, so that an item reads its words in order.
  static constexpr int64_t kPanel = 64;

  /// The last code of a word is shifted down instead, since it has the sign bit.
  bool isMasked(int64_t position) const { return position + 1 < codes.perWord(); }

  void prepareRow() {
    SmallVector<float> factors;
    for (int64_t position : llvm::seq(codes.perWord()))
      factors.push_back(std::ldexp(1.0F, isMasked(position) ? int(-position * codes.bits) : 0));
    builder.loop(0, blocks, [&](const Polynomial &block) {
      builder.withLanes(codes.perWord(), codes.perWord(), [&](const Polynomial &lane) {
        auto type = cast<VectorType>(builder.getLaneType(f32));
        Value factor =
            arith::ConstantOp::create(builder, DenseElementsAttr::get(type, ArrayRef(factors)));
        auto addWord = [&](const Polynomial &word, ValueRange sum) -> Values {
          Polynomial k = block * codes.block + word * codes.perWord() + lane;
          Value element = builder.spread(
              code.evaluator.evaluateOperand(contraction.lhs, contraction.getLoops(0, 0, 0, k)));
          builder.store({row, k}, multiply(builder, element, factor));
          return {add(builder, sum[0], element)};
        };
        Value parts = builder.loop(0, wordsInBlock, builder.getZero(type), addWord)[0];
        Value sum = vector::ReductionOp::create(builder, vector::CombiningKind::ADD, parts);
        return builder.withLanes(1, 1, [&](const Polynomial &) {
          builder.store({rowSums, block}, sum);
          return Values();
        });
      });
    });
  }

  void writePanel(const Polynomial &start, const Polynomial &count) {
    code.forEachVector(count, lanes, [&](const Polynomial &column) {
      builder.store({totals, column}, builder.getZero(f32));
    });
    builder.loop(0, blocks, [&](const Polynomial &block) {
      code.forEachVector(count, lanes, [&](const Polynomial &column) {
        Value total = builder.load({totals, column}, f32);
        builder.store({totals, column}, add(builder, total, sumBlock(block, start + column)));
      });
    });
    code.forEachVector(count, lanes, [&](const Polynomial &column) {
      Value total = builder.spread(builder.load({totals, column}, f32));
      total = builder.when(isAnyNotFinite(total), total,
                           [&] { return sumDirectly(start + column); })[0];
      storeSum(code, contraction, contraction.getLoops(0, 0, start + column, 0), total);
    });
  }

  Value isAnyNotFinite(Value value) {
    Value difference = subtract(builder, value, value);
    Value isNaN = arith::CmpFOp::create(builder, arith::CmpFPredicate::UNO, difference, difference);
    return reduceLanes(builder, vector::CombiningKind::OR, isNaN);
  }

  /// Applying the zero to a block's sum makes NaN of an infinite element of the row, and may
  /// overflow where the products would not.
  Values sumDirectly(const Polynomial &column) {
    return builder.loop(
        0, depth, builder.getZero(builder.getLaneType(f32)),
        [&](const Polynomial &k, ValueRange sum) -> Values {
          auto read = [&](OpOperand *factor) {
            return builder.spread(
                code.evaluator.evaluateOperand(factor, contraction.getLoops(0, 0, column, k)));
          };
          Value element = read(contraction.lhs);
          return {add(builder, sum[0], multiply(builder, element, read(contraction.rhs)))};
        });
  }

  Value sumBlock(const Polynomial &block, const Polynomial &column) {
    auto get = [&](Value term, const Polynomial &k) {
      return builder.spread(codes.evaluate(code, term, k, column));
    };
    auto getInteger = [&](int64_t number) {
      return builder.spread(arith::ConstantIntOp::create(builder, number, kWordBits));
    };
    Type type = builder.getLaneType(f32);
    Polynomial first = block * codes.block;
    // Two sums keep the multiplier from waiting for its own results.
    Values sums(2, builder.getZero(type));
    sums = builder.loop(0, wordsInBlock, sums, [&](const Polynomial &number, ValueRange before) {
      Values after(before);
      Polynomial k = first + number * codes.perWord();
      Value word = get(codes.word, k);
      for (int64_t position : llvm::seq(codes.perWord())) {
        int64_t shift = position * codes.bits;
        Value mask =
            getInteger(((int64_t(1) << codes.bits) - 1) << (isMasked(position) ? shift : 0));
        Value bare =
            isMasked(position) ? word : arith::ShRUIOp::create(builder, word, getInteger(shift));
        Value large =
            arith::SIToFPOp::create(builder, type, arith::AndIOp::create(builder, bare, mask));
        Value small = builder.spread(builder.load({row, k + position}, f32));
        after[position % 2] = add(builder, after[position % 2], multiply(builder, small, large));
      }
      return after;
    });
    Value excess = multiply(builder, get(codes.zero, first),
                            builder.spread(builder.load({rowSums, block}, f32)));
    return multiply(builder, subtract(builder, add(builder, sums[0], sums[1]), excess),
                    get(codes.scale, first));
  }

  Export &code;
  KernelBuilder &builder;
  const Contraction &contraction;
  const Codes &codes;
  Type f32;
  int64_t lanes;
  Polynomial depth, blocks;
  int64_t wordsInBlock;
  Value row, rowSums, totals;
};

} // namespace

Export *generateRowTimesCodes(Drafts &drafts, const CpuTraits &cpu,
                              const Contraction &contraction) {
  constexpr int64_t kDeepest = 65536;
  if (cpu.interpreted || needsScalarCode(drafts.kernel) || contraction.lhsCast ||
      contraction.rhsCast || !contraction.getAccumulatorType().isF32() ||
      contraction.getSize(contraction.batch) != 1 ||
      !isAtMost(contraction.getSize(contraction.depth), kDeepest))
    return nullptr;
  std::optional<Codes> codes = Codes::match(contraction, drafts.shapes);
  if (!codes)
    return nullptr;
  Export &code = drafts.start();
  CodesWriter(code, cpu, contraction, *codes).write();
  return &code;
}

} // namespace ingot::codegen
