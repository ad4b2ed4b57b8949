#include "runtime/formats/OnnxTensor.h"

#include "runtime/base/ByteReader.h"
#include "runtime/base/File.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <array>

namespace ingot::runtime {
namespace {

using protozero::pbf_wire_type;

/// The values of TensorProto.DataType, by ElementType.
constexpr std::array<uint64_t, elementTypeCount> typeCodes = {9,  3,  5,  6,  7, 2, 4,
                                                              12, 13, 10, 16, 1, 11};

/// A type of a byte or less. Modules take a byte for each element: a bit pattern, or an integer.
struct NarrowType {
  uint64_t code;
  unsigned bits;
  bool isSigned = false;
};

constexpr auto narrowTypes = std::to_array<NarrowType>({{17, 8},
                                                        {18, 8},
                                                        {19, 8},
                                                        {20, 8},
                                                        {21, 4},
                                                        {22, 4, true},
                                                        {23, 4},
                                                        {24, 8},
                                                        {25, 2},
                                                        {26, 2, true}});

enum Field : uint8_t {
  Dims = 1,
  DataType = 2,
  FloatData = 4,
  Int32Data = 5,
  Int64Data = 7,
  RawData = 9,
  DoubleData = 10,
  Uint64Data = 11,
  ExternalData = 13,
};

struct Contents {
  std::vector<int64_t> shape;
  uint64_t typeCode = 0;
  std::string bytes;
  /// Each holds an integer, or the bits of a 16-bit float.
  std::vector<int64_t> varints;
  bool isExternal = false;
};

/// A repeated field may be packed into one record, or have a record for each value.
void readVarints(protozero::pbf_reader &reader, std::vector<int64_t> &values) {
  if (reader.wire_type() == pbf_wire_type::varint)
    values.push_back(reader.get_int64());
  else if (reader.wire_type() != pbf_wire_type::length_delimited)
    throw protozero::unknown_pbf_wire_type_exception();
  else
    for (int64_t value : reader.get_packed_int64())
      values.push_back(value);
}

void readBytes(protozero::pbf_reader &reader, std::string &bytes) {
  auto append = [&](auto value) {
    bytes.append(reinterpret_cast<const char *>(&value), sizeof(value));
  };
  if (reader.wire_type() == pbf_wire_type::length_delimited)
    bytes += reader.get_bytes();
  else if (reader.wire_type() == pbf_wire_type::fixed32)
    append(reader.get_fixed32());
  else if (reader.wire_type() == pbf_wire_type::fixed64)
    append(reader.get_fixed64());
  else
    throw protozero::unknown_pbf_wire_type_exception();
}

StatusOr<Contents> readFields(std::string_view text) try {
  Contents contents;
  for (protozero::pbf_reader reader(text.data(), text.size()); reader.next();) {
    uint32_t field = reader.tag();
    contents.isExternal |= field == ExternalData;
    if (field == Dims)
      readVarints(reader, contents.shape);
    else if (field == DataType && reader.wire_type() == pbf_wire_type::varint)
      contents.typeCode = reader.get_uint64();
    else if (field == Int32Data || field == Int64Data || field == Uint64Data)
      readVarints(reader, contents.varints);
    else if (field == FloatData || field == DoubleData || field == RawData)
      readBytes(reader, contents.bytes);
    else
      reader.skip();
  }
  return contents;
} catch (const protozero::exception &) {
  return invalidArgument("it is truncated, or is not an ONNX tensor");
}

/// The first `count` elements, or all if the last byte is not the one that they end in.
std::string unpack(std::string_view packed, const NarrowType &type, uint64_t count) {
  std::string bytes;
  unsigned unused = 8 - type.bits;
  for (char byte : packed)
    for (unsigned shift = 0; shift < 8; shift += type.bits) {
      auto top = static_cast<uint8_t>(static_cast<uint8_t>(byte) << (unused - shift));
      bytes += static_cast<char>((type.isSigned ? static_cast<int8_t>(top) : top) >> unused);
    }
  if (count < bytes.size() && bytes.size() - count < 8 / type.bits)
    bytes.resize(count);
  return bytes;
}

} // namespace

StatusOr<Array> parseOnnxTensor(Bytes file) {
  INGOT_TRY_ASSIGN(Contents contents, readFields(asText(file)));
  if (contents.typeCode == 0)
    return invalidArgument("it is not an ONNX tensor");
  const auto *code = std::ranges::find(typeCodes, contents.typeCode);
  const auto *narrow = std::ranges::find(narrowTypes, contents.typeCode, &NarrowType::code);
  if (code == typeCodes.end() && narrow == narrowTypes.end())
    return invalidArgument("its ONNX data type, ", contents.typeCode,
                           ", is not a boolean, an integer or a float of up to 64 bits");
  if (contents.isExternal)
    return invalidArgument("its data is in another file; save the tensor whole");

  auto type = static_cast<ElementType>(code - typeCodes.begin());
  if (narrow != narrowTypes.end())
    type = narrow->isSigned ? ElementType::I8 : ElementType::U8;
  for (const int64_t &value : contents.varints)
    contents.bytes.append(reinterpret_cast<const char *>(&value), sizeOf(type));
  INGOT_TRY_ASSIGN(uint64_t size, denseByteSize(type, contents.shape));
  if (narrow != narrowTypes.end())
    contents.bytes = unpack(contents.bytes, *narrow, size);
  if (contents.bytes.size() != size)
    return invalidArgument("it holds ", countOf(contents.bytes.size(), "byte"), ", but ",
                           spellType(type, contents.shape), " takes ", size);
  INGOT_TRY_ASSIGN(Array array, Array::zeros(type, contents.shape));
  std::ranges::copy(std::as_bytes(std::span(contents.bytes)), array.data.begin());
  array.normalizeBools();
  return array;
}

Status writeOnnxTensor(const std::string &path, const Array &array) {
  if (array.data.size() > INT32_MAX)
    return invalidArgument("cannot write ", quote(path),
                           ": a .pb file holds at most 2 GiB; use .npy");
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  for (int64_t extent : array.shape)
    writer.add_int64(Dims, extent);
  writer.add_uint64(DataType, typeCodes[static_cast<size_t>(array.type)]);
  writer.add_bytes(RawData, reinterpret_cast<const char *>(array.data.data()), array.data.size());
  return writeFile(path, {std::as_bytes(std::span(bytes))});
}

} // namespace ingot::runtime
