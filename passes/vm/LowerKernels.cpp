#include "dialects/HAL/HALOps.h"
#include "dialects/Util/Storage.h"
#include "dialects/VM/VMOps.h"
#include "passes/vm/Arithmetic.h"
#include "passes/vm/FunctionLowering.h"
#include "passes/vm/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace ingot::vm {

#define GEN_PASS_DEF_LOWERKERNELS
#include "passes/vm/Passes.h.inc"

namespace {

using format::Opcode;
using enum format::Opcode;

constexpr StringLiteral matmulName = "vmvx.matmul";

unsigned countLanes(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getNumElements() : 0;
}

/// Other floats are stored as the integer of their bits.
bool isNativeFloat(Type type) { return type.isF32() || type.isF64(); }

/// The twin of `forI8` for elements of `type`. The table has four accesses for each stored type.
Opcode forStorage(Opcode forI8, Type type) {
  unsigned stored = llvm::Log2_64(util::getElementBytes(type)) + (isNativeFloat(type) ? 2 : 0);
  return static_cast<Opcode>(llvm::to_underlying(forI8) + 4 * stored);
}

Value read(Emitter &b, Opcode forI8, Type valueType, ValueRange address) {
  Type type = getElementTypeOrSelf(valueType);
  Type raw = isNativeFloat(type) ? type : b.getI64Type();
  if (unsigned lanes = countLanes(valueType))
    raw = VectorType::get(lanes, raw);
  Value value = b.exec(forStorage(forI8, type), raw, address)->getResult(0);
  bool fillsStorage = type.isIntOrIndex() && getWidth(type) == 8 * util::getElementBytes(type);
  return isNativeFloat(type) || fillsStorage ? value : b.fromBits(value, type);
}

void write(Emitter &b, Opcode forI8, Type valueType, ValueRange address, Value value) {
  Type type = getElementTypeOrSelf(valueType);
  SmallVector<Value> inputs(address);
  inputs.push_back(isNativeFloat(type) ? value : b.toBits(value, type));
  b.exec(forStorage(forI8, type), {}, inputs);
}

/// Inactive lanes load as zero bits, which is what most loads ask for.
Value blend(Emitter &b, Value mask, Value loaded, Value passThrough) {
  bool isZero = false;
  if (auto constant = passThrough.getDefiningOp<ConstantOp>())
    isZero = constant.getValue() == b.getZeroAttr(constant.getType());
  return isZero ? loaded : b.select(mask, loaded, passThrough);
}

Value step(Emitter &b, unsigned lanes) {
  auto indices = llvm::to_vector(llvm::seq<int64_t>(lanes));
  return b.constant(
      DenseElementsAttr::get(VectorType::get(lanes, b.getI64Type()), ArrayRef(indices)));
}

/// `lanes` lanes of a strip, or with 0 just one, as a scalar.
Value slice(Emitter &b, Value strip, unsigned offset, unsigned lanes) {
  Type type = getElementTypeOrSelf(strip);
  return SliceOp::create(b, lanes ? VectorType::get(lanes, type) : type, strip, offset);
}

StringRef getCombiner(vector::CombiningKind kind, Type type) {
  using enum vector::CombiningKind;
  // clang-format off
  switch (kind) {
  case ADD: return isa<FloatType>(type) ? "arith.addf" : "arith.addi";
  case MUL: return isa<FloatType>(type) ? "arith.mulf" : "arith.muli";
  case MINUI: return "arith.minui";
  case MINSI: return "arith.minsi";
  case MAXUI: return "arith.maxui";
  case MAXSI: return "arith.maxsi";
  case MINNUMF: return "arith.minnumf";
  case MAXNUMF: return "arith.maxnumf";
  case MINIMUMF: return "arith.minimumf";
  case MAXIMUMF: return "arith.maximumf";
  case AND: return "arith.andi";
  case OR: return "arith.ori";
  case XOR: return "arith.xori";
  }
  // clang-format on
  return {};
}

/// Folds the strip in half until one lane is left, setting aside the last lane of an odd length.
Value reduce(Emitter &b, vector::ReductionOp op, Value strip, Value total) {
  auto combine = [&](Value x, Value y) {
    return applyByName(b, getCombiner(op.getKind(), op.getType()), op.getType(), {x, y});
  };
  for (unsigned lanes = getLanes(strip.getType()); lanes != 0; lanes /= 2) {
    if (lanes % 2 != 0) {
      Value last = slice(b, strip, lanes - 1, 0);
      total = total ? combine(total, last) : last;
    }
    if (unsigned half = lanes / 2) {
      Value low = slice(b, strip, 0, half);
      strip = combine(low, slice(b, strip, half, half));
    }
  }
  return total;
}

class KernelLowering final : public FunctionLowering {
public:
  explicit KernelLowering(bool isExport) : isExport(isExport) {}

private:
  Type convertType(Type type) override {
    auto memref = dyn_cast<MemRefType>(type);
    if (!memref)
      return getRegisterType(type);
    bool isFlat = memref.getRank() == 1 && memref.getLayout().isIdentity();
    Type element = memref.getElementType();
    return isFlat && !isa<VectorType>(element) && getRegisterType(element)
               ? IntegerType::get(type.getContext(), 64)
               : Type();
  }

