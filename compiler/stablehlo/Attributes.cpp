#include "compiler/stablehlo/Attributes.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"

#include <array>

using namespace mlir;

namespace ingot::stablehlo {

/// Sums and small multiples of such numbers cannot overflow.
constexpr int64_t kLargestNumber = int64_t(1) << 48;
/// A splat is short to write, however many elements it has.
constexpr int64_t kLongestList = 1 << 20;

static int64_t toInt(const APInt &value, StringRef name) {
  if (value.getBitWidth() == 1)
    return static_cast<int64_t>(value.getZExtValue());
  if (value.getSignificantBits() > 64 || llvm::AbsoluteValue(value.getSExtValue()) > kLargestNumber)
    refuse("attribute '{0}' has a value beyond the limit of {1}", name, kLargestNumber);
  return value.getSExtValue();
}

static int64_t toInt(Attribute attribute, StringRef name) {
  auto integer = dyn_cast<IntegerAttr>(attribute);
  if (!integer)
    refuse("attribute '{0}' has {1} where it needs an integer", name, attribute);
  return toInt(integer.getValue(), name);
}

/// Whether attribute `name` of an op named `opName` cannot change the op's results.
static bool isHarmless(StringRef opName, StringRef name) {
  struct Entry {
    /// Matches any op whose name ends with it.
    StringRef opSuffix;
    /// Separated by spaces.
    StringRef names;
  };
  static constexpr auto entries = std::to_array<Entry>({
      // Hints for XLA's scheduler, layout assignment and automatic partitioner.
      {"", "mhlo.frontend_attributes mhlo.sharding sdy.sharding sdy.sharding_rule result_layout "
           "xla_shape"},
      // Every call is inlined.
      {"func.call", "no_inline arg_attrs res_attrs"},
      // The calling convention of external code. A supported target is compiled like any op.
      {"custom_call", "api_version has_side_effect mhlo.version operand_layouts result_layouts "
                      "output_operand_aliases"},
      // Lower bounds on accuracy. Operands are never rounded, which satisfies HIGHEST.
      {"dot", "precision_config"},
      {"dot_general", "precision_config"},
      {"convolution", "precision_config"},
      {"dynamic_conv", "precision_config"},
      // Promises about the operands, which only permit optimisations.
      {"gather", "indices_are_sorted"},
      {"stablehlo.scatter", "indices_are_sorted unique_indices"},
      {"dynamic_broadcast_in_dim", "known_expanding_dimensions known_nonexpanding_dimensions"},
  });
  return llvm::any_of(entries, [&](const Entry &entry) {
    return opName.ends_with(entry.opSuffix) &&
           llvm::is_contained(llvm::split(entry.names, ' '), name);
  });
}

/// Frameworks set `backend_config` and `called_computations` to empty values on every custom call.
static bool isEmptyDefault(NamedAttribute attribute) {
  if (auto text = dyn_cast<StringAttr>(attribute.getValue()))
    return attribute.getName() == "backend_config" && text.empty();
  auto list = dyn_cast<ArrayAttr>(attribute.getValue());
  return attribute.getName() == "called_computations" && list && list.empty();
}

Attributes::Attributes(Operation &operation) : values(operation.getDiscardableAttrDictionary()) {
  auto add = [&](Attribute attribute) {
    if (auto dictionary = dyn_cast_or_null<DictionaryAttr>(attribute))
      for (NamedAttribute entry : dictionary)
        if (!find(entry.getName()))
          values.push_back(entry);
  };
  add(operation.getPropertiesAsAttribute());
  for (StringRef name :
       {"backend_config", "composite_attributes", "mhlo.attributes", "mhlo.backend_config"})
    if (isa_and_nonnull<DictionaryAttr>(find(name)))
      add(values.erase(name));
  for (NamedAttribute attribute : values)
    if (!isHarmless(operation.getName().getStringRef(), attribute.getName()) &&
        !isEmptyDefault(attribute))
      unreadNames->insert(attribute.getName().str());
}

Attribute Attributes::find(StringRef name) const {
  unreadNames->erase(namePrefix + name.str());
  return values.get(name);
}

void Attributes::rejectUnreadAttributes() const {
  if (!areAllRead())
    refuse("attribute '{0}' is not supported", *unreadNames->begin());
}

Attribute Attributes::require(StringRef name) const {
  Attribute attribute = find(name);
  if (!attribute)
    refuse("attribute '{0}' is missing", name);
  return attribute;
}

int64_t Attributes::getInt(StringRef name, std::optional<int64_t> fallback) const {
  return fallback && !find(name) ? *fallback : toInt(require(name), name);
}

Ints Attributes::getInts(StringRef name) const {
  Attribute attribute = find(name);
  if (!attribute)
    return {};
  if (auto list = dyn_cast<DenseI64ArrayAttr>(attribute))
    return llvm::map_to_vector(list.asArrayRef(),
                               [&](int64_t value) { return toInt(APInt(64, value), name); });
  if (auto flags = dyn_cast<DenseBoolArrayAttr>(attribute))
    return Ints(flags.asArrayRef());
  if (auto list = dyn_cast<ArrayAttr>(attribute))
    return llvm::map_to_vector(list, [&](Attribute value) { return toInt(value, name); });
  auto table = dyn_cast<DenseIntElementsAttr>(attribute);
  if (!table || table.size() > kLongestList)
    refuse("attribute '{0}' is {1}, but must be a list of integers", name, attribute);
  return llvm::map_to_vector(table, [&](const APInt &value) { return toInt(value, name); });
}

Ints Attributes::getInts(StringRef name, size_t count, std::optional<int64_t> fallback) const {
  Ints list = getInts(name);
  if (list.empty() && fallback)
    list.assign(count, *fallback);
  if (list.size() != count)
    refuse("attribute '{0}' has {1} values, but needs {2}", name, list.size(), count);
  return list;
}

Ints checkSteps(Ints steps, StringRef name) {
  for (int64_t step : steps)
    if (step < 1 || step > INT32_MAX)
      refuse("'{0}' has the value {1}, but must be from 1 to {2}", name, step, INT32_MAX);
  return steps;
}

Ints Attributes::getSteps(StringRef name, size_t count) const {
  return checkSteps(getInts(name, count, 1), name);
}

Axes toAxes(ArrayRef<ArrayRef<int64_t>> lists, int64_t rank) {
  Axes axes(rank);
  for (ArrayRef<int64_t> list : lists) {
    for (int64_t axis : list) {
      if (axis < 0 || axis >= rank)
        refuse("it names axis {0} of a tensor of rank {1}", axis, rank);
      if (axes[axis])
        refuse("it names axis {0} twice", axis);
      axes.set(axis);
    }
  }
  return axes;
}

Ints getOtherAxes(ArrayRef<ArrayRef<int64_t>> lists, int64_t rank) {
  Axes others = ~toAxes(lists, rank);
  return llvm::to_vector_of<int64_t>(others.set_bits());
}

int64_t Attributes::getAxis(StringRef name, int64_t rank) const {
  int64_t axis = getInt(name);
  return toAxes({ArrayRef(axis)}, rank).find_first();
}

Ints Attributes::getAxes(StringRef name, int64_t rank) const {
  Ints axes = getInts(name);
  toAxes({axes}, rank);
  return axes;
}

StringRef Attributes::getString(StringRef name) const {
  Attribute attribute = require(name);
  if (auto symbol = dyn_cast<FlatSymbolRefAttr>(attribute))
    return symbol.getValue();
  if (!isa<StringAttr>(attribute))
    refuse("attribute '{0}' is {1}, but must be a string or a symbol", name, attribute);
  return cast<StringAttr>(attribute).getValue();
}

StringRef Attributes::getText(StringRef name) const {
  auto opaque = dyn_cast<OpaqueAttr>(require(name));
  if (!opaque)
    refuse("attribute '{0}' is {1}, which is not one of StableHLO's", name, find(name));
  return opaque.getAttrData();
}

StringRef Attributes::getEnum(StringRef name, ArrayRef<StringRef> enumerators) const {
  StringRef value = getText(name).trim().rsplit(' ').second;
  if (!llvm::is_contained(enumerators, value))
    refuse("attribute '{0}' is '{1}'; expected one of {2}", name, value,
           llvm::join(enumerators, ", "));
  return value;
}

Comparison readComparison(const Attributes &attributes, Operation &compare) {
  Comparison comparison{
      attributes.getEnum("comparison_direction", {"EQ", "NE", "LT", "LE", "GT", "GE"}), false};
  if (!attributes.find("compare_type") || compare.getNumOperands() == 0)
    return comparison;
  // The element type decides signedness, so `compare_type` must agree with it.
  Type type = getElementTypeOrSelf(compare.getOperand(0));
  SmallVector<StringRef> enumerators{"NOTYPE"};
  if (type.isFloat())
    enumerators.append({"FLOAT", "TOTALORDER"});
  else
    enumerators.push_back(type.isUnsignedInteger() || isBool(type) ? "UNSIGNED" : "SIGNED");
  comparison.isTotalOrder = attributes.getEnum("compare_type", enumerators) == "TOTALORDER";
  return comparison;
}

Attributes Attributes::getStruct(StringRef name) const {
  StringRef rest = getText(name).split('<').second.rsplit('>').first;
  mlir::Builder builder(find(name).getContext());
  auto take = [&](StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  };
  auto check = [&](bool holds) {
    if (!holds)
      refuse("attribute '{0}' is malformed at '{1}'", name, rest);
  };
  auto takeInt = [&] {
    int64_t value = 0;
    rest = rest.ltrim();
    check(!rest.consumeInteger(10, value));
    take(",");
    return value;
  };

  Attributes fields;
  fields.namePrefix = name.str() + '.';
  fields.unreadNames = unreadNames;
  while (!(rest = rest.ltrim()).empty()) {
    StringRef field = rest.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
    check(!field.empty() && take(field) && take("="));
    unreadNames->insert(fields.namePrefix + field.str());
    if (!take("[")) {
      auto [text, remainder] = rest.split(',');
      rest = remainder;
      if (int64_t number = 0; llvm::to_integer(text.trim(), number, 10))
        fields.values.set(field, builder.getI64IntegerAttr(number));
      else
        fields.values.set(field, builder.getStringAttr(text.trim()));
      continue;
    }
    Ints list;
    while (!take("]"))
      list.push_back(takeInt());
    fields.values.set(field, builder.getDenseI64ArrayAttr(list));
    take(",");
  }
  return fields;
}

} // namespace ingot::stablehlo
