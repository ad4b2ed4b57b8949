#include "dialects/Flow/FlowDialect.h"
#include "dialects/HAL/HALOps.h"
#include "dialects/Stream/StreamOps.h"
#include "dialects/Util/Storage.h"
#include "dialects/Util/UtilOps.h"
#include "passes/stream/ArenaLayout.h"
#include "passes/stream/HostCode.h"
#include "passes/stream/Passes.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/MathExtras.h"

#include <map>
#include <set>

using namespace mlir;

namespace ingot::stream {

#define GEN_PASS_DEF_PACKCONSTANTSPASS
#include "passes/stream/Passes.h.inc"

namespace {

/// Larger constants are told apart by identity, so that weights are not read twice.
constexpr int64_t maxComparedBytes = int64_t{64} * 1024;

struct Entry {
  SmallVector<ConstantOp> uses;
  int64_t offset = 0;
};

struct Section {
  SmallVector<Attribute> values;
  int64_t offset = 0;
  int64_t length = 0;
};

/// Whether a function reads the section, and the devices that it is on, by name.
using SectionKey = std::pair<bool, std::set<StringRef>>;

/// Bytes that the initializer brings to each device once, and hands to functions in globals.
class LoadedOnce {
public:
  using Bring = function_ref<Value(OpBuilder &, Type)>;

  LoadedOnce(SymbolTable &symbols, Operation *initializer, std::string name, Bring bring)
      : symbols(symbols), initializer(initializer), name(std::move(name)), bring(bring) {}

  /// The bytes on the device of `use`, in its function.
  Value getFor(ConstantOp use) {
    auto function = use->getParentOfType<func::FuncOp>();
    return function ? getInFunction(function, use.getType()) : getInInitializer(use.getType());
  }

private:
  Value getInInitializer(Type type) {
    Value &bytes = loaded[{initializer, type}];
    auto builder = OpBuilder::atBlockBegin(&getBody(initializer));
    if (!bytes)
      bytes = bring(builder, type);
    return bytes;
  }

  Value getInFunction(Operation *function, Type type) {
    Location loc = symbols.getOp()->getLoc();
    OpBuilder builder(function->getContext());
    FlatSymbolRefAttr &global = globals[type];
    if (!global) {
      StringRef device = cast<ResourceType>(type).getDevice().getValue();
      global = addGlobal(symbols, loc, name + "." + device, type, /*isMutable=*/false);
      Value bytes = getInInitializer(type);
      builder.setInsertionPointAfterValue(bytes);
      util::GlobalStoreOp::create(builder, loc, bytes, global);
    }
    Value &bytes = loaded[{function, type}];
    builder.setInsertionPointToStart(&getBody(function));
    if (!bytes)
      bytes = util::GlobalLoadOp::create(builder, loc, type, global);
    return bytes;
  }

  SymbolTable &symbols;
  Operation *initializer;
  std::string name;
  Bring bring;
  DenseMap<std::pair<Operation *, Type>, Value> loaded;
  DenseMap<Type, FlatSymbolRefAttr> globals;
};

class ConstantPacker {
public:
  explicit ConstantPacker(ModuleOp module) : module(module), symbols(module) {}

  LogicalResult run() {
    if (failed(collect()))
      return failure();
    if (entries.empty() && parameters.empty())
      return success();
    layOut();
    for (auto &[key, section] : sections)
      replaceUses(section);
    for (auto [ordinal, entry] : llvm::enumerate(parameters))
      replaceUses(entry.first, static_cast<int64_t>(ordinal), entry.second);
    return success();
  }

private:
  LogicalResult collect();
  Attribute getRepresentative(Attribute value);
  void layOut();
  void replaceUses(const Section &section);
  void replaceUses(flow::ParameterAttr parameter, int64_t ordinal, ArrayRef<ConstantOp> uses);

