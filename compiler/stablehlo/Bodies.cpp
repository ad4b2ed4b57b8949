#include "compiler/stablehlo/Bodies.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;

namespace ingot::stablehlo {

/// An op that is matched as part of a pattern is never imported, so nothing else would reject an
/// attribute that the pattern does not account for.
static bool hasOnlyKnownAttributes(Operation &op) {
  Attributes attributes(op);
  StringRef name = op.getName().getStringRef();
  if (name == "stablehlo.compare")
    readComparison(attributes, op);
  else if (name == "stablehlo.constant")
    attributes.find("value");
  else if (name == "sdy.sharding_constraint")
    attributes.find("sharding");
  return attributes.areAllRead();
}

Comparison readComparison(Operation &compare) {
  return readComparison(Attributes(compare), compare);
}

bool hasUnusedOps(Block &body) {
  return llvm::any_of(llvm::drop_end(body), [](Operation &op) {
    return op.use_empty() && op.getName().getStringRef() != "stablehlo.constant";
  });
}

Operation *matchOp(Value value, StringRef name, unsigned operandCount) {
  Operation *op = value.getDefiningOp();
  bool matches = op && op->getName().getDialectNamespace() == "stablehlo" &&
                 op->getName().stripDialect() == name && op->getNumOperands() == operandCount;
  return matches && hasOnlyKnownAttributes(*op) ? op : nullptr;
}

static std::string spell(ValueRange values, Block &body, int depth) {
  constexpr size_t kMostValues = 3;
  if (depth == 0 || values.size() > kMostValues)
    return "?";
  auto spellOne = [&](Value value) -> std::string {
    if (value.getParentBlock() != &body)
      return "?";
    if (auto argument = dyn_cast<BlockArgument>(value))
      return std::to_string(argument.getArgNumber());
    Operation *op = value.getDefiningOp();
    if (!hasOnlyKnownAttributes(*op))
      return "?";
    // JAX puts these in bodies when only some axes of the mesh are manual.
    if (op->getName().getStringRef() == "sdy.sharding_constraint")
      return spell(op->getOperands(), body, depth - 1);
    std::string name = op->getName().stripDialect().str();
    if (matchOp(value, "compare", 2)) {
      Comparison comparison = readComparison(*op);
      name = (comparison.isTotalOrder ? "total" : "") + comparison.direction.str();
    }
    return name + "(" + spell(op->getOperands(), body, depth - 1) + ")";
  };
  return llvm::join(llvm::map_to_vector(values, spellOne), ",");
}

std::string spell(Block &body) {
  constexpr int kDeepest = 5;
  return hasUnusedOps(body) ? "?" : spell(body.back().getOperands(), body, kDeepest);
}

const Combiner *matchCombiner(Block &body) {
  std::string text = spell(body);
  StringRef name = text;
  if (body.getNumArguments() != 2 || !(name.consume_back("(0,1)") || name.consume_back("(1,0)")))
    return nullptr;
  Type type = getElementTypeOrSelf(body.getArgument(0));
  if (isNarrow(type))
    return nullptr;
  if (isBool(type))
    return llvm::StringSwitch<const Combiner *>(name)
        .Cases({"add", "or", "maximum"}, &Combiner::max)
        .Cases({"multiply", "and", "minimum"}, &Combiner::min)
        .Default(nullptr);
  return llvm::StringSwitch<const Combiner *>(name)
      .Case("add", &Combiner::sum)
      .Case("multiply", &Combiner::product)
      .Case("minimum", &Combiner::min)
      .Case("maximum", &Combiner::max)
      .Default(nullptr);
}

} // namespace ingot::stablehlo
