#include "compiler/Carry.h"

#include "compiler/Refusal.h"
#include "dialects/Util/StateAttrs.h"
#include "dialects/Util/UtilOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace mlir;

namespace ingot {

llvm::Expected<CarryRule> CarryRule::parse(StringRef text) {
  auto [output, input] = text.split('=');
  if (output.empty() || input.empty())
    return refuse("expected an output and an input, as in --carry='present_*=past_*'");
  if (output.count('*') != input.count('*'))
    return refuse("both sides need the same number of *, since each stands for the same text");
  return CarryRule{output.str(), input.str()};
}

std::optional<std::string> CarryRule::apply(StringRef name) const {
  auto literals =
      llvm::map_to_vector(llvm::to_vector(llvm::split(output, '*')), llvm::Regex::escape);
  SmallVector<StringRef> matches;
  if (!llvm::Regex("^" + llvm::join(literals, "(.*)") + "$").match(name, &matches))
    return std::nullopt;
  std::string result;
  matches.front() = "";
  for (auto [matched, literal] : llvm::zip(matches, llvm::to_vector(llvm::split(input, '*'))))
    result += (matched + literal).str();
  return result;
}

namespace {

/// An input or an output of a function.
struct Port {
  mutable func::FuncOp function;
  unsigned index;
  Type type;
  DictionaryAttr attributes;
  std::string name;
};

SmallVector<Port, 0> listPorts(ModuleOp module, bool inputs) {
  SmallVector<Port, 0> ports;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (!function.isPublic() || function.isExternal())
      continue;
    for (auto [index, type] :
         llvm::enumerate(inputs ? function.getArgumentTypes() : function.getResultTypes())) {
      NamedAttrList attributes(inputs ? function.getArgAttrDict(index)
                                      : function.getResultAttrDict(index));
      auto name = dyn_cast_if_present<StringAttr>(attributes.get(util::kNameAttr));
      ports.push_back({function, static_cast<unsigned>(index), type,
                       attributes.getDictionary(module.getContext()),
                       name ? name.str() : (inputs ? "input" : "output") + std::to_string(index)});
    }
  }
  return ports;
}

std::string listNames(ArrayRef<Port> ports) {
  constexpr size_t kMostShown = 6;
  auto names = llvm::map_to_vector(ports.take_front(kMostShown),
                                   [](const Port &port) { return "'" + port.name + "'"; });
  if (ports.size() > kMostShown)
    names.push_back("and " + std::to_string(ports.size() - kMostShown) + " more");
  return ports.empty() ? "none" : llvm::join(names, ", ");
}

/// The ports that one global replaces.
struct State {
  SmallVector<const Port *> inputs, outputs;
};

using States = llvm::MapVector<StringRef, State>;

bool canHold(const Port &input, const Port &other) {
  return getElementTypeOrSelf(input.type) == getElementTypeOrSelf(other.type) &&
         input.attributes.get(util::kUnsignedAttr) == other.attributes.get(util::kUnsignedAttr) &&
         succeeded(verifyCompatibleShape(input.type, other.type));
}

std::string describeType(const Port &port) {
  return llvm::formatv("{0}{1}", port.attributes.contains(util::kUnsignedAttr) ? "unsigned " : "",
                       port.type);
}

LogicalResult match(const CarryRule &rule, ArrayRef<Port> inputs, ArrayRef<Port> outputs,
                    States &states, ModuleOp module) {
  auto refuse = [&] {
    return emitError(UnknownLoc::get(module.getContext()))
           << "--carry=" << rule.output << "=" << rule.input << ": ";
  };
  bool matches = false;
  for (const Port &output : outputs) {
    std::optional<std::string> name = rule.apply(output.name);
    if (!name)
      continue;
    matches = true;
    const Port *first = std::ranges::find(inputs, *name, &Port::name);
    if (first == inputs.end())
      return refuse() << "output '" << output.name << "' would become input '" << *name
                      << "', but the model's inputs are: " << listNames(inputs);
    State &state = states[first->name];
    if (state.inputs.empty())
      for (const Port &input : inputs)
        if (input.name == *name)
          state.inputs.push_back(&input);
    for (const Port *earlier : state.outputs)
      if (earlier->function == output.function && earlier != &output)
        return refuse() << "outputs '" << earlier->name << "' and '" << output.name
                        << "' would both become input '" << *name << "'";
    state.outputs.push_back(&output);

    for (const Port *port : llvm::concat<const Port *>(state.inputs, state.outputs))
      if (!canHold(*first, *port))
        return refuse() << "'" << port->name << "' is " << describeType(*port) << ", which input '"
                        << *name << "' cannot take, being " << describeType(*first);
  }
  if (!matches)
    return refuse() << "no output matches; the model's outputs are: " << listNames(outputs);
  return success();
}

Value convert(OpBuilder &builder, Value value, Type type) {
  return value.getType() == type ? value
                                 : tensor::CastOp::create(builder, value.getLoc(), type, value);
}

/// Leaves the state's arguments unused.
void addGlobal(const State &state, SymbolTable &symbols) {
  const Port &first = *state.inputs.front();
  OpBuilder builder(first.type.getContext());
  Location loc = first.function.getArgument(first.index).getLoc();
  auto global = util::GlobalOp::create(builder, loc, first.name, first.type, /*isMutable=*/true);
  global->setAttr(util::kNameAttr, builder.getStringAttr(first.name));
  for (StringRef name : {util::kDimsAttr, util::kUnsignedAttr})
    if (Attribute value = first.attributes.get(name))
      global->setAttr(name, value);
  for (StringRef name : {StringRef(util::kAffinityAttr), StringRef("iree.abi.affinity")})
    if (auto device = first.attributes.getAs<FlatSymbolRefAttr>(name))
      global.setAffinityAttr(device);
  global.setInitialValueAttr(first.attributes.getAs<DenseElementsAttr>(util::kCarriedAttr));
  StringAttr symbol = symbols.insert(global, first.function->getIterator());

  for (const Port *input : state.inputs) {
    Block &body = input->function.front();
    builder.setInsertionPointToStart(&body);
    Value held = util::GlobalLoadOp::create(builder, loc, first.type, symbol);
    body.getArgument(input->index).replaceAllUsesWith(convert(builder, held, input->type));
  }
  for (const Port *output : state.outputs) {
    for (auto exit : output->function.getOps<func::ReturnOp>()) {
      builder.setInsertionPoint(exit);
      Value next = convert(builder, exit.getOperand(output->index), first.type);
      util::GlobalStoreOp::create(builder, loc, next, symbol);
    }
  }
}

LogicalResult erasePorts(func::FuncOp function, const States &states) {
  BitVector inputs(function.getNumArguments()), outputs(function.getNumResults());
  for (const State &state : llvm::make_second_range(states))
    for (auto [ports, erased] : {std::tie(state.inputs, inputs), std::tie(state.outputs, outputs)})
      for (const Port *port : ports)
        if (port->function == function)
          erased.set(port->index);
  if (inputs.none() && outputs.none())
    return success();
  if (!function.symbolKnownUseEmpty(function->getParentOp()))
    return emitError(function.getLoc()) << "--carry cannot change function '" << function.getName()
                                        << "', since the model calls it";
  for (auto exit : function.getOps<func::ReturnOp>())
    exit->eraseOperands(outputs);
  return success(succeeded(function.eraseArguments(inputs)) &&
                 succeeded(function.eraseResults(outputs)));
}

} // namespace

LogicalResult applyCarries(ModuleOp module, ArrayRef<CarryRule> rules) {
  module.getContext()->loadDialect<tensor::TensorDialect, util::UtilDialect>();
  SmallVector<Port, 0> inputs = listPorts(module, /*inputs=*/true);
  SmallVector<Port, 0> outputs = listPorts(module, /*inputs=*/false);
  States states;
  for (const CarryRule &rule : rules)
    if (failed(match(rule, inputs, outputs, states, module)))
      return failure();

  SymbolTable symbols(module);
  for (const State &state : llvm::make_second_range(states))
    addGlobal(state, symbols);
  return success(llvm::all_of(module.getOps<func::FuncOp>(), [&](func::FuncOp function) {
    return succeeded(erasePorts(function, states));
  }));
}

} // namespace ingot
