#include "compiler/Source.h"

#include "compiler/BoundInputs.h"
#include "compiler/FileKind.h"
#include "compiler/importer/Expansion.h"
#include "compiler/onnx/Importer.h"
#include "compiler/stablehlo/Importer.h"
#include "compiler/stablehlo/Text.h"
#include "compiler/stablehlo/mesh/Partitions.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Parser/Parser.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using llvm::MemoryBuffer;

namespace ingot {

static std::string getInputName(func::FuncOp function, unsigned index) {
  auto name = function.getArgAttrOfType<StringAttr>(index, "ingot.name");
  return name ? name.str() : "input" + std::to_string(index);
}

/// Narrows an argument's type, and casts it back for the function's body.
static LogicalResult fixShape(func::FuncOp function, BlockArgument argument,
                              ArrayRef<int64_t> extents) {
  auto declared = dyn_cast<RankedTensorType>(argument.getType());
  if (!declared || failed(verifyCompatibleShape(declared.getShape(), extents)))
    return emitError(function.getLoc())
           << "--shape does not fit input '" << getInputName(function, argument.getArgNumber())
           << "', which is declared as " << argument.getType();

  SmallVector<int64_t> shape(declared.getShape());
  for (auto [extent, given] : llvm::zip_equal(shape, extents))
    if (ShapedType::isStatic(given))
      extent = given;
  argument.setType(declared.clone(shape));
  auto builder = OpBuilder::atBlockBegin(&function.front());
  auto cast = tensor::CastOp::create(builder, argument.getLoc(), declared, argument);
  argument.replaceAllUsesExcept(cast, cast);
  function.setType(
      builder.getFunctionType(function.front().getArgumentTypes(), function.getResultTypes()));
  return success();
}

static LogicalResult fixShapes(ModuleOp module, const Options &options) {
  module.getContext()->loadDialect<tensor::TensorDialect>();
  SmallVector<std::string> inputs;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (!function.isPublic() || function.isExternal())
      continue;
    for (BlockArgument argument : function.getArguments()) {
      inputs.push_back(getInputName(function, argument.getArgNumber()));
      auto shape = options.shapes.find(inputs.back());
      if (shape == options.shapes.end())
        continue;
      if (!function.symbolKnownUseEmpty(module))
        return emitError(function.getLoc()) << "--shape cannot change function '"
                                            << function.getName() << "', since the model calls it";
      if (failed(fixShape(function, argument, shape->second)))
        return failure();
    }
  }
  for (const auto &[name, shape] : options.shapes)
    if (!llvm::is_contained(inputs, name))
      return emitError(UnknownLoc::get(module.getContext()))
             << "--shape names '" << name << "', but the model's inputs are: "
             << (inputs.empty() ? "none" : llvm::join(inputs, ", "));
  return success();
}

/// A StableHLO op that names a function, as a composite does, counts as a call.
static LogicalResult checkExpansion(ModuleOp module) {
  DenseMap<StringAttr, unsigned> positions;
  auto functions = llvm::to_vector(module.getOps<func::FuncOp>());
  for (auto [position, function] : llvm::enumerate(functions))
    positions[function.getSymNameAttr()] = position;

  std::vector<importer::FunctionSize> sizes(functions.size());
  for (auto [function, size] : llvm::zip_equal(functions, sizes)) {
    auto addCall = [&](SymbolRefAttr name) {
      if (auto callee = positions.find(name.getRootReference()); callee != positions.end())
        size.callees.push_back(callee->second);
    };
    function.walk([&](Operation *op) {
      ++size.operations;
      if (auto call = dyn_cast<func::CallOp>(op); call && call.getCalleeAttr())
        addCall(call.getCalleeAttr());
      else if (Attribute properties = op->isRegistered() ? nullptr : op->getPropertiesAsAttribute())
        properties.walk(addCall);
    });
  }
  if (!importer::expandsTooFar(sizes))
    return success();
  return emitError(module.getLoc()) << "with its calls inlined, a function has over "
                                    << importer::kMostOperations << " ops, which is the limit";
}

static OwningOpRef<ModuleOp> parseMlir(std::unique_ptr<MemoryBuffer> buffer, const Options &options,
                                       MLIRContext *context,
                                       function_ref<LogicalResult(ModuleOp)> check = nullptr) {
  // Bytecode's weights stay in the buffer, and share its ownership.
  auto sources = std::make_shared<llvm::SourceMgr>();
  sources->AddNewSourceBuffer(std::move(buffer), llvm::SMLoc());
  OwningOpRef<ModuleOp> module =
      parseSourceFile<ModuleOp>(sources, ParserConfig(context, /*verifyAfterParse=*/!check));
  if (!module || (check && failed(check(*module))) || failed(checkExpansion(*module)) ||
      failed(fixShapes(*module, options)))
    return nullptr;
  return module;
}

