#include "runtime/formats/Npz.h"

#include "runtime/base/ByteReader.h"
#include "runtime/formats/Npy.h"

#ifndef INGOT_WITHOUT_ZLIB
#define ZLIB_CONST
#include <zlib.h>
#endif

#include <algorithm>
#include <memory>
#include <optional>

namespace ingot::runtime {
namespace {

Status damaged() { return invalidArgument("it is a truncated or damaged zip archive"); }

/// Moves to the central directory, and returns the number of its entries.
StatusOr<uint64_t> findDirectory(Bytes file, ByteReader &reader) {
  constexpr size_t locatorSize = 20;
  std::string_view text = asText(file);
  size_t end = text.rfind("PK\5\6");
  if (end == std::string_view::npos)
    return damaged();
  // A large archive has a second end record, with 64-bit fields, and a locator that points to it.
  if (end >= locatorSize && text.substr(end - locatorSize).starts_with("PK\6\7")) {
    auto wideEnd = reader.at(end - locatorSize + 8).read<uint64_t>();
    reader.at(wideEnd).take(32);
    auto count = reader.read<uint64_t>();
    reader.take(sizeof(uint64_t));
    reader.at(reader.read<uint64_t>());
    return count;
  }
  uint64_t count = reader.at(end + 10).read<uint16_t>();
  reader.at(reader.at(end + 16).read<uint32_t>());
  return count;
}

/// The extra field that holds, in order, each size or offset that did not fit in 32 bits.
ByteReader findWideFields(Bytes extra) {
  for (ByteReader fields(extra); fields.ok();) {
    auto tag = fields.read<uint16_t>();
    Bytes contents = fields.take(fields.read<uint16_t>());
    if (tag == 1)
      return ByteReader(contents);
  }
  return ByteReader({});
}

StatusOr<NpzMember> readEntry(Bytes file, ByteReader &directory) {
  constexpr size_t fixedSize = 46;
  ByteReader entry(directory.take(fixedSize));
  if (asText(entry.take(4)) != "PK\1\2")
    return damaged();
  NpzMember member = {};
  member.method = entry.at(10).read<uint16_t>();
  member.checksum = entry.at(16).read<uint32_t>();
  member.name = asText(directory.take(entry.at(28).read<uint16_t>()));
  ByteReader wide = findWideFields(directory.take(entry.read<uint16_t>()));
  directory.take(entry.read<uint16_t>());
  auto readSize = [&](uint64_t offset) -> uint64_t {
    auto narrow = entry.at(offset).read<uint32_t>();
    return narrow == UINT32_MAX ? wide.read<uint64_t>() : narrow;
  };
  member.size = readSize(24);
  uint64_t storedSize = readSize(20);

  // The data follows a local header, whose name and extra field have lengths of their own.
  ByteReader local(file);
  local.at(readSize(42)).take(26);
  uint64_t nameSize = local.read<uint16_t>();
  local.take(nameSize + local.read<uint16_t>());
  member.stored = local.take(storedSize);
  if (!directory.ok() || !wide.ok() || !local.ok())
    return damaged();
  return member;
}

} // namespace

StatusOr<std::vector<NpzMember>> listNpz(Bytes file) {
  ByteReader directory(file);
  INGOT_TRY_ASSIGN(uint64_t count, findDirectory(file, directory));
  std::vector<NpzMember> members;
  for (; count > 0; --count) {
    INGOT_TRY_ASSIGN(NpzMember member, readEntry(file, directory));
    if (member.name.ends_with("/data.pkl"))
      return invalidArgument("it is a PyTorch file; save the tensor with numpy.save");
    if (constexpr std::string_view suffix = ".npy"; member.name.ends_with(suffix)) {
      member.name.remove_suffix(suffix.size());
      members.push_back(member);
    }
  }
  return members;
}

#ifdef INGOT_WITHOUT_ZLIB

StatusOr<Array> readNpzMember(const NpzMember &member) {
  return invalidArgument("this tool was built without zlib; save the array with numpy.save");
}

#else

constexpr uint16_t storedMethod = 0;
constexpr uint16_t deflatedMethod = 8;

/// The size that the archive claims is only a limit: memory grows with what really arrives.
static StatusOr<std::vector<std::byte>> inflateAll(Bytes stored, uint64_t size) {
  constexpr size_t pieceSize = size_t{1} << 20;
  z_stream stream = {};
  int state = inflateInit2(&stream, -MAX_WBITS);
  std::unique_ptr<z_stream, int (*)(z_stream *)> closer(&stream, inflateEnd);
  std::vector<std::byte> bytes;
  std::optional<uint64_t> whole;
  while (state == Z_OK && stream.total_out <= size) {
    bytes.resize(stream.total_out + pieceSize);
    Bytes rest = stored.subspan(stream.total_in);
    stream.next_in = reinterpret_cast<const Bytef *>(rest.data());
    stream.avail_in = std::min(rest.size(), pieceSize);
    stream.next_out = reinterpret_cast<Bytef *>(&bytes[stream.total_out]);
    stream.avail_out = pieceSize;
    state = inflate(&stream, Z_NO_FLUSH);
    // Zeros deflate a thousandfold, so a small archive could fill memory with what is no array.
    if (stream.total_out > 2 * pieceSize) {
      if (!whole) {
        INGOT_TRY_ASSIGN(whole, measureNpy(bytes));
      }
      if (stream.total_out > *whole)
        return invalidArgument(damaged().message(), ": a member holds more than its array");
    }
  }
  bytes.resize(stream.total_out);
  if (state != Z_STREAM_END)
    return damaged();
  return bytes;
}

StatusOr<Array> readNpzMember(const NpzMember &member) {
  Bytes bytes = member.stored;
  std::vector<std::byte> inflated;
  if (member.method == deflatedMethod) {
    INGOT_TRY_ASSIGN(inflated, inflateAll(member.stored, member.size));
    bytes = inflated;
  } else if (member.method != storedMethod) {
    return invalidArgument("it is compressed by zip method ", member.method,
                           "; save it with numpy.savez or numpy.savez_compressed");
  }
  if (crc32_z(0, reinterpret_cast<const Bytef *>(bytes.data()), bytes.size()) != member.checksum)
    return damaged();
  return parseNpy(bytes);
}

#endif

} // namespace ingot::runtime
