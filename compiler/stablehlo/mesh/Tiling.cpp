#include "compiler/stablehlo/mesh/Tiling.h"

#include "compiler/stablehlo/Attributes.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace ingot::stablehlo {

const Group &MeshAxis::getLine(int64_t device) const {
  return *llvm::find_if(lines, [&](const Group &line) { return llvm::is_contained(line, device); });
}

int64_t MeshAxis::getCoordinate(int64_t device) const {
  const Group &line = getLine(device);
  return llvm::find(line, device) - line.begin();
}

Part getPart(ArrayRef<MeshAxis> axes, int64_t device) {
  Part part;
  for (const MeshAxis &axis : axes)
    part = {part.index * axis.getSize() + axis.getCoordinate(device), part.count * axis.getSize()};
  return part;
}

ArrayRef<MeshAxis> Tiling::getAxes(size_t dimension) const {
  return dimension < dimensions.size() ? ArrayRef(dimensions[dimension]) : ArrayRef<MeshAxis>();
}

bool Tiling::isWhole() const {
  return llvm::all_of(dimensions, [](ArrayRef<MeshAxis> axes) { return axes.empty(); });
}

bool Tiling::divides(Type whole) const {
  auto type = dyn_cast<RankedTensorType>(whole);
  if (!type || !type.hasStaticShape() || dimensions.size() > type.getShape().size())
    return isWhole();
  return llvm::all_of(llvm::enumerate(dimensions), [&](const auto &axes) {
    return type.getDimSize(axes.index()) % getPart(axes.value(), 0).count == 0;
  });
}

Type Tiling::getPieceType(Type whole) const {
  if (isWhole())
    return whole;
  if (!divides(whole))
    refuse("the sharding does not divide {0} into equal pieces of a static shape", whole);
  auto type = cast<RankedTensorType>(whole);
  SmallVector<int64_t> shape(type.getShape());
  for (auto [extent, axes] : llvm::zip(shape, dimensions))
    extent /= getPart(axes, 0).count;
  return type.clone(shape);
}

Tiling Tiling::without(ArrayRef<std::string> axisNames) const {
  Tiling rest = *this;
  for (auto &axes : rest.dimensions)
    llvm::erase_if(axes,
                   [&](const MeshAxis &axis) { return llvm::is_contained(axisNames, axis.name); });
  return rest;
}

/// Reads the text of an attribute whose dialect is not loaded.
class ShardingReader::Cursor {
public:
  explicit Cursor(Attribute attribute) {
    auto opaque = dyn_cast_or_null<OpaqueAttr>(attribute);
    if (!opaque)
      refuse("a sharding or a mesh is missing, or is not an attribute of the sdy dialect");
    all = rest = opaque.getAttrData();
  }

  bool take(StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  }

  void expect(StringRef token) {
    if (!take(token))
      fail();
  }

  int64_t takeCount() {
    uint32_t count = 0;
    rest = rest.ltrim();
    if (rest.consumeInteger(10, count))
      fail();
    return count;
  }

  /// Bare or quoted. A quote within is printed as a number.
  StringRef takeName() {
    bool isQuoted = take("\"");
    StringRef name = rest.take_while(
        [&](char c) { return isQuoted ? c != '"' : llvm::isAlnum(c) || c == '_' || c == '.'; });
    rest = rest.substr(name.size() + isQuoted);
    return name;
  }

  template <typename ReadItem>
  void takeList(StringRef open, StringRef close, ReadItem readItem) {
    expect(open);
    for (bool isFirst = true; !take(close); isFirst = false) {
      if (!isFirst)
        expect(",");
      readItem();
    }
  }

  [[noreturn]] void fail() const {
    refuse("attribute {0} is not supported from '{1}' on", all, rest.take_front(24));
  }

private:
  StringRef all;
  StringRef rest;
};

struct ShardingReader::Mesh {
  SmallVector<std::pair<StringRef, int64_t>> axes;
  /// In row-major order.
  Group devices;

  /// The part of axis `name` that has `size` steps, and comes after `before` slower ones.
  MeshAxis getAxis(StringRef name, int64_t before, std::optional<int64_t> size) const {
    int64_t stride = std::ssize(devices);
    for (auto [axisName, axisSize] : axes) {
      if (axisName != name) {
        stride /= axisSize;
        continue;
      }
      int64_t steps = size.value_or(axisSize);
      if (before < 1 || before > axisSize || steps < 1 || axisSize % (before * steps) != 0)
        break;
      stride /= before * steps;
      MeshAxis axis{name.str(), {}};
      for (int64_t first = 0; first < std::ssize(devices); ++first)
        if (first / stride % steps == 0)
          axis.lines.push_back(llvm::map_to_vector<4>(
              llvm::seq(steps), [&](int64_t step) { return devices[first + step * stride]; }));
      return axis;
    }
    refuse("a sharding names axis '{0}', or a part of it, that its mesh does not have", name);
  }

