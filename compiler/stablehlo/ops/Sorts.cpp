// Sorting. `nn.sort` orders keys, so a comparator is taken apart into the keys that it compares.
#include "compiler/stablehlo/Bodies.h"
#include "compiler/stablehlo/Handlers.h"
#include "compiler/stablehlo/Translator.h"
#include "compiler/stablehlo/ops/Conversions.h"

#include <array>
#include <map>

using namespace mlir;

namespace ingot::stablehlo {
namespace {

/// A value of the comparator that depends on one of its two elements only.
struct Key {
  Value value;
  bool isDescending, isTotal;
};

/// Finds the keys of `a < b` or `a < b || (a == b && ...)`, the most significant first.
class KeyMatcher {
public:
  explicit KeyMatcher(Block &body)
      : body(body), plain(number([](unsigned argument) { return argument; })),
        mirrored(number([](unsigned argument) { return argument ^ 1U; })),
        oneSided(number([](unsigned argument) { return argument & ~1U; })) {}

  /// Empty if the comparator has another form.
  SmallVector<Key> match() {
    SmallVector<Key> keys;
    Value rest = body.back().getNumOperands() == 1 ? body.back().getOperand(0) : Value();
    while (rest && keys.size() < body.getOperations().size()) {
      Operation *either = matchOp(rest, "or", 2);
      Operation *compare = matchOp(either ? either->getOperand(0) : rest, "compare", 2);
      std::optional<Key> key = compare ? matchKey(*compare) : std::nullopt;
      if (!key)
        break;
      keys.push_back(*key);
      if (!either)
        return keys;
      Operation *both = matchOp(either->getOperand(1), "and", 2);
      Operation *tie = both ? matchOp(both->getOperand(0), "compare", 2) : nullptr;
      if (!tie || tie->getOperands() != compare->getOperands() ||
          readComparison(*tie).isTotalOrder != key->isTotal ||
          readComparison(*tie).direction != "EQ")
        break;
      rest = both->getOperand(1);
    }
    return {};
  }

private:
  using Numbers = DenseMap<Value, uintptr_t>;

  /// A value from outside the body is its own number.
  static uintptr_t lookup(const Numbers &numbers, Value value) {
    return numbers.lookup_or(value, reinterpret_cast<uintptr_t>(value.getAsOpaquePointer()));
  }

  /// Gives equal numbers to values that are computed alike, once the arguments are renamed.
  Numbers number(function_ref<unsigned(unsigned)> rename) {
    Numbers numbers;
    auto address = [](auto handle) {
      return reinterpret_cast<uintptr_t>(handle.getAsOpaquePointer());
    };
    for (BlockArgument argument : body.getArguments())
      numbers[argument] = rename(argument.getArgNumber());
    for (Operation &op : body) {
      for (OpResult result : op.getResults()) {
        std::vector<uintptr_t> form{address(op.getName()), address(op.getPropertiesAsAttribute()),
                                    address(op.getDiscardableAttrDictionary()),
                                    address(result.getType()), result.getResultNumber()};
        for (Value operand : op.getOperands())
          form.push_back(lookup(numbers, operand));
        numbers[result] =
            forms.try_emplace(form, body.getNumArguments() + forms.size()).first->second;
      }
    }
    return numbers;
  }

  std::optional<Key> matchKey(Operation &compare) {
    auto [direction, isTotalOrder] = readComparison(compare);
    Value left = compare.getOperand(0), right = compare.getOperand(1);
    if ((direction != "LT" && direction != "GT") || lookup(mirrored, left) != lookup(plain, right))
      return std::nullopt;
    for (Value side : {left, right})
      if (lookup(oneSided, side) == lookup(plain, side))
        return Key{side, (direction == "GT") == (side == left), isTotalOrder};
    return std::nullopt;
  }