  /// A dispatch gives its scalars as bit patterns.
  Value receive(BlockArgument argument, Type sourceType) override {
    if (!isExport || !sourceType.isIntOrFloat())
      return argument;
    argument.setType(getEmitter().getI64Type());
    return getEmitter().fromBits(argument, sourceType);
  }

  FailureOr<Values> lowerOp(Emitter &b, Operation *op, ValueRange operands) override {
    Type type = op->getNumResults() == 1 ? op->getResult(0).getType() : Type();
    unsigned lanes = type ? countLanes(type) : 0;
    auto isBelow = [&](Value count) { return Values{b.compute(LtI64, {step(b, lanes), count})}; };
    return TypeSwitch<Operation *, FailureOr<Values>>(op)
        .Case([&](vector::StepOp) { return Values{step(b, lanes)}; })
        .Case([&](vector::CreateMaskOp) { return isBelow(operands[0]); })
        .Case([&](vector::ConstantMaskOp mask) {
          return isBelow(b.integer(mask.getMaskDimSizes().front()));
        })
        .Case([&](vector::BroadcastOp) {
          Value source = operands[0];
          return Values{
              b.splat(getLanes(source.getType()) == 1 ? slice(b, source, 0, 0) : source, lanes)};
        })
        .Case([&](vector::ExtractOp extract) -> FailureOr<Values> {
          if (extract.getStaticPosition().size() != 1 || extract.getStaticPosition().front() < 0)
            return failure();
          return Values{slice(b, operands[0], extract.getStaticPosition().front(), lanes)};
        })
        .Case([&](vector::FMAOp) {
          return Values{applyByName(b, "math.fma", getElementTypeOrSelf(type), operands)};
        })
        .Case([&](vector::ReductionOp reduction) {
          return Values{
              reduce(b, reduction, operands[0], reduction.getAcc() ? operands[1] : Value())};
        })
        .Case<memref::LoadOp, vector::LoadOp>([&](auto) {
          Value count = b.integer(std::max(lanes, 1U));
          return Values{read(b, LoadI8, type, {operands[0], operands[1], count})};
        })
        .Case<memref::StoreOp, vector::StoreOp>([&](auto) {
          Type stored = op->getOperand(0).getType();
          Value count = b.integer(std::max(countLanes(stored), 1U));
          write(b, StoreI8, stored, {operands[1], operands[2], count}, operands[0]);
          return Values();
        })
        .Case([&](vector::MaskedLoadOp load) {
          auto [isAdjacent, address] = addressMasked(b, operands[0], operands[1], load.getMask());
          Value loaded = read(b, isAdjacent ? LoadI8 : GatherI8, type, address);
          return Values{blend(b, operands[2], loaded, operands[3])};
        })
        .Case([&](vector::MaskedStoreOp store) {
          auto [isAdjacent, address] = addressMasked(b, operands[0], operands[1], store.getMask());
          write(b, isAdjacent ? StoreI8 : ScatterI8, store.getVectorType(), address, operands[3]);
          return Values();
        })
        .Case([&](vector::GatherOp) {
          Value loaded = read(b, GatherI8, type, addressIndexed(b, op, operands));
          return Values{blend(b, operands[3], loaded, operands[4])};
        })
        .Case([&](vector::ScatterOp scatter) {
          write(b, ScatterI8, scatter.getVectorType(), addressIndexed(b, op, operands),
                operands[4]);
          return Values();
        })
        .Case([&](memref::ViewOp) { return Values{b.compute(AddI64, operands.take_front(2))}; })
        .Case([&](memref::CastOp) { return Values(operands); })
        .Case([&](memref::PrefetchOp) { return Values(); })
        .Case([&](func::CallOp call) -> FailureOr<Values> {
          if (call.getCallee() != matmulName)
            return failure();
          b.exec(Matmul, {}, operands);
          return Values();
        })
        .Default(failure());
  }