  /// Reads the `(before)size` of a sub-axis of axis `name`.
  MeshAxis readSubAxis(StringRef name, Cursor &cursor) const {
    cursor.expect("(");
    int64_t before = cursor.takeCount();
    cursor.expect(")");
    return getAxis(name, before, cursor.takeCount());
  }
};

ShardingReader::Mesh ShardingReader::readMesh(Cursor &cursor) const {
  auto readDefinition = [&](Cursor &text) {
    Mesh mesh;
    int64_t count = 1;
    text.expect("mesh<");
    text.takeList("[", "]", [&] {
      StringRef name = text.takeName();
      text.expect("=");
      count =
          std::min(count * mesh.axes.emplace_back(name, text.takeCount()).second, deviceCount + 1);
    });
    auto all = llvm::to_vector<4>(llvm::seq(deviceCount));
    if (text.take(", device_ids="))
      text.takeList("[", "]", [&] { mesh.devices.push_back(text.takeCount()); });
    else
      mesh.devices = all;
    text.expect(">");
    if (!mesh.axes.empty() &&
        (count != deviceCount || !std::ranges::is_permutation(mesh.devices, all)))
      refuse("a mesh does not have each of the program's {0} devices once", deviceCount);
    return mesh;
  };

  if (!cursor.take("@"))
    return readDefinition(cursor);
  Operation *op = symbols.lookup(cursor.takeName());
  Cursor definition(op ? Attributes(*op).find("mesh") : nullptr);
  return readDefinition(definition);
}

SmallVector<Group> ShardingReader::readReplicaGroups(Attribute groups) const {
  Cursor cursor(groups);
  cursor.expect("replica_group_mesh_axes<mesh =");
  Mesh mesh = readMesh(cursor);
  SmallVector<MeshAxis> axes;
  cursor.takeList(", axes = [", "]", [&] {
    cursor.expect("#stablehlo.axis_ref<name =");
    StringRef name = cursor.takeName();
    axes.push_back(cursor.take(", sub_axis_info =") ? mesh.readSubAxis(name, cursor)
                                                    : mesh.getAxis(name, 1, std::nullopt));
    cursor.expect(">");
    // Only a repeated axis can make a group larger than the mesh.
    if (getPart(axes, 0).count > deviceCount)
      cursor.fail();
  });
  cursor.expect(">");

  SmallVector<Group> result;
  for (int64_t first = 0; first < deviceCount; ++first) {
    if (getPart(axes, first).index != 0)
      continue;
    Group &group = result.emplace_back(Group{first});
    for (const MeshAxis &axis : axes)
      for (int64_t device : std::exchange(group, {}))
        llvm::append_range(group, axis.getLine(device));
  }
  return result;
}

Tiling ShardingReader::readSharding(Cursor &cursor) const {
  cursor.expect("<");
  Mesh mesh = readMesh(cursor);
  auto readAxis = [&] {
    StringRef name = cursor.takeName();
    return cursor.take(":") ? mesh.readSubAxis(name, cursor) : mesh.getAxis(name, 1, std::nullopt);
  };
  Tiling tiling;
  cursor.expect(",");
  cursor.takeList("[", "]", [&] {
    auto &axes = tiling.dimensions.emplace_back();
    cursor.takeList("{", "}", [&] {
      if (cursor.take("?"))
        tiling.isOpen = true;
      else if (MeshAxis axis = readAxis(); axis.getSize() > 1)
        axes.push_back(std::move(axis));
    });
    // A priority only guides propagation.
    if (cursor.take("p"))
      cursor.takeCount();
  });
  if (cursor.take(", replicated="))
    cursor.takeList("{", "}", readAxis);
  cursor.expect(">");
  return tiling;
}

Tiling ShardingReader::read(Attribute sharding) const {
  if (!sharding)
    return {{}, /*isOpen=*/true};
  Cursor cursor(sharding);
  cursor.expect("sharding");
  return readSharding(cursor);
}

SmallVector<Tiling> ShardingReader::readEach(Attribute shardings) const {
  SmallVector<Tiling> tilings;
  Cursor cursor(shardings);
  cursor.takeList("sharding_per_value<[", "]", [&] { tilings.push_back(readSharding(cursor)); });
  return tilings;
}

SmallVector<std::string> ShardingReader::readNames(Attribute axes) {
  SmallVector<std::string> names;
  Cursor cursor(axes);
  cursor.takeList("manual_axes{", "}", [&] { names.emplace_back(cursor.takeName()); });
  return names;
}

} // namespace ingot::stablehlo
