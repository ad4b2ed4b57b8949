#include "compiler/writer/Header.h"

#include "dialects/Flow/FlowDialect.h"
#include "dialects/HAL/HALOps.h"
#include "dialects/SIMT/SIMTDialect.h"
#include "dialects/Stream/PeakMemory.h"
#include "dialects/Util/StateAttrs.h"
#include "dialects/Util/UtilDialect.h"
#include "dialects/VM/VMOps.h"
#include "passes/structure/Work.h"
#include "passes/vm/ElementType.h"
#include "target/Backend.h"
#include "target/bytecode/ProgramEncoder.h"

#include "llvm/ADT/StringExtras.h"

#include <limits>
#include <vector>

using namespace mlir;
using flatbuffers::Offset;

namespace ingot {
namespace {

format::Extents getExtents(std::optional<ArrayRef<int64_t>> given, int64_t defaultX) {
  SmallVector<int64_t, 3> extents(given.value_or(defaultX));
  extents.resize(3, 1);
  return {extents[0], extents[1], extents[2]};
}

RankedTensorType findStateType(Attribute entry) {
  auto attributes = dyn_cast<DictionaryAttr>(entry);
  auto type = attributes ? attributes.getAs<TypeAttr>(util::kTypeAttr) : nullptr;
  return type ? dyn_cast<RankedTensorType>(type.getValue()) : nullptr;
}

/// C++ leaves the order of arguments open, so each string and vector is built by a statement of its
/// own. That keeps the bytes the same whichever compiler built this one.
class HeaderBuilder {
public:
  HeaderBuilder(ModuleOp module, flatbuffers::FlatBufferBuilder &builder)
      : module(module), builder(builder) {}

  LogicalResult build() {
    for (hal::DeviceOp device : module.getOps<hal::DeviceOp>())
      deviceNames.push_back(device.getSymNameAttr());
    auto functions = llvm::filter_to_vector(module.getOps<vm::FuncOp>(),
                                            [](vm::FuncOp op) { return op.isPublic(); });
    auto program = vm::encodeProgram(builder, module.getBodyRegion(), functions, deviceNames);
    if (failed(program))
      return failure();
    auto devices =
        addVector(module.getOps<hal::DeviceOp>(), [&](hal::DeviceOp op) { return addDevice(op); });
    auto entryPoints = addVector(llvm::seq<uint32_t>(functions.size()), [&](uint32_t index) {
      return addEntryPoint(functions[index], index);
    });
    SmallVector<Attribute> outside;
    for (hal::ConstantPoolOp pool : module.getOps<hal::ConstantPoolOp>())
      if (pool.getParameters())
        llvm::append_range(outside, pool.getParametersAttr());
    if (!llvm::all_of(outside, llvm::IsaPred<flow::ParameterAttr>))
      return emitError(module.getLoc(), "the constant pool lists a value as a parameter");
    auto parameters = addVector(
        outside, [&](Attribute value) { return addParameter(cast<flow::ParameterAttr>(value)); });
    auto listed = module->getAttrOfType<ArrayAttr>(util::kStateAttr);
    ArrayRef<Attribute> entries = listed ? listed.getValue() : ArrayRef<Attribute>();
    if (!llvm::all_of(entries, findStateType))
      return emitError(module.getLoc()) << "'" << util::kStateAttr << "' lists what is no tensor";
    auto state = addVector(entries, [&](Attribute entry) { return addState(entry); });
    builder.Finish(
        format::CreateModule(builder, devices, entryPoints, *program, parameters, state));
    return success();
  }

private:
  template <typename Range, typename Add,
            typename Item = std::invoke_result_t<Add, decltype(*std::declval<Range>().begin())>>
  Offset<flatbuffers::Vector<Item>> addVector(Range &&range, Add add) {
    std::vector<Item> items;
    for (auto &&element : range)
      items.push_back(add(element));
    return builder.CreateVector(items);
  }

  Offset<flatbuffers::String> addString(StringRef text) {
    return builder.CreateSharedString(text.empty() ? "" : text.data(), text.size());
  }

