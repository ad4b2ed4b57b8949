#include "runtime/formats/Npy.h"

#include "runtime/base/File.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

namespace ingot::runtime {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr uint32_t longestHeader = 1 << 20;

/// By ElementType, without the byte order.
constexpr std::array<std::string_view, elementTypeCount> typeCodes = {
    "b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "V2", "f4", "f8"};

struct Header {
  std::optional<std::string_view> descr;
  std::optional<bool> fortranOrder;
  std::optional<std::vector<int64_t>> shape;
};

struct Layout {
  ElementType type;
  std::vector<int64_t> shape;
  uint64_t size;
  bool isColumnMajor;
  bool isBigEndian;
};

/// The header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
class HeaderParser {
public:
  explicit HeaderParser(std::string_view text) : rest(text) {}

  /// Leaves out the fields that it cannot read.
  Header parse() {
    Header header;
    if (!take("{"))
      return header;
    do {
      std::optional<std::string_view> key = string();
      if (!take(":"))
        break;
      if (key == "descr")
        header.descr = take("[") ? "structured" : string();
      else if (key == "fortran_order")
        header.fortranOrder = boolean();
      else if (key == "shape")
        header.shape = tuple();
    } while (take(","));
    return header;
  }

private:
  bool take(std::string_view token) {
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t\n"), rest.size()));
    if (!rest.starts_with(token))
      return false;
    rest.remove_prefix(token.size());
    return true;
  }

  std::optional<std::string_view> string() {
    size_t end = std::string_view::npos;
    if (take("'"))
      end = rest.find('\'');
    else if (take("\""))
      end = rest.find('"');
    if (end == std::string_view::npos)
      return std::nullopt;
    std::string_view contents = rest.substr(0, end);
    rest.remove_prefix(end + 1);
    return contents;
  }

  std::optional<bool> boolean() {
    if (take("True"))
      return true;
    return take("False") ? std::optional(false) : std::nullopt;
  }

  std::optional<std::vector<int64_t>> tuple() {
    if (!take("("))
      return std::nullopt;
    std::vector<int64_t> extents;
    while (!take(")")) {
      auto parsed = std::from_chars(rest.data(), rest.data() + rest.size(), extents.emplace_back());
      if (parsed.ec != std::errc())
        return std::nullopt;
      rest.remove_prefix(parsed.ptr - rest.data());
      take("L"); // Python 2 marked long integers.
      take(",");
    }
    return extents;
  }

  std::string_view rest;
};

/// Returns the header's text, and leaves the data in `file`.
StatusOr<std::string_view> takeHeader(Bytes &file) {
  std::string_view text(reinterpret_cast<const char *>(file.data()), file.size());
  if (!text.starts_with(magic))
    return invalidArgument("it is not a .npy file; for raw bytes, give the type, as in "
                           "4xf32=@data.bin");
  Status truncated = invalidArgument("it is truncated inside its header");
  constexpr size_t lengthOffset = 8;
  if (file.size() < lengthOffset + sizeof(uint32_t))
    return truncated;
  auto version = static_cast<unsigned>(file[magic.size()]);
  if (version < 1 || version > 3)
    return invalidArgument("it has .npy format version ", version, ", and only 1 to 3 are known");

  size_t width = version == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
  uint32_t length = 0;
  std::memcpy(&length, &file[lengthOffset], width);
  size_t start = lengthOffset + width;
  if (length > file.size() - start)
    return truncated;
  if (length > longestHeader)
    return invalidArgument("its header has ", length, " bytes, and the limit is ", longestHeader);
  file = file.subspan(start + length);
  return text.substr(start, length);
}

/// Fills `array` from data whose first axis varies fastest.
void copyFromColumnMajor(Bytes source, Array &array) {
  size_t size = sizeOf(array.type);
  std::vector<size_t> strides(array.shape.size(), size);
  for (size_t axis = 1; axis < strides.size(); ++axis)
    strides[axis] = strides[axis - 1] * array.shape[axis - 1];
  for (size_t index = 0; index < array.elementCount(); ++index) {
    size_t offset = 0;
    for (size_t axis = strides.size(), rest = index; axis-- > 0; rest /= array.shape[axis])
      offset += rest % array.shape[axis] * strides[axis];
    std::memcpy(array.element(index), &source[offset], size);
  }
}

} // namespace

/// Leaves the data in `file`.
static StatusOr<Layout> takeLayout(Bytes &file) {
  INGOT_TRY_ASSIGN(std::string_view text, takeHeader(file));
  Header header = HeaderParser(text).parse();
  if (!header.descr)
    return invalidArgument("its header is malformed");
  std::string_view descr = *header.descr;
  std::string_view kind = descr.substr(descr.find_first_of("<>|=") == 0);
  // ml_dtypes saves its 8-bit and 4-bit floats so, and modules take their bit patterns.
  const auto *code = std::ranges::find(typeCodes, kind == "V1" || kind == "f1" ? "u1" : kind);
  if (code == typeCodes.end())
    return invalidArgument("its dtype, ", quote(descr),
                           ", is not a boolean, an integer or a float of up to 64 bits");
  if (!header.fortranOrder || !header.shape)
    return invalidArgument("its header is malformed");

  auto type = static_cast<ElementType>(code - typeCodes.begin());
  INGOT_TRY_ASSIGN(uint64_t size, denseByteSize(type, *header.shape));
  return Layout{type, *header.shape, size, *header.fortranOrder, descr.starts_with('>')};
}

StatusOr<uint64_t> measureNpy(Bytes start) {
  Bytes data = start;
  INGOT_TRY_ASSIGN(Layout layout, takeLayout(data));
  return start.size() - data.size() + layout.size;
}

StatusOr<Array> parseNpy(Bytes file) {
  INGOT_TRY_ASSIGN(Layout layout, takeLayout(file));
  if (file.size() < layout.size)
    return invalidArgument("it is truncated: ", spellType(layout.type, layout.shape), " takes ",
                           layout.size, " bytes, but only ", file.size(), " follow the header");

  INGOT_TRY_ASSIGN(Array array, Array::zeros(layout.type, layout.shape));
  if (layout.isColumnMajor)
    copyFromColumnMajor(file, array);
  else
    std::copy_n(file.begin(), layout.size, array.data.begin());
  if (layout.isBigEndian)
    for (size_t index = 0; index < array.elementCount(); ++index)
      std::reverse(array.element(index), array.element(index) + sizeOf(array.type));
  array.normalizeBools();
  return array;
}

Status writeNpy(const std::string &path, const Array &array) {
  std::string header =
      concat("{'descr': '", sizeOf(array.type) == 1 ? '|' : '<',
             typeCodes[static_cast<size_t>(array.type)], "', 'fortran_order': False, 'shape': (",
             join(array.shape, ", "), array.shape.size() == 1 ? "," : "", "), }");

  // Spaces and a line end take the data to a multiple of 64 bytes.
  constexpr size_t alignment = 64;
  constexpr size_t width = sizeof(uint16_t);
  std::string lead = concat(magic, '\1', '\0');
  header.append(alignment - 1 - (lead.size() + width + header.size()) % alignment, ' ');
  header += '\n';
  for (size_t byte = 0; byte < width; ++byte)
    lead += static_cast<char>(header.size() >> (8 * byte));
  return writeFile(path,
                   {std::as_bytes(std::span(lead)), std::as_bytes(std::span(header)), array.data});
}

} // namespace ingot::runtime
