#include "target/bytecode/ProgramEncoder.h"

#include "runtime/format/Opcodes.h"
#include "target/bytecode/FunctionEncoder.h"
#include "target/bytecode/Registers.h"

#include "llvm/ADT/SetVector.h"

#include <vector>

using namespace mlir;

namespace ingot::vm {

static SmallVector<FuncOp> getCallees(FuncOp caller, const SymbolTable &symbols) {
  SmallVector<FuncOp> callees;
  for (ExecOp op : caller.getBody().getOps<ExecOp>())
    if (op.getMnemonic() == StringRef(format::getInfo(format::Opcode::Call).mnemonic))
      callees.push_back(
          symbols.lookup<FuncOp>(cast<FlatSymbolRefAttr>(op.getImmediates()[0]).getAttr()));
  return callees;
}

/// Puts the entry points first, and every function before those that it calls.
static FailureOr<SmallVector<FuncOp>> orderFunctions(Region &scope, ArrayRef<FuncOp> entryPoints) {
  SymbolTable symbols(scope.getParentOp());
  DenseMap<FuncOp, unsigned> callers;
  for (FuncOp function : scope.getOps<FuncOp>())
    for (FuncOp callee : getCallees(function, symbols))
      ++callers[callee];
  for (FuncOp function : entryPoints)
    if (callers.contains(function))
      return function.emitOpError() << "is an entry point, so it cannot be called";

  llvm::SetVector<FuncOp, SmallVector<FuncOp>> order(entryPoints.begin(), entryPoints.end());
  for (FuncOp function : scope.getOps<FuncOp>())
    if (!callers.contains(function))
      order.insert(function);
  for (size_t next = 0; next < order.size(); ++next)
    for (FuncOp callee : getCallees(order[next], symbols))
      if (--callers[callee] == 0)
        order.insert(callee);
  for (FuncOp function : scope.getOps<FuncOp>())
    if (!order.contains(function))
      return function.emitOpError() << "is reached by recursion, which the machine cannot run";
  return order.takeVector();
}

static format::Global encodeGlobal(GlobalOp global) {
  bool holdsRef = isRef(global.getType());
  size_t refType = holdsRef ? format::refLetters.find(getLetter(global.getType())) : 0;
  return {holdsRef, static_cast<format::RefType>(refType), global.getIsMutable()};
}

FailureOr<flatbuffers::Offset<format::Program>>
encodeProgram(flatbuffers::FlatBufferBuilder &builder, Region &scope, ArrayRef<FuncOp> entryPoints,
              ArrayRef<StringAttr> devices) {
  FailureOr<SmallVector<FuncOp>> order = orderFunctions(scope, entryPoints);
  if (failed(order))
    return failure();

  ProgramIndices indices;
  for (auto [index, function] : llvm::enumerate(*order))
    indices.symbols[function.getSymNameAttr()] = index;
  for (auto [index, device] : llvm::enumerate(devices))
    indices.devices[device] = index;
  std::vector<format::Global> globals;
  for (GlobalOp global : scope.getOps<GlobalOp>()) {
    indices.symbols[global.getSymNameAttr()] = globals.size();
    globals.push_back(encodeGlobal(global));
  }
  std::vector<uint32_t> initializers;
  for (FuncOp function : scope.getOps<FuncOp>())
    if (function.getInitializer())
      initializers.push_back(indices.symbols.at(function.getSymNameAttr()));

  std::vector<flatbuffers::Offset<format::Function>> functions;
  for (FuncOp function : *order) {
    auto encoded = encodeFunction(builder, function, indices);
    if (failed(encoded))
      return failure();
    functions.push_back(*encoded);
  }
  std::vector<flatbuffers::Offset<flatbuffers::String>> strings;
  for (StringAttr text : indices.strings.keys())
    strings.push_back(builder.CreateString(text.data(), text.size()));
  return format::CreateProgramDirect(builder, &functions, &initializers, &globals, &strings);
}

} // namespace ingot::vm