  ModuleOp module;
  SymbolTable symbols;
  Operation *initializer = nullptr;
  llvm::StringMap<Attribute> byContents;
  llvm::MapVector<Attribute, Entry> entries;
  std::map<SectionKey, Section> sections;
  llvm::MapVector<flow::ParameterAttr, SmallVector<ConstantOp>> parameters;
};

Attribute ConstantPacker::getRepresentative(Attribute value) {
  if (entries.contains(value) || util::getStorageBytes(value) > maxComparedBytes)
    return value;
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  util::writeStorage(value, stream);
  return byContents.try_emplace(bytes, value).first->second;
}

LogicalResult ConstantPacker::collect() {
  for (Operation *function : getHostFunctions(module)) {
    WalkResult result = function->walk([&](ConstantOp op) -> WalkResult {
      if (auto parameter = dyn_cast<flow::ParameterAttr>(op.getValue()))
        parameters[parameter].push_back(op);
      else if (util::hasStorage(op.getValue()))
        entries[getRepresentative(op.getValue())].uses.push_back(op);
      else
        return op.emitOpError("has no data");
      return WalkResult::advance();
    });
    if (result.wasInterrupted())
      return failure();
  }
  return success();
}

void ConstantPacker::layOut() {
  for (auto &[value, entry] : entries) {
    SectionKey key;
    for (ConstantOp use : entry.uses) {
      key.first |= !use->getParentOfType<util::InitializerOp>();
      key.second.insert(getDevice(use).getValue());
    }
    sections[key].values.push_back(value);
  }

  SmallVector<Attribute> values;
  SmallVector<int64_t> offsets;
  int64_t end = 0;
  auto alignEnd = [&] { return end = static_cast<int64_t>(llvm::alignTo(end, kAlignment)); };
  for (auto &[key, section] : sections) {
    section.offset = alignEnd();
    for (Attribute value : section.values) {
      entries[value].offset = alignEnd() - section.offset;
      values.push_back(value);
      offsets.push_back(end);
      end += util::getStorageBytes(value);
    }
    section.length = end - section.offset;
  }
  initializer = getOrCreateInitializer(module);
  OpBuilder builder(initializer);
  auto outside = llvm::to_vector_of<Attribute>(llvm::make_first_range(parameters));
  hal::ConstantPoolOp::create(builder, module.getLoc(), builder.getArrayAttr(values), offsets, end,
                              outside.empty() ? nullptr : builder.getArrayAttr(outside));
}

void ConstantPacker::replaceUses(flow::ParameterAttr parameter, int64_t ordinal,
                                 ArrayRef<ConstantOp> uses) {
  auto bring = [&](OpBuilder &builder, Type type) -> Value {
    return ParameterOp::create(builder, module.getLoc(), type, ordinal,
                               parameter.getStorageBytes());
  };
  LoadedOnce loaded(symbols, initializer, "parameter" + std::to_string(ordinal), bring);
  for (ConstantOp use : uses) {
    use.replaceAllUsesWith(loaded.getFor(use));
    use.erase();
  }
}

void ConstantPacker::replaceUses(const Section &section) {
  auto bring = [&](OpBuilder &builder, Type type) -> Value {
    return PoolOp::create(builder, module.getLoc(), type, section.offset, section.length);
  };
  LoadedOnce loaded(symbols, initializer, "constants", bring);
  for (Attribute value : section.values) {
    const Entry &entry = entries[value];
    for (ConstantOp use : entry.uses) {
      Value base = loaded.getFor(use);
      OpBuilder builder(use);
      Value offset = arith::ConstantIndexOp::create(builder, use.getLoc(), entry.offset);
      Value size =
          arith::ConstantIndexOp::create(builder, use.getLoc(), util::getStorageBytes(value));
      use.replaceAllUsesWith(ViewOp::create(builder, use.getLoc(), base, offset, size).getResult());
      use.erase();
    }
  }
}

struct PackConstantsPass : impl::PackConstantsPassBase<PackConstantsPass> {
  void runOnOperation() override {
    if (failed(ConstantPacker(getOperation()).run()))
      signalPassFailure();
  }
};

} // namespace
} // namespace ingot::stream
