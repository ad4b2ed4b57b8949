#include "runtime/vm/Interpreter.h"

#include "runtime/base/Interrupt.h"
#include "runtime/vm/Disassembler.h"
#include "runtime/vm/Numerics.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace ingot::runtime::vm {
namespace {

using format::Opcode;

template <char letter>
using LaneType =
    std::conditional_t<letter == 'f' || letter == 'F', float,
                       std::conditional_t<letter == 'd' || letter == 'D', double, int64_t>>;

/// A `Compute` instruction, whose `Formula` takes three operands whether or not it has as many.
template <Opcode opcode, typename Formula>
class Computation {
public:
  [[gnu::always_inline]] static const uint32_t *run(unsigned lanes, const uint32_t *words,
                                                    std::byte *frame) {
    if (lanes == 0)
      runLanes(1, words, frame);
    else
      runStrip(lanes, words, frame);
    return words + 1 + arity;
  }

private:
  static constexpr std::string_view signature = format::getInfo(opcode).signature;
  static constexpr size_t arity = signature.size() - 2;

  template <size_t position>
  static auto getReader(const uint32_t *words, const std::byte *frame) {
    constexpr size_t used = position < arity ? position : 0;
    constexpr char letter = signature[2 + used];
    return [start = frame + words[1 + used]](size_t lane) {
      return readAt<LaneType<letter>>(start, format::isLanewise(letter) ? lane : 0);
    };
  }

  [[gnu::always_inline]] static void runLanes(size_t lanes, const uint32_t *words,
                                              std::byte *frame) {
    std::byte *result = frame + words[0];
    auto a = getReader<0>(words, frame);
    auto b = getReader<1>(words, frame);
    auto c = getReader<2>(words, frame);
    for (size_t lane = 0; lane < lanes; ++lane)
      writeAt(result, lane,
              static_cast<LaneType<signature[0]>>(Formula()(a(lane), b(lane), c(lane))));
  }

  /// Out of line, so that the scalar cases stay close together.
  [[gnu::noinline]] static void runStrip(size_t lanes, const uint32_t *words, std::byte *frame) {
    runLanes(lanes, words, frame);
  }
};

/// The failure of a check whose `items` are offsets in `frame`.
Status describeFailure(std::string_view text, std::span<const uint32_t> items,
                       const std::byte *frame) {
  std::vector<int64_t> values;
  for (uint32_t offset : items)
    values.push_back(readAt<int64_t>(frame + offset));
  return invalidArgument(fillPlaceholders(text, values));
}

} // namespace

Status Interpreter::call(const format::Function &caller, Operands &operands) {
  Operands results = operands;
  operands.next += results.word() + 1;
  const format::Function &callee = program.function(operands.word());
  Operands inner{nullptr, operands.frame + size_t{caller.frame_slots()} * format::slotBytes};
  for (uint32_t index = 0, count = operands.word(); index < count; ++index)
    writeAt(parametersOf(callee, inner.frame), index, operands.integer());
  INGOT_TRY(run(callee, inner));
  for (uint32_t count = inner.word(); count != 0; --count)
    writeAt(results.place(), 0, inner.integer());
  return {};
}

void Interpreter::trace(const format::Function &function, size_t at, const std::byte *frame) const {
  std::string line = concat(quote(function.name()->string_view()), ' ');
  line += disassembleInstruction(program, function, at, frame);
  traceSink.write(traceSink.userData, line.data(), line.size());
}

Status Interpreter::run(const format::Function &function, Operands &operands) {
  std::byte *const frame = operands.frame;
  if (size_t count = function.constants()->size())
    std::memcpy(frame, function.constants()->Data(), count * format::slotBytes);

  const uint32_t *const code = function.code()->data();
  const bool isTraced = traceSink.write != nullptr;
  for (const uint32_t *next = code;;) {
    if (isTraced) [[unlikely]]
      trace(function, next - code, frame);
    auto head = std::bit_cast<format::Head>(*next++);
    switch (head.opcode) {
#define COMPUTE(NAME, MNEMONIC, SIGNATURE, VALUE)                                                  \
  case Opcode::NAME: {                                                                             \
    using Formula = decltype([](auto a, auto b, auto c) { return (VALUE); });                      \
    next = Computation<Opcode::NAME, Formula>::run(head.lanes, next, frame);                       \
    break;                                                                                         \
  }
#include "runtime/format/Compute.def"
#undef COMPUTE
    case Opcode::Jump:
      next = code + next[0];
      break;
    case Opcode::Branch:
      if (isInterruptible)
        INGOT_TRY(InterruptScope::poll());
      next = code + (readAt<int64_t>(frame + next[0]) != 0 ? next[1] : next[2]);
      break;
    case Opcode::Check:
      if (readAt<int64_t>(frame + next[0]) == 0)
        return describeFailure(program.source().strings()->Get(next[1])->string_view(),
                               {next + 3, next[2]}, frame);
      next += 3 + next[2];
      break;
    case Opcode::Return:
      operands.next = next;
      return {};
    default:
      operands.next = next;
      INGOT_TRY(head.opcode == Opcode::Call ? call(function, operands) : execute(head, operands));
      next = operands.next;
    }
  }
}

} // namespace ingot::runtime::vm
