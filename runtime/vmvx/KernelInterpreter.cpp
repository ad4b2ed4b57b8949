#include "runtime/vmvx/KernelInterpreter.h"

#include "runtime/vmvx/Matmul.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

namespace ingot::runtime::vmvx {

using format::Opcode;
using vm::readAt;
using vm::writeAt;

Status KernelInterpreter::runWorkgroups(int64_t begin, int64_t end) {
  thread_local std::vector<uint64_t> stack;
  stack.resize(std::max(stack.size(), program.stackSlots()));
  vm::Operands operands{nullptr, reinterpret_cast<std::byte *>(stack.data())};

  const format::Function &function = program.function(dispatch.ordinal);
  std::byte *parameters = parametersOf(function, operands.frame);
  size_t next = 0;
  for (uint64_t binding = 0; binding <= dispatch.bindings.size(); ++binding)
    writeAt(parameters, next++, binding << format::pointerOffsetBits);
  for (int64_t scalar : dispatch.scalars)
    writeAt(parameters, next++, scalar);
  writeAt(parameters, next++, begin);
  writeAt(parameters, next, end);

  Status status = run(function, operands);
  return status.ok() ? status : status.within("kernel ", quote(function.name()->string_view()));
}

std::span<std::byte> KernelInterpreter::resolve(uint64_t pointer) const {
  uint64_t binding = pointer >> format::pointerOffsetBits;
  uint64_t offset = pointer - (binding << format::pointerOffsetBits);
  std::span<std::byte> bytes;
  if (binding < dispatch.bindings.size())
    bytes = {static_cast<std::byte *>(dispatch.bindings[binding]),
             dispatch.bindingLengths[binding]};
  else if (binding == dispatch.bindings.size())
    bytes = scratch;
  return bytes.subspan(std::min<uint64_t>(offset, bytes.size()));
}

template <typename Stored, typename Lane, bool isLoad>
static void transfer(std::byte *memory, size_t index, std::byte *strip, size_t lane) {
  if constexpr (isLoad)
    writeAt<Lane>(strip, lane, readAt<Stored>(memory, index));
  else
    writeAt(memory, index, static_cast<Stored>(readAt<Lane>(strip, lane)));
}

template <typename Stored, typename Lane, bool isLoad>
bool KernelInterpreter::accessAdjacent(size_t lanes, vm::Operands &operands) const {
  std::byte *result = isLoad ? operands.place() : nullptr;
  std::span<std::byte> memory = resolve(operands.integer());
  uint64_t index = operands.integer();
  size_t active = std::clamp<int64_t>(operands.integer(), 0, static_cast<int64_t>(lanes));
  std::byte *strip = isLoad ? result : operands.place();

  size_t size = memory.size() / sizeof(Stored);
  if (active != 0 && (index > size || active > size - index))
    return false;
  for (size_t lane = 0; lane < active; ++lane)
    transfer<Stored, Lane, isLoad>(memory.data(), index + lane, strip, lane);
  if (isLoad && active < lanes)
    std::memset(strip + active * sizeof(Lane), 0, (lanes - active) * sizeof(Lane));
  return true;
}

template <typename Stored, typename Lane, bool isLoad>
bool KernelInterpreter::accessIndexed(size_t lanes, vm::Operands &operands) const {
  std::byte *result = isLoad ? operands.place() : nullptr;
  std::span<std::byte> memory = resolve(operands.integer());
  const std::byte *indices = operands.place();
  const std::byte *mask = operands.place();
  std::byte *strip = isLoad ? result : operands.place();

  for (size_t lane = 0; lane < lanes; ++lane) {
    if (readAt<int64_t>(mask, lane) != 0) {
      auto index = readAt<uint64_t>(indices, lane);
      if (index >= memory.size() / sizeof(Stored))
        return false;
      transfer<Stored, Lane, isLoad>(memory.data(), index, strip, lane);
    } else if (isLoad) {
      writeAt<Lane>(strip, lane, 0);
    }
  }
  return true;
}

/// The first of `rows` rows of `columns` floats, or null unless all of them lie in `memory`.
static float *findMatrix(std::span<std::byte> memory, uint64_t offset, uint64_t rows,
                         uint64_t columns, uint64_t stride) {
  __uint128_t end = static_cast<__uint128_t>(rows - 1) * stride + columns + offset;
  if (end > memory.size() / sizeof(float) ||
      reinterpret_cast<uintptr_t>(memory.data()) % alignof(float) != 0)
    return nullptr;
  return reinterpret_cast<float *>(memory.data()) + offset;
}

bool KernelInterpreter::multiply(vm::Operands &operands) const {
  std::array<uint64_t, 11> values{};
  for (uint64_t &value : values)
    value = operands.integer();
  auto [a, aOffset, aStride, b, bOffset, c, cOffset, m, n, k, accumulate] = values;
  if (m == 0 || n == 0)
    return true;
  Product product{.c = findMatrix(resolve(c), cOffset, m, n, n),
                  .aStride = aStride,
                  .m = m,
                  .n = n,
                  .k = k,
                  .accumulate = accumulate != 0};
  if (k != 0) {
    product.a = findMatrix(resolve(a), aOffset, m, k, aStride);
    product.b = findMatrix(resolve(b), bOffset, k, n, n);
  }
  if (!product.c || (k != 0 && (!product.a || !product.b)))
    return false;
  matmul(product);
  return true;
}

Status KernelInterpreter::execute(format::Head head, vm::Operands &operands) {
  size_t lanes = std::max<size_t>(head.lanes, 1);
  auto isInBounds = [&] {
    switch (head.opcode) {
#define ACCESS(NAME, STORED, LANE)                                                                 \
  case Opcode::Load##NAME:                                                                         \
    return accessAdjacent<STORED, LANE, true>(lanes, operands);                                    \
  case Opcode::Store##NAME:                                                                        \
    return accessAdjacent<STORED, LANE, false>(lanes, operands);                                   \
  case Opcode::Gather##NAME:                                                                       \
    return accessIndexed<STORED, LANE, true>(lanes, operands);                                     \
  case Opcode::Scatter##NAME:                                                                      \
    return accessIndexed<STORED, LANE, false>(lanes, operands);
      ACCESS(I8, int8_t, int64_t)
      ACCESS(I16, int16_t, int64_t)
      ACCESS(I32, int32_t, int64_t)
      ACCESS(I64, int64_t, int64_t)
      ACCESS(F32, float, float)
      ACCESS(F64, double, double)
#undef ACCESS
    default:
      return multiply(operands);
    }
  };
  if (isInBounds())
    return {};
  return error(StatusCode::DeviceError, format::getInfo(head.opcode).mnemonic,
               " reaches outside its binding");
}

} // namespace ingot::runtime::vmvx
