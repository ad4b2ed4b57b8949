#include "tools/ingot-pjrt/Messages.h"

#include "tools/ingot-pjrt/Program.h"

#include <algorithm>
#include <numeric>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace ingot::pjrt {

using protozero::pbf_reader;
using protozero::pbf_writer;

// The numbers of the fields that matter here.
namespace field {
enum CompileOptions : uint8_t { BuildOptions = 3 };
enum ExecutableBuildOptions : uint8_t { Ordinal = 1, Replicas = 4, Partitions = 5, Assignment = 9 };
enum DeviceAssignment : uint8_t { ReplicaCount = 1, PartitionCount = 2, Partition = 3 };
enum ComputationDevice : uint8_t { Ids = 1 };
enum OpSharding : uint8_t { Kind = 1, TileCounts = 3, TileDevices = 4, LastIsReplicas = 6 };
} // namespace field

constexpr int tiledSharding = 3;

static void readAssignment(pbf_reader assignment, std::vector<int64_t> &ids) {
  while (assignment.next(field::Partition))
    for (pbf_reader partition = assignment.get_message(); partition.next(field::Ids);)
      for (int64_t id : partition.get_packed_int64())
        ids.push_back(id);
}

StatusOr<std::vector<int64_t>> readDeviceIds(std::string_view options) {
  std::vector<int64_t> ids;
  int64_t ordinal = 0, replicas = 1, partitions = 1;
  for (pbf_reader all(options.data(), options.size()); all.next(field::BuildOptions);) {
    for (pbf_reader build = all.get_message(); build.next();) {
      if (build.tag() == field::Ordinal)
        ordinal = build.get_int64();
      else if (build.tag() == field::Replicas)
        replicas = build.get_int64();
      else if (build.tag() == field::Partitions)
        partitions = build.get_int64();
      else if (build.tag() == field::Assignment)
        readAssignment(build.get_message(), ids);
      else
        build.skip();
    }
  }
  if (replicas > 1)
    return invalidArgument("the program has ", replicas,
                           " replicas, but Ingot supports only partitions, as shard_map makes");
  if (ids.empty()) {
    ids.resize(std::max<int64_t>(partitions, 1));
    std::iota(ids.begin(), ids.end(), partitions > 1 ? 0 : std::max<int64_t>(ordinal, 0));
  }
  return ids;
}

std::string writeAssignment(std::span<const int64_t> ids) {
  std::string bytes;
  pbf_writer assignment(bytes);
  assignment.add_int32(field::ReplicaCount, 1);
  assignment.add_int32(field::PartitionCount, static_cast<int32_t>(ids.size()));
  for (const int64_t &id : ids)
    pbf_writer(assignment, field::Partition).add_packed_int64(field::Ids, &id, &id + 1);
  return bytes;
}

std::string writeSharding(std::span<const std::string_view> names) {
  std::vector<int64_t> counts, tiles;
  for (std::string_view name : names) {
    std::vector<std::string> numbers =
        splitWords(name.substr(std::min(name.rfind('['), name.size())), "[/,]");
    counts.clear();
    int64_t &tile = tiles.emplace_back();
    for (size_t index = 0; index + 1 < numbers.size(); index += 2)
      tile =
          tile * counts.emplace_back(std::stoll(numbers[index + 1])) + std::stoll(numbers[index]);
  }

  // An empty message means that every device has the whole.
  std::string bytes;
  int64_t tileCount = std::reduce(counts.begin(), counts.end(), int64_t{1}, std::multiplies());
  if (tileCount == 1)
    return bytes;
  std::vector<int64_t> devices(names.size());
  std::iota(devices.begin(), devices.end(), 0);
  std::ranges::sort(devices, {}, [&](int64_t device) { return std::pair(tiles[device], device); });

  pbf_writer sharding(bytes);
  sharding.add_enum(field::Kind, tiledSharding);
  if (int64_t copies = std::ssize(names) / tileCount; copies > 1) {
    counts.push_back(copies);
    sharding.add_bool(field::LastIsReplicas, true);
  }
  sharding.add_packed_int64(field::TileCounts, counts.begin(), counts.end());
  sharding.add_packed_int64(field::TileDevices, devices.begin(), devices.end());
  return bytes;
}

} // namespace ingot::pjrt