  Block &body;
  std::map<std::vector<uintptr_t>, uintptr_t> forms;
  Numbers plain, mirrored, oneSided;
};

/// The comparator's arguments, which are the `first` and the `second` element of each input in
/// turn.
Scalars interleave(ArrayRef<Scalar> first, ArrayRef<Scalar> second) {
  Scalars arguments;
  for (auto [a, b] : llvm::zip_equal(first, second))
    arguments.append({a, b});
  return arguments;
}

/// A stable sort for each key, from the least significant.
Tensor orderByKeys(const Op &op, Builder &b, ArrayRef<Tensor> inputs, ArrayRef<Key> keys,
                   int64_t axis, const Dim &count) {
  std::optional<Tensor> order;
  for (const Key &key : llvm::reverse(keys)) {
    Tensor values = b.mapAll(inputs, [&](Point &point) {
      Scalars elements = getElements(point, inputs.size());
      Scalar x =
          op.translator.evaluate(op.getBody(), point, interleave(elements, elements), key.value)[0];
      return key.isTotal ? toTotalOrder(x) : decodeIfNarrow(x);
    });
    Tensor next = b.order(order ? b.takeAlong(values, *order, axis) : values, axis,
                          &key == &keys.front() ? count : values.shape[axis], key.isDescending);
    order = order ? b.takeAlong(*order, next, axis) : next;
  }
  return *order;
}

/// For any comparator, in quadratic time: an element's place is the number that come before it.
Tensor orderByCounting(const Op &op, Builder &b, ArrayRef<Tensor> inputs, int64_t axis,
                       const Dim &count) {
  const Shape &shape = inputs[0].shape;
  int64_t rank = std::ssize(shape);
  std::vector<Access> reads = readAll(b, inputs);
  for (const Tensor &input : inputs)
    reads.emplace_back(b.identity(input)).indices[axis] = b.loop(rank);
  Tensor places =
      b.reduce(join(shape, shape[axis]), getAxisRange(rank + 1, rank, rank + 1), reads,
               Combiner::sum, [&](Point &point) {
                 Scalars elements = getElements(point, reads.size());
                 auto own = ArrayRef(elements).take_front(inputs.size());
                 auto other = ArrayRef(elements).drop_front(inputs.size());
                 Scalar follows = op.test(point, interleave(other, own));
                 Scalar precedes = op.test(point, interleave(own, other));
                 Scalar isLater = point.index(rank) < point.index(axis);
                 return convert(where(isLater, ~precedes, follows), b.host.getI64Type());
               });
  return b.order(places, axis, count);
}

/// The first `count` elements of each input, in the order of the op's comparator.
Results sortInputs(const Op &op, Builder &b, size_t inputCount, int64_t axis, const Dim &count) {
  auto inputs = llvm::map_to_vector<1>(
      llvm::seq(inputCount), [&](size_t index) { return op.getOperand(index, op[0].shape); });
  SmallVector<Key> keys = KeyMatcher(op.getBody()).match();
  Tensor order = keys.empty() ? orderByCounting(op, b, inputs, axis, count)
                              : orderByKeys(op, b, inputs, keys, axis, count);
  return llvm::map_to_vector<1>(inputs,
                                [&](const Tensor &x) { return b.takeAlong(x, order, axis); });
}

/// Every sort is stable, which satisfies either value of `is_stable`.
void acceptStability(const Op &op) { op.find("is_stable"); }

Results importSort(const Op &op, Builder &b) {
  int64_t rank = op[0].getRank(), axis = op.getInt("dimension", -1);
  axis += axis < 0 ? rank : 0;
  toAxes({ArrayRef(axis)}, rank);
  acceptStability(op);
  return sortInputs(op, b, op.getOperandCount(), axis, op[0].shape[axis]);
}

/// An attribute, or operand `index` of the op's dynamic form.
Dim getCount(const Op &op, Builder &b, StringRef name, size_t index, const Dim &extent) {
  Dim count =
      op.isDynamicForm() ? b.readIntegers(op.getOperand(index, {})).front() : op.getInt(name);
  b.requireAtMost(count, extent, "it takes {0} elements out of {1}");
  return b.requireExtent(count, "it takes {0} elements");
}

Results importTopK(const Op &op, Builder &b) {
  const Tensor &x = op[0];
  int64_t axis = x.getRank() - 1;
  toAxes({ArrayRef(axis)}, x.getRank());
  Tensor order = b.order(b.map({x}, toTotalOrder), axis, getCount(op, b, "k", 1, x.shape[axis]),
                         /*descending=*/op.getInt("largest", 1) != 0);
  acceptStability(op);
  return {b.takeAlong(x, order, axis), b.cast(order, op.getElementType(1))};
}

/// The exact answer is as good as any that the op allows.
Results importApproximateTopK(const Op &op, Builder &b) {
  size_t inputCount = std::max(op.getOperation().getNumResults(), 1U);
  int64_t axis = op.getAxis("reduction_dim", op[0].getRank());
  // These attributes, and the initial values, only parameterise an approximation.
  for (StringRef name : {"is_fallback", "recall_target", "reduction_input_size_override"})
    op.find(name);
  for (size_t index = 0; index < inputCount; ++index)
    op.getOperand(inputCount + index, {});
  Dim count = getCount(op, b, "top_k", 2 * inputCount, op[0].shape[axis]);
  if (!op.getInt("aggregate_to_topk", 1))
    count = min(op[0].shape[axis], op.getRank() > axis ? op.getShape()[axis] : 0);
  return sortInputs(op, b, inputCount, axis, count);
}

} // namespace

ArrayRef<Handler> getSortHandlers() {
  static constexpr auto rows = std::to_array<Handler>({
      {"stablehlo.sort", importSort},
      {"chlo.top_k", importTopK},
      {"@mhlo.topk", importTopK},
      {"@stablehlo.dynamic_top_k", importTopK},
      {"@ApproxTopK", importApproximateTopK},
      {"@stablehlo.dynamic_approx_top_k", importApproximateTopK},
  });
  return rows;
}

} // namespace ingot::stablehlo
