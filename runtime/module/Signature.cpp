#include "runtime/module/Signature.h"

#include <string_view>
#include <unordered_map>

namespace ingot::runtime {

static std::string_view nameOf(const format::Dimension &dimension) {
  return dimension.name() ? dimension.name()->string_view() : "";
}

static std::string spellShape(Shape shape) { return shape.empty() ? "()" : join(shape, "x"); }

static std::string spellExpected(const format::TensorSpec &spec) {
  auto spellExtent = [](const format::Dimension *dimension) {
    if (dimension->extent() >= 0)
      return concat(dimension->extent());
    return nameOf(*dimension).empty() ? "?" : quote(nameOf(*dimension));
  };
  return concat(nameOf(static_cast<ElementType>(spec.element_type())), '[',
                join(*spec.dimensions(), ", ", spellExtent), ']');
}

Signature::Signature(const format::EntryPoint &entryPoint) : entry(&entryPoint) {
  std::unordered_map<std::string_view, Axis> firstOfName;
  for (uint32_t argument = 0; argument < entry->arguments()->size(); ++argument) {
    const auto &dimensions = *entry->arguments()->Get(argument)->dimensions();
    for (uint32_t index = 0; index < dimensions.size(); ++index) {
      std::string_view name = nameOf(*dimensions[index]);
      if (name.empty())
        continue;
      if (auto [first, isNew] = firstOfName.try_emplace(name, Axis{argument, index}); !isNew)
        equalities.push_back({first->second, {argument, index}});
    }
  }
}

std::string Signature::describe(uint32_t argument) const {
  std::string_view name = entry->arguments()->Get(argument)->name()->string_view();
  return concat("input ", name.empty() ? concat(argument) : quote(name));
}

Status Signature::checkCounts(size_t arguments, size_t results) const {
  if (arguments != entry->arguments()->size())
    return invalidArgument("function ", quote(entry->name()->string_view()), " has ",
                           countOf(entry->arguments()->size(), "input"), ", but was given ",
                           arguments);
  if (results != entry->results()->size())
    return invalidArgument("function ", quote(entry->name()->string_view()), " has ",
                           countOf(entry->results()->size(), "output"), ", but there is room for ",
                           results);
  return {};
}

Status Signature::checkOne(uint32_t argument, const Tensor &tensor) const {
  const format::TensorSpec &spec = *entry->arguments()->Get(argument);
  auto refuse = [&](const auto &...what) {
    return invalidArgument(describe(argument), " has ", what..., "; the function takes ",
                           spellExpected(spec));
  };
  if (auto type = static_cast<ElementType>(spec.element_type()); tensor.elementType() != type)
    return refuse("element type ", nameOf(tensor.elementType()), ", but must have ", nameOf(type));
  Shape shape = tensor.shape();
  if (shape.size() != spec.dimensions()->size())
    return refuse("shape ", spellShape(shape), ", but must have rank ", spec.dimensions()->size());
  for (uint32_t index = 0; index < shape.size(); ++index)
    if (int64_t extent = spec.dimensions()->Get(index)->extent();
        extent >= 0 && extent != shape[index])
      return refuse("shape ", spellShape(shape), ", but dimension ", index, " must be ", extent);
  return {};
}

Status Signature::check(std::span<Tensor *const> arguments) const {
  for (uint32_t argument = 0; argument < arguments.size(); ++argument) {
    if (!arguments[argument])
      return invalidArgument(describe(argument), " is NULL");
    if (arguments[argument]->tenure() == Tensor::Tenure::Donated)
      return arguments[argument]->requireElements(describe(argument));
    INGOT_TRY(checkOne(argument, *arguments[argument]));
  }
  for (auto [first, other] : equalities) {
    int64_t extent = arguments[first.argument]->shape()[first.index];
    Shape shape = arguments[other.argument]->shape();
    if (shape[other.index] == extent)
      continue;
    const format::TensorSpec &setter = *entry->arguments()->Get(first.argument);
    std::string who = quote(setter.name()->string_view());
    if (first.argument == other.argument)
      who = concat("its axis ", first.index);
    else if (setter.name()->size() == 0)
      who = describe(first.argument);
    return invalidArgument(
        describe(other.argument), " has shape ", spellShape(shape), ", but ", who,
        " sets dimension ", quote(nameOf(*setter.dimensions()->Get(first.index))), " to ", extent,
        first.argument == other.argument ? "; if they may differ, compile with --untie" : "");
  }
  return {};
}

} // namespace ingot::runtime