  auto addStrings(ArrayAttr list) {
    return addVector(list ? list.getValue() : ArrayRef<Attribute>(),
                     [&](Attribute text) { return addString(cast<StringAttr>(text)); });
  }

  Offset<format::Descriptor> addDescriptor(simt::DescriptorAttr view) {
    auto offset = addString(view.getOffset());
    auto extents = addStrings(view.getExtents());
    auto strides = addStrings(view.getStrides());
    auto box = addVector(view.getBox().asArrayRef(),
                         [](int64_t extent) { return static_cast<uint32_t>(extent); });
    return format::CreateDescriptor(builder, view.getBinding(), view.getElementBytes(), offset,
                                    extents, strides, box);
  }

  Offset<format::Export> addExport(hal::ExportOp op) {
    auto name = addString(op.getName());
    auto kernel = addString(op.getKernel());
    auto sources = addStrings(op.getSourcesAttr());
    format::Extents size = getExtents(op.getWorkgroupSize(), 1);
    format::Extents count =
        getExtents(op.getMaxWorkgroupCount(), std::numeric_limits<int64_t>::max());
    auto addFormula = [&](StringRef attribute) {
      auto formula = op->getAttrOfType<StringAttr>(attribute);
      return formula ? addString(formula) : 0;
    };
    auto operations = addFormula(kOperationsAttr);
    auto bytes = addFormula(kBytesAttr);
    auto numbers = op->getAttrOfType<DenseI32ArrayAttr>(target::kUsageAttr);
    std::optional<format::Usage> usage;
    if (numbers && numbers.size() == 3)
      usage.emplace(numbers[0], numbers[1], numbers[2]);
    auto scratch = op->getAttrOfType<IntegerAttr>(simt::kScratchBytesAttr);
    Offset<flatbuffers::Vector<Offset<format::Descriptor>>> descriptors;
    if (auto views = op->getAttrOfType<ArrayAttr>(simt::kDescriptorsAttr))
      descriptors = addVector(views.getAsRange<simt::DescriptorAttr>(),
                              [&](simt::DescriptorAttr view) { return addDescriptor(view); });
    return format::CreateExport(
        builder, name, kernel, sources, op.getBindings(), op.getLaunch().getNumArguments(), &size,
        &count, op.getWorkgroupMemoryBytes().value_or(0), operations, bytes,
        usage ? &*usage : nullptr, scratch ? scratch.getInt() : 0, descriptors);
  }

  Offset<format::Variant> addVariant(hal::VariantOp variant) {
    hal::TargetAttr target = variant.getTarget();
    auto name = addString(target.getName());
    auto kind = addString(variant.getFormat().value_or(""));
    SmallVector<StringRef> required;
    llvm::SplitString(target.getString("features"), required, ",");
    auto features = addVector(required, [&](StringRef feature) { return addString(feature); });
    auto exports =
        addVector(variant.getOps<hal::ExportOp>(), [&](hal::ExportOp op) { return addExport(op); });
    StringRef bytes = variant.getBinary().value_or("");
    auto binary = builder.CreateVector(bytes.bytes_begin(), bytes.size());
    return format::CreateVariant(builder, name, kind, features, exports, binary);
  }

  Offset<format::Device> addDevice(hal::DeviceOp device) {
    SmallVector<hal::VariantOp> variantOps;
    for (hal::ExecutableOp executable : module.getOps<hal::ExecutableOp>())
      if (executable.serves(device))
        llvm::append_range(variantOps, executable.getOps<hal::VariantOp>());
    auto name = addString(device.getSymName());
    auto variants = addVector(variantOps, [&](hal::VariantOp op) {
      Offset<format::Variant> &added = addedVariants[op];
      return added.IsNull() ? added = addVariant(op) : added;
    });
    return format::CreateDevice(builder, name, variants,
                                static_cast<int32_t>(device.getOrdinal().value_or(-1)));
  }

