#include "compiler/stablehlo/Importer.h"

#include "compiler/stablehlo/Translator.h"
#include "dialects/Util/UtilDialect.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace ingot::stablehlo {
namespace {

class FunctionImporter {
public:
  FunctionImporter(func::FuncOp source, func::FuncOp function)
      : source(source), function(function),
        host(ImplicitLocOpBuilder::atBlockEnd(function.getLoc(), function.addEntryBlock())),
        builder(host) {}

  void run(SymbolTable &functions) {
    Block &body = getOnlyBlock(source.getBody());
    // --shape fixes a named dimension on one input, which fixes it on all.
    for (BlockArgument argument : body.getArguments())
      for (auto [name, extent] :
           llvm::zip_equal(getDimNames(argument), checkType(argument.getType()).getShape()))
        if (!name.empty() && ShapedType::isStatic(extent))
          namedExtents.try_emplace(name, extent);
    auto arguments = llvm::map_to_vector<1>(
        body.getArguments(), [&](BlockArgument argument) { return addArgument(argument); });

    Results results = Translator(functions, builder).importBlock(body, arguments);
    if (results.size() != source.getNumResults())
      refuse("it declares {0} results, but returns {1}", source.getNumResults(), results.size());
    auto values =
        llvm::map_to_vector(results, [&](const Tensor &x) { return builder.getValue(x); });
    func::ReturnOp::create(host, values);
    function.setType(
        host.getFunctionType(function.front().getArgumentTypes(), ValueRange(values).getTypes()));
    function.setAllArgAttrs(argumentAttributes);
    for (auto [index, result] : llvm::enumerate(results))
      function.setResultAttrs(
          index, getAttributes(source.getResultAttrDict(index), result, findNames(result.shape)));
    builder.finish();
  }

private:
  SmallVector<StringRef> getDimNames(BlockArgument argument) {
    SmallVector<StringRef> names(checkType(argument.getType()).getRank());
    if (auto given = source.getArgAttrOfType<ArrayAttr>(argument.getArgNumber(), util::kDimsAttr))
      for (auto [name, attribute] : llvm::zip(names, given))
        if (auto text = dyn_cast<StringAttr>(attribute))
          name = text.getValue();
    return names;
  }

  SmallVector<StringRef> findNames(ArrayRef<Dim> shape) {
    return llvm::map_to_vector(builder.simplify(shape), [&](const Dim &extent) {
      for (const auto &[name, named] : namedExtents)
        if (!extent.getConstant() && builder.simplify(named) == extent)
          return name;
      return StringRef();
    });
  }

  Tensor addArgument(BlockArgument argument) {
    RankedTensorType type = checkType(argument.getType());
    SmallVector<int64_t> extents(type.getShape());
    SmallVector<StringRef> names = getDimNames(argument);
    for (auto [extent, name] : llvm::zip_equal(extents, names)) {
      auto named = namedExtents.find(name);
      if (named == namedExtents.end() || !named->second.getConstant())
        continue;
      if (ShapedType::isStatic(extent) && named->second != extent)
        refuse("dimension '{0}' is given the extents {1} and {2}", name, named->second, extent);
      extent = *named->second.getConstant();
      name = "";
    }

    Tensor tensor{type.getElementType()};
    tensor.value = function.front().addArgument(
        RankedTensorType::get(extents, getStorageType(tensor.elementType)), argument.getLoc());
    for (auto [axis, extent, name] : llvm::enumerate(extents, names)) {
      Dim value = extent;
      if (ShapedType::isDynamic(extent))
        value = builder.getExtent(tensor::DimOp::create(host, tensor.value, axis));
      tensor.shape.push_back(name.empty() ? value
                                          : namedExtents.try_emplace(name, value).first->second);
    }
    // Refuses a shape that is too large to address.
    builder.getType(tensor.shape, tensor.elementType);
    argumentAttributes.push_back(
        getAttributes(source.getArgAttrDict(argument.getArgNumber()), tensor, names));
    return tensor;
  }

  DictionaryAttr getAttributes(DictionaryAttr given, const Tensor &tensor,
                               ArrayRef<StringRef> dimNames) {
    NamedAttrList attributes;
    for (NamedAttribute attribute : NamedAttrList(given))
      if (StringRef name = attribute.getName();
          name.starts_with("ingot.") || name == "tf.aliasing_output" || name == "jax.buffer_donor")
        attributes.push_back(attribute);
    attributes.set(util::kDimsAttr, host.getStrArrayAttr(dimNames));
    if (crossesAsUnsigned(tensor.elementType))
      attributes.set(util::kUnsignedAttr, host.getUnitAttr());
    return attributes.getDictionary(host.getContext());
  }

  func::FuncOp source;
  func::FuncOp function;
  ImplicitLocOpBuilder host;
  Builder builder;
  std::map<StringRef, Dim> namedExtents;
  SmallVector<DictionaryAttr> argumentAttributes;
};

} // namespace

LogicalResult verifyFunctions(ModuleOp source) {
  if (!source.getBodyRegion().hasOneBlock())
    return emitError(source.getLoc(), "a module must be one block");
  llvm::StringSet<> names;
  for (auto function : source.getOps<func::FuncOp>()) {
    if (failed(verify(function, /*verifyRecursively=*/false)))
      return failure();
    if (!names.insert(function.getName()).second)
      return emitError(function.getLoc())
             << "function '" << function.getName() << "' is defined twice";
  }
  return success();
}

OwningOpRef<ModuleOp> importModule(ModuleOp source) {
  loadBuiltDialects(source.getContext());
  OwningOpRef<ModuleOp> module = ModuleOp::create(source.getLoc());
  auto builder = OpBuilder::atBlockEnd(module->getBody());
  SymbolTable functions(source);
  for (auto original : source.getOps<func::FuncOp>()) {
    if (!original.isPublic())
      continue;
    auto function = func::FuncOp::create(builder, builder.getUnknownLoc(), original.getName(),
                                         builder.getFunctionType({}, {}));
    try {
      FunctionImporter(original, function).run(functions);
    } catch (const OpError &error) {
      emitError(error.loc, error.what());
      return nullptr;
    } catch (const ImportError &error) {
      emitError(original.getLoc()) << "function '" << original.getName() << "': " << error.what();
      return nullptr;
    }
  }
  if (failed(verify(*module)))
    return nullptr;
  return module;
}

} // namespace ingot::stablehlo
