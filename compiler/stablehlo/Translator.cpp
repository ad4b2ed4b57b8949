#include "compiler/stablehlo/Translator.h"

#include "compiler/importer/Expansion.h"
#include "compiler/stablehlo/Handlers.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace ingot::stablehlo {

Block &getOnlyBlock(Region &region) {
  if (!region.hasOneBlock() || region.front().empty() ||
      region.front().back().getName().stripDialect() != "return")
    refuse("a region must be one block that ends in a return");
  Attributes(region.front().back()).rejectUnreadAttributes();
  return region.front();
}

void checkInlining(int depth, int64_t opCount) {
  if (depth > kMaxDepth)
    refuse("regions and calls nest more than {0} deep, or a function calls itself", kMaxDepth);
  if (opCount > kMostOperations)
    refuse("the program has more than {0} ops once its calls are inlined; use loops",
           kMostOperations);
}

Location abridge(Location loc, Location outer) {
  Location position = isa<NameLoc>(outer) ? cast<NameLoc>(outer).getChildLoc() : outer;
  if (auto line = loc->findInstanceOf<FileLineColRange>())
    position = FileLineColLoc::get(line.getFilename(), line.getStartLine(), line.getStartColumn());
  auto name = loc->findInstanceOf<NameLoc>();
  return name ? NameLoc::get(name.getName(), position) : position;
}

Block &Translator::getFunctionBody(StringRef name) const {
  auto function = functions.lookup<func::FuncOp>(name);
  if (!function || function.isExternal())
    refuse("the function '{0}' is not defined", name);
  return getOnlyBlock(function.getBody());
}

Tensor Translator::lookup(Value value) {
  auto found = tensors.find(value);
  if (found == tensors.end())
    refuse("it uses a value before that is defined");
  return builder.refine(found->second);
}

Tensor Translator::conform(const Tensor &tensor, Type declared) {
  RankedTensorType type = checkType(declared);
  Shape shape(type.getShape());
  for (auto [stated, extent] : llvm::zip(shape, tensor.shape))
    if (stated == ShapedType::kDynamic)
      stated = extent;
  if (tensor.elementType != type.getElementType() || tensor.getRank() != type.getRank() ||
      !llvm::all_of_zip(shape, tensor.shape,
                        [](const Dim &a, const Dim &b) { return a == b || !b.getConstant(); }))
    refuse("a value is declared as {0}, but is {1} of shape {2}", type, tensor.elementType,
           describe(tensor.shape));
  return requireLike(builder, tensor, shape);
}

void Translator::walk(Block &block, size_t argumentCount, function_ref<void(Operation &)> action) {
  if (block.getNumArguments() != argumentCount)
    refuse("its body takes {0} values, but is given {1}", block.getNumArguments(), argumentCount);
  llvm::SaveAndRestore deeper(depth, depth + 1);
  Location outer = builder.host.getLoc();
  for (Operation &operation : llvm::drop_end(block)) {
    Location loc = abridge(operation.getLoc(), outer);
    builder.host.setLoc(loc);
    try {
      checkInlining(depth, ++opCount);
      action(operation);
    } catch (const ImportError &error) {
      throw OpError(loc, "'" + operation.getName().getStringRef().str() + "': " + error.what());
    }
  }
  builder.host.setLoc(outer);
}

Results Translator::importBlock(Block &block, ArrayRef<Tensor> arguments) {
  for (auto [argument, tensor] : llvm::zip(block.getArguments(), arguments))
    tensors[argument] = conform(tensor, argument.getType());
  walk(block, arguments.size(), [&](Operation &operation) { importOp(operation); });
  return llvm::map_to_vector<1>(block.back().getOperands(),
                                [&](Value value) { return lookup(value); });
}

void Translator::importOp(Operation &operation) {
  builder.setOrigin(operation.getName().getStringRef().str());
  auto operands =
      llvm::map_to_vector<3>(operation.getOperands(), [&](Value value) { return lookup(value); });
  Results results = importWithHandler(Op(operation, operands, *this), builder);
  if (results.size() != operation.getNumResults())
    refuse("it declares {0} results, but has {1}", operation.getNumResults(), results.size());
  for (auto [result, tensor] : llvm::zip_equal(operation.getResults(), results))
    tensors[result] = conform(tensor, result.getType());
}