  Offset<format::TensorSpec> addTensor(RankedTensorType type, const NamedAttrList &attributes,
                                       const Twine &defaultName) {
    auto givenName = dyn_cast_if_present<StringAttr>(attributes.get(util::kNameAttr));
    auto name = addString(givenName ? givenName.str() : defaultName.str());

    auto dimNames = dyn_cast_if_present<ArrayAttr>(attributes.get(util::kDimsAttr));
    auto dimensions = addVector(llvm::seq<size_t>(type.getRank()), [&](size_t axis) {
      auto text =
          dimNames && axis < dimNames.size() ? dyn_cast<StringAttr>(dimNames[axis]) : nullptr;
      auto dimName = text && !text.empty() ? addString(text) : 0;
      return format::CreateDimension(builder, type.isDynamicDim(axis) ? -1 : type.getDimSize(axis),
                                     dimName);
    });

    uint32_t device = 0;
    if (auto affinity = dyn_cast_if_present<FlatSymbolRefAttr>(attributes.get(util::kAffinityAttr)))
      device = llvm::find(deviceNames, affinity.getAttr()) - deviceNames.begin();
    bool isUnsigned = attributes.get(util::kUnsignedAttr) != nullptr;
    format::ElementType element =
        vm::encodeElementType(type.getElementType(), isUnsigned).value_or(format::ElementType{});
    return format::CreateTensorSpec(builder, name, element, dimensions, device,
                                    attributes.get(util::kDonatedAttr) != nullptr);
  }

  Offset<format::State> addState(Attribute entry) {
    auto attributes = cast<DictionaryAttr>(entry);
    auto tensor = addTensor(findStateType(entry), attributes, "");
    auto axis = attributes.getAs<IntegerAttr>(util::kAppendAxisAttr);
    return format::CreateState(builder, tensor,
                               axis ? static_cast<int32_t>(axis.getValue().getZExtValue()) : -1);
  }

  Offset<format::Parameter> addParameter(flow::ParameterAttr parameter) {
    RankedTensorType type = parameter.getTensorType();
    auto scope = addString(parameter.getScope());
    auto name = addString(parameter.getName());
    auto shape = addVector(type.getShape(), [](int64_t extent) { return extent; });
    format::ElementType element = vm::encodeElementType(type.getElementType(), /*isUnsigned=*/false)
                                      .value_or(format::ElementType::I64);
    return format::CreateParameter(builder, scope, name, parameter.getStorageBytes(), element,
                                   shape);
  }

  Offset<format::PeakMemory> addPeak(Attribute attr) {
    auto peak = stream::PeakMemory::fromAttr(cast<DictionaryAttr>(attr));
    auto formula = addString(peak.formula);
    return format::CreatePeakMemory(builder, peak.weights, peak.inputs, peak.outputs,
                                    peak.transients, formula);
  }

  Offset<format::EntryPoint> addEntryPoint(vm::FuncOp function, uint32_t index) {
    auto addTensors = [&](ArrayRef<Type> types, ArrayAttr attributes, StringRef noun) {
      return addVector(llvm::seq(types.size()), [&](size_t position) {
        return addTensor(cast<RankedTensorType>(types[position]),
                         attributes ? cast<DictionaryAttr>(attributes[position]) : nullptr,
                         noun + Twine(position));
      });
    };
    auto signature = cast<FunctionType>(function.getSignatureAttr().getValue());
    auto name = addString(function.getName());
    auto arguments = addTensors(signature.getInputs(), function.getArgAttrsAttr(), "input");
    auto results = addTensors(signature.getResults(), function.getResAttrsAttr(), "output");
    ArrayAttr peaks = function.getPeakMemoryAttr();
    auto peakMemory = peaks ? addVector(peaks, [&](Attribute attr) { return addPeak(attr); }) : 0;
    return format::CreateEntryPoint(builder, name, arguments, results, index, peakMemory);
  }

  ModuleOp module;
  flatbuffers::FlatBufferBuilder &builder;
  SmallVector<StringAttr> deviceNames;
  /// Devices that share an executable refer to one copy of it.
  DenseMap<Operation *, Offset<format::Variant>> addedVariants;
};

} // namespace

LogicalResult buildHeader(ModuleOp module, flatbuffers::FlatBufferBuilder &builder) {
  return HeaderBuilder(module, builder).build();
}

} // namespace ingot