  /// How many lanes `mask` sets, if they are known to be the first ones. Otherwise null.
  Value countLeading(Emitter &b, Value mask, unsigned budget = 4) {
    if (auto create = mask.getDefiningOp<vector::CreateMaskOp>())
      return lookup(create.getOperand(0));
    if (auto constant = mask.getDefiningOp<vector::ConstantMaskOp>())
      return b.integer(constant.getMaskDimSizes().front());
    if (DenseIntElementsAttr dense; matchPattern(mask, m_Constant(&dense))) {
      auto bits = dense.getValues<bool>();
      return llvm::is_sorted(bits, std::greater()) ? b.integer(llvm::count(bits, true)) : Value();
    }
    if (auto all = mask.getDefiningOp<vector::BroadcastOp>();
        all && all.getSourceType().isInteger())
      return b.compute(MulI64, {lookup(all.getSource()), b.integer(format::maxLanes)});
    if (auto both = mask.getDefiningOp<arith::AndIOp>(); both && budget != 0) {
      Value lhs = countLeading(b, both.getLhs(), budget - 1);
      Value rhs = countLeading(b, both.getRhs(), budget - 1);
      return lhs && rhs ? b.compute(MinI64, {lhs, rhs}) : Value();
    }
    return {};
  }

  /// True and the operands of a load or store, or false and those of a gather or scatter.
  std::pair<bool, Values> addressMasked(Emitter &b, Value pointer, Value index, Value mask) {
    if (Value count = countLeading(b, mask))
      return {true, {pointer, index, count}};
    Value indices = b.compute(AddI64, {step(b, countLanes(mask.getType())), index});
    return {false, {pointer, indices, lookup(mask)}};
  }

  /// A gather and a scatter both start with a base, an offset, indices and a mask.
  static Values addressIndexed(Emitter &b, Operation *op, ValueRange operands) {
    Value indices = matchPattern(op->getOperand(1), m_Zero())
                        ? operands[2]
                        : b.compute(AddI64, {operands[2], operands[1]});
    return {operands[0], indices, operands[3]};
  }

  bool isExport;
};

struct LowerKernelsPass : impl::LowerKernelsBase<LowerKernelsPass> {
  void runOnOperation() override {
    for (auto source : llvm::make_early_inc_range(getOperation().getOps<func::FuncOp>())) {
      if (source.getName() == matmulName) {
        source.erase();
        continue;
      }
      bool isExport = source.isPublic();
      FailureOr<FuncOp> function = KernelLowering(isExport).replace(source, source.getName());
      if (failed(function))
        return signalPassFailure();
      if (!isExport)
        function->setPrivate();
    }
  }
};

} // namespace
} // namespace ingot::vm
