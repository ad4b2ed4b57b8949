#include "test/unit/bytecode/Kernel.h"

#include "dialects/HAL/HALOps.h"
#include "passes/vm/Passes.h"
#include "runtime/hal/LocalExecutable.h"
#include "runtime/vmvx/Executable.h"
#include "target/bytecode/ProgramEncoder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;

namespace ingot::test {

OwningOpRef<ModuleOp> parseVariant(const std::string &functions) {
  static MLIRContext context(MLIRContext::Threading::DISABLED);
  context.loadDialect<arith::ArithDialect, func::FuncDialect, hal::HALDialect, math::MathDialect,
                      memref::MemRefDialect, scf::SCFDialect, vector::VectorDialect>();
  return parseSourceString<ModuleOp>(R"(
    #target = #hal.target<"vmvx", "vmvx", {}>
    hal.device @cpu targets [#target]
    hal.executable @kernels for @cpu { hal.variant @vmvx target #target {)" +
                                         functions + "}}",
                                     &context);
}

std::string runKernel(const std::string &functions,
                      const std::vector<std::span<std::byte>> &bindings,
                      const std::vector<int64_t> &scalars) {
  OwningOpRef<ModuleOp> module = parseVariant(functions);
  if (!module)
    return "cannot parse";
  PassManager passes(module->getContext());
  passes.nest<hal::ExecutableOp>().nest<hal::VariantOp>().addPass(vm::createLowerKernels());
  if (failed(passes.run(*module)))
    return "cannot lower";
  Region &variant = module->getBody()->back().getRegion(0).front().front().getRegion(0);
  flatbuffers::FlatBufferBuilder builder;
  auto program = vm::encodeProgram(builder, variant, *variant.op_begin<vm::FuncOp>());
  if (failed(program))
    return "cannot encode";
  builder.Finish(*program);

  auto executable = runtime::vmvx::load(
      {.binary = std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize())),
       .exports = {{"kernel", static_cast<uint32_t>(bindings.size()),
                    static_cast<uint32_t>(scalars.size())}}});
  if (!executable.ok())
    return executable.status().message();
  std::vector<void *> addresses;
  std::vector<uint64_t> lengths;
  for (std::span<std::byte> binding : bindings) {
    addresses.push_back(binding.data());
    lengths.push_back(binding.size());
  }
  std::vector<std::byte> scratch(1024);
  runtime::Status status = static_cast<runtime::LocalExecutable &>(**executable)
                               .run({0, addresses, lengths, scalars}, scratch, 0, 1);
  return status.ok() ? "ok" : status.message();
}

} // namespace ingot::test