static OwningOpRef<ModuleOp> importStablehlo(const MemoryBuffer &buffer, const Options &options,
                                             MLIRContext *context) {
  std::string text = stablehlo::packBooleans(dropByteOrderMark(buffer.getBuffer()));
  context->allowUnregisteredDialects(true);
  OwningOpRef<ModuleOp> parsed =
      parseMlir(MemoryBuffer::getMemBuffer(text, buffer.getBufferIdentifier()), options, context,
                stablehlo::verifyFunctions);
  auto devices = llvm::map_to_vector(options.devices, [](const auto &each) { return each.name; });
  OwningOpRef<ModuleOp> module;
  if (parsed && succeeded(stablehlo::expandPartitions(*parsed, devices)))
    module = stablehlo::importModule(*parsed);
  context->allowUnregisteredDialects(false);
  return module;
}

static llvm::ErrorOr<std::unique_ptr<MemoryBuffer>> open(const Source &source) {
  if (source.bytes)
    return MemoryBuffer::getMemBuffer(*source.bytes, source.name, /*RequiresNullTerminator=*/false);
  return MemoryBuffer::getFileOrSTDIN(source.name, /*IsText=*/false,
                                      /*RequiresNullTerminator=*/false);
}

static StringRef getDataFolder(const Source &source) {
  if (source.bytes)
    return source.dataFolder;
  StringRef folder = llvm::sys::path::parent_path(source.name);
  return folder.empty() ? "." : folder;
}

static OwningOpRef<ModuleOp> importOnnx(std::unique_ptr<MemoryBuffer> buffer, const Source &source,
                                        const Options &options, MLIRContext *context,
                                        std::vector<std::string> &files) {
  onnx::ImportOptions import{.shapes = options.shapes,
                             .boundInputs = {},
                             .keepsWeightsWhole = !options.parametersFile.empty(),
                             .untiedDimensions = options.untiedDimensions,
                             .onDataFile = [&](StringRef file) { files.push_back(file.str()); }};
  for (const CarryRule &rule : options.carries)
    import.carries.emplace_back([&rule](StringRef output) { return rule.apply(output); });
  for (const auto &[input, file] : options.boundFiles) {
    files.push_back(file);
    import.boundInputs[input] = readBoundInput(file, context);
    if (!import.boundInputs[input])
      return nullptr;
  }
  return onnx::importBuffer(std::move(buffer), getDataFolder(source), context, import);
}

OwningOpRef<ModuleOp> readSource(const Source &source, const Options &options, MLIRContext *context,
                                 std::vector<std::string> &files) {
  auto refuse = [&](const Twine &message) {
    emitError(UnknownLoc::get(context), message);
    return nullptr;
  };
  auto opened = open(source);
  if (!opened)
    return refuse("cannot read '" + source.name + "': " + opened.getError().message());
  std::unique_ptr<MemoryBuffer> buffer = std::move(*opened);
  std::string name = buffer->getBufferIdentifier().str();

  if (!source.bytes)
    files.push_back(source.name);

  FileKind kind = identifyFile(buffer->getBuffer());
  bool isMlir = kind.format != Format::Onnx && kind.format != Format::Unreadable;
  if (isMlir && !options.boundFiles.empty())
    return refuse("--bind is for ONNX models; in '" + name + "', write the value as a constant");
  if (isMlir && !options.untiedDimensions.empty())
    return refuse("--untie is for ONNX models; in '" + name + "', change the names in ingot.dims");
  switch (kind.format) {
  case Format::Onnx:
    if (options.compileFrom)
      return refuse("'" + name + "' is an ONNX model, but --compile-from needs the IR that " +
                    "--compile-to writes");
    return importOnnx(std::move(buffer), source, options, context, files);
  case Format::MlirText:
    // The copy has the terminator that the lexer needs.
    return parseMlir(MemoryBuffer::getMemBufferCopy(dropByteOrderMark(buffer->getBuffer()), name),
                     options, context);
  case Format::Stablehlo:
    return importStablehlo(*buffer, options, context);
  case Format::MlirBytecode:
    return parseMlir(std::move(buffer), options, context);
  case Format::Unreadable:
    break;
  }
  return refuse("'" + name + "' " + kind.explanation);
}

} // namespace ingot
