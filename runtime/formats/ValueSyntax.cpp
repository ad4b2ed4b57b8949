#include "runtime/formats/ValueSyntax.h"

#include "runtime/base/File.h"
#include "runtime/base/ParseNumber.h"
#include "runtime/formats/Element.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

namespace ingot::runtime {
namespace {

/// Zeros of a type such as "2x3xf32".
StatusOr<Array> parseType(std::string_view text) {
  std::vector<int64_t> shape;
  std::string_view rest = text;
  for (size_t end = 0; (end = rest.find('x')) != std::string_view::npos;) {
    if (parseNumber(rest.substr(0, end), shape.emplace_back()) != std::errc())
      return invalidArgument(quote(rest.substr(0, end)), " in ", quote(text),
                             " is not a dimension; a type looks like 2x3xf32");
    rest.remove_prefix(end + 1);
  }
  if (std::optional<ElementType> type = parseElementType(rest))
    return Array::zeros(*type, shape);

  std::vector<std::string_view> names(elementTypeCount);
  for (size_t index = 0; index < names.size(); ++index)
    names[index] = nameOf(static_cast<ElementType>(index));
  return invalidArgument(quote(rest), " is not an element type; they are ", join(names, ", "));
}

Status readRaw(const std::string &path, Array &array) {
  INGOT_TRY_ASSIGN(Ref<Blob> file, mapFile(path));
  if (file->bytes().size() != array.data.size())
    return invalidArgument(quote(path), " has ", countOf(file->bytes().size(), "byte"), ", but ",
                           spellType(array.type, array.shape), " takes ", array.data.size(),
                           path.ends_with(".npy") ? "; give a .npy file without a type" : "");
  std::ranges::copy(file->bytes(), array.data.begin());
  array.normalizeBools();
  return {};
}

Status parseElements(std::string_view text, Array &array) {
  constexpr std::string_view separators = ", \t\r\n[]";
  std::vector<std::string_view> words;
  for (size_t start = 0; (start = text.find_first_not_of(separators, start)) < text.size();) {
    words.push_back(text.substr(start, text.find_first_of(separators, start) - start));
    start += words.back().size();
  }

  size_t count = array.elementCount();
  if (words.size() != count && words.size() != 1)
    return invalidArgument(spellType(array.type, array.shape), " has ", countOf(count, "element"),
                           ", but ", words.size(), " are given");
  for (size_t index = 0; index < count; ++index) {
    if (index < words.size())
      INGOT_TRY(parseElement(array.type, words[index], array.element(index)));
    else
      std::memcpy(array.element(index), array.element(0), sizeOf(array.type));
  }
  return {};
}

} // namespace

StatusOr<Array> parseValue(std::string_view text, ElementType scalarType,
                           const Recipient &recipient) {
  if (text.starts_with('@'))
    return readArrayFile(std::string(text.substr(1)), recipient);

  size_t equals = text.find('=');
  if (equals == std::string_view::npos) {
    if (text.ends_with(".npy") || text.ends_with(".npz") || text.ends_with(".pb"))
      return invalidArgument("a file's name needs an @ before it, as in @", text);
    if (text.find('x') != std::string_view::npos || parseElementType(text))
      return parseType(text);
    INGOT_TRY_ASSIGN(Array scalar, Array::zeros(scalarType, {}));
    INGOT_TRY(parseElement(scalarType, text, scalar.element(0)));
    return scalar;
  }

  INGOT_TRY_ASSIGN(Array array, parseType(text.substr(0, equals)));
  std::string_view contents = text.substr(equals + 1);
  INGOT_TRY(contents.starts_with('@') ? readRaw(std::string(contents.substr(1)), array)
                                      : parseElements(contents, array));
  return array;
}

std::string printValue(const Array &array, size_t maxElements) {
  std::string text = spellType(array.type, array.shape) + "=";
  size_t shown = std::min(array.elementCount(), maxElements);
  for (size_t index = 0; index < shown; ++index)
    text += concat(index == 0 ? "" : " ", printElement(array.type, array.element(index)));
  if (shown < array.elementCount())
    text += concat(" ... (", array.elementCount() - shown, " more)");
  return text;
}

} // namespace ingot::runtime
