#include "compiler/ExportedWeights.h"

#include "compiler/writer/HashingStream.h"
#include "dialects/Flow/FlowDialect.h"
#include "dialects/Util/Storage.h"
#include "dialects/Util/UtilOps.h"
#include "passes/input/Passes.h"
#include "runtime/format/ParameterChecksums.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/JSON.h"

using namespace mlir;

namespace ingot {
namespace {

/// A constant with no name and no more elements than this is part of the program, not a weight.
constexpr int64_t kMostLiteralElements = 128;

/// The type's name in a .safetensors file, or nothing.
std::string getTypeName(Type type) {
  if (type.isSignlessInteger(1))
    return "BOOL";
  if (type.isBF16())
    return "BF16";
  if (!type.isSignlessIntOrIndex() && !type.isF16() && !type.isF32() && !type.isF64())
    return {};
  return (type.isIntOrIndex() ? "I" : "F") + std::to_string(8 * util::getElementBytes(type));
}

ElementsAttr getExportable(Attribute value) {
  auto elements = dyn_cast_or_null<ElementsAttr>(value);
  bool fits = elements && isa<RankedTensorType>(elements.getType()) && util::hasStorage(value) &&
              !getTypeName(elements.getElementType()).empty();
  return fits ? elements : nullptr;
}

uint64_t computeChecksum(ElementsAttr value) {
  llvm::raw_null_ostream discarded;
  HashingStream hashed(discarded);
  util::writeStorage(value, hashed);
  return hashed.getChecksum();
}

class Exporter {
public:
  explicit Exporter(ModuleOp module) : module(module), symbols(module), builder(module) {}

  ExportedWeights run() {
    for (auto global : module.getOps<util::GlobalOp>())
      if (auto parameter = dyn_cast_or_null<flow::ParameterAttr>(global.getInitialValueAttr()))
        taken.insert(parameter.getName());
    for (auto global : module.getOps<util::GlobalOp>())
      if (ElementsAttr value = getExportable(global.getInitialValueAttr());
          value && !global.getIsMutable())
        global.setInitialValueAttr(add(global.getName(), value));
    for (Operation *program : llvm::to_vector(llvm::make_pointer_range(*module.getBody())))
      program->walk([&](arith::ConstantOp constant) { replace(constant, program); });
    return std::move(weights);
  }

private:
  flow::ParameterAttr add(StringRef wanted, ElementsAttr value) {
    std::string stem = llvm::json::isUTF8(wanted) ? wanted.str() : llvm::json::fixUTF8(wanted);
    StringAttr name = builder.getStringAttr(stem);
    while (name == "__metadata__" || !taken.insert(name).second)
      name = builder.getStringAttr(stem + "_" + std::to_string(++repeats));
    weights[name] = value;
    return flow::ParameterAttr::get(module.getContext(), value.getType(), builder.getStringAttr(""),
                                    name);
  }

  void replace(arith::ConstantOp constant, Operation *program) {
    ElementsAttr value = getExportable(constant.getValue());
    auto resource = dyn_cast_or_null<DenseResourceElementsAttr>(value);
    if (!value || constant.use_empty() ||
        (!resource && (value.isSplat() || value.getNumElements() <= kMostLiteralElements)))
      return;
    Location loc = constant.getLoc();
    StringAttr &symbol = globals[value];
    if (!symbol) {
      builder.setInsertionPoint(program);
      auto global = util::GlobalOp::create(builder, loc, "weight" + std::to_string(weights.size()),
                                           value.getType(), /*isMutable=*/false);
      global.setInitialValueAttr(
          add(resource ? resource.getRawHandle().getKey() : global.getName(), value));
      symbol = symbols.insert(global);
    }
    builder.setInsertionPointToStart(&program->getRegion(0).front());
    constant.replaceAllUsesWith(
        util::GlobalLoadOp::create(builder, loc, value.getType(), symbol).getResult());
    constant.erase();
  }

  ModuleOp module;
  SymbolTable symbols;
  OpBuilder builder;
  ExportedWeights weights;
  DenseMap<Attribute, StringAttr> globals;
  DenseSet<StringAttr> taken;
  int repeats = 0;
};

} // namespace

FailureOr<ExportedWeights> exportWeights(ModuleOp module) {
  module.getContext()->loadDialect<flow::FlowDialect, util::UtilDialect>();
  // TOSA's conversion needs some operands as constants, and must take them first.
  PassManager passes(module->getName());
  passes.addPass(input::createConvertTosaPass());
  if (failed(passes.run(module)))
    return failure();
  return Exporter(module).run();
}

void writeSafetensors(const ExportedWeights &weights, raw_ostream &os) {
  // The format allows no gaps. With wide elements first, each weight is aligned all the same.
  auto ordered = llvm::to_vector(weights);
  std::ranges::sort(ordered, {}, [](const auto &weight) {
    return std::pair(-util::getElementBytes(weight.second.getElementType()),
                     std::string_view(weight.first.getValue()));
  });

  llvm::json::Object entries, checksums;
  int64_t end = 0;
  for (auto [name, value] : ordered) {
    int64_t begin = std::exchange(end, end + util::getStorageBytes(value));
    entries[name.getValue()] =
        llvm::json::Object{{"dtype", getTypeName(value.getElementType())},
                           {"shape", llvm::json::Array(value.getShapedType().getShape())},
                           {"data_offsets", llvm::json::Array{begin, end}}};
    checksums[std::string(format::parameterChecksumPrefix) + name.str()] =
        std::to_string(computeChecksum(value));
  }
  entries["__metadata__"] = std::move(checksums);
  std::string header;
  llvm::raw_string_ostream text(header);
  text << llvm::json::Value(std::move(entries));
  constexpr uint64_t kAlignment = 64;
  header.resize(llvm::alignTo(sizeof(uint64_t) + header.size(), kAlignment) - sizeof(uint64_t),
                ' ');

  llvm::support::endian::write<uint64_t>(os, header.size(), llvm::endianness::little);
  os << header;
  for (ElementsAttr value : llvm::make_second_range(ordered))
    util::writeStorage(value, os);
}

} // namespace ingot
