#include "target/cuda/SimtToNVVM.h"

#include "dialects/SIMT/SIMTOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <string>

using namespace mlir;

namespace ingot::cuda {

using target::SimtBuilder;
using target::Values;

namespace {

/// One statement of inline PTX. Its results must be named before its operands.
class Statement {
public:
  explicit Statement(SimtBuilder &b) : b(b) {}

  /// Each of these returns a list of placeholders.
  std::string write(Type type, size_t count = 1) {
    SmallVector<std::string> names;
    for (; count > 0; --count) {
      names.push_back(add("=" + getClass(type)));
      results.push_back(type);
    }
    return llvm::join(names, ", ");
  }
  std::string read(ValueRange values) {
    llvm::append_range(operands, values);
    return llvm::join(
        llvm::map_to_vector(values, [&](Value value) { return add(getClass(value.getType())); }),
        ", ");
  }
  /// For registers that are changed in place. These come first of all.
  std::string update(ValueRange values) {
    updated.assign(values.begin(), values.end());
    SmallVector<std::string> names;
    for (Value value : values)
      names.push_back(write(value.getType()));
    return llvm::join(names, ", ");
  }
  /// An address in workgroup memory.
  std::string read(Value buffer, Value offset) {
    return read(LLVM::PtrToIntOp::create(b, b.getI32Type(), b.getPointer(buffer, offset)).getRes());
  }

  Values emit(const Twine &text) {
    for (auto [number, value] : llvm::enumerate(updated)) {
      constraints.push_back(std::to_string(number));
      operands.push_back(value);
    }
    constraints.emplace_back("~{memory}");
    return b.assemble(text, llvm::join(constraints, ","), operands, results);
  }

private:
  static std::string getClass(Type type) {
    return type.isF32() ? "f" : type.isInteger(32) ? "r" : "l";
  }
  std::string add(std::string constraint) {
    constraints.push_back(std::move(constraint));
    return "$" + std::to_string(constraints.size() - 1);
  }

