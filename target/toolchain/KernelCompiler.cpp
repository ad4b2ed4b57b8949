#include "target/toolchain/KernelCompiler.h"

#include "target/toolchain/Toolchain.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace ingot::target {

KernelUnit::KernelUnit(hal::ExportOp op, const mlir::SymbolTable &symbols, mlir::ModuleOp container)
    : op(op), module(mlir::ModuleOp::create(op.getLoc())) {
  container.push_back(module);
  SetVector<mlir::Operation *> functions;
  functions.insert(symbols.lookup(op.getName()));
  for (size_t i = 0; i < functions.size(); ++i) {
    module.push_back(functions[i]->clone());
    functions[i]->walk(
        [&](mlir::func::CallOp call) { functions.insert(symbols.lookup(call.getCallee())); });
  }
}

LogicalResult KernelUnit::refuse(const Twine &reason) {
  return mlir::emitError(op.getLoc())
         << "cannot compile kernel '" << op.getKernel() << "': " << reason;
}

Error KernelCompiler::generate(KernelUnit unit, KernelObject &object, std::string *llvmIr,
                               std::string *assembly) const {
  LLVMContext context;
  std::unique_ptr<Module> module = mlir::translateModuleToLLVMIR(unit.module, context, "");
  if (!module)
    return createStringError("it has no translation to LLVM IR");
  std::unique_ptr<TargetMachine> machine = createMachine();
  module->setTargetTriple(machine->getTargetTriple());
  module->setDataLayout(machine->createDataLayout());
  if (Error error = prepare(*module->getFunction(unit.op.getName()), unit))
    return error;
  if (Error error = optimize(*module, *machine, pipeline))
    return error;
  if (target.getInteger("embed_bitcode") != 0) {
    raw_string_ostream os(object.bitcode);
    WriteBitcodeToFile(*module, os);
  }
  if (Error error = finish(*module->getFunction(unit.op.getName()), object))
    return error;

  if (llvmIr)
    raw_string_ostream(*llvmIr) << *module;
  if (assembly)
    if (Error error = emit(*CloneModule(*module), *createMachine(), CodeGenFileType::AssemblyFile)
                          .moveInto(*assembly))
      return error;
  return emit(*module, *machine, output, &object.occupancy).moveInto(object.code);
}

FailureOr<KernelObject> KernelCompiler::compile(KernelUnit unit, const DumpFolder &dumps) const {
  KernelObject object;
  std::string llvmIr, assembly;
  bool isText = output == CodeGenFileType::AssemblyFile;
  if (Error error = generate(unit, object, dumps.isEnabled() ? &llvmIr : nullptr,
                             dumps.isEnabled() && !isText ? &assembly : nullptr))
    return unit.refuse(toString(std::move(error)));
  StringRef name = unit.op.getName();
  if (failed(dumps.write(unit.op.getLoc(), name + ".ll", llvmIr)) ||
      failed(dumps.write(unit.op.getLoc(), name + ".s", isText ? object.code : assembly)))
    return failure();
  return object;
}

EntryPoint::EntryPoint(Function &body, ArrayRef<Type *> parameters)
    : IRBuilder(body.getContext()),
      function(*Function::Create(FunctionType::get(getVoidTy(), parameters, /*isVarArg=*/false),
                                 Function::ExternalLinkage, "", body.getParent())),
      body(body) {
  function.takeName(&body);
  SetInsertPoint(BasicBlock::Create(getContext(), "", &function));
}

void EntryPoint::passMemRef(Value *data) {
  // Kernels never ask for a memref's size, so all but the data pointer optimises away.
  Type *index = body.getArg(arguments.size() + 2)->getType();
  Value *zero = ConstantInt::get(index, 0);
  arguments.append({data, data, zero, zero, ConstantInt::get(index, 1)});
}

void EntryPoint::passScalar(Value *slot) {
  Type *type = body.getArg(arguments.size())->getType();
  arguments.push_back(
      CreateBitCast(CreateTrunc(slot, getIntNTy(type->getScalarSizeInBits())), type));
}

void EntryPoint::callBody() {
  CreateCall(&body, arguments);
  CreateRetVoid();
}

} // namespace ingot::target
