#include "passes/vm/Emitter.h"

#include "dialects/VM/VMOps.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using ingot::format::Opcode;

namespace ingot::vm {

Type getRegisterType(Type type) {
  if (auto vector = dyn_cast<VectorType>(type)) {
    Type element = getRegisterType(vector.getElementType());
    return element && isStrip(vector.clone(element)) ? vector.clone(element) : Type();
  }
  if (type.isIntOrIndex() && getWidth(type) != 0 && getWidth(type) <= 64)
    return IntegerType::get(type.getContext(), 64);
  if (type.isF16() || type.isBF16() || type.isF32())
    return Float32Type::get(type.getContext());
  return type.isF64() ? type : Type();
}

unsigned getWidth(Type type) { return type.isIndex() ? 64 : type.getIntOrFloatBitWidth(); }

Opcode forFloat(Opcode forF32, Type type) {
  return static_cast<Opcode>(llvm::to_underlying(forF32) + type.isF64());
}

/// Picks from the opcodes for i64, f32 and f64, which the table lists in that order.
static Opcode forRegister(Opcode forI64, Value value) {
  Type type = getElementTypeOrSelf(value);
  return static_cast<Opcode>(llvm::to_underlying(forI64) + type.isF32() + 2 * type.isF64());
}

/// Picks from the opcodes for f16, bf16, f32 and f64, which the table lists in that order.
static Opcode forEncoding(Opcode forF16, Type type) {
  return static_cast<Opcode>(llvm::to_underlying(forF16) + type.isBF16() + 2 * type.isF32() +
                             3 * type.isF64());
}

Emitter::Emitter(Location loc, Block *entry)
    : ImplicitLocOpBuilder(loc, loc.getContext()), entry(entry) {
  setInsertionPointToEnd(entry);
}

Value Emitter::constant(TypedAttr value) {
  Value &result = constants[value];
  if (!result) {
    InsertionGuard guard(*this);
    setInsertionPointToStart(entry);
    result = ConstantOp::create(*this, value);
  }
  return result;
}

Value Emitter::real(Type type, double value) {
  return constant(getFloatAttr(getRegisterType(type), value));
}

Value Emitter::compute(Opcode opcode, ValueRange operands) {
  unsigned lanes = 0;
  for (Type type : operands.getTypes())
    lanes = std::max(lanes, getLanes(type));
  auto inputs = llvm::map_to_vector(operands, [&](Value value) { return splat(value, lanes); });

  const format::OpcodeInfo &info = format::getInfo(opcode);
  char letter = info.signature.front();
  Type type = letter == 'i' ? Type(getI64Type()) : letter == 'f' ? getF32Type() : getF64Type();
  if (lanes != 0)
    type = VectorType::get(lanes, type);
  return ComputeOp::create(*this, type, StringRef(info.mnemonic), inputs);
}

Operation *Emitter::exec(Opcode opcode, TypeRange results, ValueRange operands,
                         ArrayRef<Attribute> immediates) {
  return ExecOp::create(*this, results, StringRef(format::getInfo(opcode).mnemonic), operands,
                        getArrayAttr(immediates));
}

Value Emitter::splat(Value value, unsigned lanes) {
  if (lanes == 0 || isStrip(value.getType()))
    return value;
  auto type = VectorType::get(lanes, value.getType());
  if (auto known = value.getDefiningOp<ConstantOp>())
    return constant(DenseElementsAttr::get(type, Attribute(known.getValue())));
  StringRef mnemonic = format::getInfo(forRegister(Opcode::SplatI64, value)).mnemonic;
  return ComputeOp::create(*this, type, mnemonic, value);
}

Value Emitter::select(Value condition, Value ifTrue, Value ifFalse) {
  return compute(forRegister(Opcode::SelectI64, ifTrue), {condition, ifTrue, ifFalse});
}

Value Emitter::narrow(Value value, Type type) {
  if (isa<FloatType>(type))
    return getWidth(type) < 32 ? fromBits(toBits(value, type), type) : value;
  if (getWidth(type) == 64)
    return value;
  if (getWidth(type) == 1)
    return compute(Opcode::AndI64, {value, integer(1)});
  return compute(Opcode::WrapI64, {value, integer(getWidth(type))});
}

Value Emitter::asSigned(Value value, Type type) {
  return getWidth(type) == 1 ? compute(Opcode::SubI64, {integer(0), value}) : value;
}

Value Emitter::asUnsigned(Value value, Type type) {
  if (getWidth(type) == 1 || getWidth(type) == 64)
    return value;
  return compute(Opcode::AndI64, {value, integer(llvm::maxIntN(getWidth(type) + 1))});
}

Value Emitter::toBits(Value value, Type type) {
  return isa<FloatType>(type) ? compute(forEncoding(Opcode::ToBitsF16, type), value) : value;
}

Value Emitter::fromBits(Value bits, Type type) {
  return isa<FloatType>(type) ? compute(forEncoding(Opcode::FromBitsF16, type), bits)
                              : narrow(bits, type);
}

} // namespace ingot::vm