  SimtBuilder &b;
  SmallVector<std::string> constraints;
  SmallVector<Type> results;
  Values operands, updated;
};

} // namespace

static Type getRegisterType(Type fragment) {
  Type element = getElementTypeOrSelf(fragment);
  return element.isF32() ? element : IntegerType::get(fragment.getContext(), 32);
}

static Values getRegisters(SimtBuilder &b, ValueRange fragments) {
  Values registers;
  for (Value fragment : fragments)
    registers.append(b.split(fragment, getRegisterType(fragment.getType())));
  return registers;
}

static Values getFragments(SimtBuilder &b, ValueRange registers, TypeRange types) {
  Values fragments;
  for (Type type : types) {
    auto vector = cast<VectorType>(type);
    size_t count = vector.getNumElements() * vector.getElementTypeBitWidth() / 32;
    fragments.push_back(b.join(registers.take_front(count), type));
    registers = registers.drop_front(count);
  }
  return fragments;
}

/// An instruction that nothing may move the fragments' definitions or uses across.
static Values order(SimtBuilder &b, Operation *op, const Twine &text) {
  Statement ptx(b);
  ptx.update(getRegisters(b, op->getOperands()));
  return getFragments(b, ptx.emit(text), op->getResultTypes());
}

/// PTX calls it a matrix descriptor. Its addresses and strides are in units of 16 bytes.
static Values lowerTileHandle(SimtBuilder &b, simt::TileHandleOp op) {
  uint64_t swizzle = op.getRowBytes() == 128 ? 1 : op.getRowBytes() == 64 ? 2 : 3;
  uint64_t eightRows = 8 * op.getRowBytes();
  uint64_t layout = swizzle << 62 | eightRows / 16 << 32 | op.getStripBytes() / 16 << 16;
  Value address =
      LLVM::PtrToIntOp::create(b, b.getI32Type(), b.getPointer(op.getBuffer(), op.getOffset()));
  // In a cluster, the upper bits say whose memory it is.
  address = LLVM::AndOp::create(b, address, b.getConstant(0x3ffff));
  Value start = LLVM::LShrOp::create(b, address, b.getConstant(4));
  start = LLVM::ZExtOp::create(b, b.getI64Type(), start);
  return {LLVM::OrOp::create(b, start, b.getConstant(static_cast<int64_t>(layout), 64))};
}

static Values lowerTeamMultiply(SimtBuilder &b, simt::TeamMultiplyOp op) {
  Type element = op.getElementType();
  StringRef types = element.isF16()                  ? "k16.f32.f16.f16"
                    : element.isBF16()               ? "k16.f32.bf16.bf16"
                    : isa<Float8E4M3FNType>(element) ? "k32.f32.e4m3.e4m3"
                    : isa<Float8E5M2Type>(element)   ? "k32.f32.e5m2.e5m2"
                                                     : "k32.s32.s8.s8";
  bool lhsIsTile = op.getLhs().getType().isInteger(64);
  Statement ptx(b);
  Values before = getRegisters(b, op.getSums());
  std::string text =
      llvm::formatv("wgmma.mma_async.sync.aligned.m64n{0}{1} ", before.size() * 2, types);
  text +=
      "{" +
      (op.getOverwrites() ? ptx.write(before[0].getType(), before.size()) : ptx.update(before)) +
      "}, ";
  text +=
      lhsIsTile ? ptx.read(b.get(op.getLhs())) : "{" + ptx.read(getRegisters(b, op.getLhs())) + "}";
  text += ", " + ptx.read(b.get(op.getRhs())) + (op.getOverwrites() ? ", 0" : ", 1");
  // The signs of the operands.
  if (isa<FloatType>(element))
    text += ", 1, 1";
  if (element.getIntOrFloatBitWidth() == 16) {
    if (lhsIsTile)
      text += op.getLhsTransposed() ? ", 1" : ", 0";
    text += op.getRhsTransposed() ? ", 1" : ", 0";
  }
  return getFragments(b, ptx.emit(text + ";"), op.getResultTypes());
}

/// `{0}` in the format stands for the signal.
template <typename Op>
static Values useSignal(SimtBuilder &b, Op op, const char *format, auto... constants) {
  Statement ptx(b);
  return ptx.emit(llvm::formatv(format, ptx.read(op.getSignals(), op.getIndex()), constants...));
}

static Values lowerSignalWait(SimtBuilder &b, simt::SignalWaitOp op) {
  Statement ptx(b);
  std::string signal = ptx.read(op.getSignals(), op.getIndex());
  return ptx.emit("{ .reg .pred ended; again: mbarrier.try_wait.parity.shared::cta.b64 ended, [" +
                  signal + "], " + ptx.read(b.getWord(op.getParity())) + "; @!ended bra again; }");
}

static Values lowerBulkCopy(SimtBuilder &b, simt::BulkCopyOp op) {
  auto function = op->getParentOfType<FunctionOpInterface>();
  auto descriptors = function->getAttrOfType<ArrayAttr>(simt::kDescriptorsAttr).getValue();
  auto arguments = function.getArguments().take_back(descriptors.size());
  Statement ptx(b);
  std::string target = ptx.read(op.getTarget(), op.getOffset());
  std::string descriptor =
      ptx.read(arguments[llvm::find(descriptors, op.getDescriptor()) - descriptors.begin()]);
  std::string corner =
      ptx.read(llvm::map_to_vector(op.getCorner(), [&](Value index) { return b.getWord(index); }));
  std::string signal = ptx.read(op.getSignals(), op.getIndex());
  return ptx.emit("cp.async.bulk.tensor." + Twine(op.getCorner().size()) +
                  "d.shared::cluster.global.mbarrier::complete_tx::bytes [" + target + "], [" +
                  descriptor + ", {" + corner + "}], [" + signal + "];");
}

static Values lowerClusterLoad(SimtBuilder &b, simt::ClusterLoadOp op) {
  int64_t count = op.getType().getNumElements();
  Statement ptx(b);
  std::string words = ptx.write(getRegisterType(op.getType()), count);
  std::string own = ptx.read(op.getBuffer(), op.getOffset());
  std::string member = ptx.read(b.getWord(op.getMember()));
  std::string shape = count == 1 ? "" : ".v" + std::to_string(count);
  Values loaded =
      ptx.emit("{ .reg .b32 place; mapa.shared::cluster.u32 place, " + own + ", " + member +
               "; ld.shared::cluster" + shape + ".b32 {" + words + "}, [place]; }");
  return getFragments(b, loaded, op.getType());
}

void addHopperPatterns(target::SimtPatterns patterns) {
  auto spell = [](StringRef text) {
    return [text](SimtBuilder &b, Operation *op) { return order(b, op, text); };
  };
  patterns.add<simt::TileHandleOp>(lowerTileHandle);
  patterns.add<simt::TeamMultiplyOp>(lowerTeamMultiply);
  patterns.add<simt::TeamBeginOp>(spell("wgmma.fence.sync.aligned;"));
  patterns.add<simt::TeamCommitOp>(spell("wgmma.commit_group.sync.aligned;"));
  patterns.add<simt::TeamWaitOp>([](SimtBuilder &b, simt::TeamWaitOp op) {
    return order(b, op, "wgmma.wait_group.sync.aligned " + Twine(op.getPending()) + ";");
  });
  patterns.add<simt::PublishOp>(spell("fence.proxy.async.shared::cta;"));
  patterns.add<simt::SignalInitOp>([](SimtBuilder &b, simt::SignalInitOp op) {
    return useSignal(b, op, "mbarrier.init.shared::cta.b64 [{0}], {1};", op.getArrivals());
  });
  patterns.add<simt::SignalDropOp>([](SimtBuilder &b, simt::SignalDropOp op) {
    return useSignal(b, op, "mbarrier.inval.shared::cta.b64 [{0}];");
  });
  patterns.add<simt::SignalArriveOp>([](SimtBuilder &b, simt::SignalArriveOp op) {
    if (op.getBytes() == 0)
      return useSignal(b, op, "mbarrier.arrive.shared::cta.b64 _, [{0}];");
    return useSignal(b, op, "mbarrier.arrive.expect_tx.shared::cta.b64 _, [{0}], {1};",
                     op.getBytes());
  });
  patterns.add<simt::SignalWaitOp>(lowerSignalWait);
  patterns.add<simt::BulkCopyOp>(lowerBulkCopy);
  patterns.add<simt::ClusterBarrierOp>(
      spell("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;"));
  patterns.add<simt::ClusterLoadOp>(lowerClusterLoad);
}

void addDescriptorArguments(ModuleOp module) {
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    if (auto descriptors = function->getAttrOfType<ArrayAttr>(simt::kDescriptorsAttr))
      for (size_t count = descriptors.size(); count > 0; --count)
        std::ignore = function.insertArgument(function.getNumArguments(),
                                              LLVM::LLVMPointerType::get(module.getContext()), {},
                                              function.getLoc());
}

} // namespace ingot::cuda