static void requireElements(TypeRange declared, ArrayRef<Scalar> elements) {
  auto fits = [](Type type, Scalar element) {
    RankedTensorType tensor = checkType(type);
    return tensor.getRank() == 0 && tensor.getElementType() == element.type;
  };
  if (!llvm::all_of_zip(declared, elements, fits))
    refuse("a body that computes single elements declares values of another type or rank");
}

Scalars Translator::evaluate(Block &block, Point &point, ArrayRef<Scalar> arguments,
                             ValueRange wanted) {
  DenseMap<Value, Scalar> elements;
  auto get = [&](Value value) {
    if (auto found = elements.find(value); found != elements.end())
      return found->second;
    Tensor outer = requireLike(builder, lookup(value), {});
    return outer.isKnown() ? point.decode(outer.elements->front(), outer.elementType)
                           : point.extract(outer, {});
  };
  auto define = [&](ValueRange values, ArrayRef<Scalar> computed) {
    requireElements(values.getTypes(), computed);
    for (auto [value, element] : llvm::zip_equal(values, computed))
      elements[value] = element;
  };
  define(block.getArguments(), arguments);
  walk(block, arguments.size(), [&](Operation &operation) {
    Scalars operands = llvm::map_to_vector(operation.getOperands(), get);
    Op op(operation, {}, *this);
    define(operation.getResults(), evaluateOp(op, point, operands));
    op.rejectUnreadAttributes();
  });
  return llvm::map_to_vector(wanted, get);
}

Scalars Translator::evaluateOp(const Op &op, Point &point, ArrayRef<Scalar> operands) {
  std::string name = op.getName();
  if (const Formula *formula = findFormula(op))
    return {applyFormula(*formula, op, operands)};
  if (name == "func.call" || name == "stablehlo.composite") {
    Block &body = getFunctionBody(op.getCallee());
    return evaluate(body, point, operands, body.back().getOperands());
  }
  if (operands.empty() && (name == "stablehlo.constant" || name == "chlo.constant")) {
    Tensor constant = importWithHandler(op, builder).front();
    if (constant.isKnown() && constant.getRank() == 0)
      return {point.decode(constant.elements->front(), constant.elementType)};
  }
  if (name == "stablehlo.broadcast_in_dim")
    op.getInts("broadcast_dimensions", /*count=*/0);
  // A single element cannot be sharded.
  if (name == "sdy.sharding_constraint")
    op.find("sharding");
  if (llvm::is_contained({"stablehlo.broadcast_in_dim", "stablehlo.reshape", "@Sharding",
                          "sdy.sharding_constraint"},
                         name))
    return Scalars(operands);
  refuse("the op is not supported in the body of a reduction, sort or scatter, which may only "
         "compute on single elements");
}

Tensor Translator::broadcast(const Access &source, ArrayRef<Dim> shape) {
  Access origin = read(source.tensor);
  for (AffineExpr &index : origin.indices)
    index = index.replaceDims(source.indices);
  if (builder.simplify(origin.tensor.shape) == builder.simplify(shape) &&
      origin.indices == builder.loops(0, origin.tensor.getRank()))
    return origin.tensor;
  Tensor result = builder.generate(shape, origin, [](Point &point) { return point[0]; });
  if (result.value)
    broadcasts[result.value] = origin;
  return result;
}

Access Translator::read(const Tensor &tensor) {
  if (tensor.isKnown() && !tensor.elements->empty() && llvm::all_equal(*tensor.elements))
    return {builder.getKnown(tensor.elementType, {}, {tensor.elements->front()}), {}};
  auto found = broadcasts.find(tensor.value);
  if (found == broadcasts.end())
    return builder.identity(tensor);
  Access origin = found->second;
  origin.tensor.elementType = tensor.elementType;
  return {builder.refine(origin.tensor), origin.indices};
}

Tensor Translator::settle(const Tensor &result, ArrayRef<Tensor> operands) {
  if (!result.isKnown() || getStaticShape(*result.elements))
    return result;
  llvm::SetVector<const Atom *> leaves;
  for (const Tensor &operand : operands)
    if (operand.isKnown())
      for (const Dim &element : *operand.elements)
        element.collectLeaves(leaves);
  if (llvm::none_of(leaves, [&](const Atom *leaf) { return counters.contains(leaf); }))
    return result;
  for (const Dim &element : *result.elements) {
    if (!isAtMost(INT32_MIN, element) || !isAtMost(element, INT32_MAX))
      return {result.elementType, result.shape, builder.getValue(result)};
    noteCounter(element);
  }
  return result;
}

} // namespace ingot::stablehlo
