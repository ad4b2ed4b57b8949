// Calls, branches, loops and assertions. They run on the host.
#include "compiler/stablehlo/Bodies.h"
#include "compiler/stablehlo/Handlers.h"
#include "compiler/stablehlo/Translator.h"
#include "llvm/ADT/StringExtras.h"

#include <array>

using namespace mlir;

namespace ingot::stablehlo {
namespace {

Results importCall(const Op &op, Builder &) { return op.call(op.getCallee(), op.getOperands()); }

Dim readCondition(Builder &b, ArrayRef<Tensor> condition) {
  if (condition.size() != 1)
    refuse("its condition has {0} values, but must have one", condition.size());
  return 1 - b.equal(b.readIntegers(requireLike(b, condition[0], {}, b.host.getI1Type()))[0], 0);
}

Results importIf(const Op &op, Builder &b) {
  return b.branch(readCondition(b, op[0]),
                  [&](bool holds) { return op.inlineRegion(holds ? 0 : 1, {}); });
}

/// Bisects the branches `[begin, end)`.
Results chooseBranch(const Op &op, Builder &b, const Dim &index, unsigned begin, unsigned end) {
  if (end - begin <= 1)
    return op.inlineRegion(begin, {});
  unsigned middle = (begin + end) / 2;
  return b.branch(b.less(index, middle), [&](bool isBefore) {
    return chooseBranch(op, b, index, isBefore ? begin : middle, isBefore ? middle : end);
  });
}

/// An index that is out of range takes the last branch.
Results importCase(const Op &op, Builder &b) {
  unsigned count = op.getOperation().getNumRegions();
  Dim index = b.readIntegers(op.getOperand(0, {})).front();
  return chooseBranch(op, b, b.where(b.less(index, 0), count, index), 0, count);
}

class Loop {
public:
  Loop(const Op &op, Builder &b) : op(op), b(b), test(op.getBody(0)), body(op.getBody(1)) {
    size_t count = op.getOperands().size();
    if (test.getNumArguments() != count || body.getNumArguments() != count ||
        body.back().getNumOperands() != count)
      refuse("its regions must take its {0} operands, and its body must return as many", count);
  }

  Results run() {
    std::optional<Dim> count = findCounter();
    if (count == 0)
      return Results(op.getOperands());
    for (size_t index = 0; index < op.getOperands().size(); ++index)
      if (!isInvariant(index) && index != counter)
        carried.push_back(index);

    auto iterate = [&](const Dim &step, ArrayRef<Tensor> values) {
      op.translator.noteCounter(step);
      Results state = getState(step, values), next = op.inlineRegion(1, state);
      for (auto [after, before] : llvm::zip_equal(next, state))
        after = requireLike(b, after, before.shape, before.elementType);
      return Builder::Step{getCarried(next), {}, count ? 1 : proceeds(next)};
    };
    Dim starts = count ? 1 : proceeds(op.getOperands());
    return getState(count.value_or(0),
                    b.repeat(count, starts, getCarried(op.getOperands()), iterate));
  }

private:
  Dim proceeds(ArrayRef<Tensor> state) { return readCondition(b, op.inlineRegion(0, state)); }

  /// Such a value is used from outside, so that a weight stays a constant and is never copied.
  bool isInvariant(size_t index) {
    return body.back().getOperand(index) == body.getArgument(index);
  }

  Results getCarried(ArrayRef<Tensor> state) {
    return llvm::map_to_vector<1>(carried, [&](size_t index) { return state[index]; });
  }

  Results getState(const Dim &step, ArrayRef<Tensor> values) {
    Results state(op.getOperands());
    for (auto [index, value] : llvm::zip_equal(carried, values))
      state[index] = value;
    if (counter)
      state[*counter] = b.getKnown(state[*counter].elementType, {}, {start + step});
    return state;
  }

  /// The tensor that a value of either region is in every iteration, if that is plain.
  std::optional<Tensor> findInvariant(Value value) {
    if (value.getParentBlock() != &test && value.getParentBlock() != &body)
      return op.translator.lookup(value);
    if (auto argument = dyn_cast<BlockArgument>(value))
      return isInvariant(argument.getArgNumber()) ? std::optional(op[argument.getArgNumber()])
                                                  : std::nullopt;
    if (Operation *constant = matchOp(value, "constant", 0))
      return importWithHandler(Op(*constant, {}, op.translator), b).front();
    return std::nullopt;
  }

  /// Recognises `for (i = start; i < limit; ++i)`, and gives its number of iterations. The host
  /// then counts by itself, waits for no device, and knows where `i` slices.
  std::optional<Dim> findCounter() {
    Operation &end = test.back();
    Operation *compare =
        end.getNumOperands() == 1 ? matchOp(end.getOperand(0), "compare", 2) : nullptr;
    auto argument = compare ? dyn_cast<BlockArgument>(compare->getOperand(0)) : nullptr;
    if (!argument || argument.getOwner() != &test || readComparison(*compare).direction != "LT" ||
        hasUnusedOps(test))
      return std::nullopt;
    size_t index = argument.getArgNumber();
    Type type = op[index].elementType;
    Operation *add = matchOp(body.back().getOperand(index), "add", 2);
    if (!add || add->getOperand(0) != body.getArgument(index) ||
        !(type.isSignlessInteger(32) || type.isSignlessInteger(64)))
      return std::nullopt;
    std::optional<Tensor> limit = findInvariant(compare->getOperand(1));
    std::optional<Tensor> step = findInvariant(add->getOperand(1));
    if (!limit || !step || !step->isKnown() || *step->elements != Tensor::Elements{1})
      return std::nullopt;

    counter = index;
    start = read(op[index], type);
    return b.simplify(max(read(*limit, type) - start, 0));
  }

  Dim read(const Tensor &bound, Type type) {
    Dim value = b.readIntegers(requireLike(b, bound, {}, type)).front();
    if (!bound.isKnown())
      op.translator.noteCounter(value);
    return value;
  }

  const Op &op;
  Builder &b;
  Block &test;
  Block &body;
  std::optional<size_t> counter;
  Dim start;
  SmallVector<size_t> carried;
};

Results importWhile(const Op &op, Builder &b) { return Loop(op, b).run(); }

/// What JAX assumes of symbolic dimensions. Its message may show an operand more than once, so
/// each use gets a number of its own.
Results importShapeAssertion(const Op &op, Builder &b) {
  // The other operands only serve the message, which need not use all of them.
  Dim holds = readCondition(b, op.getOperands().take_front());
  std::string message;
  Shape values;
  for (StringRef rest = op.getString("error_message"); !rest.empty();) {
    auto [before, after] = rest.split('{');
    auto [inside, remaining] = after.split('}');
    message += before;
    rest = remaining;
    if (unsigned index = 0; llvm::to_integer(inside, index)) {
      message += "{" + std::to_string(values.size()) + "}";
      values.push_back(b.readIntegers(op.getOperand(size_t(index) + 1, {})).front());
    } else {
      message += inside;
    }
  }
  b.setOrigin("a symbolic shape");
  b.require(holds, message, values);
  return {};
}

} // namespace

ArrayRef<Handler> getControlFlowHandlers() {
  static constexpr auto rows = std::to_array<Handler>({
      {"func.call", importCall},
      {"stablehlo.composite", importCall},
      {"stablehlo.if", importIf},
      {"stablehlo.case", importCase},
      {"stablehlo.while", importWhile},
      {"@shape_assertion", importShapeAssertion},
  });
  return rows;
}

} // namespace ingot::stablehlo
