#include "compiler/stablehlo/mesh/Partitions.h"

#include "compiler/stablehlo/mesh/Unroller.h"
#include "dialects/Flow/FlowDialect.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace ingot::stablehlo {
namespace {

/// An argument or a result, before it is divided.
struct Port {
  DictionaryAttr attributes;
  Type type;
  Tiling tiling;
};

Port readPort(Unroller &unroller, DictionaryAttr attributes, Type type, size_t deviceCount) {
  attributes = attributes ? attributes : unroller.builder.getDictionaryAttr({});
  if (deviceCount > 1 && attributes.contains("mhlo.sharding"))
    refuse("GSPMD's automatic partitioning is not supported; use jax.shard_map, and leave "
           "jax_use_shardy_partitioner on");
  return {attributes, type, unroller.shardings.read(attributes.get("sdy.sharding"))};
}

/// An argument whose sharding is the compiler's to choose arrives as its one shard_map wants it.
Tiling chooseTiling(const Unroller &unroller, BlockArgument argument) {
  if (!argument.hasOneUse())
    return {};
  OpOperand &use = *argument.use_begin();
  if (use.getOwner()->getName().getStringRef() != "sdy.manual_computation")
    return {};
  auto tilings = unroller.shardings.readEach(Attributes(*use.getOwner()).find("in_shardings"));
  return use.getOperandNumber() < tilings.size() ? tilings[use.getOperandNumber()] : Tiling();
}

/// The attributes of the pieces of `ports`, a device at a time.
SmallVector<DictionaryAttr> describePieces(ArrayRef<Port> ports, StringRef stem,
                                           ArrayRef<FlatSymbolRefAttr> devices) {
  SmallVector<DictionaryAttr> described;
  for (auto [device, symbol] : llvm::enumerate(devices)) {
    for (auto [index, port] : llvm::enumerate(ports)) {
      NamedAttrList attributes(port.attributes);
      if (devices.size() > 1) {
        auto type = dyn_cast<RankedTensorType>(port.type);
        SmallVector<std::string> parts;
        for (int64_t dimension = 0; type && dimension < type.getRank(); ++dimension) {
          Part part = getPart(port.tiling.getAxes(dimension), device);
          parts.push_back(llvm::formatv("{0}/{1}", part.index, part.count));
        }
        auto given = port.attributes.getAs<StringAttr>("ingot.name");
        std::string name =
            llvm::formatv("{0}@{1}[{2}]", given ? given.str() : (stem + Twine(index)).str(), device,
                          llvm::join(parts, ","));
        attributes.set("ingot.name", StringAttr::get(symbol.getContext(), name));
        attributes.set("ingot.affinity", symbol);
      }
      described.push_back(attributes.getDictionary(symbol.getContext()));
    }
  }
  return described;
}

void expandFunction(Unroller &unroller, func::FuncOp function, Block &block,
                    ArrayRef<FlatSymbolRefAttr> devices) {
  unroller.location = function.getLoc();
  SmallVector<Port> inputs, outputs;
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes()))
    inputs.push_back(readPort(unroller, function.getArgAttrDict(index), type, devices.size()));
  for (auto [index, type] : llvm::enumerate(function.getResultTypes()))
    outputs.push_back(readPort(unroller, function.getResultAttrDict(index), type, devices.size()));

  for (auto [argument, port] : llvm::zip_equal(getBody(function).getArguments(), inputs))
    if (!port.attributes.contains("sdy.sharding"))
      port.tiling = chooseTiling(unroller, argument);

  Spreads arguments(inputs.size());
  for (size_t device = 0; device < devices.size(); ++device) {
    for (auto [argument, port] : llvm::zip_equal(arguments, inputs)) {
      argument.tiling = port.tiling;
      argument.pieces.push_back(
          block.addArgument(port.tiling.getPieceType(port.type), function.getLoc()));
    }
  }

  Spreads results = unroller.unrollInto(block, getBody(function), arguments);
  if (results.size() != outputs.size())
    refuse("function '{0}' does not return what it declares", function.getName());
  for (auto [result, port] : llvm::zip_equal(results, outputs)) {
    if (port.tiling.isOpen)
      port.tiling = result.tiling;
    result = unroller.reshard(result, port.tiling);
  }
  SmallVector<Value> pieces;
  for (size_t device = 0; device < devices.size(); ++device)
    for (const Spread &result : results)
      pieces.push_back(result.pieces[device]);
  func::ReturnOp::create(unroller.builder, function.getLoc(), pieces);

  function.setType(
      unroller.builder.getFunctionType(block.getArgumentTypes(), ValueRange(pieces).getTypes()));
  function.setAllArgAttrs(describePieces(inputs, "input", devices));
  function.setAllResultAttrs(describePieces(outputs, "output", devices));
}

bool usesMesh(ModuleOp module) {
  auto visit = [](Operation *op) {
    StringRef name = op->getName().getStringRef();
    return isCollective(op) || name == "sdy.manual_computation" ||
                   name == "stablehlo.partition_id" || name == "stablehlo.replica_id"
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return module.walk(visit).wasInterrupted();
}

uint64_t readCount(ModuleOp module, StringRef name) {
  auto count = module->getAttrOfType<IntegerAttr>(name);
  return count ? std::max<uint64_t>(count.getValue().getLimitedValue(), 1) : 1;
}

} // namespace

LogicalResult expandPartitions(ModuleOp module, ArrayRef<std::string> deviceNames) {
  if (uint64_t replicas = readCount(module, "mhlo.num_replicas"); replicas > 1)
    return emitError(module.getLoc()) << "the program has " << replicas << " replicas, but only "
                                      << "partitions are supported, as jax.shard_map makes";
  uint64_t partitions = readCount(module, "mhlo.num_partitions");
  if (partitions == 1 && !usesMesh(module))
    return success();
  if (partitions > deviceNames.size())
    return emitError(module.getLoc())
           << "the program is for " << partitions << " devices, but --target declares "
           << deviceNames.size() << "; give one --target for each";

  MLIRContext *context = module.getContext();
  context->loadDialect<flow::FlowDialect>();
  auto devices = llvm::map_to_vector(deviceNames.take_front(partitions), [&](StringRef name) {
    return FlatSymbolRefAttr::get(context, name);
  });
  Unroller unroller(module, devices);
  for (auto function : module.getOps<func::FuncOp>()) {
    if (!function.isPublic())
      continue;
    Region expanded;
    try {
      expandFunction(unroller, function, expanded.emplaceBlock(), devices);
    } catch (const ImportError &error) {
      return emitError(unroller.location, error.what());
    }
    function.getBody().takeBody(expanded);
  }
  return success();
}

} // namespace ingot::stablehlo
